"""An object as its shape keys and modifiers leave it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Context, Object


@contextmanager
def stand_in(context: Context, original: Object, without: Collection[str] = ()) -> Iterator[Object]:
    """A short-lived, visible copy of an object and its mesh, `without` the modifiers named."""
    copy = original.copy()
    data: Any = original.data.copy()
    copy.data = data
    try:
        copy.hide_viewport = False
        for name in without:
            copy.modifiers.remove(copy.modifiers[name])
        context.scene.collection.objects.link(copy)
        yield copy
    finally:
        bpy.data.objects.remove(copy)
        bpy.data.meshes.remove(data)


@contextmanager
def evaluated(context: Context, original: Object, without: Collection[str] = ()) -> Iterator[Any]:
    """The evaluated object, whose `data` and `matrix_world` are valid inside the block."""
    result = original.evaluated_get(context.evaluated_depsgraph_get())
    if result.is_evaluated and not without:
        yield result
        return
    # Blender evaluates nothing that is disabled in viewports or outside the view layer.
    with stand_in(context, original, without) as copy:
        yield copy.evaluated_get(context.evaluated_depsgraph_get())


@contextmanager
def object_mode(context: Context) -> Iterator[None]:
    """Leaves Edit or Sculpt Mode for the block, since both work on their own copy of the mesh."""
    active = context.view_layer.objects.active
    set_mode: Any = bpy.ops.object.mode_set
    mode = active.mode if active else "OBJECT"
    if mode not in ("EDIT", "SCULPT") or not set_mode.poll():
        yield
        return
    set_mode(mode="OBJECT")
    try:
        yield
    finally:
        # An undo step in these modes holds only their mesh, unless a data-block has come or gone.
        bpy.data.meshes.remove(bpy.data.meshes.new(""))
        if context.view_layer.objects.active == active and set_mode.poll():
            set_mode(mode=mode)

"""Shows results as colours, and gives the artist's own colours and shading back afterwards."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Object
from mathutils import Vector

from .paint_layers import remove_paint, write_paint
from .pointing import stop_pointing, vertex_place
from .storage import forget, store, stored_summary

if TYPE_CHECKING:
    import numpy as np

    from .shapes import Shape

OVERLAY, TINT, SHADING = "overlay:", "tint", "shading"


def paint(context: Context, shape: Shape, name: str, colors: np.ndarray) -> None:
    """Shows (vertices of `shape.mesh`, 3) sRGB colours, 0 to 1, as the colour attribute `name`.

    On a mesh with colours of its own those stay active, since exporters take the active layer.
    There, and on a mesh linked from another file, ours are drawn over the surface.
    """
    for part, first in shape.spans():
        data, own = part.object.data, colors[first : first + len(part.mesh.vertices)]
        is_writable = data.is_editable and not data.override_library and data.vertices
        if is_writable and write_paint(part.object, name, own[part.origins.vertex_of_base]):
            forget(context.scene, OVERLAY + part.object.name)
            _shade(context, "VERTEX")
        else:
            _overlay(context, part.object, own, 0, {})


def overlay(
    context: Context,
    shape: Shape,
    colors: np.ndarray,
    doubt: np.ndarray | None = None,
    suggested: int | None = None,
    style: str = "",
) -> None:
    """Like `paint`, but the colours are only drawn in the 3D view, and no mesh changes.

    `doubt`, from 0 to 1, is hatched over them, and the `suggested` vertex gets a ring.
    """
    for part, first in shape.spans():
        rows = slice(first, first + len(part.mesh.vertices))
        is_here = suggested is not None and rows.start <= suggested < rows.stop
        facts = {"style": style, "suggested": int(suggested or 0) - first if is_here else None}
        _overlay(context, part.object, colors[rows], 0 if doubt is None else doubt[rows], facts)


def overlay_facts(context: Context, member: Object) -> dict[str, Any]:
    return stored_summary(context.scene, OVERLAY + member.name) or {}


def suggested_places(context: Context) -> Iterator[Vector]:
    """Where the overlays on show ask for a landmark, in the world."""
    for name in overlays(context.scene):
        member: Any = context.view_layer.objects.get(name)
        if member and member.type == "MESH" and member.mode == "OBJECT" and member.visible_get():
            vertex = overlay_facts(context, member).get("suggested")
            with suppress(IndexError):  # it has been edited since
                yield from [] if vertex is None else [vertex_place(context, member, vertex)]


def overlays(scene: Any) -> dict[str, str]:
    """The record that holds each overlay's 8-bit colours and doubt, by the name of its object."""
    names = scene.shapecore_records.keys()
    return {name.removeprefix(OVERLAY): name for name in names if name.startswith(OVERLAY)}


def tint(context: Context, colors: dict[Object, Iterable[float]]) -> None:
    """Shows each object in one linear RGB colour."""
    for member, color in colors.items():
        if member.is_editable:
            own = _own_color(member)
            member.color = (*color, 1.0)
            store(member, TINT, {"color": own, "tint": list(member.color)})
    _shade(context, "OBJECT")


def is_showing_paint(context: Context) -> bool:
    return stored_summary(context.scene, SHADING) is not None or bool(overlays(context.scene))


def clear_paint(context: Context, unchecked: bool = False) -> None:
    """Removes our colours from the file, except what the artist has changed since.

    With `unchecked`, also the layers that 0.1.0 painted, of which that cannot be told.
    """
    for data in bpy.data.meshes:
        if data.is_editable:
            remove_paint(data, unchecked=unchecked)
    for member in bpy.data.objects:
        if member.is_editable and TINT in member.shapecore_records:
            member.color = _own_color(member)
            forget(member, TINT)
    _restore_shading()
    stop_pointing()
    for scene in bpy.data.scenes:
        for name in (SHADING, *overlays(scene).values()):
            forget(scene, name)


def follow_undo(context: Context) -> None:
    """Undo takes paint away and brings it back, but leaves the views' shading to us."""
    shown = stored_summary(context.scene, SHADING, color_type=str)
    if shown is None:
        _restore_shading()
    elif not any(SHADING in screen.shapecore_records for screen in bpy.data.screens):
        _shade(context, shown["color_type"])


def _overlay(
    context: Context, member: Object, colors: np.ndarray, doubt: Any, facts: dict[str, Any]
) -> None:
    import numpy as np

    rows = np.c_[colors, np.broadcast_to(doubt, len(colors))]
    data = (255 * rows.clip(0, 1)).round().astype("u1").tobytes()
    store(context.scene, OVERLAY + member.name, facts | {"checksum": zlib.crc32(data)}, data)


def _own_color(member: Object) -> list[float]:
    """The colour under our tint, or the present one if the artist has chosen it since."""
    present, before = list(member.color), stored_summary(member, TINT, color=list)
    return before["color"] if before and before.get("tint", present) == present else present


def _shadings(screen: Any) -> Iterator[Any]:
    return (area.spaces.active.shading for area in screen.areas if area.type == "VIEW_3D")


def _shade(context: Context, color_type: str) -> None:
    """Turns the open 3D views to show colours of that type."""
    store(context.scene, SHADING, {"color_type": color_type})
    for window in context.window_manager.windows:
        views = []
        for shading in _shadings(window.screen):
            # Wireframe has a colour type of its own, so Solid's is read in Solid.
            shading_type, shading.type = shading.type, "SOLID"
            views.append({"type": shading_type, "color_type": shading.color_type})
            shading.color_type = color_type
        if stored_summary(window.screen, SHADING) is None:
            store(window.screen, SHADING, {"views": views})


def _restore_shading() -> None:
    for screen in bpy.data.screens:
        before = stored_summary(screen, SHADING) or {}
        for shading, settings in zip(_shadings(screen), before.get("views", ()), strict=False):
            # A view that the artist has changed since is as they want it.
            if shading.type == "SOLID" and shading.color_type in ("VERTEX", "OBJECT"):
                shading.color_type, shading.type = settings["color_type"], settings["type"]
        forget(screen, SHADING)

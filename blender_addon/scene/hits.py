"""The last search's hits. They belong to the window, so they are neither saved nor undone."""

from collections.abc import Iterable
from typing import Any

from bpy.types import Context, Object

from shapecore import ShapeCoreError

from .choice import mesh_objects
from .objects import frame_selected, select_only
from .paint import tint


def last_search(context: Context) -> Any:
    return context.window_manager.shapecore_hits


def objects_by_id(context: Context) -> dict[int, Object]:
    """An id outlasts renaming and undo, and unlike a pointer it keeps no deleted object alive."""
    return {member.session_uid: member for member in context.scene.objects}


def select_hits(context: Context, count: int) -> list[str]:
    """Selects the best that can be selected. The query stays the active object."""
    search, objects = last_search(context), objects_by_id(context)
    found = (objects[hit.id] for hit in search.hits if hit.id in objects)
    best = [member for member in found if is_selectable(member)][:count]
    if not best:
        raise ShapeCoreError("None of the hits can be selected. Unhide them, or search the scene.")
    query = objects.get(search.query_id)
    select_only(context, *best[::-1], *([query] if query and is_selectable(query) else []))
    return [member.name for member in best]


def color_hits(context: Context) -> None:
    import numpy as np

    from shapecore.addon_api import QUERY_COLOR, similarity_color, to_linear

    search, objects = last_search(context), objects_by_id(context)
    colors = {hit.id: similarity_color(hit.similarity) for hit in search.hits}
    colors[search.query_id] = QUERY_COLOR
    shown = {objects[key]: to_linear(np.array([colors[key]]))[0] for key in colors.keys() & objects}
    tint(context, {part: color for member, color in shown.items() for part in _meshes(member)})


def show_hit(context: Context, hit: Any) -> None:
    """Selects and frames its object, if the artist could have clicked on that."""
    member = objects_by_id(context).get(hit.id)
    if member and context.mode == "OBJECT":
        parts = [part for part in (*_meshes(member), member) if is_selectable(part)]
        if parts:
            select_only(context, *parts)
            frame_selected(context)


def is_selectable(member: Object) -> bool:
    return member.visible_get() and not member.hide_select


def _meshes(member: Object) -> Iterable[Object]:
    try:
        return mesh_objects(member)
    except ShapeCoreError:
        return ()  # a rig whose meshes were deleted since

"""The last search's hits. They belong to the window, so they are neither saved nor undone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Object

from shapecore import FileError, ShapeCoreError

from .choice import mesh_objects
from .objects import add_mesh, frame_selected, select_only
from .paint import tint

IMPORTERS = {
    ".obj": bpy.ops.wm.obj_import,
    ".ply": bpy.ops.wm.ply_import,
    ".stl": bpy.ops.wm.stl_import,
    ".glb": bpy.ops.import_scene.gltf,
    ".gltf": bpy.ops.import_scene.gltf,
}


def last_search(context: Context) -> Any:
    return context.window_manager.shapecore_hits


def objects_by_id(context: Context) -> dict[int, Object]:
    """An id outlasts renaming and undo, and unlike a pointer it keeps no deleted object alive."""
    return {member.session_uid: member for member in context.scene.objects}


def select_hits(context: Context, count: int) -> list[str]:
    """Selects the best that can be selected. The query stays the active object."""
    search, objects = last_search(context), objects_by_id(context)
    found = (objects[hit.id] for hit in search.hits if hit.id in objects)
    best = [member for member in found if _is_selectable(member)][:count]
    if not best:
        raise ShapeCoreError("None of the hits can be selected. Unhide them, or search the scene.")
    query = objects.get(search.query_id)
    select_only(context, *best[::-1], *([query] if query and _is_selectable(query) else []))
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
        parts = [part for part in (*_meshes(member), member) if _is_selectable(part)]
        if parts:
            select_only(context, *parts)
            frame_selected(context)


def import_file(context: Context, path: Path) -> list[Object]:
    """With Blender's own importer where it has one, so that materials and rigs come too."""
    from shapecore import load_mesh

    mesh = load_mesh(path)  # A missing or damaged file is refused before the scene changes.
    before = set(context.scene.objects)
    if importer := IMPORTERS.get(path.suffix.lower()):
        try:
            importer(filepath=str(path))
        except RuntimeError as problem:
            raise FileError(f"Blender cannot import {path}. {problem}") from problem
    else:
        add_mesh(path.stem, mesh, context.collection)
    added = [member for member in context.scene.objects if member not in before]
    if shown := [member for member in added if _is_selectable(member)]:
        select_only(context, *shown)
        frame_selected(context)
    return added


def _is_selectable(member: Object) -> bool:
    return member.visible_get() and not member.hide_select


def _meshes(member: Object) -> Iterable[Object]:
    try:
        return mesh_objects(member)
    except ShapeCoreError:
        return ()  # a rig whose meshes were deleted since

"""Bringing a hit's file into the scene."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Object

from shapecore import FileError

from .objects import add_mesh

IMPORTERS = {
    ".obj": bpy.ops.wm.obj_import,
    ".ply": bpy.ops.wm.ply_import,
    ".stl": bpy.ops.wm.stl_import,
    ".glb": bpy.ops.import_scene.gltf,
    ".gltf": bpy.ops.import_scene.gltf,
}


def import_mesh_file(context: Context, path: Path, mesh: Any) -> list[Object]:
    """The new objects, from Blender's own importer if it has one, so that materials come too."""
    before = set(bpy.data.objects)
    if importer := IMPORTERS.get(path.suffix.lower()):
        try:
            importer(filepath=str(path))
        except RuntimeError as problem:
            raise FileError(f"Blender cannot import {path}. {problem}") from problem
    else:
        add_mesh(path.stem, mesh, context.collection)
    context.view_layer.update()
    return [member for member in bpy.data.objects if member not in before]


def append_extract(context: Context, path: Path) -> list[Object]:
    """The objects that `extract_item` wrote. Those that only serve others are in no collection."""
    kinds = bpy.data.objects, bpy.data.meshes, bpy.data.materials, bpy.data.node_groups
    before = {block for blocks in (*kinds, bpy.data.libraries) for block in blocks}
    libraries: Any = bpy.data.libraries
    with libraries.load(str(path)) as (_, loaded):
        loaded.collections = ["ShapeCore Hit"]
    for member in loaded.collections[0].objects:
        context.collection.objects.link(member)
    bpy.data.collections.remove(loaded.collections[0])
    for library in set(libraries) - before:
        if Path(library.filepath).name == path.name:
            libraries.remove(library)
    added = [b for blocks in kinds for b in blocks if b not in before and b.library is None]
    for block in added:
        if block.asset_data:  # as the Asset Browser does, or this file would offer it again
            block.asset_clear()
    context.view_layer.update()
    return [block for block in added if isinstance(block, Object)]

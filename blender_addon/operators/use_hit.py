"""Bringing a hit into the scene: as it is, or in place of the selected objects."""

from __future__ import annotations

import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import CollectionProperty, IntProperty
from bpy.types import Context, Object

from shapecore import MeshError, ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.choice import holder_named
from ..scene.hits import is_selectable, objects_by_id
from ..scene.importing import append_extract, import_mesh_file
from ..scene.objects import frame_selected, select_only
from ..scene.replacing import replace_objects
from ..scene.selection import selected_holders
from .base import Report
from .find_similar import HitsOperator
from .messages import plural

if TYPE_CHECKING:
    from shapecore.addon_api import Placeable


class HitOperator(HitsOperator):
    rank: IntProperty(
        name="Rank", description="1 for the best hit", default=1, min=1, options={"SKIP_SAVE"}
    )

    def hit(self, context: Context) -> Any:
        hits = self.search(context).hits
        if self.rank > len(hits):
            raise ShapeCoreError(f"There are only {len(hits)} hits.")
        return hits[self.rank - 1]

    def fetched(self, path: Path, item: str, shapes: list[Any]) -> Steps[tuple[Any, Any]]:
        """The hit's mesh, and a function that adds its objects. The scene is not changed yet."""
        from shapecore import load_mesh
        from shapecore.addon_api import SCENE_SUFFIXES, extract_item

        if path.suffix.lower() not in SCENE_SUFFIXES:
            mesh = load_mesh(path)
            return None, lambda context: import_mesh_file(context, path, mesh)
        # Another Blender opens the file, with its scripts off, so that it cannot harm this one.
        extract = Path(tempfile.mkdtemp(dir=bpy.app.tempdir), "shapecore-hit.blend")
        mesh = yield Job(partial(extract_item, path, item, extract, bpy.app.binary_path), shapes)
        return mesh, lambda context: append_extract(context, extract)


class SHAPECORE_OT_import_hit(HitOperator):
    bl_idname = "shapecore.import_hit"
    bl_label = "Append Hit"
    bl_description = "Append or import the shape that a search of an index found"

    def run(self, context: Context) -> Steps[Report]:
        if not (hit := self.hit(context)).path:
            raise ShapeCoreError("These hits are not files. Search an index of a folder first.")
        _, add = yield from self.fetched(Path(hit.path), hit.item, [])
        added = [member for member in add(context) if member.users_collection]
        if shown := [member for member in added if is_selectable(member)]:
            select_only(context, *shown)
            frame_selected(context)
        self.say(f"Added {plural(len(added), 'object')}")
        return {"objects": [member.name for member in added]}


class SHAPECORE_OT_replace_with_hit(HitOperator):
    bl_idname = "shapecore.replace_with_hit"
    bl_label = "Replace Selected"
    bl_description = "Delete the selected objects, and lay this hit where each of them lay"

    objects: CollectionProperty(
        type=bpy.types.OperatorFileListElement,
        name="Objects",
        description="The objects to replace instead, each given as {'name': ...}",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        is_ready = context.mode == "OBJECT" and context.view_layer.objects.selected
        return None if is_ready else "Select the objects to replace, in Object Mode"

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import Placeable

        from ..scene.shapes import read_shape

        hit, template = self.hit(context), []
        if not hit.path:
            if (found := objects_by_id(context).get(hit.id)) is None:
                raise ShapeCoreError(f"'{hit.name}' is no longer in the scene. Search again.")
            template = [found, *(() if found.type == "MESH" else found.children_recursive)]
        shapes = [read_shape(context, old) for old in self._to_replace(context, template)]
        olds: dict[Any, Placeable] = {shape.holder: _placeable(shape) for shape in shapes}
        if template:
            new = _placeable(read_shape(context, template[0]))
        else:
            mesh, add = yield from self.fetched(Path(hit.path), hit.item, shapes)
            template = _without_bone_shapes(add(context))
            new = Placeable(mesh or _joined(context, template))
        names = [shape.name for shape in shapes]
        placements = {old: new.placement_on(shape) for old, shape in olds.items()}
        heirs = replace_objects(context, template, placements, is_spare=bool(hit.path))
        if shown := [member for member in heirs if is_selectable(member)]:
            select_only(context, *shown)
        self.say(f"Replaced {plural(len(names), 'object')}")
        return {"replaced": {name: heir.name for name, heir in zip(names, heirs, strict=True)}}

    def _to_replace(self, context: Context, template: list[Object]) -> list[Any]:
        named = [holder_named(name) for name in dict.fromkeys(self.objects.keys())]
        holders = [old for old in named or selected_holders(context) if old not in template]
        if not holders:
            raise ShapeCoreError("Select the objects to replace. A hit cannot replace itself.")
        for old in holders:
            if not isinstance(old, Object) or not all(
                owner.is_editable and not owner.override_library
                for owner in (old, *old.users_collection)
            ):
                raise ShapeCoreError(f"'{old.name}' is not an object that this file may delete.")
            if old.type != "MESH" and not {*template, *holders}.isdisjoint(old.children_recursive):
                raise ShapeCoreError(f"'{old.name}' holds the hit, or another object to replace.")
        return holders


def _placeable(shape: Any) -> Placeable:
    from shapecore.addon_api import Placeable

    try:
        return Placeable(shape.mesh, shape.holder.matrix_world)
    except MeshError as problem:
        raise MeshError(f"'{shape.name}': {problem}") from problem


def _without_bone_shapes(members: list[Object]) -> list[Object]:
    """Those stay hidden where the importer put them, and all the replacements share them."""
    rigs = (member for member in members if member.pose)
    shapes = {bone.custom_shape for rig in rigs for bone in rig.pose.bones}
    return [member for member in members if member not in shapes]


def _joined(context: Context, members: list[Object]) -> Any:
    """The imported objects' meshes as they stand, which an importer may have turned upright."""
    from shapecore import Mesh

    from ..scene.shapes import read_shape

    shown = (m for m in members if m.type == "MESH" and m.data.polygons)
    return Mesh.join([read_shape(context, member).mesh for member in shown])

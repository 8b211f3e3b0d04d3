"""Sort Look-Alikes."""

from functools import partial
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Collection, Context, Object

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.hits import objects_by_id
from ..scene.retrieval_model import model_for_searching
from .base import Report, ShapeCoreOperator
from .describing import collection_named, described, skipped_report

PARENT_NAME = "Look-Alikes"
# Fewer different shapes are compared sooner than a process starts.
BRIEF_SHAPES = 150


def similarity_property() -> Any:
    return FloatProperty(
        name="Alike From",
        description="How similar shapes must be, on average, to share a collection",
        subtype="PERCENTAGE",
        default=60,
        min=1,
        max=100,
        precision=0,
    )


def move_property() -> Any:
    return BoolProperty(
        name="Move Objects",
        description="Also take the objects out of the collections that they are in now",
    )


class SHAPECORE_OT_sort_look_alikes(ShapeCoreOperator):
    bl_idname = "shapecore.sort_look_alikes"
    bl_label = "Sort Look-Alikes"
    bl_description = "Put visible meshes that look alike, in any pose, into new collections"

    collection: StringProperty(
        name="Collection",
        description="Name of the collection to sort. If empty, the whole scene",
        options={"SKIP_SAVE"},
    )
    similarity: similarity_property()
    move: move_property()

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import look_alikes

        from ..scene.searchable import candidates

        scope, model = collection_named(context, self.collection), model_for_searching(context)
        # A hidden object would show up in its new collection.
        members = {m.name_full: m for m in candidates(scope.all_objects, False) if m.visible_get()}
        if len(members) < 2:
            raise ShapeCoreError("There are no two visible meshes to compare.")
        ids = {name: member.session_uid for name, member in members.items()}
        index, _ = yield from described(context, members)
        if len(index) < 2:
            name, fault = next(iter(index.skipped.items()))
            raise ShapeCoreError(f"There are no two meshes to compare. '{name}': {fault}")
        work = partial(look_alikes, index, self.similarity / 100, model)
        found = yield Job(work, is_brief=len(set(index.fingerprints)) < BRIEF_SHAPES)
        present = objects_by_id(context)
        groups = [[present[ids[n]] for n in names if ids[n] in present] for names in found]
        groups = [group for group in groups if len(group) > 1]
        if not groups:
            raise ShapeCoreError(
                f"No two meshes are {self.similarity:.0f}% alike. Ask for less similarity."
            )
        parent = self._collect(context, groups)
        self.say(f"Made {len(groups)} collections in '{parent.name}'")
        made = {child.name: child.objects.keys() for child in parent.children}
        return {
            "collection": parent.name,
            "groups": made,
            "skipped": skipped_report(self, index.skipped),
        }

    def _collect(self, context: Context, groups: list[list[Object]]) -> Collection:
        root, parent = context.scene.collection, bpy.data.collections.new(PARENT_NAME)
        if self.move:
            sorted_objects = {member for group in groups for member in group}
            for old in (root, *root.children_recursive):
                if old.is_editable and not old.override_library:
                    for member in sorted_objects.intersection(old.objects):
                        old.objects.unlink(member)
        # Objects that stay where they were must be rendered, or not, as they were.
        parent.hide_render = not self.move
        for group in groups:
            child = bpy.data.collections.new(f"Like {group[0].name}")
            parent.children.link(child)
            for member in group:
                child.objects.link(member)
        root.children.link(parent)
        return parent

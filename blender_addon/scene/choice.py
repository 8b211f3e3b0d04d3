"""Which objects an operator works on: those named, picked in the sidebar, or selected.

A *holder* stands for one shape. It is a mesh object, an object with meshes under it (an armature
or an empty), or a collection.
"""

from collections.abc import Sequence
from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty
from bpy.types import Collection, Context, Object

from shapecore.errors import MeshError, ShapeCoreError

Holder = Object | Collection

HOLDER_TYPES = {"MESH", "ARMATURE", "EMPTY"}
# The sidebar puts this into the context of its buttons.
SIDEBAR_MARK = "shapecore_sidebar"


def _can_hold(_picks: Any, candidate: Object) -> bool:
    return candidate.type in HOLDER_TYPES


def _collection_switch() -> Any:
    return BoolProperty(name="Collection", description="Use a collection's meshes as one shape")


class ShapeCorePicks(bpy.types.PropertyGroup):
    source: PointerProperty(
        type=Object,
        name="Source",
        description="The finished mesh, or the armature of a character in several parts. "
        "If empty, the active object",
        poll=_can_hold,
    )
    target: PointerProperty(
        type=Object,
        name="Target",
        description="The mesh that receives, or the parent of its parts. "
        "If empty, the other selected objects",
        poll=_can_hold,
    )
    source_collection: PointerProperty(
        type=Collection, name="Source", description="The parts of the finished character"
    )
    target_collection: PointerProperty(
        type=Collection, name="Target", description="The parts of the character that receives"
    )
    source_is_collection: _collection_switch()
    target_is_collection: _collection_switch()


PROPERTIES = {(bpy.types.Scene, "shapecore_picks"): PointerProperty(type=ShapeCorePicks)}


def holder_named(name: str) -> Holder:
    """The object of that name, or else the collection."""
    holder = bpy.data.objects.get(name) or bpy.data.collections.get(name)
    if holder is None:
        raise ShapeCoreError(f"There is no object or collection named '{name}'.")
    return holder


def mesh_objects(holder: Holder) -> list[Object]:
    """The meshes that make up a shape, by name. Of a set, hidden ones count only if all are."""
    if isinstance(holder, Object) and holder.type == "MESH":
        return [holder]
    members = holder.all_objects if isinstance(holder, Collection) else holder.children_recursive
    meshes = [member for member in members if member.type == "MESH"]
    if not meshes:
        raise MeshError(
            f"'{holder.name}' is not a mesh and has no meshes under it. "
            "Choose a mesh, or convert it to one."
        )
    shown = [mesh for mesh in meshes if mesh.visible_get()]
    return sorted(shown or meshes, key=lambda mesh: mesh.name_full)


def picked(context: Context, side: str) -> Holder | None:
    """What the sidebar's "source" or "target" field holds."""
    picks = context.scene.shapecore_picks
    if getattr(picks, f"{side}_is_collection"):
        return getattr(picks, f"{side}_collection")
    holder = getattr(picks, side)
    # The field keeps a deleted object alive, as its only user.
    return holder if holder is not None and holder.users > 1 else None


def in_sidebar(context: Context) -> bool:
    return getattr(context, SIDEBAR_MARK, None) is not None


def chosen_pair(
    context: Context, source_name: str = "", target_names: Sequence[str] = ()
) -> tuple[Holder, list[Holder]]:
    """The source and the targets. As in Blender's own tools, the active object is the source.

    Names come first. Then the sidebar's buttons prefer its fields, while menus and scripts prefer
    the selection.
    """
    source = holder_named(source_name) if source_name else None
    targets = [holder_named(name) for name in dict.fromkeys(target_names)]
    if not in_sidebar(context):
        selected_source, selected_targets = _completed(context, source, targets)
        if selected_source and selected_targets:
            source, targets = selected_source, selected_targets
    source, targets = _with_picks(context, source, targets)
    if source is None or not targets:
        raise ShapeCoreError("Select the target, then Shift-select the source.")
    if source in targets:
        raise ShapeCoreError(f"'{source.name}' is both source and target. Choose two shapes.")
    return source, targets


def shown_pair(context: Context) -> tuple[Holder | None, list[Holder]]:
    """As much of the pair as the sidebar knows. It never raises, so panels can call it."""
    return _with_picks(context, None, [])


def _with_picks(
    context: Context, source: Holder | None, targets: list[Holder]
) -> tuple[Holder | None, list[Holder]]:
    picked_target = picked(context, "target")
    if not targets and picked_target:
        targets = [picked_target]
    return _completed(context, source or picked(context, "source"), targets)


def _completed(
    context: Context, source: Holder | None, targets: list[Holder]
) -> tuple[Holder | None, list[Holder]]:
    """Fills what is missing from the selection."""
    objects = context.view_layer.objects
    active = objects.active
    if source is None and active and active.type in HOLDER_TYPES and active not in targets:
        source = active if active.select_get() else None
    if source is None or targets:
        return source, targets
    own = set(source.all_objects) if isinstance(source, Collection) else {source}
    selected = {member for member in objects.selected if member.type in HOLDER_TYPES}
    # The source's own rig is no target, and another rig or empty stands for the meshes under it.
    others = selected.difference(own, *map(_ancestors, own))
    sets = {member for member in others | own if member.type != "MESH"}
    outermost = (member for member in others if sets.isdisjoint(_ancestors(member)))
    return source, sorted(outermost, key=lambda member: member.name)


def _ancestors(member: Object) -> list[Object]:
    return [member.parent, *_ancestors(member.parent)] if member.parent else []

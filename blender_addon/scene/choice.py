"""Which objects an operator works on: those named, picked in the sidebar, or selected.

A *holder* stands for one shape. It is a mesh object, an object with meshes under it (an armature
or an empty), or a collection.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import bpy
from bpy.props import BoolProperty, PointerProperty
from bpy.types import Collection, Context, Object

from shapecore import MeshError, ShapeCoreError

from .storage import store, stored_summary

Holder = Object | Collection
Pair = tuple[Holder | None, list[Holder]]  # a source and its targets, as far as they are known

HOLDER_TYPES = {"MESH", "ARMATURE", "EMPTY"}
# The sidebar puts this into the context of its buttons.
SIDEBAR_MARK = "shapecore_sidebar"
# A panel looks at no more of the selection than this.
MOST_SHOWN = 100
LAST_PAIR = "last pair"
# Marks a target that Transfer parented to the source's rig, and that is no part of the source.
BOUND = "bound"
# On the data of a fitted armature: where its bones were when its meshes were weighted.
WEIGHTED = "weighted bones"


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
    holder = _find(name)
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
    if isinstance(holder, Object):
        meshes = [mesh for mesh in meshes if BOUND not in mesh.shapecore_records] or meshes
    shown = [mesh for mesh in meshes if mesh.visible_get()]
    return sorted(shown or meshes, key=lambda mesh: mesh.name_full)


def picked(context: Context, side: str) -> Holder | None:
    """What the sidebar's "source" or "target" field holds."""
    picks = context.scene.shapecore_picks
    if getattr(picks, f"{side}_is_collection"):
        return getattr(picks, f"{side}_collection")
    holder = getattr(picks, side)
    # The field keeps a deleted object alive, though in no scene. The view layer answers sooner.
    places = context.view_layer.objects, context.scene.objects
    return holder if holder and any(holder.name in place for place in places) else None


def in_sidebar(context: Context) -> bool:
    return getattr(context, SIDEBAR_MARK, None) is not None


def chosen_pair(
    context: Context, source_name: str = "", target_names: Sequence[str] = ()
) -> tuple[Holder, list[Holder]]:
    """The source and the targets. As in Blender's own tools, the active object is the source.

    Names come first. Then the sidebar's buttons prefer its fields, while menus and scripts prefer
    the selection.
    """
    named = (
        holder_named(source_name) if source_name else None,
        [holder_named(name) for name in dict.fromkeys(target_names)],
    )
    selected = list(context.view_layer.objects.selected)
    pair = _from_selection(context, named, selected)
    if in_sidebar(context) and not any(named):
        pair = _in_sidebar(context, selected)
    elif not all(pair):
        pair = _from_selection(context, _from_picks(context, named), selected)
    return require_pair(pair)


def shown_pair(context: Context) -> Pair:
    """As much of the pair as the sidebar knows. It never raises, and is cheap in any scene."""
    return _in_sidebar(context, list(islice(context.view_layer.objects.selected, MOST_SHOWN)))


def require_pair(pair: Pair) -> tuple[Holder, list[Holder]]:
    source, targets = pair
    if source is None or not targets:
        raise ShapeCoreError("Select the target, then Shift-click the source.")
    if source in targets:
        raise ShapeCoreError(f"'{source.name}' is both source and target. Choose two shapes.")
    return source, targets


def remember_pair(context: Context, source: Holder, target: Holder) -> None:
    """The sidebar stays on this pair until the artist selects something else."""
    store(context.scene, LAST_PAIR, {"names": [source.name, target.name]})


def _in_sidebar(context: Context, selected: list[Object]) -> Pair:
    picks = _from_picks(context, (None, []))
    pair = _from_selection(context, picks, selected)
    if all(pair) or any(picks):
        return pair
    last = [
        _find(name) for name in (stored_summary(context.scene, LAST_PAIR) or {}).get("names", ())
    ]
    is_current = last and all(last) and set(last).issuperset(selected)
    return (last[0], last[1:]) if is_current else pair


def _from_picks(context: Context, pair: Pair) -> Pair:
    source, targets = pair
    target = picked(context, "target")
    return source or picked(context, "source"), targets or ([target] if target else [])


def _from_selection(context: Context, pair: Pair, selected: list[Object]) -> Pair:
    source, targets = pair
    active = context.view_layer.objects.active
    if source is None and active and active.type in HOLDER_TYPES and active.select_get():
        source = None if active in targets else active
    if source is None or targets:
        return source, targets
    others = {member for member in selected if member.type in HOLDER_TYPES}
    if isinstance(source, Collection):
        own = {member for member in others if member.name in source.all_objects}
    else:
        own = {source}
    # The source's own rig is no target, and another rig or empty stands for the meshes under it.
    others.difference_update(own, *map(_ancestors, own))
    sets = {member for member in others | own if member.type != "MESH"}
    outermost = (
        member
        for member in others
        if sets.isdisjoint(_ancestors(member)) or BOUND in member.shapecore_records
    )
    return source, sorted(outermost, key=lambda member: member.name)


def _find(name: str) -> Holder | None:
    return bpy.data.objects.get(name) or bpy.data.collections.get(name)


def _ancestors(member: Object) -> list[Object]:
    return [member.parent, *_ancestors(member.parent)] if member.parent else []

"""What Refit must know of the garments, and of the bodies that are to wear them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from shapecore import MeshError, match, transfer_weights
from shapecore.addon_api import Weights

from ..arrays import transformed
from ..choice import holder_named, mesh_objects
from ..layers import keys, rigs
from ..layers.groups import read_weights
from ..layers.source import read_source
from ..shapes import Part, Shape, read_part

# What these do depends on where the mesh is, so they may not suit another body.
PLACING = {
    *("ARRAY", "BOOLEAN", "CAST", "CURVE", "HOOK", "LATTICE", "MESH_CACHE", "MESH_DEFORM"),
    *("MESH_SEQUENCE_CACHE", "MIRROR", "NODES", "SCREW", "SHRINKWRAP", "SIMPLE_DEFORM"),
    *("SURFACE_DEFORM", "WARP"),
}
BONES_ALONE = SimpleNamespace(
    vertex_groups=True,
    groups="DEFORM",
    **dict.fromkeys(("uvs", "colors", "attributes", "materials", "shape_keys", "bind"), False),
)


@dataclass(frozen=True, eq=False)
class Garment:
    part: Part
    to_world: np.ndarray  # (base vertices, 4, 4) by its matrix and its armature's pose
    bones: set[str]  # of that armature
    is_hard: bool
    applied: Part | None  # as the last of its PLACING modifiers leaves it, if it has any
    applied_offsets: dict[str, np.ndarray]  # its shape keys there


@dataclass(frozen=True, eq=False)
class Skin:
    """How a body is bound."""

    bones: list[str]
    weights: Weights  # (vertices as shown, bones)
    binding: rigs.Binding


def read_garment(context: Context, part: Part) -> Garment:
    member, applied, offsets = part.object, None, {}
    _ = part.base  # traced now, while the scene is as it was read
    shown = [one for one in member.modifiers if one.show_viewport]
    if placing := [place for place, one in enumerate(shown) if one.type in PLACING]:
        later = tuple(one.name for one in shown[placing[-1] + 1 :] if one.type != "ARMATURE")
        applied = read_part(context, member, later)
    if applied and (own := keys.shape_keys(member)):
        moves = zip(own, keys.read_offsets(context, applied, own, False)[1], strict=True)
        offsets = {key.name: move for key, move in moves if move is not None}
    to_world = rigs.own_skin(context, member) @ part.matrix
    bones = rigs.deforming_bones(rigs.rig_of(member))
    return Garment(part, to_world, bones, bool(rigs.parent_bone(member)), applied, offsets)


def read_skin(context: Context, body: Shape) -> Skin | None:
    if not any(rigs.rig_of(part.object) for part in body.parts):
        return None
    source = read_source(context, body, BONES_ALONE, as_base=False)
    weights = source.layers.weights[:, source.is_bone]
    if source.beneath:
        weights = transfer_weights(match(source.beneath, body.mesh, placement="as_placed"), weights)
    bones = [name for name in source.groups if name in source.bones]
    return Skin(bones, weights, rigs.read_binding(context, body, bones))


def named_garments(text: str) -> list[Object]:
    """The meshes of the objects and collections named, with commas between them."""
    is_one = text in bpy.data.objects or text in bpy.data.collections
    names = [text] if is_one else [name.strip() for name in text.split(",") if name.strip()]
    return list(dict.fromkeys(one for name in names for one in mesh_objects(holder_named(name))))


def hung_on(body: Sequence[Part], parts: Sequence[Part]) -> list[Part]:
    """The parts that are parented to a bone which has skin in `body`, as a helmet is.

    A part on a bone without skin may be the limb itself, as a robot's are.
    """
    hung = [(part, carried) for part in parts if (carried := rigs.parent_bone(part.object))]
    skinned = set()
    for member in (part.object for part in body if hung):
        if rig := member.find_armature():
            names = member.vertex_groups.keys()
            totals = read_weights(member.data, len(names)).sum(axis=0)
            skinned |= {(rig, names[column]) for column in np.flatnonzero(totals)}
    return [part for part, (rig, bone) in hung if (rig, bone.name) in skinned]


def nearby_parts(context: Context, source: Shape, targets: Sequence[Shape]) -> Iterator[Part]:
    """The other visible meshes that reach the source's box and belong to no other character."""
    own = {part.object for part in source.parts}
    own_rigs = {None, *map(rigs.rig_of, own)}
    theirs: Any = [part.object for target in targets for part in target.parts]
    others = {*theirs, *(child for one in theirs for child in one.children_recursive)}
    low, high = source.mesh.vertices.min(axis=0), source.mesh.vertices.max(axis=0)
    margin = 0.03 * (high - low).max()
    for member in sorted(context.visible_objects, key=lambda one: one.name):
        if member.type != "MESH" or member in own | others or rigs.rig_of(member) not in own_rigs:
            continue
        shown = member.evaluated_get(context.evaluated_depsgraph_get())
        box = transformed(np.array(shown.bound_box), np.array(shown.matrix_world))
        if (box.min(axis=0) < high + margin).all() and (box.max(axis=0) > low - margin).all():
            with suppress(MeshError):
                yield from filter(None, [read_part(context, member)])

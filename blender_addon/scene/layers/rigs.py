"""Armatures: which one moves an object, how, and binding an object to one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from shapecore import TransferError
from shapecore.addon_api import skin_matrices

from ..choice import BOUND
from ..shapes import Part, Shape
from ..storage import forget, store
from .groups import read_weights


@dataclass(frozen=True, eq=False)
class Binding:
    """How the source is bound, for a target to be bound alike."""

    rig: Object
    motions: np.ndarray  # (groups, 4, 4)
    preserves_volume: bool


def parent_bone(member: Object) -> tuple[Object, Any] | None:
    """The armature and bone that carry an unskinned object, such as a helmet, as a whole."""
    if member.find_armature() or member.parent is None:
        return None
    if member.parent_type == "BONE" and member.parent.type == "ARMATURE":
        bone = member.parent.data.bones.get(member.parent_bone)
        return bone and (member.parent, bone)
    return parent_bone(member.parent)


def carrying_bone(member: Object) -> str | None:
    """The deforming bone that stands for `parent_bone` in skin weights."""
    carried = parent_bone(member)
    chain = [carried[1], *carried[1].parent_recursive] if carried else []
    return next((bone.name for bone in chain if bone.use_deform), None)


def rig_of(member: Object) -> Object | None:
    carried = parent_bone(member)
    return carried[0] if carried else member.find_armature()


def deforming_bones(rig: Any) -> set[str]:
    return {bone.name for bone in rig.data.bones if bone.use_deform} if rig else set()


def bone_motions(context: Context, rig: Object, names: list[str]) -> np.ndarray:
    """(names, 4, 4) how each bone now moves a point of the world from where it rests."""
    motions = np.tile(np.eye(4), (len(names), 1, 1))
    posed = rig.evaluated_get(context.evaluated_depsgraph_get())
    for row, name in enumerate(names):
        if name in posed.pose.bones:
            bone = posed.pose.bones[name]
            resting = posed.matrix_world @ bone.bone.matrix_local
            motions[row] = posed.matrix_world @ bone.matrix @ resting.inverted_safe()
    return motions


def rest_matrix(context: Context, member: Object, matrix: np.ndarray) -> np.ndarray:
    """The object's world `matrix` as it would be with its armature at rest."""
    if carried := parent_bone(member):
        return np.linalg.pinv(bone_motions(context, carried[0], [carried[1].name])[0]) @ matrix
    return matrix


def own_skin(context: Context, member: Object) -> np.ndarray:
    """(base vertices, 4, 4) what the object's armature now does to each, in the world."""
    rig = member.find_armature()
    names = member.vertex_groups.keys()
    is_shown = all(one.show_viewport for one in member.modifiers if one.type == "ARMATURE")
    bones = np.isin(names, list(deforming_bones(rig) if is_shown else ()))
    motions = bone_motions(context, rig, names) if rig else np.empty((len(names), 4, 4))
    return skin_matrices(read_weights(member.data, len(names))[:, bones], motions[bones])


def read_binding(context: Context, source: Shape, groups: list[str]) -> Binding:
    members = [part.object for part in source.parts]
    rig = next(filter(None, map(rig_of, members)), None)
    if rig is None:
        raise TransferError(f"'{source.name}' has no armature. Turn off Bind to Armature.")
    return Binding(rig, bone_motions(context, rig, groups), preserves_volume(members))


def preserves_volume(members: list[Any]) -> bool:
    skins = (one for member in members for one in member.modifiers if one.type == "ARMATURE")
    return any(skin.use_deform_preserve_volume for skin in skins)


def bind(member: Any, binding: Binding, matrix: np.ndarray) -> None:
    """Makes the source's rig the object's one armature, and gives it that world `matrix`."""
    _skin(member, binding.rig, binding.preserves_volume)
    is_moved = not np.allclose(matrix, member.matrix_world, atol=1e-6 * np.abs(matrix).max())
    # One that a parent of its own carries about stays with that.
    is_carried = any(map(_is_animated, _ancestors(member))) and not is_moved
    if binding.rig not in member.children_recursive and not is_carried:
        _parent(member, binding.rig, matrix)
        store(member, BOUND, {})
    elif is_moved:
        member.matrix_world = Matrix(matrix.tolist())


def adopt(context: Context, rig: Any, parts: Sequence[Part], preserves_volume: bool) -> None:
    """Makes a new rig the one armature of a character. All its objects stay where they are.

    The rig becomes their parent. Where an object's own keys move the character, the rig follows it.
    """
    members = {part.object: part.matrix for part in parts}
    tops = [one for one in members if members.keys().isdisjoint(_ancestors(one))]
    above = next((one for one in _ancestors(tops[0]) if one.type != "ARMATURE"), None)
    if _is_animated(tops[0]) and not rig_of(tops[0]):
        above = tops.pop(0)
    if above:
        _parent(rig, above, np.array(rig.matrix_world))
    for member in members:
        _skin(member, rig, preserves_volume)
        forget(member, BOUND)
    for member in tops:
        _parent(member, rig, members[member])
    context.view_layer.update()


def _ancestors(member: Any) -> list[Any]:
    return [member.parent, *_ancestors(member.parent)] if member.parent else []


def _is_animated(member: Any) -> bool:
    animation = member.animation_data
    has_keys = animation and (animation.action or animation.nla_tracks or animation.drivers)
    return member.type != "ARMATURE" and bool(has_keys or member.constraints)


def _parent(member: Any, parent: Any, matrix: np.ndarray) -> None:
    """The parent's inverse takes up the change, so the object's own keys stay right."""
    change = Matrix(matrix.tolist()) @ member.matrix_world.inverted_safe()
    above = member.matrix_world @ member.matrix_basis.inverted_safe()
    if member.constraints:
        above = (
            member.parent.matrix_world @ member.matrix_parent_inverse if member.parent else Matrix()
        )
    member.parent, member.parent_type = parent, "OBJECT"
    member.matrix_parent_inverse = parent.matrix_world.inverted_safe() @ change @ above


def _skin(member: Any, rig: Any, preserves_volume: bool) -> None:
    modifiers = member.modifiers
    skins = [one for one in modifiers if one.type == "ARMATURE"]
    for extra in skins[1:]:
        modifiers.remove(extra)
    skin: Any = skins[0] if skins else modifiers.new("Armature", "ARMATURE")
    skin.object, skin.show_viewport = rig, True
    if not skins:
        # After Mirror, which makes the other side's groups; before what refines the surface.
        mirrors = [
            place for place, one in enumerate(modifiers) if one.type in ("MIRROR", "MULTIRES")
        ]
        modifiers.move(modifiers.find(skin.name), max(mirrors, default=-1) + 1)
        skin.use_deform_preserve_volume = preserves_volume

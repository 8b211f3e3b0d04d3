"""Weights that follow the joints which the artist has moved since they were made."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Context

from shapecore import Rig
from shapecore.addon_api import Weights, slid_weights

from ..arrays import transformed
from ..choice import WEIGHTED
from ..layers.groups import read_weights, renamed
from ..layers.target import require_writable
from ..shapes import Shape, read_shape
from ..storage import store, stored_summary
from .skeletons import at_rest, bone_ends


def remember_bones(armature: Any) -> None:
    """Records where the bones are, as those that the weights were made for."""
    ends = bone_ends(armature).swapaxes(0, 1).tolist()
    store(armature.data, WEIGHTED, dict(zip(armature.data.bones.keys(), ends, strict=True)))


def moved_bones(armature: Any) -> list[str]:
    before, now = _remembered_ends(armature), bone_ends(armature)
    has_moved = np.abs(now - before).max(axis=(0, 2)) > 1e-5 * np.abs(now).max()
    return [name for name, one in zip(armature.data.bones.keys(), has_moved, strict=True) if one]


def updated_weights(context: Context, armature: Any) -> Iterator[tuple[Shape, Weights, list[str]]]:
    """Each mesh that the armature moves, its new weights, and the bones that are their columns."""
    members = [
        one
        for one in context.scene.objects
        if one.type == "MESH" and one.find_armature() == armature
    ]
    with at_rest(context, members):
        shapes = [read_shape(context, member) for member in members]
        bases = [shape.base for shape in shapes]
    is_deforming = np.array([bone.use_deform for bone in armature.data.bones])
    bones = [bone.name for bone in armature.data.bones if bone.use_deform]
    (old_heads, old_tails), (heads, tails) = (
        transformed(ends[:, is_deforming], np.array(armature.matrix_world))
        for ends in (_remembered_ends(armature), bone_ends(armature))
    )
    for member, shape, base in zip(members, shapes, bases, strict=True):
        require_writable(shape)
        groups = member.vertex_groups.keys()
        columns = [column for column, name in enumerate(groups) if name in bones]
        weights = read_weights(member.data, len(groups))[:, columns]
        weights = renamed(weights, [groups[column] for column in columns], bones)
        if weights.sum():
            rig = Rig(bones, np.full(len(bones), -1), old_heads, old_tails, weights)
            yield shape, slid_weights(base, rig, heads, tails), bones


def _remembered_ends(armature: Any) -> np.ndarray:
    """(2, bones, 3). A bone that is new or renamed counts as unmoved."""
    known, ends = stored_summary(armature.data, WEIGHTED) or {}, bone_ends(armature)
    for number, name in enumerate(armature.data.bones.keys()):
        ends[:, number] = known.get(name, ends[:, number])
    return ends

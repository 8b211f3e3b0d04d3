"""Reads the armature of a template, with all that must be fitted along with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from bpy.types import Context, Object

from shapecore import Mesh, Rig, RigError
from shapecore.addon_api import Weights, heat_weights

from ..arrays import read_array
from ..choice import Holder, mesh_objects
from ..layers.groups import renamed
from ..layers.rigs import rig_of
from .metarigs import generated_from, metarig_of

UP = 0, 0, 1


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The bones of `rig` are the armature's, then its metarig's, then one for each helper."""

    armature: Any
    metarig: Any  # the Rigify metarig that it was generated from, or None
    helpers: list[Any]  # the empties that its constraints aim at
    matrices: dict[Any, np.ndarray]  # where all those stood when they were read
    rig: Rig

    @property
    def names(self) -> list[str]:
        """Those of the armature's own bones."""
        return list(self.rig.names[: len(self.armature.data.bones)])

    def is_unchanged(self) -> bool:
        try:
            bones = [one.data.bones.keys() for one in (self.armature, self.metarig) if one]
            names = [name for own in bones for name in own] + [one.name for one in self.helpers]
        except ReferenceError:
            return False
        return names == list(self.rig.names)


def template_holder(holder: Holder) -> Holder:
    """A metarig stands for the rig that was generated from it, unless it has meshes itself."""
    generated = generated_from(holder)
    is_bare = generated and not any(one.type == "MESH" for one in holder.children_recursive)
    return generated if is_bare else holder


def armature_of(member: Object) -> Object | None:
    """The armature that moves the object, or else one that it is merely parented to."""
    parent = member.parent
    return rig_of(member) or (parent if parent and parent.type == "ARMATURE" else None)


@contextmanager
def at_rest(context: Context, holders: Sequence[Holder]) -> Iterator[None]:
    """The armatures of these shapes are in their rest position inside the block."""
    rigs = {armature_of(member) for holder in holders for member in mesh_objects(holder)}
    posed = {one.data for one in rigs if one and one.data.pose_position == "POSE"}
    try:
        for data in posed:
            data.pose_position = "REST"
        context.view_layer.update()
        yield
    finally:
        for data in posed:
            data.pose_position = "POSE"
        context.view_layer.update()


def read_skeleton(armature: Any, mesh: Mesh, weights: Weights, groups: list[str]) -> Skeleton:
    """`weights` are those of the `groups` on `mesh`, which is at rest in the world.

    If no deforming bone has any, as with a metarig that was only placed, they are worked out.
    """
    metarig = metarig_of(armature)
    helpers = [one for one in outside_targets(armature) if one.type == "EMPTY"]
    # Rigify generates a rig from the metarig's own coordinates, wherever that object stands.
    matrices = {one: np.array(one.matrix_world) for one in (armature, *helpers)}
    names: list[str] = []
    parents, rests, lengths = [], [], []
    for owner in filter(None, (armature, metarig)):
        bones = owner.data.bones
        numbers = {bone.name: len(names) + number for number, bone in enumerate(bones)}
        parents += [numbers[bone.parent.name] if bone.parent else -1 for bone in bones]
        names += numbers
        rests.append(matrices[armature] @ rest_matrices(owner))
        lengths.append(read_array(bones, "length", np.float32))
    for helper in helpers:
        names.append(helper.name)
        parents.append(-1)
        rests.append(matrices[helper][None])
        lengths.append(np.zeros(1))
    rest, own = np.concatenate(rests), armature.data.bones
    heads, axes = rest[:, :3, 3], rest[:, :3, :3].swapaxes(1, 2)
    tails = heads + axes[:, 1] * np.concatenate(lengths)[:, None]

    deforming = np.flatnonzero([bone.use_deform for bone in own])
    if not len(deforming):
        raise RigError(f"'{armature.name}' has no deforming bone. Turn on Deform for its bones.")
    wanted = {names[bone] for bone in deforming}
    columns = [column for column, name in enumerate(groups) if name in wanted]
    weights = renamed(weights[:, columns], [groups[column] for column in columns], own.keys())
    others = Weights((weights.shape[0], len(names) - len(own)))
    parts = names, parents, heads, tails
    rig = Rig(*parts, scipy.sparse.hstack([weights, others]), right_handed(axes))
    if not rig.weights.nnz:
        rig = Rig(*parts, heat_weights(mesh, rig, deforming), rig.frames)
    return Skeleton(armature, metarig, helpers, matrices, rig)


def right_handed(axes: np.ndarray) -> np.ndarray:
    """(bones, 3, 3) unit axes with the same second row, though the object is scaled or mirrored."""
    y = axes[:, 1] / np.linalg.norm(axes[:, 1], axis=1, keepdims=True).clip(1e-30)
    x = np.cross(y, axes[:, 2])
    x /= np.linalg.norm(x, axis=1, keepdims=True).clip(1e-30)
    return np.stack([x, y, np.cross(x, y)], axis=1)


def rest_matrices(armature: Any) -> np.ndarray:
    """(bones, 4, 4) in the armature's own space."""
    rows = read_array(armature.data.bones, "matrix_local", np.float32, 16)
    return rows.reshape(-1, 4, 4).swapaxes(1, 2).astype(float)


def bone_ends(armature: Any) -> np.ndarray:
    """(2, bones, 3) the heads and the tails at rest, in the armature's own space."""
    bones = armature.data.bones
    return np.array(
        [read_array(bones, end, np.float32, 3) for end in ("head_local", "tail_local")], float
    )


def aims(armature: Any) -> Iterator[tuple[Any, Any, str]]:
    """Each bone constraint, with each thing and property in it that names an object."""
    for constraint in (one for bone in armature.pose.bones for one in bone.constraints):
        for owner in (constraint, *getattr(constraint, "targets", ())):
            for name in ("target", "pole_target", "space_object"):
                if getattr(owner, name, None):
                    yield constraint, owner, name


def outside_targets(armature: Any) -> list[Any]:
    """The other objects that its bones' constraints aim at."""
    targets = dict.fromkeys(getattr(owner, name) for _, owner, name in aims(armature))
    return [target for target in targets if target != armature]

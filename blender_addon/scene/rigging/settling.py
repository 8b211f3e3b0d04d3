"""Makes a fitted armature's constraints agree with its bones, so that unposed it moves nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context

from ..objects import select_only

# A chain of constraints needs a round for each link.
ROUNDS = 40
# As a share of the armature's size, and in radians.
SETTLED = 1e-5


@contextmanager
def editing(context: Context, armature: Any) -> Iterator[Any]:
    """The armature's edit bones. It becomes the only selected object."""
    select_only(context, armature)
    is_mirrored, armature.data.use_mirror_x = armature.data.use_mirror_x, False
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        yield armature.data.edit_bones
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")
        armature.data.use_mirror_x = is_mirrored


def settle(context: Context, armature: Any) -> None:
    """Makes rest of what the constraints still change, causes before their effects."""
    constraints = [(bone, one) for bone in armature.pose.bones for one in bone.constraints]
    if not constraints:
        return
    leaders, before = _leaders(armature), dict[str, float]()
    for _ in range(ROUNDS):
        for _, constraint in constraints:
            _measure_again(constraint)
        _aim_poles(context, armature, [pair for pair in constraints if pair[1].type == "IK"])
        context.view_layer.update()
        misses = {bone.name: _miss(armature, bone) for bone in armature.pose.bones}
        if all(misses[bone.name] < SETTLED for bone in armature.data.bones if bone.use_deform):
            return
        # A constraint that adds an offset would add it again in every round.
        off = {
            name
            for name, miss in misses.items()
            if SETTLED < miss < 0.95 * before.get(name, np.inf)
        }
        causes = {name for name in off if off.isdisjoint(leaders[name])} or off
        if not causes:
            return
        before |= {name: misses[name] for name in causes}
        posed = {one.name: (one.matrix.copy(), one.tail.copy()) for one in armature.pose.bones}
        with editing(context, armature) as bones:
            for bone in (one for one in bones if one.name in causes):
                matrix, tail = posed[bone.name]
                bone.head, bone.tail = matrix.translation, tail
                bone.align_roll(matrix.col[2].xyz)


def _leaders(armature: Any) -> dict[str, set[str]]:
    """For each bone, the others that it follows: its parent, and its constraints' targets."""
    leaders = {one.name: {one.parent.name} if one.parent else set() for one in armature.pose.bones}
    for bone in armature.pose.bones:
        for constraint in bone.constraints:
            owners = constraint, *getattr(constraint, "targets", ())
            targets = {
                getattr(one, name, "") for one in owners for name in ("subtarget", "pole_subtarget")
            }
            chain = [bone, *bone.parent_recursive][: getattr(constraint, "chain_count", 1) or None]
            for link in chain:
                leaders[link.name] |= targets - {link.name}
    return leaders


def _miss(armature: Any, bone: Any) -> float:
    change = np.abs(np.array(bone.matrix - bone.bone.matrix_local))
    return float(max(change[:3, :3].max(), change[:3, 3].max() / _size(armature)))


def _size(armature: Any) -> float:
    return max(armature.dimensions) / max(armature.scale, key=abs) or 1


def _measure_again(constraint: Any) -> None:
    """Blender takes these measures anew when they are cleared."""
    if constraint.type == "STRETCH_TO":
        constraint.rest_length = 0
    elif constraint.type == "LIMIT_DISTANCE":
        constraint.distance = 0
    elif constraint.type == "CHILD_OF":
        constraint.set_inverse_pending = True


def _aim_poles(context: Context, armature: Any, chains: list[tuple[Any, Any]]) -> None:
    """Sets each pole angle so that the chain stays in the plane that it rests in."""
    chains = [(bone, one) for bone, one in chains if one.pole_target and one.enabled]
    for bone, constraint in chains:
        links = [bone, *bone.parent_recursive][not constraint.use_tail :]
        links = links[: constraint.chain_count or None]
        if not links:
            continue
        root, pole = links[-1].bone, constraint.pole_target
        if pole == armature and constraint.pole_subtarget in armature.data.bones:
            place = armature.data.bones[constraint.pole_subtarget].head_local
        else:
            context.view_layer.update()
            place = armature.matrix_world.inverted_safe() @ pole.matrix_world.translation
        # Blender turns the chain until this mix of the root's X and Z axes faces the pole.
        along = (links[0].bone.tail_local - root.head_local).normalized()
        toward = place - root.head_local
        toward -= toward.project(along)
        x, z = (root.matrix_local.col[axis].xyz for axis in (0, 2))
        sideways = along.cross(toward)
        angle = np.arctan2(-x.dot(sideways), z.dot(sideways))
        is_facing = (np.cos(angle) * x + np.sin(angle) * z).dot(toward) > 0
        constraint.pole_angle = angle if is_facing else angle - np.copysign(np.pi, angle)

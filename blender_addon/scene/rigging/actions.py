"""Gives a fitted armature its own copy of each of the template's actions."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import Context
from mathutils import Matrix

from shapecore.addon_api import Retargeting, inverse_matrices, poses_of

from ..storage import store, stored_summary
from . import curves
from .skeletons import Skeleton, rest_matrices

# Marks an action that was made for one armature, and that is no loose action of the template.
RETARGETED = "retargeted"
# These only restrain a bone. Any other constraint has a say in where it goes.
RESTRAINTS = {"LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME", "FLOOR"}
# These turn a bone from wherever it stands, so it may as well start in the stance.
AIMING = {"IK", "DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "STRETCH_TO"}
STRIP_SETTINGS = (
    *("action_frame_start", "action_frame_end", "scale", "repeat", "blend_type", "extrapolation"),
    *("blend_in", "blend_out", "use_reverse", "mute"),
)

Clip = tuple[Any, Any]
"""An action, and the slot of it that moves the template."""


def give_actions(
    context: Context, skeleton: Skeleton, fit: Retargeting, copy: Any, name: str
) -> list[str]:
    """The new actions' names. The copy stays at rest until the frame changes."""
    template = skeleton.armature
    clips = list(dict.fromkeys(_clips(template)))
    if not clips:
        return []
    convert, made = _Converter(context, skeleton, fit, copy, clips), {}
    for action, slot in clips:
        made[action, slot] = new = action.copy()
        new.name, new.use_fake_user = f"{action.name} ({name})", False
        store(new, RETARGETED, {})
        for other in [one for one in getattr(new, "slots", ()) if one.handle != slot.handle]:
            new.slots.remove(other)
        convert(curves.bags(action)[slot], next(iter(curves.bags(new).values())))
    _arrange(template.animation_data, copy.animation_data_create(), made)
    resting = copy.matrix_basis.copy()
    context.view_layer.update()
    copy.matrix_basis = resting
    for bone in copy.pose.bones:
        bone.matrix_basis = Matrix()
    return [action.name for action in made.values()]


def _played(user: Any) -> Clip:
    return user.action, getattr(user, "action_slot", None)


def _in_use(animation: Any) -> list[Clip]:
    strips = (
        [strip for track in animation.nla_tracks for strip in track.strips] if animation else []
    )
    return [_played(one) for one in (animation, *strips) if one and one.action]


def _clips(template: Any) -> Iterator[Clip]:
    """Those that the template uses, and the loose ones that are all about its bones."""
    for action, slot in _in_use(template.animation_data):
        if (bag := curves.bags(action).get(slot)) and len(bag.fcurves):
            yield action, slot
    rigs = [one for one in bpy.data.objects if one.type == "ARMATURE"]
    taken = {action for one in rigs for action, _ in _in_use(one.animation_data)}
    own = {bone.path_from_id() for bone in template.pose.bones}
    for action in bpy.data.actions:
        if action not in taken and stored_summary(action, RETARGETED) is None:
            for slot, bag in curves.bags(action).items():
                paths = _bone_paths(bag)
                if len(paths & own) > 0.75 * len(paths):
                    yield action, slot
                    break


def _bone_paths(bag: Any) -> set[str]:
    paths = (curve.data_path for curve in bag.fcurves)
    return {path[: path.index('"]') + 2] for path in paths if path.startswith('pose.bones["')}


class _Converter:
    """From the template's curves to the copy's."""

    def __init__(
        self, context: Context, skeleton: Skeleton, fit: Retargeting, copy: Any, clips: list[Clip]
    ) -> None:
        self._template, self._copy, self._fit = skeleton.armature, copy, fit
        self._names, count = skeleton.names, len(skeleton.names)
        self._from, self._to = skeleton.matrices[self._template], np.array(copy.matrix_world)
        # A pose is given in the axes of a bone of the library's rigs, and these lead to Blender's.
        self._theirs = (
            inverse_matrices(skeleton.rig.matrices[:count])
            @ self._from
            @ rest_matrices(self._template)
        )
        self._ours = inverse_matrices(fit.fitted.matrices[:count]) @ self._to @ rest_matrices(copy)
        self._stance = self._in_blender(poses_of(fit.fitted, fit.stance))
        kinds = self._constraint_kinds()
        self._is_constrained = np.zeros(len(fit.fitted.names), bool)
        self._is_constrained[:count] = list(map(bool, kinds))
        keyed = set().union(*(_bone_paths(curves.bags(action)[slot]) for action, slot in clips))
        self._corrections = self._held_stance(context, kinds, keyed) @ inverse_matrices(
            self._stance
        )

    def __call__(self, theirs: Any, ours: Any) -> None:
        template, copy, fit = self._template, self._copy, self._fit
        frames = curves.frames_of(theirs)
        poses = np.tile(np.eye(4), (len(frames), len(fit.fitted.names), 1, 1))
        read = curves.read_poses(
            theirs, [template.pose.bones[name] for name in self._names], frames
        )
        poses[:, : len(self._names)] = self._theirs @ read @ inverse_matrices(self._theirs)
        poses = fit(poses, self._is_constrained)
        bones = [copy.pose.bones[name] for name in self._names]
        curves.write_poses(ours, bones, frames, self._corrections @ self._in_blender(poses))
        if any(curve.data_path in curves.channels(template) for curve in theirs.fcurves):
            # The object itself travels, from where it stood.
            above = np.array(template.matrix_world @ template.matrix_basis.inverted_safe())
            moves = (
                inverse_matrices(self._from)
                @ above
                @ curves.read_poses(theirs, [template], frames, template)
            )
            moves[..., :3, 3] *= fit.stride
            curves.write_poses(ours, [copy], frames, np.array(copy.matrix_basis) @ moves)

    def _in_blender(self, poses: np.ndarray) -> np.ndarray:
        return inverse_matrices(self._ours) @ poses[..., : len(self._ours), :, :] @ self._ours

    def _constraint_kinds(self) -> list[set[str]]:
        """For each bone, the kinds of the constraints that move it."""
        kinds: dict[str, set[str]] = {name: set() for name in self._names}
        for bone in self._copy.pose.bones:
            for one in (
                one for one in bone.constraints if one.enabled and one.type not in RESTRAINTS
            ):
                reach = getattr(one, "chain_count", 1) or None
                for link in [bone, *bone.parent_recursive][:reach]:
                    kinds[link.name].add(one.type)
        return list(kinds.values())

    def _held_stance(self, context: Context, kinds: list[set[str]], keyed: set[str]) -> np.ndarray:
        """(bones, 4, 4) the pose that gives the stance, once the constraints have had their say."""
        copy, stance = self._copy, self._stance.copy()
        if not any(kinds):
            return stance
        bones = [copy.pose.bones[name] for name in self._names]
        goals = inverse_matrices(self._to) @ self._fit.stance[: len(bones)] @ self._ours
        controls = []
        for number, bone in enumerate(bones):
            # The rig's own machinery is left to its constraints.
            is_handled = bone.path_from_id() in keyed or bone.custom_shape or bone.bone.use_deform
            if not (is_handled and kinds[number] <= AIMING):
                stance[number] = np.eye(4)
            elif not kinds[number]:
                controls.append(number)
        for _ in range(max(len(bones[number].parent_recursive) for number in [0, *controls]) + 1):
            for bone, matrix in zip(bones, stance, strict=True):
                bone.matrix_basis = Matrix(matrix.tolist())
            context.view_layer.update()
            before = stance.copy()
            for number in controls:
                local = copy.convert_space(
                    pose_bone=bones[number],
                    matrix=Matrix(goals[number].tolist()),
                    from_space="POSE",
                    to_space="LOCAL",
                )
                stance[number] = Matrix.LocRotScale(local.translation, local.to_quaternion(), None)
            if np.allclose(before, stance, atol=1e-5):
                break
        return stance


def _arrange(theirs: Any, ours: Any, made: dict[Clip, Any]) -> None:
    """The same tracks and active action as the template's. Loose actions are stashed."""
    placed = set()
    for track in theirs.nla_tracks if theirs else ():
        own = ours.nla_tracks.new()
        own.name, own.mute, own.is_solo = track.name, track.mute, track.is_solo
        for strip in (one for one in track.strips if _played(one) in made):
            placed.add(_played(strip))
            # It is made past the end, where its whole action has room, and then trimmed and moved.
            added = _add_strip(own, made[_played(strip)], int(track.strips[-1].frame_end) + 1)
            for setting in STRIP_SETTINGS:
                setattr(added, setting, getattr(strip, setting))
            added.name, added.frame_start_ui = strip.name, strip.frame_start
    for clip, action in made.items():
        if theirs and clip == _played(theirs):
            curves.play(ours, action)
        elif clip not in placed:
            own = ours.nla_tracks.new()
            own.name, own.mute = clip[0].name, True
            _add_strip(own, action, int(action.frame_range[0]))


def _add_strip(track: Any, action: Any, start: int) -> Any:
    strip = track.strips.new(action.name, start, action)
    curves.play(strip, action)
    return strip

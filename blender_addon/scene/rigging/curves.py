"""An action's curves as arrays of poses, and back."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from shapecore.addon_api import from_channels, to_channels

LINEAR = 1
# A channel that changes by less than this is held by one key.
STILL = 1e-5
# Longer actions are sampled less densely than once a frame.
MOST_FRAMES = 5000
TURNS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
DEFAULTS = {
    "location": (0, 0, 0),
    "scale": (1, 1, 1),
    "rotation_euler": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
}


def bags(action: Any) -> dict[Any, Any]:
    """What holds the curves and groups of each slot. Before Blender 4.4, that is the action."""
    if not hasattr(action, "slots"):
        return {None: action}
    strips = [strip for layer in action.layers for strip in layer.strips]
    return {bag.slot: bag for strip in strips for bag in strip.channelbags}


def new_action(name: str, kind: str = "OBJECT") -> tuple[Any, Any]:
    """An empty action for an object or another `kind` of data, and what holds its curves."""
    action: Any = bpy.data.actions.new(name)
    if not hasattr(action, "slots"):
        return action, action
    strip = action.layers.new("Layer").strips.new(type="KEYFRAME")
    return action, strip.channelbag(action.slots.new(kind, name), ensure=True)


def play(user: Any, action: Any) -> None:
    """Gives an object's animation data, or a strip, an action that has one slot."""
    user.action = action
    if hasattr(action, "slots"):
        user.action_slot = action.slots[0]


def frames_of(bag: Any) -> np.ndarray:
    spans = np.array([curve.range()[:] for curve in bag.fcurves])
    start, end = spans.min(), spans.max()
    return np.linspace(start, end, min(int(np.ceil(end - start - 1e-3)) + 1, MOST_FRAMES))


def channels(posed: Any) -> list[str]:
    """The properties that hold a bone's or an object's transform."""
    return ["location", TURNS.get(posed.rotation_mode, "rotation_euler"), "scale"]


def read_poses(
    bag: Any, bones: Sequence[Any], frames: np.ndarray, unkeyed: Any = None
) -> np.ndarray:
    """(frames, bones, 4, 4). Channels with no curve are at rest, or as the object `unkeyed` has."""
    curves = {(one.data_path, one.array_index): one for one in bag.fcurves if not one.mute}
    times, parts = frames.tolist(), []
    for bone in bones:
        values = []
        for name in channels(bone):
            rows = np.tile(np.array(getattr(unkeyed, name, DEFAULTS[name]), float), (len(times), 1))
            path = bone.path_from_id(name)
            for axis in range(rows.shape[1]):
                if (curve := curves.get((path, axis))) and not curve.is_empty:
                    rows[:, axis] = list(map(curve.evaluate, times))
            values.append(rows)
        if bone.rotation_mode == "AXIS_ANGLE":
            values[1] = np.array([Quaternion(row[1:], row[0]) for row in values[1]])
        elif bone.rotation_mode != "QUATERNION":
            values[1] = np.array(
                [Euler(row, bone.rotation_mode).to_quaternion() for row in values[1]]
            )
        parts.append(values)
    shifts, turns, scales = (np.stack(one, axis=1) for one in zip(*parts, strict=True))
    return from_channels(shifts, np.roll(turns, -1, axis=2), scales)


def write_poses(bag: Any, bones: Sequence[Any], frames: np.ndarray, poses: np.ndarray) -> None:
    """Keys every frame, in place of the curves there. A channel at rest gets no new curve."""
    curves = {(one.data_path, one.array_index): one for one in bag.fcurves}
    is_cyclic = any(one.type == "CYCLES" for curve in curves.values() for one in curve.modifiers)
    shifts, turns, scales = to_channels(poses)
    for number, bone in enumerate(bones):
        values = (
            shifts[:, number],
            _in_mode(np.roll(turns[:, number], 1, axis=1), bone),
            scales[:, number],
        )
        for name, rows in zip(channels(bone), values, strict=True):
            path = bone.path_from_id(name)
            if (path, 0) not in curves and np.abs(rows - DEFAULTS[name]).max() < STILL:
                continue
            for axis, column in enumerate(rows.T):
                if old := curves.get((path, axis)):
                    bag.fcurves.remove(old)
                curve = bag.fcurves.new(path, index=axis)
                curve.group = bag.groups.get(bone.name) or bag.groups.new(bone.name)
                kept = (
                    slice(None)
                    if np.ptp(column) > STILL
                    else slice(0, None, max(len(column) - 1, 1))
                )
                keys = np.c_[frames, column][kept].astype(np.float32)
                curve.keyframe_points.add(len(keys))
                curve.keyframe_points.foreach_set("co", keys.ravel())
                curve.keyframe_points.foreach_set("interpolation", [LINEAR] * len(keys))
                if is_cyclic:
                    cycles = curve.modifiers.new("CYCLES")
                    if name == "location":
                        cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET"
                curve.update()


def _in_mode(quaternions: np.ndarray, bone: Any) -> np.ndarray:
    if bone.rotation_mode == "QUATERNION":
        return quaternions
    if bone.rotation_mode == "AXIS_ANGLE":
        return np.array([(turn.angle, *turn.axis[:]) for turn in map(Quaternion, quaternions)])
    angles = [Euler((0, 0, 0), bone.rotation_mode)]
    for turn in map(Quaternion, quaternions):
        angles.append(turn.to_euler(bone.rotation_mode, angles[-1]))
    return np.array(angles[1:])

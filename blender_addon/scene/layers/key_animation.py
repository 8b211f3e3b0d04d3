"""Keyframes on shape keys: those of the source's keys, and one key for each frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..rigging import curves
from ..rigging.actions import STRIP_SETTINGS

CURVE_SETTINGS = ("extrapolation", "mute", "auto_smoothing")
# Types come before the handles that they would otherwise move.
POINT_SETTINGS = (
    *("co", "interpolation", "easing", "type", "back", "amplitude", "period"),
    *("handle_left_type", "handle_right_type", "handle_left", "handle_right"),
)


def key_in_turn(keys: Sequence[Any], first_frame: int) -> None:
    """Turns each key on for one frame. The first holds before that, and the last after."""
    bag = _own_curves(keys[0].id_data)
    for number, key in enumerate(keys):
        near = np.arange(max(number - 1, 0), min(number + 2, len(keys)))
        curve = bag.fcurves.new(key.path_from_id("value"))
        points = curve.keyframe_points
        points.add(len(near))
        points.foreach_set("co", np.c_[first_frame + near, near == number].astype("f4").ravel())
        points.foreach_set("interpolation", [curves.LINEAR] * len(near))
        curve.update()


def copy_keyframes(models: Sequence[Any], ours: Any) -> set[str]:
    """Animates our keys as their namesakes among `models` are. Returns the names of those."""
    animated: set[str] = set()
    for theirs in dict.fromkeys(model.id_data for model in models):
        if (animation := theirs.animation_data) is None:
            continue
        names = {one.path_from_id(): one.name for one in models if one.id_data == theirs}
        if not (theirs.use_relative or ours.use_relative):
            names["eval_time"] = next(iter(names.values()))

        def wanted(user: Any, names: dict[str, str] = names) -> list[Any]:
            bag = user.action and curves.bags(user.action).get(getattr(user, "action_slot", None))
            owners = {one: one.data_path.rsplit(".", 1)[0] for one in (bag.fcurves if bag else ())}
            animated.update(names[path] for path in owners.values() if path in names)
            return [one for one, path in owners.items() if path in names]

        if active := wanted(animation):
            _copy_curves(active, _own_curves(ours))
        for track in animation.nla_tracks:
            if strips := [(one, played) for one in track.strips if (played := wanted(one))]:
                _copy_track(track, strips, ours)
    return animated


def _own_curves(keys: Any) -> Any:
    """What holds the curves of the active action, which is made if need be, and is not shared."""
    animation = keys.animation_data_create()
    action = animation.action
    if action and (action.library or action.users - action.use_fake_user > 1):
        action = animation.action = action.copy()
    if not (bag := action and curves.bags(action).get(getattr(animation, "action_slot", None))):
        if action and any(one.fcurves for one in curves.bags(action).values()):
            action.use_fake_user = True  # it moves something else, and must not be lost
        action, bag = curves.new_action(f"{keys.user.name} Keys", "KEY")
        curves.play(animation, action)
    return bag


def _copy_track(track: Any, strips: list[tuple[Any, list[Any]]], keys: Any) -> None:
    own = keys.animation_data_create().nla_tracks.new()
    own.name, own.mute = track.name, track.mute
    for strip, played in strips:
        action, bag = curves.new_action(f"{strip.action.name} ({keys.user.name})", "KEY")
        _copy_curves(played, bag)
        # It is made past the end, where its whole action has room, and then trimmed and moved.
        added = own.strips.new(strip.name, int(track.strips[-1].frame_end) + 1, action)
        curves.play(added, action)
        for setting in STRIP_SETTINGS:
            setattr(added, setting, getattr(strip, setting))
        added.frame_start_ui = strip.frame_start


def _copy_curves(models: list[Any], bag: Any) -> None:
    for model in models:
        if old := bag.fcurves.find(model.data_path):
            bag.fcurves.remove(old)
        curve = bag.fcurves.new(model.data_path)
        _copy(model, curve, CURVE_SETTINGS)
        curve.keyframe_points.add(len(model.keyframe_points))
        for theirs, ours in zip(model.keyframe_points, curve.keyframe_points, strict=True):
            _copy(theirs, ours, POINT_SETTINGS)
        for modifier in model.modifiers:
            fields = [one.identifier for one in modifier.bl_rna.properties if not one.is_readonly]
            _copy(modifier, curve.modifiers.new(modifier.type), fields)
        curve.update()


def _copy(model: Any, copy: Any, fields: Sequence[str]) -> None:
    for field in fields:
        setattr(copy, field, getattr(model, field))

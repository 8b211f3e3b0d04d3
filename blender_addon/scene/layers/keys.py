"""Shape keys and their drivers."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from bpy.types import Context, Object

from shapecore.addon_api import mixed

from ..arrays import read_array, read_faces, read_positions
from ..evaluation import evaluated, stand_in
from ..shapes import Part
from .beneath import REBUILDING
from .key_animation import copy_keyframes
from .mirrors import pinned
from .receiver import Receiver

SETTINGS = ("vertex_group", "mute", "interpolation", "lock_shape")
DRIVEN = ("value", "mute", "slider_min", "slider_max")
# A key that brings vertices together, so that a Mirror merges them, is read short of that.
KEY_SHARES = (1, 0.5, 0.05)


def shape_keys(member: Any) -> list[Any]:
    """The object's keys, after the basis."""
    return member.data.shape_keys.key_blocks[1:] if member.data.shape_keys else []


def read_key(key: Any) -> np.ndarray:
    return read_array(key.points, "co", np.float32, 3)


def write_key(key: Any, positions: np.ndarray) -> None:
    key.points.foreach_set("co", np.asarray(positions, np.float32).ravel())


def write_positions(data: Any, positions: np.ndarray) -> None:
    data.attributes["position"].data.foreach_set("vector", positions.astype(np.float32).ravel())
    data.update()


def read_basis(member: Any) -> np.ndarray:
    keys = member.data.shape_keys
    return read_key(keys.reference_key) if keys else read_positions(member.data)


def add_key(member: Object, name: str) -> Any:
    """A new key at value 0, after a basis if there was none."""
    if not member.data.shape_keys:
        member.shape_key_add(name="Basis", from_mix=False)
    key = member.shape_key_add(name=name, from_mix=False)
    key.value = 0
    return key


def read_offsets(
    context: Context, part: Part, keys: list[Any], as_base: bool
) -> tuple[np.ndarray | None, Iterable[np.ndarray | None]]:
    """The unposed vertices and each key's offsets: of `part.mesh`, or with `as_base` of its base.

    Each is None if the modifiers then make other vertices.
    """
    member, basis = part.object, read_basis(part.object)
    if as_base or part.is_plain:
        return basis, (read_key(key) - basis for key in keys)
    shown = [one for one in member.modifiers if one.show_viewport and one.name not in part.without]
    may_renumber = any(one.type in REBUILDING for one in shown)
    skins = [one.name for one in shown if one.type == "ARMATURE"]
    with stand_in(context, member, [*part.without, *skins]) as copy:
        copy.shape_key_clear()

        def refined(positions: np.ndarray) -> np.ndarray | None:
            write_positions(copy.data, positions)
            with evaluated(context, copy) as result:
                is_same = len(result.data.vertices) == len(part.mesh.vertices) and (
                    not may_renumber
                    or np.array_equal(read_faces(result.data)[0], part.mesh.corner_vertices)
                )
                return read_positions(result.data) if is_same else None

        def offsets(key: Any) -> np.ndarray | None:
            whole = pinned(member, basis, read_key(key)) - basis
            for share in KEY_SHARES:
                if (shape := refined(basis + share * whole)) is not None:
                    return (shape - rest) / share
            return None

        rest = refined(basis)
        return rest, [None if rest is None else offsets(key) for key in keys]


def write_keys(
    receiver: Receiver,
    offsets: Mapping[str, np.ndarray],
    names: list[str],
    models: dict[str, Any],
    is_copy: bool,
) -> None:
    """Writes the `offsets` named, from the basis in the object's space, as keys like `models`."""
    member, options, outcome = receiver.object, receiver.options, receiver.outcome
    # One object of several gets only the keys that move it.
    moving = {name for name in names if receiver.is_whole or offsets[name].any()}
    names = [name for name in names if {name, models[name].relative_key.name} & moving]
    if not names:
        return
    if not member.data.shape_keys:
        model = next(iter(models.values())).id_data
        member.shape_key_add(name=model.reference_key.name, from_mix=False)
        member.data.shape_keys.use_relative = model.use_relative
    blocks, basis = member.data.shape_keys.key_blocks, read_basis(member)
    kept = {key.name for key in blocks if key.lock_shape or not options.replace} | {blocks[0].name}
    written = []
    for name in names:
        (outcome.kept if name in kept else outcome.written)["shape_keys"].add(name)
        if name in kept:
            continue
        shape, parent = basis + offsets[name], models[name].relative_key.name
        if parent in kept and parent in names:
            shape += read_key(blocks[parent]) - basis - offsets[parent]
        if receiver.strength.min() < 1:
            shape = mixed(
                read_key(blocks[name]) if name in blocks else basis, shape, receiver.strength
            )
        written.append(blocks.get(name) or add_key(member, name))
        write_key(written[-1], pinned(member, basis, shape))
    for key in written:
        model = models[key.name]
        copy_settings(model, key)
        # Any other target may have the source's present mix in its shape already.
        if is_copy:
            key.value = model.value
        if options.drivers and _copy_drivers(model, key):
            outcome.written["drivers"].add(key.name)
    if options.keyframes and (
        animated := copy_keyframes([models[key.name] for key in written], member.data.shape_keys)
    ):
        outcome.written["keyframes"] |= animated


def copy_settings(model: Any, key: Any) -> None:
    for setting in SETTINGS:
        setattr(key, setting, getattr(model, setting))
    # Each end of the range is held to its own side of the other, so the maximum is set twice.
    key.slider_max = model.slider_max
    key.slider_min, key.slider_max = model.slider_min, model.slider_max
    blocks, parent = key.id_data.key_blocks, model.relative_key
    is_basis = parent == model.id_data.reference_key
    key.relative_key = blocks[0] if is_basis else blocks.get(parent.name, blocks[0])


def _copy_drivers(model: Any, key: Any) -> bool:
    """Copies the drivers whole, so that no name is ever put into an expression."""
    theirs, ours = model.id_data, key.id_data
    if theirs.animation_data is None:
        return False
    curves = {name: theirs.animation_data.drivers.find(model.path_from_id(name)) for name in DRIVEN}
    for name, curve in curves.items():
        if curve:
            key.driver_remove(name)
            copy = ours.animation_data_create().drivers.from_existing(src_driver=curve)
            _follow_own_keys(copy.driver, theirs, ours)
    return any(curves.values())


def _follow_own_keys(driver: Any, theirs: Any, ours: Any) -> None:
    """A corrective key that reads other keys, through their mesh or object too, reads ours."""
    paths = tuple(block.path_from_id() for block in ours.key_blocks)
    for target in (one for variable in driver.variables for one in variable.targets):
        path = target.data_path.removeprefix("data.").removeprefix("shape_keys.")
        holders = theirs, theirs.user
        if path.startswith(paths) and getattr(target.id, "data", target.id) in holders:
            target.id_type = "KEY"
            target.id, target.data_path = ours, path

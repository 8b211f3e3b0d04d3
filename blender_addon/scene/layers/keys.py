"""Shape keys and their drivers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bpy.types import Context, Object

from shapecore.transfer.mixing import mixed

from ..arrays import read_array, read_positions
from ..evaluation import evaluated, stand_in
from .mirrors import pinned
from .receiver import Receiver

SETTINGS = ("vertex_group", "mute", "interpolation", "lock_shape")
DRIVEN = ("value", "mute", "slider_min", "slider_max")


def shape_keys(member: Any) -> list[Any]:
    """The object's keys, after the basis."""
    return member.data.shape_keys.key_blocks[1:] if member.data.shape_keys else []


def read_key(key: Any) -> np.ndarray:
    return read_array(key.points, "co", np.float32, 3)


def write_key(key: Any, positions: np.ndarray) -> None:
    key.points.foreach_set("co", positions.astype(np.float32).ravel())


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


def key_shapes(
    context: Context, member: Object, keys: list[Any], refined: bool
) -> Iterator[np.ndarray]:
    """The basis and then each of `keys`, unposed; with `refined`, as the modifiers leave them."""
    basis = read_basis(member)
    if not refined:
        yield basis
        yield from map(read_key, keys)
        return
    with _unposed(context, member) as copy:
        for key in (None, *keys):
            write_positions(copy.data, pinned(member, basis, read_key(key)) if key else basis)
            with evaluated(context, copy) as result:
                yield read_positions(result.data)


def write_keys(
    receiver: Receiver, offsets: dict[str, np.ndarray], models: dict[str, Any], is_copy: bool
) -> None:
    """Writes `offsets` from the basis, in the object's space, as keys set up like `models`."""
    member, options, outcome = receiver.object, receiver.options, receiver.outcome
    # One object of several gets only the keys that move it.
    moving = {name for name, offset in offsets.items() if receiver.is_whole or offset.any()}
    offsets = {
        name: offset
        for name, offset in offsets.items()
        if name in moving or models[name].relative_key.name in moving
    }
    if not offsets:
        return
    if not member.data.shape_keys:
        model = next(iter(models.values())).id_data
        member.shape_key_add(name=model.reference_key.name, from_mix=False)
        member.data.shape_keys.use_relative = model.use_relative
    blocks, basis = member.data.shape_keys.key_blocks, read_basis(member)
    kept = {key.name for key in blocks if key.lock_shape or not options.replace} | {blocks[0].name}
    written = []
    for name, offset in offsets.items():
        (outcome.kept if name in kept else outcome.written)["shape_keys"].add(name)
        if name in kept:
            continue
        shape, parent = basis + offset, models[name].relative_key.name
        if parent in kept and parent in offsets:
            shape += read_key(blocks[parent]) - basis - offsets[parent]
        if receiver.strength.min() < 1:
            shape = mixed(
                read_key(blocks[name]) if name in blocks else basis, shape, receiver.strength
            )
        written.append(blocks.get(name) or add_key(member, name))
        write_key(written[-1], pinned(member, basis, shape))
    for key in written:
        model = models[key.name]
        _copy_settings(model, key)
        # Any other target may have the source's present mix in its shape already.
        if is_copy:
            key.value = model.value
        if options.drivers and _copy_drivers(model, key):
            outcome.written["drivers"].add(key.name)


@contextmanager
def _unposed(context: Context, member: Object) -> Iterator[Object]:
    with stand_in(context, member) as copy:
        copy.shape_key_clear()
        for modifier in list(copy.modifiers):
            if modifier.type == "ARMATURE":
                copy.modifiers.remove(modifier)
        yield copy


def _copy_settings(model: Any, key: Any) -> None:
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

"""Reads what Transfer must know of a target, and writes what arrives, object by object."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from shapecore.transfer.errors import TransferError
from shapecore.transfer.layers import Delivery, Layers
from shapecore.transfer.mixing import strength_on
from shapecore.transfer.placing import Placement
from shapecore.transfer.weights import Weights

from ..arrays import read_array, transformed
from ..paint import remove_paint
from ..shapes import Part, Shape
from . import keys, rigs
from .attributes import MATERIAL, read_edges, write_attributes
from .groups import read_weights, write_groups
from .materials import write_materials
from .mirrors import has_mirror, pinned
from .outcome import Outcome
from .source import Source

Rows = dict[str, slice]
"""Where one object's elements are among the whole target's, for each domain."""


def require_writable(shape: Shape) -> None:
    for part in shape.parts:
        if not part.object.is_editable or part.object.override_library:
            raise TransferError(
                f"'{part.object.name}' is linked from another file, so it cannot be changed. "
                "Use Object > Relations > Make Local first."
            )


def take_over_mesh(member: Object) -> None:
    """Gives the object a mesh of its own, so that no other object or file changes with it."""
    data = member.data
    if data.library or data.override_library or data.users - data.use_fake_user > 1:
        member.data = data.copy()


def read_target(shape: Shape, with_keys: bool) -> Layers:
    """The base mesh in the world, before any modifier or shape key."""
    bases = [keys.read_basis(part.object) for part in shape.parts]
    rest = np.concatenate(
        [transformed(b, p.matrix) for b, p in zip(bases, shape.parts, strict=True)]
    )
    edges, offsets = [], {}
    for (part, rows), basis in zip(spans(shape), bases, strict=True):
        edges.append(read_edges(part.object.data) + rows["point"].start)
        for key in keys.shape_keys(part.object) if with_keys else ():
            offset = offsets.setdefault(key.name, np.zeros(rest.shape, np.float32))
            offset[rows["point"]] = (keys.read_key(key) - basis) @ part.matrix[:3, :3].T
    return Layers(rest, np.concatenate(edges), Weights((len(rest), 0)), {}, offsets)


def read_strength(shape: Shape, options: Any) -> np.ndarray:
    """How much of the source each base vertex takes, by the mix, the mask and the selection."""
    members = [part.object for part in shape.parts]
    if options.mask and not any(options.mask in member.vertex_groups for member in members):
        raise TransferError(f"'{shape.name}' has no vertex group '{options.mask}' to mask with.")
    strength = np.concatenate([_mask(member, options) for member in members]) * options.mix
    if not strength.any():
        raise TransferError(
            f"The mix, the mask and the selection leave no vertex of '{shape.name}' to transfer to."
        )
    return strength


def write_target(
    shape: Shape, source: Source, delivery: Delivery, strength: np.ndarray, options: Any
) -> Outcome:
    outcome = Outcome(notes=list(source.notes))
    for part, rows in spans(shape):
        take_over_mesh(part.object)
        remove_paint(part.object.data)
        own_strength = strength[rows["point"]]
        matrix = _rest(part, rows, delivery) if options.bind else part.matrix
        if own_strength.any():
            is_whole = len(shape.parts) == 1
            _write_part(
                part, rows, matrix, source, delivery, own_strength, is_whole, options, outcome
            )
        part.object.data.update()
    return outcome


def bind_target(shape: Shape, placement: Placement, skinned: Object) -> None:
    """Binds each object, moved by `placement`, to the armature of the source's object `skinned`."""
    for part in shape.parts:
        rigs.bind(part.object, rigs.rig_of(skinned), placement.matrix @ part.matrix, like=skinned)


def spans(shape: Shape) -> Iterator[tuple[Part, Rows]]:
    starts = dict.fromkeys(("point", "edge", "corner", "face"), 0)
    for part in shape.parts:
        data = part.object.data
        counts = map(len, (data.vertices, data.edges, data.loops, data.polygons))
        rows = {
            domain: slice(start, start + count)
            for (domain, start), count in zip(starts.items(), counts, strict=True)
        }
        yield part, rows
        starts = {domain: span.stop for domain, span in rows.items()}


def _mask(member: Object, options: Any) -> np.ndarray:
    strength = np.ones(len(member.data.vertices))
    if options.mask:
        groups = member.vertex_groups
        weights = read_weights(member.data, len(groups))
        strength = weights @ np.array([group.name == options.mask for group in groups], float)
    if options.only_selected:
        strength *= read_array(member.data.vertices, "select", bool)
    return strength


def _rest(part: Part, rows: Rows, delivery: Delivery) -> np.ndarray:
    """Puts the object's mesh and its own keys in the rest pose. Returns its coming world matrix."""
    member, matrix = part.object, delivery.placement.matrix @ part.matrix
    inverse, before = np.linalg.pinv(matrix), keys.read_basis(member)
    basis = pinned(member, before, transformed(delivery.layers.rest[rows["point"]], inverse))
    if np.abs(basis - before).max() <= np.spacing(np.abs(before).max()):
        return matrix
    for key in keys.shape_keys(member):
        offset = delivery.own_offsets[key.name][rows["point"]] @ inverse[:3, :3].T
        keys.write_key(key, pinned(member, basis, basis + offset))
    if member.data.shape_keys:
        keys.write_key(member.data.shape_keys.reference_key, basis)
    keys.write_positions(member.data, basis)
    return matrix


def _write_part(
    part: Part,
    rows: Rows,
    matrix: np.ndarray,
    source: Source,
    delivery: Delivery,
    strength: np.ndarray,
    is_whole: bool,
    options: Any,
    outcome: Outcome,
) -> None:
    member, carried, points = part.object, delivery.layers, rows["point"]
    # Weights go first: bmesh copies every layer that the mesh has by then.
    write_groups(
        member,
        carried.weights[points],
        source.groups,
        chosen=source.chosen_groups(options, has_mirror(member)),
        bones=source.bones,
        strength=strength,
        options=options,
        outcome=outcome,
    )
    layers = {
        name: replace(layer, values=layer.values[rows[layer.domain]])
        for name, layer in carried.attributes.items()
    }
    write_attributes(
        member,
        part.base,
        layers,
        active=source.active,
        is_exact=delivery.is_exact,
        strength=strength,
        options=options,
        outcome=outcome,
    )
    if MATERIAL in layers:
        write_materials(
            member,
            source.slots,
            layers[MATERIAL].values,
            covered=strength_on(part.base, strength / options.mix, "face") >= 0.5,
            only_used=not is_whole,
            options=options,
            outcome=outcome,
        )
    to_object = np.linalg.pinv(matrix[:3, :3]).T.astype(np.float32)
    models = source.key_models()
    # One object of several gets only the keys that move it.
    moving = {name for name, offset in carried.offsets.items() if is_whole or offset[points].any()}
    offsets = {
        name: offset[points] @ to_object
        for name, offset in carried.offsets.items()
        if name in moving or models[name].relative_key.name in moving
    }
    keys.write_keys(
        member,
        offsets,
        models,
        strength=strength,
        is_copy=delivery.is_copy,
        options=options,
        outcome=outcome,
    )

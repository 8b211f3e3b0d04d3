"""Writes what the library delivers to a target, object by object."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shapecore.addon_api import Delivery, Layers, is_one_sided, to_matrices

from ..arrays import transformed
from ..textures.copies import MaterialCopies
from . import keys, rigs
from .attributes import MATERIAL, write_attributes
from .groups import write_groups
from .materials import write_materials
from .mirrors import has_mirror, pinned
from .normals import write_normals
from .outcome import Outcome
from .receiver import Receiver, take_over_mesh
from .source import Source
from .target import Rows, Target, spans
from .transforms import unsheared


def write_target(target: Target, source: Source, delivery: Delivery, options: Any) -> Outcome:
    outcome, is_whole = Outcome(notes=list(source.notes)), len(target.shape.parts) == 1
    copies = MaterialCopies(target.shape.name, source, delivery.layers.attributes)
    for part, rows in spans(target.shape):
        member, strength = part.object, target.strength[rows["point"]]
        if not (strength.any() or source.binding):
            continue
        take_over_mesh(member)
        matrix = part.matrix
        if source.binding:
            matrix = unsheared(to_matrices(delivery.placement) @ matrix)
            _write_rest(member, rows["point"], matrix, delivery)
            rigs.bind(member, source.binding, matrix)
        if strength.any():
            receiver = Receiver(member, part.base, strength, is_whole, options, outcome)
            _write_layers(receiver, rows, matrix, source, delivery)
            if slots := delivery.layers.attributes.get(MATERIAL):
                fitted = partial(copies.fitted, receiver, rows)
                write_materials(receiver, source.slots, slots.values[rows["face"]], fitted)
        member.data.update()
    return outcome


def _write_rest(member: Any, points: slice, matrix: np.ndarray, delivery: Delivery) -> None:
    """Puts the mesh and its own keys in the rest pose, under its coming world `matrix`."""
    inverse, before = np.linalg.pinv(matrix), keys.read_basis(member)
    basis = pinned(member, before, transformed(delivery.layers.rest[points], inverse))
    if np.abs(basis - before).max() <= np.spacing(np.abs(before).max()):
        return
    for key in keys.shape_keys(member):
        offset = delivery.own_offsets[key.name][points] @ inverse[:3, :3].T
        keys.write_key(key, pinned(member, basis, basis + offset))
    if member.data.shape_keys:
        keys.write_key(member.data.shape_keys.reference_key, basis)
    keys.write_positions(member.data, basis)


def _write_layers(
    receiver: Receiver, rows: Rows, matrix: np.ndarray, source: Source, delivery: Delivery
) -> None:
    carried, points = delivery.layers, rows["point"]
    # Weights go first: bmesh copies every layer that the mesh has by then.
    own_bones = rigs.deforming_bones(receiver.object.find_armature())
    bones = source.bones | (set() if own_bones.isdisjoint(source.groups) else own_bones)
    write_groups(receiver, carried.weights[points], source.groups, source.chosen, bones)
    layers = {
        name: replace(layer, values=layer.values[rows[layer.domain]])
        for name, layer in carried.attributes.items()
    }
    write_attributes(receiver, layers, source.active, delivery.is_exact)
    if delivery.normals:
        normals = replace(delivery.normals, vectors=delivery.normals.vectors[rows["corner"]])
        write_normals(receiver, normals, matrix)
    to_object = np.linalg.pinv(matrix[:3, :3]).T.astype(np.float32)
    offsets = carried.offsets.part(points, to_object)
    names = list(offsets)
    if delivery.far_side and has_mirror(receiver.object):
        for name in _one_sided_keys(source, (carried, delivery.far_side), points):
            names.remove(name)
            receiver.outcome.notes.append(
                f"'{receiver.object.name}' did not get the shape key '{name}', which differs "
                "between the sides. Apply its Mirror modifier first."
            )
    keys.write_keys(receiver, offsets, names, source.key_models(), delivery.is_copy)


def _one_sided_keys(source: Source, sides: tuple[Layers, Layers], points: slice) -> Iterator[str]:
    """The keys that move the two sides differently, by themselves or by their vertex group."""

    def shown(key: Any, side: Layers) -> np.ndarray:
        offsets = side.offsets[key.name][points]
        if key.vertex_group not in source.groups:
            return offsets
        return offsets * side.weights[points, source.groups.index(key.vertex_group)].toarray()

    for name, key in source.key_models().items():
        if is_one_sided(*(shown(key, side) for side in sides)):
            yield name

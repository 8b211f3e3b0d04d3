"""Reads what Transfer must know of a target."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapecore import TransferError
from shapecore.addon_api import Layers, PackedOffsets, Weights

from ..arrays import read_array, transformed
from ..shapes import Part, Shape
from . import keys
from .attributes import read_edges
from .groups import read_weights

Rows = dict[str, slice]
"""Where one object's elements are among the whole target's, for each domain."""


@dataclass(frozen=True, eq=False)
class Target:
    shape: Shape
    layers: Layers  # the base mesh in the world, before any modifier or shape key
    strength: np.ndarray  # (base vertices,) by the mix, the mask and the selection
    key_names: list[str]

    def is_unchanged(self) -> bool:
        return self.key_names == _key_names(self.shape)


def read_target(shape: Shape, options: Any) -> Target:
    require_writable(shape)
    rests, edges = [], []
    offsets = PackedOffsets(len(shape.base.vertices))
    for part, rows in spans(shape):
        basis = keys.read_basis(part.object)
        rests.append(transformed(basis, part.matrix))
        edges.append(read_edges(part.object.data) + rows["point"].start)
        for key in keys.shape_keys(part.object) if options.bind else ():
            turn = part.matrix[:3, :3].T.astype(np.float32)
            offsets.add(key.name, keys.read_key(key) - basis, rows["point"].start, turn)
    rest = np.concatenate(rests)
    layers = Layers(rest, np.concatenate(edges), Weights((len(rest), 0)), {}, offsets)
    return Target(shape, layers, _strength(shape, options), _key_names(shape))


def require_writable(shape: Shape) -> None:
    for part in shape.parts:
        if not part.object.is_editable or part.object.override_library:
            raise TransferError(
                f"'{part.object.name}' is linked from another file, so it cannot be changed. "
                "Use Object > Relations > Make Local first."
            )
        if not part.object.data.polygons:
            raise TransferError(
                f"'{part.object.name}' has no faces of its own. Apply its modifiers first."
            )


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


def _key_names(shape: Shape) -> list[str]:
    return [key.name for part in shape.parts for key in keys.shape_keys(part.object)]


def _strength(shape: Shape, options: Any) -> np.ndarray:
    members = [part.object for part in shape.parts]
    if options.mask and not any(options.mask in member.vertex_groups for member in members):
        raise TransferError(f"'{shape.name}' has no vertex group '{options.mask}' to mask with.")
    strength = np.concatenate([_mask(member, options) for member in members]) * options.mix
    if not strength.any():
        raise TransferError(
            f"The mix, the mask and the selection leave no vertex of '{shape.name}' to transfer to."
        )
    return strength


def _mask(member: Any, options: Any) -> np.ndarray:
    strength = np.ones(len(member.data.vertices))
    if options.mask:
        groups = member.vertex_groups
        weights = read_weights(member.data, len(groups))
        strength = weights @ np.array([group.name == options.mask for group in groups], float)
    if options.only_selected:
        strength *= read_array(member.data.vertices, "select", bool)
    return strength

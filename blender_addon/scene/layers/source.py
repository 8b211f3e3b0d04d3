"""Reads all the layers of a source, over all its objects."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import scipy.sparse
from bpy.types import Context, Object

from shapecore.errors import TransferError
from shapecore.transfer.layers import Attribute, Layers
from shapecore.transfer.weights import Weights

from ..arrays import transformed
from ..evaluation import evaluated
from ..shapes import Part, Shape
from . import attributes, keys, rigs
from .groups import read_weights, renamed
from .materials import Slots, read_materials


@dataclass(frozen=True, eq=False)
class Source:
    """The arrays for the library, and what Blender needs beside them."""

    layers: Layers
    groups: list[str]  # the columns of the weights
    chosen: set[str]  # those asked for, and those that the shape keys or the binding need
    bones: set[str]
    binding: rigs.Binding | None
    slots: Slots
    keys: dict[str, Any]  # the data-block that holds each shape key
    active: dict[str, str]
    notes: list[str]

    @property
    def is_bone(self) -> np.ndarray:
        return np.array([name in self.bones for name in self.groups], bool)

    def key_models(self) -> dict[str, Any]:
        return {name: owner.key_blocks[name] for name, owner in self.keys.items()}

    def is_unchanged(self) -> bool:
        """Whether the data-blocks that are still to be copied or linked are still there."""
        try:
            blocks = [*self.slots, self.binding and self.binding.rig]
            return all(block.name for block in blocks if block) and all(
                name in owner.key_blocks for name, owner in self.keys.items()
            )
        except ReferenceError:
            return False


def read_source(context: Context, shape: Shape, options: Any, as_base: bool) -> Source:
    """The layers as the modifiers leave them, or with `as_base` as Edit Mode shows them."""
    meshes = [part.base if as_base else part.mesh for part in shape.parts]
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    slots: Slots = []
    notes: list[str] = []
    parts, edges, weights, names = [], [], [], []
    for part, first in zip(shape.parts, firsts, strict=False):
        with nullcontext(part.object) if as_base else evaluated(context, part.object) as member:
            layers = attributes.read_attributes(member.data, part.object.data, options, notes)
            if options.materials:
                layers[attributes.MATERIAL] = Attribute(
                    "face", read_materials(member, slots), "INT"
                )
            parts.append(layers)
            edges.append(attributes.read_edges(member.data) + first)
            own_names, own_weights = _read_groups(part.object, member)
        names.append(own_names)
        weights.append(own_weights)

    groups = list(dict.fromkeys(name for own in names for name in own))
    stacked = [renamed(*own, groups) for own in zip(weights, names, strict=True)]
    active = _share_active_uvs(shape.parts, parts)
    rest, offsets, models = _read_keys(context, shape.parts, firsts, options, as_base, notes)
    whole = Layers(
        rest,
        np.concatenate(edges),
        scipy.sparse.vstack(stacked, format="csr"),
        attributes.joined(parts, meshes, [len(own) for own in edges]),
        offsets,
    )
    bones = set().union(*(rigs.deforming_bones(rigs.rig_of(part.object)) for part in shape.parts))
    chosen = _asked_for(set(groups), bones, options)
    chosen |= {owner.key_blocks[name].vertex_group for name, owner in models.items()}
    binding = rigs.read_binding(context, shape, groups) if options.bind else None
    chosen |= bones if binding else set()
    return Source(whole, groups, chosen, bones, binding, slots, models, active, notes)


def _asked_for(names: set[str], bones: set[str], options: Any) -> set[str]:
    if not options.vertex_groups:
        return set()
    if options.groups == "CHOSEN":
        return _named(names, options.chosen_groups)
    return names & bones if options.groups == "DEFORM" else names


def _named(names: set[str], text: str) -> set[str]:
    chosen = set()
    for pattern in [text] if text in names else text.split(","):
        pattern = pattern.strip()
        found = {pattern} & names or {name for name in names if fnmatchcase(name, pattern)}
        if not found:
            raise TransferError(
                f"The source has no vertex group '{pattern}'. Give names with commas between."
            )
        chosen |= found
    return chosen


def _read_groups(original: Object, member: Any) -> tuple[list[str], Weights]:
    """An object that hangs on a bone has that bone's full weight, and no other bone's."""
    names = member.vertex_groups.keys()
    weights = read_weights(member.data, len(names))
    bone = rigs.carrying_bone(original)
    if bone is None:
        return names, weights
    bones = rigs.deforming_bones(rigs.rig_of(original))
    others = [column for column, name in enumerate(names) if name not in bones]
    full = Weights(np.ones((weights.shape[0], 1)))
    weights = scipy.sparse.hstack([weights[:, others], full], format="csr")
    return [*(names[column] for column in others), bone], weights


def _share_active_uvs(parts: Sequence[Part], layers: list[dict[str, Attribute]]) -> dict[str, str]:
    """The active layers' names. Each object's rendered UV map takes the name of the first's."""
    actives = [attributes.active_names(part.object.data) for part in parts]
    shared = {role: next(filter(None, (one[role] for one in actives)), "") for role in actives[0]}
    for active, own in zip(actives, layers, strict=True):
        if shared["render uv"] not in own and active["render uv"] in own:
            own[shared["render uv"]] = own.pop(active["render uv"])
    return shared


def _read_keys(
    context: Context,
    parts: Sequence[Part],
    firsts: np.ndarray,
    options: Any,
    as_base: bool,
    notes: list[str],
) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, Any]]:
    """The rest pose in the world, each key's offsets there, and the data-block that holds it."""
    rest = np.concatenate([(part.base if as_base else part.mesh).vertices for part in parts])
    offsets: dict[str, np.ndarray] = {}
    models: dict[str, Any] = {}
    if not (options.bind or (options.shape_keys and any(keys.shape_keys(p.object) for p in parts))):
        return rest, offsets, models
    for part, first, end in zip(parts, firsts, firsts[1:], strict=False):
        own = keys.shape_keys(part.object) if options.shape_keys else []
        basis, *shapes = keys.key_shapes(context, part.object, own, not (as_base or part.is_plain))
        unsteady = (
            f"The modifiers of '{part.object.name}' make other vertices when its shape changes"
        )
        matrix = rigs.rest_matrix(context, part.object, part.matrix)
        if len(basis) == end - first:
            rest[first:end] = transformed(basis, matrix)
        elif options.bind:
            raise TransferError(f"{unsteady}, so it has no rest pose. Turn them off to bind.")
        for key, shape in zip(own, shapes, strict=True):
            if not len(shape) == len(basis) == end - first:
                notes.append(f"{unsteady}, so its shape key '{key.name}' was left out.")
                continue
            models.setdefault(key.name, key.id_data)
            offset = offsets.setdefault(key.name, np.zeros(rest.shape, np.float32))
            offset[first:end] = (shape - basis) @ matrix[:3, :3].T.astype(np.float32)
    return rest, offsets, models

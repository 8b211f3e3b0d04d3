"""Reads all the layers of a source, over all its objects."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import scipy.sparse
from bpy.types import Context, Object

from shapecore import Mesh, TransferError
from shapecore.addon_api import (
    Attribute,
    CustomNormals,
    Layers,
    PackedOffsets,
    Weights,
    turned_normals,
)

from ..arrays import read_positions, transformed
from ..evaluation import evaluated
from ..paint_layers import own_layers
from ..shapes import Part, Shape
from . import attributes, keys, rigs
from .beneath import shapes_beneath
from .groups import read_weights, renamed, used_groups
from .materials import Slots, read_materials
from .normals import read_normals

NO_REST_POSE = ".rest pose"  # stands among the lost layers when binding needs one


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
    lost: dict[Part, set[str]]  # the layers of the base meshes that the modifiers drop
    beneath: Mesh | None = None  # where the layers lie, if that is not the mesh that is shown

    @property
    def is_bone(self) -> np.ndarray:
        return np.array([name in self.bones for name in self.groups], bool)

    def names_of(self, kind: str) -> set[str]:
        """Of its "uvs" or its "colors"."""
        layers = self.layers.attributes
        return {name for name, layer in layers.items() if attributes.category(layer) == kind}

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
    """The layers as the modifiers leave them, or with `as_base` as Edit Mode shows them.

    Where a modifier such as Remesh drops layers, all are read from the mesh beneath it.
    """
    source = shown = _read_shape(context, shape, options, as_base)
    missing = set().union(*shown.lost.values())
    for under in shapes_beneath(
        context, shape, {part for part, lost in shown.lost.items() if lost}
    ):
        other = _read_shape(context, under, options, as_base)
        made_above = _sturdy(shown.layers.attributes) - set(other.layers.attributes)
        if len(left := made_above.union(*other.lost.values())) < len(missing):
            source, missing = replace(other, beneath=under.mesh), left
        if not missing:
            break
    if NO_REST_POSE in missing:
        raise TransferError(
            f"The modifiers of '{shape.name}' make other vertices when its shape changes, so it "
            "has no rest pose. Turn them off to bind."
        )
    if missing:
        names = ", ".join(f"'{name}'" for name in sorted(missing))
        source.notes.append(
            f"The modifiers of '{shape.name}' rebuild its mesh, so these were not carried: {names}."
        )
    return source


def read_group(context: Context, shape: Shape, name: str) -> np.ndarray:
    """(shown vertices,) one group's weights. Raises TransferError if it has no vertex."""
    columns = []
    for part in shape.parts:
        with _read_from(context, part, as_base=False) as member:
            names, weights = _read_groups(part.object, member)
        columns.append(weights @ np.array([one == name for one in names], float))
    if not (group := np.concatenate(columns)).any():
        raise TransferError(f"'{shape.name}' has no vertices in a group '{name}'.")
    return group


def _read_shape(context: Context, shape: Shape, options: Any, as_base: bool) -> Source:
    meshes = [part.base if as_base else part.mesh for part in shape.parts]
    firsts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    slots: Slots = []
    notes: list[str] = []
    parts, edges, weights, names, normals, lost = [], [], [], [], [], {}
    for part, mesh, first in zip(shape.parts, meshes, firsts, strict=False):
        with _read_from(context, part, as_base) as member:
            ours = own_layers(part.object.data) | set(part.object.vertex_groups.keys())
            layers = attributes.read_attributes(member.data, mesh, ours, options, notes)
            if options.materials:
                layers[attributes.MATERIAL] = Attribute(
                    "face", read_materials(member, slots), "INT"
                )
            parts.append(layers)
            edges.append(attributes.read_edges(member.data) + first)
            own_names, own_weights = _read_groups(part.object, member)
            normals.append(options.attributes and member.data.has_custom_normals)
            lost[part] = _dropped(part.object, member.data, own_weights, options)
        names.append(own_names)
        weights.append(own_weights)

    groups = list(dict.fromkeys(name for own in names for name in own))
    stacked = [renamed(*own, groups) for own in zip(weights, names, strict=True)]
    active = _share_active_uvs(shape.parts, parts)
    rest, offsets, models = _read_keys(context, shape.parts, firsts, options, as_base, lost)
    whole = Layers(
        rest,
        np.concatenate(edges),
        scipy.sparse.vstack(stacked, format="csr"),
        attributes.joined(parts, meshes, [len(own) for own in edges]),
        offsets,
        _read_normals(context, shape.parts, as_base) if any(normals) else None,
    )
    bones = set().union(*(rigs.deforming_bones(rigs.rig_of(part.object)) for part in shape.parts))
    chosen = _asked_for(set(groups), bones, options)
    chosen |= {owner.key_blocks[name].vertex_group for name, owner in models.items()}
    binding = rigs.read_binding(context, shape, groups) if options.bind else None
    chosen |= bones if binding else set()
    return Source(whole, groups, chosen, bones, binding, slots, models, active, notes, lost)


def _read_from(context: Context, part: Part, as_base: bool) -> AbstractContextManager[Any]:
    return nullcontext(part.object) if as_base else evaluated(context, part.object, part.without)


def _dropped(original: Any, data: Any, weights: Weights, options: Any) -> set[str]:
    """The wanted groups and attributes of the object's own mesh that are not on `data`."""
    base = original.data
    names = _sturdy(attributes.wanted_attributes(base, own_layers(base), options))
    if options.materials and len(original.material_slots) > 1:
        names |= {attributes.MATERIAL}.intersection(base.attributes.keys())
    names.difference_update(data.attributes.keys())
    if (options.vertex_groups or options.bind) and not weights.nnz:
        groups = original.vertex_groups.keys()
        names |= used_groups(read_weights(base, len(groups)), groups)
    return names


def _sturdy(layers: dict[str, Attribute]) -> set[str]:
    """The names, less those of marks and shading, which modifiers use up and make anew."""
    marks = {name for name, layer in layers.items() if layer.domain == "edge" or layer.is_mark}
    return set(layers) - marks - {attributes.FLAT}


def _read_normals(context: Context, parts: Sequence[Part], as_base: bool) -> CustomNormals:
    poses, vectors = [], []
    for part in parts:
        with _read_from(context, part, as_base) as member:
            poses.append(transformed(read_positions(member.data), part.matrix))
            vectors.append(turned_normals(read_normals(member.data), part.matrix[:3, :3]))
    return CustomNormals(np.concatenate(poses), np.concatenate(vectors))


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
    # Join Geometry, before Blender 4.5, turns groups into attributes.
    layers = [member.data.attributes.get(name) for name in original.vertex_groups.keys()]  # noqa: SIM118
    layers = [one for one in layers if one and (one.domain, one.data_type) == ("POINT", "FLOAT")]
    if layers:
        turned = [layer.name for layer in layers]
        others = [column for column, name in enumerate(names) if name not in turned]
        columns = [Weights(attributes.read_values(layer)[:, None], dtype=float) for layer in layers]
        weights = scipy.sparse.hstack([weights[:, others], *columns], format="csr")
        names = [*(names[column] for column in others), *turned]
    every = list(dict.fromkeys([*original.vertex_groups.keys(), *names]))
    names, weights = every, renamed(weights, names, every)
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
    lost: dict[Part, set[str]],
) -> tuple[np.ndarray, PackedOffsets, dict[str, Any]]:
    """The rest pose in the world, each key's offsets there, and the data-block that holds it."""
    rest = np.concatenate([(part.base if as_base else part.mesh).vertices for part in parts])
    offsets = PackedOffsets(len(rest))
    models: dict[str, Any] = {}
    if not (options.bind or (options.shape_keys and any(keys.shape_keys(p.object) for p in parts))):
        return rest, offsets, models
    for part, first, end in zip(parts, firsts, firsts[1:], strict=False):
        own = keys.shape_keys(part.object) if options.shape_keys else []
        basis, moves = keys.read_offsets(context, part, own, as_base)
        matrix = rigs.rest_matrix(context, part.object, part.matrix)
        if basis is not None:
            rest[first:end] = transformed(basis, matrix)
        elif options.bind:
            lost[part].add(NO_REST_POSE)
        for key, move in zip(own, moves, strict=True):
            if move is None:
                lost[part].add(key.name)
                continue
            models.setdefault(key.name, key.id_data)
            offsets.add(key.name, move, first, matrix[:3, :3].T.astype(np.float32))
    return rest, offsets, models

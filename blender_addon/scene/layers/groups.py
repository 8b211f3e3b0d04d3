"""Vertex groups. Blender has no bulk call for weights; bmesh's deform layer is the fastest way."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter
from typing import Any

import bmesh
import numpy as np
from bmesh.types import BMDeformVert
from bpy.utils import flip_name

from shapecore.addon_api import Weights, merge_weights

from .mirrors import has_mirror
from .receiver import Receiver

# Above this share of vertices, the artist is told that their own weights shut the source's out.
CROWDED = 0.05


@contextmanager
def editable(data: Any) -> Iterator[Any]:
    """A bmesh of the mesh `data`."""
    mesh = bmesh.new()
    try:
        mesh.from_mesh(data, face_normals=False, vertex_normals=False)
        yield mesh
    finally:
        mesh.free()


def _members(mesh: Any) -> list[Any]:
    """Each vertex's weights, by group."""
    return list(map(itemgetter(mesh.verts.layers.deform.verify()), mesh.verts))


def read_weights(data: Any, count: int) -> Weights:
    """(vertices, `count`) the weights of the mesh's groups."""
    if not count:
        return Weights((len(data.vertices), 0))
    with editable(data) as mesh:
        members = _members(mesh)
        starts = np.r_[0, np.cumsum(np.fromiter(map(len, members), np.intp, len(members)))]
        groups = np.fromiter(chain.from_iterable(map(BMDeformVert.keys, members)), np.intp)
        weights = np.fromiter(chain.from_iterable(map(BMDeformVert.values, members)), float)
    # Files from elsewhere can hold weights of groups that no longer exist.
    shape = len(members), groups.max(initial=count) + 1
    return Weights((weights, groups, starts), shape)[:, :count]


def renamed(weights: Weights, names: list[str], wanted: list[str]) -> Weights:
    """The same weights with a column for each of `wanted`, which includes all of `names`."""
    places = {name: column for column, name in enumerate(wanted)}
    columns = np.array([places[name] for name in names], np.intp)[weights.indices]
    return Weights((weights.data, columns, weights.indptr), (weights.shape[0], len(wanted)))


def write_groups(
    receiver: Receiver, carried: Weights, names: list[str], chosen: set[str], bones: set[str]
) -> None:
    """Writes the `chosen` among `names`, empty ones too: a Mirror modifier needs its twins."""
    member, options, outcome = receiver.object, receiver.options, receiver.outcome
    if has_mirror(member):
        chosen = chosen | {flip_name(name) for name in chosen}
    chosen = chosen.intersection(names)
    if not chosen:
        return
    groups, attributes = member.vertex_groups, member.data.attributes
    own = groups.keys()
    old = read_weights(member.data, len(own))
    in_use = used_groups(old, own)
    skin = bones.intersection(names)
    if skin and skin <= chosen:
        # The source has no weight on these, and so must the target once its skin is replaced.
        chosen |= bones & in_use
    kept = {group.name for group in groups if group.lock_weight} | {options.mask}
    if options.replace:
        kept |= {one.name for one in attributes if one.is_required or receiver.strength.min() < 1}
    else:
        kept |= in_use | set(attributes.keys())
    for name in chosen:
        (outcome.kept if name in kept else outcome.written)["vertex_groups"].add(name)
    written = [name for name in dict.fromkeys(names + own) if name in chosen - kept]
    if not written:
        return
    active = max(groups.active_index, 0)
    for name in written:
        if name in attributes:
            attributes.remove(attributes[name])
        if name not in own:
            groups.new(name=name)
    groups.active_index = active
    # Bones that were not chosen and that the target lacks still take their share of the sum.
    present = groups.keys()
    absent = [name for name in names if name not in present]
    columns = present + absent
    offered, is_written = renamed(carried, names, columns), np.isin(columns, written)
    is_bone = np.isin(columns, list(bones))
    merged = merge_weights(
        renamed(old, own, columns),
        offered,
        np.isin(columns, written + absent),
        is_bone,
        receiver.strength,
        options.limit,
    )
    _write_weights(member.data, merged, is_written, old)
    wanted, got = (
        receiver.strength * (one @ (is_written & is_bone)) > 0 for one in (offered, merged)
    )
    if (share := (wanted & ~got).sum() / max(wanted.sum(), 1)) > CROWDED:
        holders = ", ".join(f"'{name}'" for name in sorted((in_use & bones) - set(written))[:3])
        outcome.notes.append(
            f"The weights that '{member.name}' kept, on {holders}, leave none for the new bones at "
            f"{share:.0%} of their vertices. Unlock them, and replace all the deforming groups."
        )


def used_groups(weights: Weights, names: list[str]) -> set[str]:
    """Those that have a vertex."""
    return {names[column] for column in np.flatnonzero(np.bincount(weights.indices))}


def _write_weights(data: Any, weights: Weights, written: np.ndarray, old: Weights) -> None:
    with editable(data) as mesh:
        members = _members(mesh)
        for vertex, group, _ in _entries(old, written):
            del members[vertex][group]
        for vertex, group, weight in _entries(weights, written):
            members[vertex][group] = weight
        mesh.to_mesh(data)


def _entries(weights: Weights, columns: np.ndarray) -> Iterator[tuple[int, int, float]]:
    entries = weights.tocoo()
    wanted = columns[entries.col]
    parts = entries.row, entries.col, entries.data
    return zip(*(part[wanted].data for part in parts), strict=True)

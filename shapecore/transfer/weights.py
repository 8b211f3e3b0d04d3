"""Vertex groups, as sparse matrices of vertices by groups."""

from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.maps.correspondence import Correspondence
from shapecore.maps.slits import reading_points
from shapecore.threads import one_blas_thread

Weights: TypeAlias = scipy.sparse.csr_matrix

# An interpolated weight below this moves nothing, but would make its vertex a member.
FAINTEST = 1e-4


@one_blas_thread()
def transfer_weights(
    found: Correspondence,
    weights: Any,
    *,
    bones: ArrayLike = True,
    limit: int = 0,
    fill_doubtful: bool = True,
) -> Weights:
    """The source's `weights`, dense or sparse, on the target's vertices.

    The groups that `bones` marks sum to 1 wherever there are any, with at most `limit` on a
    vertex if that is not 0. An exact copy with no limit keeps its weights as they are.
    Returns sparse (target vertices, groups). Raises TransferError unless there is a finite row
    for each source vertex.
    """
    if found.part_of:
        # Half a skirt under a Mirror modifier must take after the other leg too.
        whole, rows = found.part_of
        carry = partial(transfer_weights, bones=bones, limit=limit, fill_doubtful=fill_doubtful)
        return carry(whole, weights)[rows]
    weights = Weights(weights, dtype=float)
    found.source_values(np.diff(weights.indptr), "point")
    if not np.isfinite(weights.data).all():
        raise TransferError("Some of the source's weights are not finite. Paint over them.")
    bones = np.broadcast_to(np.asarray(bones, bool), weights.shape[1])
    overlay = found.overlay
    if found.exact:
        carried = weights[overlay.matched.nearest(found.source.triangles)]
        return _shared_out(carried, bones, limit=limit) if limit else carried
    # An armature divides by the sum, so a vertex painted faintly counts as much as any other.
    weights = _shared_out(weights, bones)
    points = reading_points(overlay, weights)
    carried = points.interpolation(found.source.triangles, weights.shape[0]) @ weights
    if fill_doubtful:
        carried = found.filler.fill_sparse(carried)
    carried.data[carried.data < FAINTEST] = 0
    return _shared_out(carried, bones, limit=limit)


def merge_weights(
    old: Weights,
    new: Weights,
    written: np.ndarray,
    bones: np.ndarray,
    strength: np.ndarray,
    limit: int = 0,
) -> Weights:
    """`old`, with the groups marked `written` moved towards `new` by each vertex's `strength`.

    Written bones share what the other bones leave of 1, and of `limit` influences.
    """
    kept = _scaled(old, columns=~written)
    mixed = _scaled(old, 1 - strength, written) + _scaled(new, strength, written)
    fixed = _scaled(kept, columns=bones)
    untouched = _scaled(old, strength == 0, written)
    if fixed.nnz or strength.min() < 1:
        room = np.clip(1 - np.asarray(fixed.sum(axis=1)).ravel(), 0, 1)
        mixed = _shared_out(mixed, bones, room * (room >= FAINTEST), limit, np.diff(fixed.indptr))
    return kept + untouched + _scaled(mixed, strength > 0)


def _scaled(weights: Weights, rows: ArrayLike = 1.0, columns: ArrayLike = 1.0) -> Weights:
    scaled = weights.copy()
    scaled.data *= np.repeat(np.broadcast_to(rows, weights.shape[0]), np.diff(weights.indptr))
    scaled.data *= np.broadcast_to(columns, weights.shape[1])[weights.indices]
    scaled.eliminate_zeros()
    return scaled


def _shared_out(
    weights: Weights,
    bones: np.ndarray,
    total: ArrayLike = 1.0,
    limit: int = 0,
    taken: ArrayLike = 0,
) -> Weights:
    """Each vertex's bones scaled to `total`: only the strongest, up to `limit` less `taken`."""
    count = weights.shape[0]
    shared = weights.copy()
    shared.eliminate_zeros()
    entries = np.flatnonzero(bones[shared.indices])
    rows = np.repeat(np.arange(count), np.diff(shared.indptr))[entries]
    values = shared.data[entries]
    if limit:
        # Rows are in order already, so sorting leaves each entry in its row's run.
        order = np.lexsort((-values, rows))
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        allowed = np.maximum(limit - np.broadcast_to(taken, count), 1)
        values[order[ranks >= allowed[rows]]] = 0
    sums = np.bincount(rows, values, count)
    shared.data[entries] = values * (total / np.where(sums > 0, sums, 1))[rows]
    shared.eliminate_zeros()
    return shared

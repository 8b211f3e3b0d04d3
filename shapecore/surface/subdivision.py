"""Splitting long edges, which leaves the surface where it is."""

import numpy as np

from shapecore.surface import geometry

# Slivers multiply without adding area, so splitting stops after this many new triangles.
MOST_NEW_TRIANGLES = 300_000


def split_long_edges(
    points: np.ndarray, triangles: np.ndarray, longest: float, spared: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points (the given ones first), triangles, and the given triangle that each lies in.

    `spared` marks the triangles of whole parts that stay as they are.
    """
    parents, limit = np.arange(len(triangles)), len(triangles) + MOST_NEW_TRIANGLES
    finished: list[tuple[np.ndarray, np.ndarray]] = []
    if spared is not None:
        finished.append((triangles[spared], parents[spared]))
        triangles, parents = triangles[~spared], parents[~spared]
    while True:
        sides = geometry.half_edges(triangles)
        lengths = geometry.length(geometry.edge_vectors(points, sides)).reshape(-1, 3)
        top = lengths.max()
        if top <= longest or len(triangles) > limit:
            break
        done = lengths.max(axis=1) <= longest
        finished.append((triangles[done], parents[done]))
        limit -= done.sum()
        # The longest go first, so that slivers are cut across and not along.
        is_long = lengths.ravel() > max(longest, top / 2)
        keys, key_of_side = np.unique(geometry.edge_keys(sides[is_long]), return_inverse=True)
        middles = np.full(len(sides), -1)
        middles[is_long] = len(points) + key_of_side
        points = np.r_[points, points[geometry.edges_from_keys(keys)].mean(axis=1)]
        pieces = triangles[~done], parents[~done], middles.reshape(-1, 3)[~done], lengths[~done]
        for _ in range(3):
            pieces = _bisect(*pieces)
        triangles, parents = pieces[:2]
    all_triangles, all_parents = zip(*finished, (triangles, parents), strict=True)
    return points, np.concatenate(all_triangles), np.concatenate(all_parents)


def _bisect(
    triangles: np.ndarray, parents: np.ndarray, middles: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Halves each triangle at the longest of its sides that has a middle point."""
    is_cut = middles.max(axis=1) >= 0
    cut = np.flatnonzero(is_cut)[:, None]
    turn = (np.where(middles[is_cut] >= 0, lengths[is_cut], -1).argmax(1)[:, None] + [0, 1, 2]) % 3
    (a, b, c), (ab, bc, ca) = triangles[cut, turn].T, middles[cut, turn].T
    none, turned = np.full(len(cut), -1), lengths[cut, turn]
    return (
        np.r_[triangles[~is_cut], np.c_[a, ab, c], np.c_[ab, b, c]],
        np.r_[parents[~is_cut], parents[is_cut], parents[is_cut]],
        np.r_[middles[~is_cut], np.c_[none, none, ca], np.c_[none, bc, none]],
        np.r_[lengths[~is_cut], turned, turned],
    )

"""Distances along a surface, as shortest paths over its edges."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.sparse.csgraph import dijkstra

from shapecore.surface import geometry

CANONICAL_ANCHORS = 24


def edge_graph(points: np.ndarray, edges: np.ndarray) -> scipy.sparse.csr_matrix:
    """The symmetric matrix of the edges' lengths."""
    lengths = geometry.length(geometry.edge_vectors(points, edges))
    return geometry.graph(edges, lengths + 1e-12, len(points))


def distances(
    graph: scipy.sparse.csr_matrix, starts: ArrayLike | None = None, limit: float = np.inf
) -> np.ndarray:
    """(..., n) from each of `starts`, or from every point. Beyond `limit` they are infinite."""
    return dijkstra(graph, indices=starts, limit=limit)


def nearest_seeds(
    graph: scipy.sparse.csr_matrix, seeds: ArrayLike, limit: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """For each point: the distance to the nearest seed, and that seed, negative beyond `limit`."""
    if not np.size(seeds):
        return np.full(graph.shape[0], np.inf), np.full(graph.shape[0], -1)
    apart, _, nearest = dijkstra(
        graph, indices=seeds, min_only=True, return_predecessors=True, limit=limit
    )
    return apart, nearest


def shortest_path_tree(graph: scipy.sparse.csr_matrix, root: int) -> tuple[np.ndarray, np.ndarray]:
    """The other points, from the root outward, and each point's parent."""
    depths, parents = dijkstra(graph, indices=root, return_predecessors=True)
    return np.argsort(depths, kind="stable")[1:], parents


def canonical_form(apart: np.ndarray, first: int) -> np.ndarray:
    """(n, 6) places about `apart`, (n, n), by landmark MDS (de Silva and Tenenbaum 2004)."""
    anchors = [first]
    for _ in range(CANONICAL_ANCHORS - 1):
        anchors.append(apart[anchors].min(axis=0).argmax())
    squares = apart[anchors].astype(float) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares[:, anchors].mean(axis=1, keepdims=True)
    values, vectors = eigh(-squares[:, anchors] / 2)
    return squares.T @ vectors[:, -6:] / (2 * np.sqrt(np.maximum(values[-6:], 1e-3)))


def peaks(edges: np.ndarray, heights: np.ndarray, least: float) -> np.ndarray:
    """The highest point, and the local maxima with a persistence of `least` or more."""
    count = len(heights)
    steps = np.r_[edges, edges[:, ::-1], np.arange(count).repeat(2).reshape(-1, 2)]
    # Each point climbs to its summit, so that only the borders between basins are left to merge.
    summits = steps[geometry.least_by(steps[:, 0], -heights[steps[:, 1]], count), 1]
    for _ in range(count.bit_length()):
        summits = summits[summits]
    borders = edges[summits[edges[:, 0]] != summits[edges[:, 1]]]
    borders = borders[np.argsort(-heights[borders].min(axis=1))]
    borders = borders[
        np.sort(np.unique(geometry.edge_keys(summits[borders]), return_index=True)[1])
    ]
    higher: dict[int, int] = {}

    def top(summit: int) -> int:
        while summit in higher:
            summit = higher[summit]
        return summit

    found = [int(heights.argmax())]
    for pair, saddle in zip(summits[borders].tolist(), heights[borders].min(axis=1), strict=True):
        low, high = sorted(map(top, pair), key=heights.__getitem__)
        if low != high:
            higher[low] = high
            found += [low] * int(heights[low] - saddle >= least)
    return np.unique(found)

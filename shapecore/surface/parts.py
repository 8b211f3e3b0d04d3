"""Loose parts: which surface they bury, and where they hold on to each other."""

import numpy as np
from scipy.spatial import KDTree

from shapecore.linear import product
from shapecore.surface import geometry

NEIGHBOURS_TRIED = 12
WINDING_BLOCK = 256


def exposure(
    points: np.ndarray, area_vectors: np.ndarray, parts: np.ndarray, spacing: float
) -> np.ndarray:
    """(n,) 1 where a point is in the open and 0 where other parts enclose it.

    It is read from their winding number, each point standing for a small oriented disc.
    """
    if not parts.any():
        return np.ones(len(points))
    points, area_vectors = points.astype(np.float32), area_vectors.astype(np.float32)
    squares, heights = geometry.dot(points, points), geometry.dot(points, area_vectors)
    winding = np.empty(len(points))
    for start in range(0, len(points), WINDING_BLOCK):
        rows = slice(start, start + WINDING_BLOCK)
        apart = np.abs(squares[rows, None] + squares - product(2 * points[rows], points.T))
        apart += np.float32((spacing / 3) ** 2)
        angles = (heights - product(points[rows], area_vectors.T)) / (apart * np.sqrt(apart))
        winding[rows] = (angles * (parts[rows, None] != parts)).sum(axis=1) / (4 * np.pi)
    return np.clip((0.7 - winding) / 0.3, 0, 1)


def bridges(points: np.ndarray, parts: np.ndarray, reach: float) -> np.ndarray:
    """(b, 2) edges that join parts wherever they come within `reach`, and all into one."""
    if not parts.any():
        return np.empty((0, 2), np.intp)
    every = np.arange(len(points))
    apart, near = KDTree(points).query(points, min(NEIGHBOURS_TRIED, len(points)))
    apart[parts[near] == parts[:, None]] = np.inf
    closest = apart.argmin(axis=1)
    found = np.c_[every, near[every, closest]][apart[every, closest] < reach]
    while True:
        count, groups = geometry.components(parts[found], parts.max() + 1)
        if count == 1:
            return geometry.unique_edges(found)
        found = np.r_[found, _shortest_ways_out(points, groups[parts], count)]


def _shortest_ways_out(points: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """For each group, the shortest edge to another."""
    apart, partner = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    # Any two groups differ in some bit of their numbers.
    for bit in range(int(count - 1).bit_length()):
        sides = [np.flatnonzero((groups >> bit & 1) == value) for value in (0, 1)]
        for here, there in (sides, sides[::-1]):
            distances, nearest = KDTree(points[there]).query(points[here])
            better = distances < apart[here]
            apart[here[better]], partner[here[better]] = distances[better], there[nearest[better]]
    starts = geometry.least_by(groups, apart, count)
    return np.c_[starts, partner[starts]]

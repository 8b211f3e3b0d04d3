"""Making triangles agree on which side is outside."""

import numpy as np

from shapecore.surface import geometry

# Volume over area^1.5 (a sphere has 0.094, a whip 0.01). A part with less is a sheet.
SOLID_VOLUME = 0.004
# A part whose area vectors cancel to under this share of its area is closed, or nearly.
CLOSED_OPENING = 0.25


def opposite_half_edges(half_edges: np.ndarray) -> np.ndarray:
    """For each half-edge, the other on its edge, or -1 unless exactly two faces meet there."""
    keys = geometry.edge_keys(half_edges)
    order = np.argsort(keys)
    same = np.r_[False, np.diff(keys[order]) == 0, False]
    first = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    opposite = np.full(len(keys), -1)
    opposite[order[first]], opposite[order[first + 1]] = order[first + 1], order[first]
    return opposite


def consistent_winding(triangles: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """The triangles, with those turned over that disagree with most of their patch."""
    opposite = opposite_half_edges(geometry.half_edges(triangles))
    one = np.flatnonzero(opposite > np.arange(len(opposite)))
    other = opposite[one]
    clash = triangles.ravel()[one] == triangles.ravel()[other]
    if not clash.any():
        return triangles
    # Each triangle has two sides, and neighbours' sides that agree are linked.
    sides = np.c_[one // 3 * 2, other // 3 * 2 + clash]
    count, sheets = geometry.components(np.r_[sides, sides ^ 1], 2 * len(triangles))
    front, back = sheets[::2], sheets[1::2]
    votes = np.bincount(front, areas, count)
    turned = (votes[back] > votes[front]) | ((votes[back] == votes[front]) & (back < front))
    return np.where(turned[:, None], triangles[:, ::-1], triangles)


def inward_parts(
    points: np.ndarray, triangles: np.ndarray, area_vectors: np.ndarray, parts: np.ndarray
) -> np.ndarray:
    """For each loose part, whether its normals point in.

    A solid tells by its volume. A sheet or a shell cannot, and follows the shape as a whole.
    """
    count, part = parts.max() + 1, parts[triangles[:, 0]]
    areas, corners = geometry.length(area_vectors), points.take(triangles[:, 0], axis=0)
    part_areas = np.maximum(np.bincount(part, areas, count), 1e-30)
    centres = geometry.sum_by(part, corners * areas[:, None], count) / part_areas[:, None]
    openings = geometry.sum_by(part, area_vectors, count)
    volumes = np.bincount(part, geometry.dot(corners, area_vectors), count)
    volumes = (volumes - geometry.dot(centres, openings)) / 3
    opening = geometry.length(openings) / part_areas
    solid = (opening < CLOSED_OPENING) & (np.abs(volumes) > SOLID_VOLUME * part_areas**1.5)
    return np.where(solid | (opening < 1e-6), volumes < 0, volumes.sum() < 0)

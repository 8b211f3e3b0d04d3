"""Which points can be seen from outside, by depth maps from all round."""

import numpy as np

from shapecore.linear import product
from shapecore.surface import geometry
from shapecore.surface.motions import tangent_frames

# Each axis is looked along from both ends.
AXES = 9
# At unit area. A pixel then holds about three samples of each layer that faces it.
SAMPLES, PIXEL = 20_000, 0.012
WIDEST_MAP = 400
# A layer this far under another is hidden.
THINNEST_LAYER = 0.0015
# A point is seen only from within this cosine of its normal, where depths can be compared.
GRAZING = 0.25


def visibility(
    corners: np.ndarray, points: np.ndarray, normals: np.ndarray, curvatures: np.ndarray
) -> np.ndarray:
    """(n, 2) the share of views in which no triangle of `corners`, (t, 3, 3), covers each point.

    The first column counts both of its sides, and the second only the one that its normal is on.
    """
    samples, facing, area = _samples(corners)
    pixel = max(PIXEL * np.sqrt(area), np.ptp(np.r_[samples, points], axis=0).max() / WIDEST_MAP)
    places = (np.r_[samples, points].T / pixel).astype(np.float32)
    normals = np.r_[facing, geometry.unit(normals)].T.astype(np.float32)
    # A curved surface stands out from its own tangent planes.
    slack = THINNEST_LAYER * np.sqrt(area) / pixel + np.minimum(curvatures * pixel, 1)
    seen, views = np.zeros((2, len(points))), np.full(len(points), 1e-9)
    for frame in _frames():
        x, y, depths = product(frame, places)
        across, up, cosines = product(frame, normals)
        columns, rows = np.rint(x), np.rint(y)
        slopes = (across * (x - columns) + up * (y - rows)) * cosines
        depths += slopes / np.maximum(cosines**2, GRAZING**2)
        columns, rows = columns - columns.min(), rows - rows.min()
        pixels = (columns * (rows.max() + 1) + rows).astype(np.intp)
        drawn, asked, faces_up = pixels[:SAMPLES], pixels[SAMPLES:], cosines[SAMPLES:] > 0
        cosines, ends = np.abs(cosines[SAMPLES:]), []
        for heights in (depths, -depths):
            top = np.full(pixels.max() + 1, -1e9, np.float32)
            np.maximum.at(top, drawn, heights[:SAMPLES])
            ends.append((top[asked] - heights[SAMPLES:]) * cosines < slack)
        weights = np.maximum(cosines - GRAZING, 0)
        seen += weights * [ends[0] | ends[1], np.where(faces_up, *ends)]
        views += weights
    return (seen / views).T


def _samples(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Points spread evenly over the triangles, their normals, and the whole area."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    normals = geometry.cross(first, second)
    covered = np.cumsum(geometry.length(normals)) / 2
    steps = np.arange(SAMPLES) + 0.5
    rows = np.searchsorted(covered, steps / SAMPLES * covered[-1])
    # Roberts' low-discrepancy sequence, folded into the triangle.
    shares = steps[:, None] * [0.7548776662, 0.5698402910] % 1
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    points = corners[rows, 0] + shares[:, :1] * first[rows] + shares[:, 1:] * second[rows]
    return points, geometry.unit(normals[rows]), covered[-1]


def _frames() -> np.ndarray:
    heights, turns = (np.arange(AXES) + 0.5) / AXES, np.arange(AXES) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    axes = np.c_[radii * np.cos(turns), radii * np.sin(turns), heights]
    return tangent_frames(axes).astype(np.float32)

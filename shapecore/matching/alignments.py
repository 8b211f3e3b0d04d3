"""First guesses for shapes in like poses: as they stand, or with their principal axes aligned."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.transform import Rotation

from shapecore.linear import determinants, nearest_rows
from shapecore.surface import geometry
from shapecore.surface.level import Level

# What a normal and the outwardness count as, beside places in units of the shape's spread.
NORMAL_LENGTH, ECCENTRICITY_LENGTH = 0.5, 1.0


def alignments(moving: Level, fixed: Level, count: int) -> list[np.ndarray]:
    """Up to `count` rotations that lay the axes of one on those of the other, the best first."""
    rotations = axis_rotations(moving, fixed)
    return sorted(rotations, key=lambda rotation: mismatch(moving, fixed, rotation))[:count]


def axis_rotations(moving: Level, fixed: Level) -> np.ndarray:
    """(24, 3, 3) every rotation that lays the principal axes of one on those of the other."""
    return principal_axes(moving) @ Rotation.create_group("O").as_matrix() @ principal_axes(fixed).T


def outwardness(level: Level) -> np.ndarray:
    """(n, 1) eccentricity, from 0 in the middle of the shape to about 1 at its tips."""
    beyond = level.eccentricity - level.eccentricity.min()
    return beyond[:, None] / (beyond.max() + 1e-9)


def principal_axes(level: Level) -> np.ndarray:
    axes = eigh(level.points.T @ (level.points * level.weights[:, None]))[1]
    return axes * determinants(axes)


def mismatch(moving: Level, fixed: Level, rotation: np.ndarray) -> float:
    """The mean distance between the two after `rotation`, with their proportions partly evened."""
    rows, axes = [], principal_axes(fixed)
    for level, frame in ((moving, rotation @ axes), (fixed, axes)):
        points = level.points @ frame
        spreads = np.sqrt(np.average(points**2, axis=0, weights=level.weights)) + 1e-9
        points /= np.sqrt(spreads * spreads.mean())
        rows.append(
            np.c_[
                points,
                NORMAL_LENGTH * level.normals @ frame,
                ECCENTRICITY_LENGTH * outwardness(level),
            ]
        )
    here, there = rows
    gaps = (geometry.length(a - b[nearest_rows(a, b)]) for a, b in ((here, there), (there, here)))
    return float(
        np.average(next(gaps), weights=moving.weights)
        + np.average(next(gaps), weights=fixed.weights)
    )

"""Affine motions, many at once.

A motion is a (4, 3) matrix: a linear map of row vectors above a translation, so that
`moved = point @ motion[:3] + motion[3]`.
"""

from functools import reduce

import numpy as np

from shapecore.linear import inverses, nearest_rotations
from shapecore.surface import geometry

_LAST_ROW = np.eye(4)[:, 3:]


def turned(vectors: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Each of `vectors`, (..., 3), turned by its own motion or rotation."""
    return np.einsum("...i,...ij->...j", vectors, motions[..., :3, :])


def moved(points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Each of `points`, (..., 3), moved by its own motion."""
    return turned(points, motions) + motions[..., 3, :]


def composed(*motions: np.ndarray) -> np.ndarray:
    """The motion that makes these, one after the other."""
    return reduce(
        lambda first, then: first @ then[..., :3, :] + _LAST_ROW * then[..., 3:, :], motions
    )


def from_matrices(matrices: np.ndarray) -> np.ndarray:
    """The motions of (..., 4, 4) matrices that act on columns, as Blender's and glTF's do."""
    return matrices[..., :3, :].swapaxes(-1, -2)


def to_matrices(motions: np.ndarray) -> np.ndarray:
    """The inverse of `from_matrices`."""
    last = np.broadcast_to(_LAST_ROW, (*motions.shape[:-1], 1))
    return np.concatenate([motions, last], axis=-1).swapaxes(-1, -2)


def inverted(motion: np.ndarray) -> np.ndarray:
    """The motion that undoes this one."""
    linear = inverses(motion[:3])
    return np.r_[linear, [-motion[3] @ linear]]


def motions_between(before: np.ndarray, after: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """The motions with these rotations that take the points `before` to `after`."""
    return np.concatenate([rotations, (after - turned(before, rotations))[..., None, :]], axis=-2)


def similarities(points: np.ndarray, goals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `goals` and of `weights`, the similarity that best takes `points` there."""
    weights = weights[..., None] / weights.sum(axis=1)[:, None, None]
    before, after = (weights * points).sum(axis=1), (weights * goals).sum(axis=1)
    here, there = points - before[:, None], goals - after[:, None]
    sizes = np.sqrt(
        ((weights * there**2).sum(axis=(1, 2)) + 1e-12)
        / ((weights * here**2).sum(axis=(1, 2)) + 1e-12)
    )
    rotations = nearest_rotations((weights * here).swapaxes(1, 2) @ there)
    return motions_between(before, after, sizes[:, None, None] * rotations)


def outer(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Outer products along the last axis."""
    return np.einsum("...i,...j->...ij", before, after)


def tangent_frames(normals: np.ndarray) -> np.ndarray:
    """(n, 3, 3) right-handed frames, as rows: two tangents and then the unit normal."""
    normals = geometry.unit(normals + 1e-12)
    first = geometry.unit(geometry.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([first, geometry.cross(normals, first), normals], axis=1)

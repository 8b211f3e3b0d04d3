"""Many rigid motions at once.

A motion is a (4, 3) matrix: a rotation of row vectors, perhaps scaled, above a translation, so
that `moved = point @ motion[:3] + motion[3]`. A twist is a small motion as six numbers, a rotation
vector and a velocity, which shifts a point by `rotation x point + velocity`.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.surface import geometry


def turned(vectors: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Each of `vectors`, (..., 3), turned by its own motion or rotation."""
    return np.einsum("...i,...ij->...j", vectors, motions[..., :3, :])


def moved(points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Each of `points`, (..., 3), moved by its own motion."""
    return turned(points, motions) + motions[..., 3, :]


def sizes(motions: np.ndarray) -> np.ndarray:
    """How much each motion enlarges."""
    return geometry.length(motions[..., 0, :])


def motions_between(before: np.ndarray, after: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """The motions with these rotations that take the points `before` to `after`."""
    return np.concatenate([rotations, (after - turned(before, rotations))[..., None, :]], axis=-2)


def twisted(motions: np.ndarray, twists: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """`motions` followed by `twists`, taken as exact rotations about where `pivots` have got to."""
    places = moved(pivots, motions)
    rotations = motions[:, :3] @ Rotation.from_rotvec(-twists[:, :3]).as_matrix()
    places += geometry.cross(twists[:, :3], places) + twists[:, 3:]
    return motions_between(pivots, places, rotations)


def outer(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Outer products along the last axis."""
    return np.einsum("...i,...j->...ij", before, after)


def tangent_frames(normals: np.ndarray) -> np.ndarray:
    """(n, 3, 3) right-handed frames, as rows: two tangents and then the unit normal."""
    normals = geometry.unit(normals + 1e-12)
    first = geometry.unit(geometry.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([first, geometry.cross(normals, first), normals], axis=1)

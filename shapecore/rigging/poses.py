"""Poses of a rig.

A *pose* is (..., bones, 4, 4): what each bone adds to its rest, in its own frame. It is Blender's
`matrix_basis`. All matrices here act on columns.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.linear import determinants, inverses
from shapecore.rigging.rig import Rig
from shapecore.surface import geometry
from shapecore.transfer.skinning import skin_matrices


def placements(rig: Rig, poses: np.ndarray) -> np.ndarray:
    """(..., bones, 4, 4) from each posed bone's own space to the mesh's."""
    placed = offsets_from_parents(rig) @ poses
    for bone in rig.order[rig.parents[rig.order] >= 0]:
        placed[..., bone, :, :] = placed[..., rig.parents[bone], :, :] @ placed[..., bone, :, :]
    return placed


def poses_of(rig: Rig, placed: np.ndarray) -> np.ndarray:
    """The inverse of `placements`."""
    above = np.where(rig.parents[:, None, None] >= 0, placed[..., rig.parents, :, :], np.eye(4))
    return inverse_matrices(above @ offsets_from_parents(rig)) @ placed


def posed_vertices(rig: Rig, vertices: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(n, 3) the mesh's `vertices` in one pose, by linear blend skinning."""
    motions = placements(rig, pose) @ inverse_matrices(rig.matrices)
    return applied(skin_matrices(rig.weights, motions), vertices)


def applied(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each of `points`, (..., 3), moved by its own of `matrices`."""
    return np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]


def inverse_matrices(matrices: np.ndarray) -> np.ndarray:
    """The inverse of each affine (..., 4, 4). Animators hide a bone by scaling it to nothing."""
    result = np.zeros_like(matrices)
    linear = matrices[..., :3, :3]
    is_flat = np.abs(linear).max(axis=-2).min(axis=-1) < 1e-12
    result[..., :3, :3] = inverses(np.where(is_flat[..., None, None], np.eye(3), linear))
    result[..., :3, 3], result[..., 3, 3] = -applied(result, matrices[..., :3, 3]), 1
    return result


def offsets_from_parents(rig: Rig) -> np.ndarray:
    """(bones, 4, 4) each bone at rest, in its parent's space."""
    above = np.where(rig.parents[:, None, None] >= 0, rig.matrices[rig.parents], np.eye(4))
    return inverse_matrices(above) @ rig.matrices


def from_channels(shifts: np.ndarray, quaternions: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(..., 4, 4) from translations, rotations as (x, y, z, w), and scales along the axes."""
    matrices = np.zeros((*shifts.shape[:-1], 4, 4))
    is_void = ~quaternions.any(axis=-1, keepdims=True)
    turns = Rotation.from_quat(np.where(is_void, [0, 0, 0, 1], quaternions).reshape(-1, 4))
    matrices[..., :3, :3] = turns.as_matrix().reshape(*shifts.shape, 3) * scales[..., None, :]
    matrices[..., :3, 3], matrices[..., 3, 3] = shifts, 1
    return matrices


def to_channels(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The inverse of `from_channels`. Along the first axis, no quaternion jumps to its negative."""
    linear = matrices[..., :3, :3]
    scales = np.sqrt((linear**2).sum(axis=-2))
    scales *= np.where(determinants(linear) < 0, -1, 1)[..., None]
    turns = linear / np.where(scales == 0, 1, scales)[..., None, :]
    turns = np.where(determinants(turns)[..., None, None] > 1e-9, turns, np.eye(3))
    quaternions = (
        Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_quat().reshape(*scales.shape[:-1], 4)
    )
    agreement = np.r_[quaternions[:1, ..., 3], geometry.dot(quaternions[1:], quaternions[:-1])]
    signs = np.cumprod(np.where(agreement < 0, -1, 1), axis=0)
    return matrices[..., :3, 3], quaternions * signs[..., None], scales

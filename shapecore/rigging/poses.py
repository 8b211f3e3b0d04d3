"""Poses of a rig.

A *pose* is (..., bones, 4, 4): what each bone adds to its rest, in its own frame. It is Blender's
`matrix_basis`. All matrices here act on columns.
"""

import numpy as np

from shapecore.linear import inverses
from shapecore.rigging.rig import Rig
from shapecore.transfer.skinning import skin_matrices


def placements(rig: Rig, poses: np.ndarray) -> np.ndarray:
    """(..., bones, 4, 4) from each posed bone's own space to the mesh's."""
    placed = _offsets(rig) @ poses
    for bone in rig.order[rig.parents[rig.order] >= 0]:
        placed[..., bone, :, :] = placed[..., rig.parents[bone], :, :] @ placed[..., bone, :, :]
    return placed


def poses_of(rig: Rig, placed: np.ndarray) -> np.ndarray:
    """The inverse of `placements`."""
    above = np.where(rig.parents[:, None, None] >= 0, placed[..., rig.parents, :, :], np.eye(4))
    return inverted(above @ _offsets(rig)) @ placed


def posed_vertices(rig: Rig, vertices: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(n, 3) the mesh's `vertices` in one pose, by linear blend skinning."""
    motions = placements(rig, pose) @ inverted(rig.matrices)
    return applied(skin_matrices(rig.weights, motions), vertices)


def applied(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each of `points`, (..., 3), moved by its own of `matrices`."""
    return np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]


def inverted(matrices: np.ndarray) -> np.ndarray:
    """The inverse of each affine (..., 4, 4). Animators hide a bone by scaling it to nothing."""
    result = np.zeros_like(matrices)
    linear = matrices[..., :3, :3]
    is_flat = np.abs(linear).max(axis=-2).min(axis=-1) < 1e-12
    result[..., :3, :3] = inverses(np.where(is_flat[..., None, None], np.eye(3), linear))
    result[..., :3, 3], result[..., 3, 3] = -applied(result, matrices[..., :3, 3]), 1
    return result


def _offsets(rig: Rig) -> np.ndarray:
    """(bones, 4, 4) each bone at rest, in its parent's space."""
    above = np.where(rig.parents[:, None, None] >= 0, rig.matrices[rig.parents], np.eye(4))
    return inverted(above) @ rig.matrices

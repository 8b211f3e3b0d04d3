"""Linear blend skinning, to find where a posed vertex rests."""

import numpy as np

from shapecore.linear import inverses
from shapecore.transfer.weights import Weights

# Between bones folded against each other the blend is nearly flat; this keeps its inverse finite.
DAMPING = 1e-6


def skin_matrices(weights: Weights, bones: np.ndarray) -> np.ndarray:
    """(vertices, 4, 4) the blend of `bones`, (groups, 4, 4). A vertex with none stays still."""
    totals = np.asarray(weights.sum(axis=1))
    blends = (weights @ bones.reshape(-1, 16)) / np.where(totals > 0, totals, 1)
    blends[totals.ravel() <= 0] = np.eye(4).ravel()
    return blends.reshape(-1, 4, 4)


def unskinned(posed: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The points that `matrices`, (n, 4, 4) acting on columns, would move to `posed`, (n, 3)."""
    linear = matrices[:, :3, :3]
    normal = linear.transpose(0, 2, 1) @ linear + DAMPING * np.eye(3)
    wanted = np.einsum("ijk,ij->ik", linear, posed - matrices[:, :3, 3])
    return np.einsum("ijk,ik->ij", inverses(normal), wanted)

"""Object matrices."""

import numpy as np
from mathutils import Matrix


def unsheared(matrix: np.ndarray) -> np.ndarray:
    """The nearest (4, 4) matrix that an object's location, rotation and scale can hold."""
    held = np.array(Matrix.LocRotScale(*Matrix(matrix.tolist()).decompose()), float)
    return matrix if np.allclose(held, matrix, atol=1e-6 * np.abs(matrix[:3, :3]).max()) else held

"""Mixing carried values into what the target has, by a strength for each vertex."""

import numpy as np

from shapecore.maps.correspondence import Domain
from shapecore.surface.mesh import Mesh


def strength_on(mesh: Mesh, strength: np.ndarray, domain: Domain) -> np.ndarray:
    """A strength for each element. A face, with all its corners, has its weakest vertex's.

    So a selection covers the faces that it shows as selected, and no face is half in a UV layout.
    """
    if domain == "point":
        return strength
    faces = np.minimum.reduceat(strength[mesh.corner_vertices], mesh.face_starts)
    return faces if domain == "face" else faces[mesh.corner_faces]


def mixed(old: np.ndarray, new: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Floats blended row by row. Anything else is new from a strength of one half."""
    share = strength.reshape(-1, *[1] * (new.ndim - 1))
    if new.dtype.kind != "f":
        return np.where(share >= 0.5, new, old)
    return (old * (1 - share) + new * share).astype(new.dtype)

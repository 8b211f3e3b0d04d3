"""What a mirror does to a match, and what a mirrored half cannot hold."""

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# A mesh that encloses less than this share of its area to the power 1.5 is too flat to have a hand.
FLAT = 1e-3
# How unlike its two sides a key may be: 0 if they are equal, and 1 if only one moves.
# Lower would take a small key, and a match that slips, for one-sided.
ONE_SIDED = 0.75


def handedness(mesh: Mesh) -> int:
    """1 or -1, which a mirroring of the vertices changes and a pose does not; 0 if it is flat."""
    areas = geometry.area_vectors(mesh.vertices, mesh.triangles)
    sizes, places = geometry.length(areas), mesh.vertices[mesh.triangles[:, 0]]
    centre = (places * sizes[:, None]).sum(axis=0) / max(sizes.sum(), 1e-300)
    volume = geometry.dot(places - centre, areas).sum() / 3
    return int(np.sign(volume)) if abs(volume) > FLAT * sizes.sum() ** 1.5 else 0


def is_one_sided(near: np.ndarray, far: np.ndarray) -> bool:
    """Whether the offsets that a half needs for itself are unlike those for its mirror image."""
    return bool(((near - far) ** 2).sum() > ONE_SIDED**2 * (near**2 + far**2).sum())

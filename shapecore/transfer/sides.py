"""Which half of a mesh is its left, and how far each vertex is from the midline."""

import numpy as np
from scipy.linalg import svd

from shapecore.errors import TransferError
from shapecore.maps.correspondence import UNMATCHED, Correspondence
from shapecore.surface import geodesics, geometry
from shapecore.surface.motions import outer
from shapecore.surface.working import WorkingSurface

# The twins whose distances vote on the halves.
VOTERS = 60
# In spacings of the working surface: twins this far apart along it are clear of the midline.
CLEAR = 6
# Left is towards +X. For a mesh that is symmetric in another axis, it is towards +Y, or else +Z.
LEFTWARD = np.array([1, 0.1, 0.01])


def sides(mirror: Correspondence) -> np.ndarray:
    """(vertices,) about how far each is from the midline: above 0 on the left, in any pose.

    `mirror` is a `symmetry`, and the left is the half that lies further along X.
    Raises TransferError for another match.
    """
    if mirror.source.fingerprint != mirror.target.fingerprint:
        raise TransferError("This match is between two meshes. Give the symmetry of one.")
    mesh, surface = mirror.target, mirror.overlay.prepared[1].surface
    cells, has_twin = surface.cell_of_vertex, mirror.confidence >= UNMATCHED
    across = mesh.vertices - mirror.transfer(mesh.vertices)
    samples = surface.vertex_of_cell
    twin_cells = mirror.transfer(cells)[samples]
    depths = _depths(surface, cells[samples], twin_cells, mirror.confidence[samples])
    depths *= 1 if (surface.areas * np.sign(depths)) @ (surface.points @ LEFTWARD) >= 0 else -1

    # Near the midline, the way from a vertex's twin to it tells its side more finely.
    is_clear = 2 * np.abs(depths) > CLEAR * surface.spacing
    ways = geometry.unit(across) * has_twin[:, None]
    leftward = _leftward(surface, ways, np.sign(depths) * is_clear)
    depths = surface.lift(depths) * surface.welded.scale
    near = np.sign(geometry.dot(across, leftward[cells])) * geometry.length(across) / 2
    return np.where(is_clear[cells] | ~has_twin | ~leftward.any(), depths, near)


def _depths(
    surface: WorkingSurface, cells: np.ndarray, twins: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """For each working point, half the distance to its twin, of one sign on each half.

    Along the surface, a point is nearer than its twin to whatever is on its own side.
    """
    shares = np.cumsum(surface.weights * (confidence + 1e-9))
    voters = np.searchsorted(shares, shares[-1] * (np.arange(VOTERS) + 0.5) / VOTERS)
    apart = geodesics.distances(surface.graph, np.r_[cells[voters], twins[voters]])
    gains = apart[:, twins] - apart[:, cells]
    votes = np.tanh((gains[:VOTERS] - gains[VOTERS:]) / (4 * surface.spacing))
    return np.sign(svd(votes, full_matrices=False)[2][0]) * np.abs(gains).max(axis=0) / 2


def _leftward(surface: WorkingSurface, ways: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """For each working point, the way to the left. It spreads from those with `signs`."""
    cells, count = surface.cell_of_vertex, len(surface)
    leftward = geometry.unit(geometry.sum_by(cells, ways, count)) * signs[:, None]
    axes = geometry.sum_by(cells, outer(ways, ways).reshape(-1, 9), count).reshape(-1, 3, 3)
    axes += 1e-3 * np.eye(3)
    is_known = leftward.any(axis=1)
    while (is_new := (offered := surface.blurred(leftward, 1)).any(axis=1) & ~is_known).any():
        leftward[is_new] = geometry.unit(np.einsum("ijk,ik->ij", axes[is_new], offered[is_new]))
        is_known |= is_new
    return leftward

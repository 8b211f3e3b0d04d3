"""Laying the source on the target's surface, with its own edge flow and no folds."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, cg

from shapecore.maps.correspondence import Correspondence
from shapecore.registration.from_map import MORPHING, PointPairs
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.spectral.eigensolver import factorised
from shapecore.surface import geometry
from shapecore.surface.closest import Walker
from shapecore.surface.motions import moved
from shapecore.surface.orientation import opposite_half_edges

# The fine nodes follow the match closely. The last shifts then have each smoothness in turn.
FOLLOWING = Elasticity(0.006, 0.3, 0.0005, 0.05)
SMOOTHNESS = (4.0, 1.0, 0.3, 0.1)
# An edge that bends by this much more than on the source is folding, and is drawn less.
FOLD = np.radians(50)
# A point that is drawn to the target more weakly than this mostly follows its neighbours.
LOOSE = 0.1


def wrapped(found: Correspondence, held: np.ndarray) -> np.ndarray:
    """(source vertices, 3) in the target's space."""
    overlay, back = found.overlay, found.inverse()
    source, target = overlay.source_surface, overlay.target_surface
    count, rows = len(source.points), source.point_of_vertex
    leaders = geometry.least_by(rows, held, count)
    pairs = PointPairs(found)
    fine = pairs.hierarchy.surface.fine
    is_held = held[fine.vertices_near(fine.cells_of(pairs.level))][pairs.cells]
    # A loose part that is all held must still come along.
    pairs.weights *= (1 - is_held) ** 2 + 1e-4
    deformation, graph = pairs.fitted(MORPHING), DeformationGraph(pairs.hierarchy.detail_nodes)
    anchors = pairs.anchors(pairs.level)
    deformation = register(deformation, [Stage(graph, [anchors], FOLLOWING, (0.02, 0.01, 0.007))])
    motions = deformation.outer_motions(fine)[:count]
    vertices = moved(found.source.vertices, motions[rows])
    start = vertices[leaders]

    # What is left is closed vertex by vertex, by shifts that are ever less smooth.
    walker = Walker(
        found.target.vertices,
        found.target.triangles,
        target.point_of_vertex[found.target.triangles],
    )
    trust = np.minimum(back.confidence / 0.1, 1)[leaders] * (1 - held[leaders])
    links = geometry.graph(source.edges, np.ones(len(source.edges)), count)
    degrees = np.diff(links.indptr)
    laplacian = scipy.sparse.diags(degrees * 1.0) - links
    hinges = _Hinges(source.triangles)
    angles = hinges.angles(source.points)
    places, triangles = start, back.faces[leaders]
    for smoothness in SMOOTHNESS:
        points, gaps = walker.towards(places, triangles)
        goals = points.read(found.target.triangles, found.target.vertices)
        weights = trust / (1 + (gaps / (0.005 * target.scale)) ** 2) ** 2
        for _ in range(3):
            system = scipy.sparse.diags(weights + 1e-6) + smoothness / 6 * laplacian
            forces = weights[:, None] * (goals - start)
            places = start + _solved(system.tocsr(), forces, places - start, weights < LOOSE)
            folded = hinges.points[hinges.angles(places) > angles + FOLD]
            if not len(folded):
                break
            weights[folded] *= 0.1
        triangles = points.triangles
    return vertices + (places - start)[rows]


def _solved(
    system: scipy.sparse.csr_matrix, forces: np.ndarray, guess: np.ndarray, is_loose: np.ndarray
) -> np.ndarray:
    """By conjugate gradients. Only the loose points, which would take long, are factorised."""
    loose, diagonal = np.flatnonzero(is_loose), system.diagonal()[:, None]
    factors = factorised(system[loose][:, loose]) if len(loose) else None

    def roughly(rest: np.ndarray) -> np.ndarray:
        shifts = rest / diagonal
        if factors:
            shifts[loose] = factors.solve(rest[loose])
        return shifts

    def flat(apply: Callable[[np.ndarray], np.ndarray]) -> LinearOperator:
        shape = forces.size, forces.size
        return LinearOperator(shape, lambda one: apply(one.reshape(-1, 3)).ravel(), dtype=float)

    shifts, _ = cg(flat(system.dot), forces.ravel(), guess.ravel(), rtol=1e-4, M=flat(roughly))
    return shifts.reshape(-1, 3)


class _Hinges:
    """The edges between two triangles."""

    def __init__(self, triangles: np.ndarray) -> None:
        opposite = opposite_half_edges(geometry.half_edges(triangles))
        sides = np.flatnonzero(opposite > np.arange(len(opposite)))
        self._triangles, self._pairs = triangles, np.c_[sides, opposite[sides]] // 3
        self.points = triangles[self._pairs].reshape(-1, 6)

    def angles(self, points: np.ndarray) -> np.ndarray:
        normals = geometry.unit(geometry.area_vectors(points, self._triangles))
        return np.arccos(geometry.dot(*normals[self._pairs.T]).clip(-1, 1))

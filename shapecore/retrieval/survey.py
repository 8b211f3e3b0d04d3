"""What is measured at each point of a shape, before the views sum it up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.linear import ROWS_AT_ONCE, product
from shapecore.retrieval.frames import FLATTEST, PointCloud, principal_frame, sample_surface
from shapecore.spectral.eigensolver import Spectrum, lowest_eigenpairs
from shapecore.spectral.laplacian import BURIED_MASS, working_laplacian
from shapecore.surface import geometry
from shapecore.surface.welding import WeldedSurface
from shapecore.surface.working import WorkingSurface, working_surface

# Points and eigenpairs. More of either slow indexing, and mostly describe how a shape was meshed.
BUDGET = 500
EIGENPAIRS = 40
EIGEN_TOLERANCE = 3e-2
# Below this an eigenvalue is rounding, and its logarithm would swamp the rest.
LEAST_EIGENVALUE = 1e-6
# Eigenfunctions fade out over this share of the spectrum. A cube's or a ball's come in sets of
# equal value, and cutting through a set would keep an arbitrary part of it.
FADE = 0.2
# Points that stand for the far wall. Fewer make thin limbs look thick.
WALL_POINTS = 800
# A wall faces a point if their normals' cosine is below this; a box's next side does not.
FACING = -0.2
# Radii on a surface of unit area: a hair, and twice a sphere's, which an open sheet gets.
THINNEST, THICKEST = 0.004, 0.56


@dataclass(frozen=True, eq=False)
class Survey:
    """Measurements that do not change with placement or scale."""

    surface: WorkingSurface
    spectrum: Spectrum  # its last eigenfunctions are faded
    thickness: np.ndarray  # (n,) the log radius of the largest ball inside that touches the point

    @property
    def mass(self) -> np.ndarray:
        """(n,) each point's share of the visible area."""
        return self.spectrum.mass

    @cached_property
    def visible(self) -> tuple[np.ndarray, np.ndarray]:
        """The points in the open, and edges that join them all, numbered among themselves."""
        points, exposure = self.surface.points, self.surface.exposure
        is_open = exposure >= exposure.max() / 2
        stand_ins = np.cumsum(is_open) - 1
        if not is_open.all():
            stand_ins[~is_open] = KDTree(points[is_open]).query(points[~is_open])[1]
        return np.flatnonzero(is_open), stand_ins[self.surface.links]

    @cached_property
    def aligned(self) -> tuple[PointCloud, np.ndarray]:
        """The visible surface in its own frame, and its ascending deviations along the axes."""
        welded, exposure = self.surface.welded, self.surface.exposure
        cloud = sample_surface(welded.points, welded.triangles, welded.area_vectors)
        if exposure.min() < 1:
            nearest = KDTree(self.surface.points).query(cloud.points, eps=0.5)[1]
            weights = cloud.weights * np.maximum(exposure[nearest], BURIED_MASS)
            cloud = replace(cloud, weights=weights / weights.sum())
        centre, axes, deviations = principal_frame(cloud)
        points, normals = product(cloud.points - centre, axes), product(cloud.normals, axes)
        deviations = np.maximum(deviations, FLATTEST * deviations[-1])
        return PointCloud(points, normals, cloud.weights), deviations

    def remoteness(self, power: float) -> np.ndarray:
        """(n,) the mean squared spectral distance to the rest of the shape, over its own mean.

        Power 1 is commute time and 2 is the biharmonic distance. Tips of limbs are most remote.
        """
        squares = self.spectrum.vectors[:, 1:] ** 2 @ self.spectrum.values[1:] ** -power
        return (1 + squares / (self.mass @ squares)) / 2


def survey(welded: WeldedSurface) -> Survey:
    """The survey of the visible surface. What lies inside other parts hardly counts."""
    surface = working_surface(welded, BUDGET)
    found = lowest_eigenpairs(*_laplacian(surface), EIGENPAIRS, EIGEN_TOLERANCE)
    values = np.maximum(found.values, LEAST_EIGENVALUE)
    fade = np.sqrt(np.clip((1 - values / values[-1]) / FADE, 1e-6, 1))
    spectrum = Spectrum(values, found.vectors * fade, found.mass)
    openness = np.maximum(surface.exposure, BURIED_MASS)
    radii = _inscribed_radii(surface, openness) / np.sqrt(surface.areas @ openness)
    return Survey(surface, spectrum, np.log(np.clip(radii, THINNEST, THICKEST)))


def _laplacian(surface: WorkingSurface) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """The working Laplacian, but firm just under the surface, where a leg enters a table top."""
    stiffness, mass = working_laplacian(surface)
    if surface.exposure.min() == 1:
        return stiffness, mass
    firm, edges = surface.exposure.copy(), surface.links
    np.maximum.at(firm, edges, surface.exposure[edges[:, ::-1]])
    return working_laplacian(replace(surface, exposure=firm))[0], mass


def _inscribed_radii(surface: WorkingSurface, openness: np.ndarray) -> np.ndarray:
    """A ball tangent at p, with normal n, that reaches q has the radius |p - q|² / 2 n·(p - q)."""
    fine, cells = surface.fine, surface.cells
    order = np.argsort(cells, kind="stable")
    covered = np.cumsum((fine.areas * openness[cells])[order])
    steps = (np.arange(WALL_POINTS) + 0.5) / WALL_POINTS * covered[-1]
    wall = order[np.unique(np.searchsorted(covered, steps))]

    p, n = (a[surface.samples].astype(np.float32) for a in (fine.points, fine.normals))
    q, m = (a[wall].astype(np.float32) for a in (fine.points, fine.normals))
    # Each (points, wall) table is one product, and a block of them stays in the cache.
    from_p, squares = _columns(p, geometry.dot(p, p), 1), _columns(-2 * q, 1, geometry.dot(q, q))
    squares[:, 4] += (2 * THINNEST) ** 2
    from_n, depths = _columns(n, geometry.dot(p, n)), _columns(-q, 1)
    steep, facings = _columns(-1e6 * n, 1e6 * FACING), _columns(m, 1)
    curvatures = np.empty(len(p))
    for start in range(0, len(p), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        ratios, apart = product(from_n[rows], depths.T), product(from_p[rows], squares.T)
        ratios /= np.abs(apart, out=apart)
        # A wall that does not face the point gets a negative ratio.
        curvatures[rows] = np.minimum(ratios, product(steep[rows], facings.T), out=ratios).max(1)
    return 0.5 / np.maximum(curvatures, 1e-9)


def _columns(vectors: np.ndarray, *more: np.ndarray | float) -> np.ndarray:
    """(n, 3) with further columns, in single precision."""
    table = np.empty((len(vectors), 3 + len(more)), np.float32)
    table[:, :3] = vectors
    for place, column in enumerate(more, 3):
        table[:, place] = column
    return table

"""What is measured at each point of a shape, before the views sum it up."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.linear import product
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
    """Measurements that do not change with placement, scale, mirroring or, much, with pose."""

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
        return np.flatnonzero(is_open), stand_ins[self.surface.net.edges]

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
    firm, edges = surface.exposure.copy(), surface.net.edges
    np.maximum.at(firm, edges, surface.exposure[edges[:, ::-1]])
    return working_laplacian(replace(surface, exposure=firm))[0], mass


def _inscribed_radii(surface: WorkingSurface, openness: np.ndarray) -> np.ndarray:
    """A ball tangent at p, with normal n, that reaches q has the radius |p - q|² / 2 n·(p - q)."""
    fine, cells = surface.fine, surface.cells
    order = np.argsort(cells, kind="stable")
    covered = np.cumsum((fine.net.areas * openness[cells])[order])
    steps = (np.arange(WALL_POINTS) + 0.5) / WALL_POINTS * covered[-1]
    wall = order[np.unique(np.searchsorted(covered, steps))]

    p, n = (a[surface.samples].astype(np.float32) for a in (fine.net.points, fine.normals))
    q, m = (a[wall].astype(np.float32) for a in (fine.net.points, fine.normals))
    depths = geometry.dot(p, n)[:, None] - product(n, q.T)
    depths *= product(n, m.T) < FACING
    squares = product(p, -2 * q.T)
    squares += geometry.dot(p, p)[:, None]
    squares += geometry.dot(q, q) + np.float32((2 * THINNEST) ** 2)
    depths /= np.abs(squares, out=squares)
    return 0.5 / np.maximum(depths.max(axis=1).astype(float), 1e-9)

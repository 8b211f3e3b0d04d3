"""A mesh together with what has been computed from it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from shapecore.errors import MeshError, ShapeCoreError
from shapecore.progress import Progress, stage
from shapecore.spectral.eigensolver import Spectrum, lowest_eigenpairs
from shapecore.spectral.laplacian import cotangent_stiffness, working_laplacian
from shapecore.surface.fine import LEAST_AREA
from shapecore.surface.hierarchy import Hierarchy, Surface, surface_of
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import WeldedSurface, weld
from shapecore.surface.working import WorkingSurface, working_surface
from shapecore.threads import one_blas_thread

# Points on the working surface. More resolve thinner limbs, and slow everything that follows.
BUDGET = 2000
# Vertices times eigenpairs; the solver holds about 25 bytes for each.
LARGEST_SPECTRUM = 500_000_000

Result = TypeVar("Result")


class PreparedMesh:
    """A mesh that remembers the costly work done on it. Any function for meshes accepts it."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self._known: dict[Hashable, Any] = {}

    def remembered(self, compute: Callable[..., Result], *settings: Hashable) -> Result:
        """`compute(self, *settings)`, run only the first time."""
        key = (compute, *settings)
        if key not in self._known:
            with one_blas_thread():
                self._known[key] = compute(self, *settings)
        return self._known[key]

    @property
    def welded(self) -> WeldedSurface:
        """The cleaned mesh at its own resolution."""
        return self.remembered(_welded)

    @property
    def surface(self) -> WorkingSurface:
        """The resampled surface that descriptors work on."""
        return self.remembered(_surface)

    @property
    def detailed(self) -> Surface:
        """The surface that registration works on."""
        return self.remembered(_detailed)

    @property
    def hierarchy(self) -> Hierarchy:
        """Its outer shell, resampled."""
        return self.remembered(_hierarchy)

    @property
    def laplacian(self) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
        """The working surface's stiffness and mass."""
        return self.remembered(_laplacian)

    def basis(self, count: int = 100) -> Spectrum:
        """The working surface's lowest eigenpairs."""
        return self.remembered(_basis, count)


AnyMesh = Mesh | PreparedMesh


def _welded(ready: PreparedMesh) -> WeldedSurface:
    return weld(ready.mesh)


def _surface(ready: PreparedMesh) -> WorkingSurface:
    return working_surface(ready.welded, BUDGET)


def _detailed(ready: PreparedMesh) -> Surface:
    return surface_of(ready.welded)


def _hierarchy(ready: PreparedMesh) -> Hierarchy:
    return Hierarchy(ready.detailed)


def _laplacian(ready: PreparedMesh) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    return working_laplacian(ready.surface)


def _basis(ready: PreparedMesh, count: int) -> Spectrum:
    return lowest_eigenpairs(*ready.laplacian, count)


def as_prepared(mesh: AnyMesh) -> PreparedMesh:
    """`mesh` as a PreparedMesh, with no work done yet."""
    if isinstance(mesh, PreparedMesh):
        return mesh
    if not isinstance(mesh, Mesh):
        raise MeshError(
            f"Expected a mesh, not {type(mesh).__name__}. "
            "Make one with shapecore.Mesh(vertices, faces) or shapecore.load_mesh(path)."
        )
    return PreparedMesh(mesh)


def prepare(mesh: AnyMesh, progress: Progress | None = None) -> PreparedMesh:
    """Builds the working surface now. The result also keeps what later calls compute from it."""
    ready = as_prepared(mesh)
    for done, step in ((0.0, _welded), (0.4, _detailed)):
        stage(progress)(done, "Preparing the surface")
        ready.remembered(step)
    stage(progress)(1.0, "Preparing the surface")
    return ready


def spectrum(mesh: AnyMesh, k: int = 100) -> Spectrum:
    """The `k` lowest eigenpairs of the whole mesh, or all if it has fewer vertices.

    It uses the cotangent Laplacian and barycentric mass, at unit area, with split seams welded.
    Each loose part adds an eigenvalue of 0.
    """
    welded = as_prepared(mesh).welded
    size = len(welded.points)
    if not isinstance(k, int | np.integer) or k < 1:
        raise ShapeCoreError(f"k must be a whole number of at least 1, not {k!r}.")
    if size * min(k, size) > LARGEST_SPECTRUM:
        raise ShapeCoreError(
            f"{k:,} eigenpairs of {size:,} vertices need too much memory. "
            f"Ask for at most {LARGEST_SPECTRUM // size:,}, or decimate the mesh."
        )
    mass = np.maximum(welded.areas, LEAST_AREA / size)
    found = lowest_eigenpairs(cotangent_stiffness(welded.points, welded.triangles), mass, int(k))
    rows = welded.point_of_vertex
    if np.array_equal(rows, np.arange(size)):
        return found
    return Spectrum(found.values, found.vectors[rows], (mass / np.bincount(rows))[rows])

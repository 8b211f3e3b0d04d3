"""A shape at the few resolutions that matching works at."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import dijkstra

from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.cells import Net, cell_blend, voronoi_cells
from shapecore.surface.motions import tangent_frames

# Points for each unit of visible area.
MEDIUM_POINTS = 400
COARSE_POINTS = 100
# How much buried surface counts, beside visible surface.
BURIED_WEIGHT = 0.05
CHART_ANCHORS = 24
# A shape is whole if one part has this share of its visible area.
WHOLE = 0.85
# Parts that may move on their own. Smaller ones, such as hair cards, go with their neighbours.
MOST_PARTS = 100

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Level:
    """Samples of a shape that is scaled to a visible area of 1."""

    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3) means, so shorter than 1 where the surface curls within a sample
    areas: np.ndarray  # (n,)
    weights: np.ndarray  # (n,) the areas, less what is buried
    edges: np.ndarray  # (e, 2) along the surface
    bridges: np.ndarray  # (b, 2) between loose parts
    parts: np.ndarray  # (n,)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def spacing(self) -> float:
        """The usual distance between neighbours."""
        return float(np.sqrt(self.areas.mean()))

    @cached_property
    def net(self) -> Net:
        """The connected graph of edges and then bridges."""
        return Net(self.points, self.areas, np.r_[self.edges, self.bridges])

    @cached_property
    def geodesics(self) -> np.ndarray:
        """(n, n) lengths of shortest paths; for the coarser levels only."""
        return dijkstra(self.net.lengths).astype(np.float32)

    @cached_property
    def remoteness(self) -> np.ndarray:
        """(n,) the mean geodesic distance from each point to the rest."""
        return self.geodesics @ self.weights

    @cached_property
    def chart(self) -> np.ndarray:
        """(n, 6) places whose distances are about the geodesic ones: the limbs spread apart."""
        far = [self.remoteness.argmax()]
        for _ in range(CHART_ANCHORS - 1):
            far.append(self.geodesics[far].min(axis=0).argmax())
        squares = self.geodesics[far].astype(float) ** 2
        squares -= squares.mean(axis=0)
        squares -= squares[:, far].mean(axis=1, keepdims=True)
        # Landmark multidimensional scaling (de Silva and Tenenbaum 2004).
        values, vectors = eigh(-squares[:, far] / 2)
        return squares.T @ vectors[:, -6:] / (2 * np.sqrt(np.maximum(values[-6:], 1e-3)))

    @cached_property
    def gradient(self) -> scipy.sparse.csr_matrix:
        """(n, n) gives a function's slope as a complex number, anticlockwise from outside."""
        start, end = np.r_[self.edges, self.edges[:, ::-1]].T
        tangents = tangent_frames(self.normals)[start, :2]
        flat = geometry.dot(tangents, (self.points[end] - self.points[start])[:, None]) @ [1, 1j]
        flat *= 2 / (np.bincount(start, np.abs(flat) ** 2)[start] + 1e-12)
        slopes = scipy.sparse.csr_matrix((flat, (start, end)), (len(self), len(self)))
        return (slopes - scipy.sparse.diags(slopes @ np.ones(len(self)))).astype(np.complex64)

    @cached_property
    def averaging(self) -> scipy.sparse.csr_matrix:
        """(n, n) one step of blurring along the surface and over the bridges."""
        edges = self.net.edges
        near = geometry.graph(edges, np.ones(len(edges)), len(self))
        near = (near + scipy.sparse.identity(len(self))).multiply(self.weights).tocsr()
        return scipy.sparse.diags(1 / (near @ np.ones(len(self)))) @ near

    def edge_means(self, values: np.ndarray) -> np.ndarray:
        """(n,) the mean of `values`, one an edge, over each point's edges."""
        ends = self.edges.ravel()
        counts = np.maximum(np.bincount(ends, minlength=len(self)), 1)
        return np.bincount(ends, np.repeat(values, 2), len(self)) / counts

    def blurred(self, values: np.ndarray, steps: int) -> np.ndarray:
        """`values`, (n,) or (n, d), averaged with their neighbours `steps` times."""
        for _ in range(steps):
            values = self.averaging @ values
        return values


@dataclass(frozen=True, eq=False)
class Grouping:
    """A level, and the coarser one whose points are cells of it."""

    fine: Level
    coarse: Level
    cells: np.ndarray  # the coarse point of each fine one

    @cached_property
    def samples(self) -> np.ndarray:
        """The fine point at the middle of each cell."""
        return self.fine.net.central_points(self.cells)

    @cached_property
    def blend(self) -> scipy.sparse.csr_matrix:
        """(fine, coarse) weights that spread values smoothly."""
        coarse = self.coarse
        return cell_blend(self.fine.points, self.cells, coarse.points, coarse.edges, coarse.spacing)

    def means(self, values: np.ndarray) -> np.ndarray:
        """(coarse, d) the mean of `values`, (fine, d), in each cell."""
        return self.fine.net.means(self.cells, values)


def grouped(level: Level, density: float) -> Grouping:
    """`level` in cells, `density` of them to a unit of area."""
    net = Net(level.points, level.areas, level.edges)
    count = density * level.areas.sum()
    cells, most = voronoi_cells(net, round(count)), 2 * count + MOST_PARTS
    # A wire or a cloud of crumbs is long for its area, and needs larger cells.
    while cells.max() > most:
        count /= 2
        cells = voronoi_cells(net, count)
    merged = net.contracted(cells)
    parts = np.empty(len(merged.points), np.intp)
    parts[cells] = level.parts
    coarse = Level(
        merged.points,
        net.means(cells, level.normals),
        merged.areas,
        np.bincount(cells, level.weights),
        merged.edges,
        geometry.unique_edges(cells[level.bridges]),
        parts,
    )
    return Grouping(level, coarse, cells)


@dataclass(frozen=True, eq=False)
class Shape:
    """The working surface, and two coarser levels. `scale` times the welded space is its space."""

    ready: PreparedMesh
    scale: float
    to_medium: Grouping
    to_coarse: Grouping
    _known: dict[Callable[[Shape], Any], Any] = field(default_factory=dict)

    def remembered(self, compute: Callable[[Shape], Result]) -> Result:
        """`compute(self)`, run only the first time."""
        if compute not in self._known:
            self._known[compute] = compute(self)
        return self._known[compute]

    @property
    def is_in_pieces(self) -> bool:
        """Whether much of it is loose parts, whose contacts change with the pose."""
        shares = np.bincount(self.medium.parts, self.medium.weights)
        return bool(shares.max() < WHOLE * shares.sum())

    @property
    def working(self) -> Level:
        return self.to_medium.fine

    @property
    def medium(self) -> Level:
        return self.to_medium.coarse

    @property
    def coarse(self) -> Level:
        return self.to_coarse.coarse


def shape_of(ready: PreparedMesh, area: float = 1.0) -> Shape:
    """The levels of a mesh, scaled to this visible area."""
    surface = ready.surface
    visible = np.maximum(surface.exposure, BURIED_WEIGHT)
    areas = area * surface.areas / (surface.areas @ visible)
    scale = float(np.sqrt(areas.sum()))
    ranks = np.argsort(np.argsort(-np.bincount(surface.parts, areas), kind="stable"))
    is_glued = (ranks[surface.parts[surface.bridges]] >= MOST_PARTS).any(axis=1)
    edges, bridges = np.r_[surface.edges, surface.bridges[is_glued]], surface.bridges[~is_glued]
    parts = geometry.components(edges, len(areas))[1]
    points = surface.points * scale
    working = Level(points, surface.normals, areas, areas * visible, edges, bridges, parts)
    to_medium = grouped(working, MEDIUM_POINTS)
    return Shape(ready, scale, to_medium, grouped(to_medium.coarse, COARSE_POINTS))

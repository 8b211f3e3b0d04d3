"""One resampling of a surface, linked to the finer one that it was made from."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse

from shapecore.surface import geodesics, geometry

# Higher keeps more detail in blended values, and shows the cells more.
BLEND_FALLOFF = 2.5
# How much hidden surface counts, beside surface in the open.
HIDDEN_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Level:
    """Points that each stand for some area, and the edges between neighbours."""

    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3) outward means: shorter than 1 where the surface curls in a cell
    areas: np.ndarray  # (n,) all above zero
    edges: np.ndarray  # (e, 2) along the surface
    exposure: np.ndarray  # (n,) 0 where other surface hides the point, and 1 in the open
    rims: np.ndarray  # (n,) whether the surface ends at the point
    bridges: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))  # between parts
    finer: Level | None = None
    cells: np.ndarray = field(default_factory=lambda: np.empty(0, np.intp))  # of each finer point
    sides: np.ndarray | float = 0.0  # the width that each cell was meant to have

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def spacing(self) -> float:
        """The usual distance between neighbours."""
        return float(np.sqrt(self.areas.mean()))

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,) the areas, less what is hidden."""
        return self.areas * np.maximum(self.exposure, HIDDEN_WEIGHT)

    @cached_property
    def parts(self) -> np.ndarray:
        """(n,) the loose part of each point."""
        return geometry.components(self.edges, len(self))[1]

    @cached_property
    def links(self) -> np.ndarray:
        """The edges, and then the bridges."""
        return np.r_[self.edges, self.bridges]

    @cached_property
    def graph(self) -> scipy.sparse.csr_matrix:
        """The links' lengths, for `geodesics`."""
        return geodesics.edge_graph(self.points, self.links)

    @cached_property
    def geodesics(self) -> np.ndarray:
        """(n, n) the distances between all points; for coarse levels only."""
        return geodesics.distances(self.graph).astype(np.float32)

    @cached_property
    def eccentricity(self) -> np.ndarray:
        """(n,) the average geodesic distance from each point to the rest."""
        return self.geodesics @ (self.weights / self.weights.sum())

    @cached_property
    def canonical_form(self) -> np.ndarray:
        """(n, 6) places whose distances are about the geodesic ones, so the same in any pose."""
        return geodesics.canonical_form(self.geodesics, int(self.eccentricity.argmax()))

    @cached_property
    def _averaging(self) -> scipy.sparse.csr_matrix:
        near = geometry.graph(self.links, np.ones(len(self.links)), len(self), loops=True)
        near.data *= self.weights[near.indices]
        return geometry.rows_summing_to_one(near)

    def blurred(self, values: np.ndarray, steps: int) -> np.ndarray:
        """`values`, (n,) or (n, d), averaged with their neighbours `steps` times."""
        for _ in range(steps):
            values = self._averaging @ values
        return values

    def edge_means(self, values: np.ndarray) -> np.ndarray:
        """(n,) the mean of `values`, one an edge, over each point's edges."""
        ends = self.edges.ravel()
        counts = np.maximum(np.bincount(ends, minlength=len(self)), 1)
        return np.bincount(ends, np.repeat(values, 2), len(self)) / counts

    def curvatures(self, normals: np.ndarray | None = None) -> np.ndarray:
        """(n,) how fast the unit normals, or else these, turn round each point."""
        turns, steps = (
            self.edge_means((geometry.edge_vectors(one, self.edges) ** 2).sum(axis=1))
            for one in (geometry.unit(self.normals) if normals is None else normals, self.points)
        )
        return np.sqrt(2 * turns / (steps + 1e-20))

    def cell_means(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(cells, d) the mean by area of `values`, (n, d), in each cell."""
        areas = np.bincount(cells, self.areas)
        return geometry.sum_by(cells, values * self.areas[:, None], len(areas)) / areas[:, None]

    def central_points(self, cells: np.ndarray) -> np.ndarray:
        """For each cell, its point nearest to its centroid."""
        centroids = self.cell_means(cells, self.points)
        offsets = self.points - centroids.take(cells, axis=0)
        return geometry.least_by(cells, geometry.dot(offsets, offsets), len(centroids))

    def contracted(self, cells: np.ndarray, sides: np.ndarray | float = 0.0) -> Level:
        """The coarser level with one point for each cell, at its centroid."""
        areas = np.bincount(cells, self.areas)
        return Level(
            self.cell_means(cells, self.points),
            self.cell_means(cells, self.normals),
            areas,
            geometry.unique_edges(cells[self.edges]),
            np.bincount(cells, self.areas * self.exposure) / areas,
            np.bincount(cells, self.rims) > 0,
            geometry.unique_edges(cells[self.bridges]),
            self,
            cells,
            sides,
        )

    @cached_property
    def samples(self) -> np.ndarray:
        """(n,) the finer point at the middle of each cell."""
        offsets = self.parent.points - self.points.take(self.cells, axis=0)
        return geometry.least_by(self.cells, geometry.dot(offsets, offsets), len(self))

    @cached_property
    def blend(self) -> scipy.sparse.csr_matrix:
        """(finer points, n) weights, summing to 1, of each one's own cell and those beside it."""
        if len(self.parent) == len(self):
            return scipy.sparse.identity(len(self), format="csr")[self.cells]
        weights = geometry.graph(self.edges, np.ones(len(self.edges)), len(self), loops=True)
        weights = weights[self.cells]
        offsets = np.repeat(self.parent.points.astype(np.float32), np.diff(weights.indptr), axis=0)
        offsets -= self.points.astype(np.float32).take(weights.indices, axis=0)
        falloff = np.broadcast_to(BLEND_FALLOFF / np.square(self.sides), len(self))
        weights.data = np.exp(-falloff[weights.indices] * geometry.dot(offsets, offsets)) + 1e-20
        return geometry.rows_summing_to_one(weights)

    @cached_property
    def widths(self) -> np.ndarray:
        """(n,) each cell's width: as it was meant to be, unless the finer points are sparser."""
        return np.maximum(self.sides, np.sqrt(self.areas))

    def prolong(self, values: np.ndarray, other: Level) -> np.ndarray:
        """`values`, (n,) or (n, d), spread smoothly over a finer level of the same surface."""
        if other is self:
            return values
        if not self._descends_from(other):
            return self.prolong(values, other.parent)[other.samples]
        return self.parent.prolong(self.blend @ values, other)

    def cells_of(self, other: Level) -> np.ndarray:
        """For each point of another level of the same surface, the one here that stands for it."""
        if other is self:
            return np.arange(len(self))
        if not self._descends_from(other):
            return self.cells_of(other.parent)[other.samples]
        return self.cells[self.parent.cells_of(other)]

    @property
    def parent(self) -> Level:
        """The level that this one was made from."""
        assert self.finer is not None
        return self.finer

    def _descends_from(self, other: Level) -> bool:
        return self is other or (self.finer is not None and self.finer._descends_from(other))

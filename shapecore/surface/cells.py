"""Grouping a surface's points into connected cells of about one size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import dijkstra

from shapecore.surface import geometry

# A grid piece with less than this share of a full cell's area does not seed a cell.
SMALLEST_SEED = 0.3
# Above this many points a cell, a fine grid thins them first: it is cheaper than Dijkstra.
MOST_POINTS_PER_CELL = 12
# Higher keeps more detail in blended values, and shows the cells more.
BLEND_FALLOFF = 2.5


@dataclass(frozen=True, eq=False)
class Net:
    """Points that each stand for some area, and the edges between neighbours."""

    points: np.ndarray  # (n, 3)
    areas: np.ndarray  # (n,) all above zero
    edges: np.ndarray  # (e, 2)

    @cached_property
    def lengths(self) -> scipy.sparse.csr_matrix:
        """The symmetric graph of edge lengths, for shortest paths."""
        lengths = geometry.length(geometry.edge_vectors(self.points, self.edges))
        return geometry.graph(self.edges, lengths + 1e-12, len(self.points))

    def means(self, cells: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(cells, d) the mean by area of `values`, (n, d), in each cell."""
        areas = np.bincount(cells, self.areas)
        return geometry.sum_by(cells, values * self.areas[:, None], len(areas)) / areas[:, None]

    def central_points(self, cells: np.ndarray) -> np.ndarray:
        """For each cell, its point nearest to its centroid."""
        centroids = self.means(cells, self.points)
        offsets = self.points - centroids.take(cells, axis=0)
        return geometry.least_by(cells, geometry.dot(offsets, offsets), len(centroids))

    def contracted(self, cells: np.ndarray) -> Net:
        """The net with one point for each cell, at its centroid."""
        return Net(
            self.means(cells, self.points),
            np.bincount(cells, self.areas),
            geometry.unique_edges(cells[self.edges]),
        )


def voronoi_cells(net: Net, count: float) -> np.ndarray:
    """Each point's cell, among about `count` geodesic Voronoi cells. Every part gets one."""
    side = np.sqrt(net.areas.sum() / count)
    if len(net.points) <= MOST_POINTS_PER_CELL * count:
        return _relaxed_cells(net, side)
    pieces = _grid_pieces(net, side / 2)
    return _relaxed_cells(net.contracted(pieces), side)[pieces]


def cell_blend(
    points: np.ndarray, cells: np.ndarray, centres: np.ndarray, edges: np.ndarray, spacing: float
) -> scipy.sparse.csr_matrix:
    """(points, cells) weights, summing to 1, of each point's own cell and those that meet it."""
    loops = scipy.sparse.identity(len(centres), format="csr")
    if len(centres) == len(points):
        return loops[cells]
    weights = (geometry.graph(edges, np.ones(len(edges)), len(centres)) + loops)[cells]
    starts, sizes = weights.indptr[:-1], np.diff(weights.indptr)
    offsets = np.repeat(points.astype(np.float32), sizes, axis=0)
    offsets -= centres.astype(np.float32).take(weights.indices, axis=0)
    nearness = np.exp(-BLEND_FALLOFF / spacing**2 * geometry.dot(offsets, offsets)) + 1e-20
    weights.data = nearness.astype(float)
    weights.data /= np.repeat(np.add.reduceat(weights.data, starts), sizes)
    return weights


def _relaxed_cells(net: Net, side: float) -> np.ndarray:
    pieces = _grid_pieces(net, side)
    seeds = net.central_points(pieces)
    sizes = np.bincount(pieces, net.areas)
    cells = _nearest_seeds(net, seeds[sizes > SMALLEST_SEED * side**2], side)
    return _nearest_seeds(net, net.central_points(cells), side)


def _nearest_seeds(net: Net, seeds: np.ndarray, side: float) -> np.ndarray:
    """Cells round the seeds. What lies out of their reach (a whisker, a crumb) gets its own."""
    nearest = np.full(len(net.points), -1)
    if len(seeds):
        nearest = dijkstra(
            net.lengths, indices=seeds, min_only=True, return_predecessors=True, limit=1.5 * side
        )[2]
    missed = nearest < 0
    if missed.any():
        rest = Net(net.points, net.areas, net.edges[missed[net.edges].all(axis=1)])
        nearest[missed] = len(nearest) + _grid_pieces(rest, 2 * side)[missed]
    return (np.cumsum(np.bincount(nearest) > 0) - 1)[nearest]


def _grid_pieces(net: Net, side: float) -> np.ndarray:
    """The connected pieces that a grid cuts the net into."""
    # The grid turns with the shape, so that placement does not change the pieces.
    centred = net.points - net.areas @ net.points / net.areas.sum()
    axes = eigh(centred.T @ (centred * net.areas[:, None]))[1]
    boxes = np.rint(centred @ (axes / side)) @ [1, 2.0**17, 2.0**34]
    inside = boxes[net.edges[:, 0]] == boxes[net.edges[:, 1]]
    return geometry.components(net.edges.compress(inside, axis=0), len(net.points))[1]

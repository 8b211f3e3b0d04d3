"""The working surface: any mesh as one connected, evenly sampled surface of a set size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse

from shapecore.errors import MeshError
from shapecore.surface import geometry
from shapecore.surface.cells import Net, cell_blend, voronoi_cells
from shapecore.surface.parts import bridges, exposure
from shapecore.surface.subdivision import split_long_edges
from shapecore.surface.welding import WeldedSurface

# In sample spacings. Shorter edges give rounder cells, at the square of the cost.
LONGEST_EDGE = 1.25
# A mesh within the budget is resampled only if it has a longer edge than this.
LONGEST_KEPT_EDGE = 2.5
# Parts that come this near, in sample spacings, are joined there.
TOUCHING = 1.0
# Of the mean, so that points on collapsed triangles still weigh something.
LEAST_AREA = 1e-6
# Each part keeps a point, and work on them grows with the square of their number.
MOST_LOOSE_PARTS = 30_000


@dataclass(frozen=True, eq=False)
class FineSurface:
    """The welded surface with its long edges split. The welded points come first."""

    net: Net
    normals: np.ndarray  # (f, 3)
    triangles: np.ndarray
    parents: np.ndarray  # the welded triangle that each triangle lies in


@dataclass(frozen=True, eq=False)
class WorkingSurface:
    """One point for each cell of the fine surface, in the welded surface's unit-area space."""

    welded: WeldedSurface
    fine: FineSurface
    cells: np.ndarray  # (f,) the cell of each fine point
    samples: np.ndarray  # (n,) the fine point at the middle of each cell
    points: np.ndarray  # (n, 3) the cells' centroids
    normals: np.ndarray  # (n, 3) unit, outward
    areas: np.ndarray  # (n,) summing to 1
    triangles: np.ndarray  # (t, 3); a limb thinner than a cell has edges only
    edges: np.ndarray  # (e, 2) between cells that meet
    bridges: np.ndarray  # (b, 2) between loose parts
    parts: np.ndarray  # (n,) the loose part of each point
    exposure: np.ndarray  # (n,) 0 inside another part, 1 in the open
    spacing: float

    @cached_property
    def net(self) -> Net:
        """The connected graph of edges and bridges, for geodesics."""
        return Net(self.points, self.areas, np.r_[self.edges, self.bridges])

    @cached_property
    def cell_of_vertex(self) -> np.ndarray:
        """For each vertex of the mesh, its working point."""
        return self.cells[self.welded.point_of_vertex]

    @cached_property
    def vertex_of_cell(self) -> np.ndarray:
        """For each working point, a vertex of the mesh near it on the same part."""
        welded = self.welded
        triangle_of_point = np.empty(len(self.cells), np.intp)
        triangle_of_point[self.fine.triangles] = self.fine.parents[:, None]
        corners = welded.triangles[triangle_of_point[self.samples]]
        nearest = geometry.length(welded.points[corners] - self.points[:, None]).argmin(axis=1)
        vertex_of_point = np.empty(len(welded.points), np.intp)
        vertex_of_point[welded.point_of_vertex] = np.arange(len(welded.point_of_vertex))
        return vertex_of_point[corners[np.arange(len(corners)), nearest]]

    @cached_property
    def blend(self) -> scipy.sparse.csr_matrix:
        """(f, n) weights, summing to 1, that spread values smoothly over the fine points."""
        return cell_blend(self.fine.net.points, self.cells, self.points, self.edges, self.spacing)

    def lift(self, values: np.ndarray) -> np.ndarray:
        """Values on the working points, (n,) or (n, d), at every vertex of the mesh."""
        return (self.blend @ values).take(self.welded.point_of_vertex, axis=0)


def working_surface(welded: WeldedSurface, budget: int) -> WorkingSurface:
    """About `budget` points, and at least one for each loose part.

    An even mesh of about that size is kept as it is.
    """
    if welded.parts.max() >= MOST_LOOSE_PARTS:
        raise MeshError(
            f"The mesh has more than {MOST_LOOSE_PARTS:,} loose parts. "
            "Leave out the small ones, or remesh it."
        )
    spacing = budget**-0.5
    longest = geometry.length(geometry.edge_vectors(welded.points, welded.edges)).max()
    if len(welded.points) <= 1.5 * budget and longest <= LONGEST_KEPT_EDGE * spacing:
        fine, cells = _fine_surface(welded, None), np.arange(len(welded.points))
    else:
        limit = LONGEST_EDGE * spacing
        fine = _fine_surface(welded, limit if longest > limit else None)
        cells = voronoi_cells(fine.net, budget)
    net = fine.net.contracted(cells)
    samples = fine.net.central_points(cells)
    mean_normals = fine.net.means(cells, fine.normals)
    parts = geometry.components(net.edges, len(net.points))[1]
    a, b, c = (corners := cells[fine.triangles]).T
    return WorkingSurface(
        welded=welded,
        fine=fine,
        cells=cells,
        samples=samples,
        points=net.points,
        normals=geometry.unit(mean_normals + 1e-3 * fine.normals[samples]),
        areas=net.areas / net.areas.sum(),
        triangles=corners[(a != b) & (b != c) & (c != a)],
        edges=net.edges,
        bridges=bridges(net.points, parts, TOUCHING * spacing),
        parts=parts,
        exposure=exposure(net.points, mean_normals * net.areas[:, None], parts, spacing),
        spacing=spacing,
    )


def _fine_surface(welded: WeldedSurface, longest: float | None) -> FineSurface:
    points, triangles, edges = welded.points, welded.triangles, welded.edges
    if longest is None:
        parents, areas, normals = np.arange(len(triangles)), welded.areas, welded.normals
    else:
        points, triangles, parents = split_long_edges(points, triangles, longest)
        edges = geometry.unique_edges(geometry.half_edges(triangles))
        vectors = geometry.area_vectors(points, triangles)
        areas = geometry.sum_at_vertices(triangles, geometry.length(vectors) / 3, len(points))
        normals = geometry.unit(geometry.sum_at_vertices(triangles, vectors, len(points)))
    net = Net(points, np.maximum(areas, LEAST_AREA / len(points)), edges)
    return FineSurface(net, normals, triangles, parents)

"""The finest level of a surface, and the way from it back to the user's mesh."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.closest import closest_on_triangles
from shapecore.surface.level import Level
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints
from shapecore.surface.subdivision import split_long_edges
from shapecore.surface.welding import WeldedSurface

# Of the mean, so that points on collapsed triangles still weigh something.
LEAST_AREA = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class FineSurface(Level):
    """The welded surface with its long edges split. The welded points come first."""

    welded: WeldedSurface
    triangles: np.ndarray
    parents: np.ndarray  # the welded triangle that each triangle lies in

    @cached_property
    def _corners(self) -> np.ndarray:
        corners = np.empty(len(self), np.intp)
        corners[self.triangles.ravel()] = np.arange(self.triangles.size)
        return corners

    def at(self, points: np.ndarray) -> SurfacePoints:
        """These points, as corners of its triangles."""
        triangles, corners = np.divmod(self._corners[points], 3)
        return SurfacePoints(triangles, np.eye(3)[corners])

    def on_mesh(self, mesh: Mesh, points: SurfacePoints) -> SurfacePoints:
        """Points on its own triangles, as points on those of the mesh that it was made from."""
        welded = self.welded
        triangles = welded.mesh_triangles[self.parents[points.triangles]]
        corners = welded.point_of_vertex[mesh.triangles.take(triangles, axis=0)]
        places = points.read(self.triangles, self.points)
        barycentric = closest_on_triangles(welded.points.take(corners, axis=0), places)[0]
        return SurfacePoints(triangles, barycentric)

    def vertices_near(self, points: np.ndarray) -> np.ndarray:
        """For each of these points, a vertex of the mesh near it on the same part."""
        welded = self.welded
        corners = welded.triangles[self.parents[self._corners[points] // 3]]
        nearest = geometry.length(welded.points[corners] - self.points[points, None]).argmin(axis=1)
        vertex_of_point = np.empty(len(welded.points), np.intp)
        vertex_of_point[welded.point_of_vertex] = np.arange(len(welded.point_of_vertex))
        return vertex_of_point[corners[np.arange(len(corners)), nearest]]


def fine_surface(welded: WeldedSurface, longest: float, with_cards: bool = True) -> FineSurface:
    """The welded surface with no edge much longer than `longest`, on its cards too if wanted."""
    points, triangles, edges = welded.points, welded.triangles, welded.edges
    if welded.longest_edge <= longest:
        parents, areas, normals = np.arange(len(triangles)), welded.areas, welded.normals
    else:
        spared = None if with_cards else welded.is_card[welded.parts[triangles[:, 0]]]
        points, triangles, parents = split_long_edges(points, triangles, longest, spared)
        edges = geometry.unique_edges(geometry.half_edges(triangles))
        vectors = geometry.area_vectors(points, triangles)
        areas = geometry.sum_at_vertices(triangles, geometry.length(vectors) / 3, len(points))
        normals = geometry.unit(geometry.sum_at_vertices(triangles, vectors, len(points)))
    count = len(points)
    # Round a point inside the surface there are as many triangles as edges.
    rims = np.bincount(edges.ravel(), minlength=count) > np.bincount(triangles.ravel(), None, count)
    areas = np.maximum(areas, LEAST_AREA / count)
    level = points, normals, areas, edges, np.ones(count), rims
    return FineSurface(*level, welded=welded, triangles=triangles, parents=parents)

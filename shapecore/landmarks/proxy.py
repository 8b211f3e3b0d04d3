"""A light stand-in for a dense mesh. Landmarks and descriptors need no more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from shapecore.maps.correspondence import moved
from shapecore.maps.face_points import FacePoint, Landmark, as_landmarks, located, nearest_vertex
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface.cells import grid_pieces
from shapecore.surface.closest import Walker
from shapecore.surface.level import Level
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints
from shapecore.threads import side_by_side

# A mesh with more vertices is decimated, by clustering in a grid of this side at unit area.
MOST_VERTICES, SIDE = 80_000, 0.007

Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Proxy:
    """`ready` stands in for `full`, whose own vertices it is made of. A light mesh is its own."""

    full: PreparedMesh
    ready: PreparedMesh
    vertices: np.ndarray  # for each of its vertices, that of `full`
    clusters: np.ndarray  # for each vertex of `full`, its own

    def restricted(self, landmarks: Mapping[Key, Landmark]) -> dict[Key, Landmark]:
        """The full mesh's landmarks, on the stand-in."""
        if self.ready is self.full:
            return dict(landmarks)
        full, mesh = self.full.mesh, self.ready.mesh
        places = located(self.full, landmarks.values()).read(full.triangles, full.vertices)
        starts = located(self.ready, self.clusters[[*map(nearest_vertex, landmarks.values())]])
        points = Walker(mesh.vertices, mesh.triangles).towards(places, starts.triangles)[0]
        return dict(zip(landmarks, as_landmarks(mesh, points), strict=True))

    def lifted(self, points: SurfacePoints) -> list[Landmark]:
        """Points on the stand-in's triangles, as landmarks of the full mesh."""
        if self.ready is not self.full:
            corners = self.vertices[self.ready.mesh.triangles[points.triangles]]
            points = located(self.full, map(FacePoint, corners, points.barycentric))
        return as_landmarks(self.full.mesh, points)


def proxies(meshes: Sequence[PreparedMesh]) -> list[Proxy]:
    """One for each. Poses that share their vertices share those of their stand-ins too."""
    first: dict[str, PreparedMesh] = {}
    models = [first.setdefault(one.mesh.topology_fingerprint, one) for one in meshes]
    side_by_side(lambda ready: ready.remembered(_decimated), first.values())
    return [_like(model, ready) for model, ready in zip(models, meshes, strict=True)]


def _like(model: PreparedMesh, ready: PreparedMesh) -> Proxy:
    proxy = model.remembered(_decimated)
    # Triangle soups with equal faces need not have equal seams.
    if ready is model or proxy.ready is model or 2 * len(model.welded.points) < len(proxy.clusters):
        return ready.remembered(_decimated)
    posed = moved(proxy.ready.mesh, ready.mesh.vertices[proxy.vertices])
    return replace(proxy, full=ready, ready=PreparedMesh(posed))


def _decimated(ready: PreparedMesh) -> Proxy:
    mesh, same = ready.mesh, np.arange(len(ready.mesh.vertices))
    if len(same) <= MOST_VERTICES or len(ready.welded.points) <= MOST_VERTICES:
        return Proxy(ready, ready, same, same)
    welded, count = ready.welded, len(ready.welded.points)
    level = Level(welded.points, welded.points, np.ones(count), welded.edges, same, same)
    cells = grid_pieces(level, welded.edges, np.full(count, SIDE))
    a, b, c = (corners := cells[welded.triangles]).T
    triangles = _without_fins(corners[(a != b) & (b != c) & (c != a)])
    if not len(triangles):
        return Proxy(ready, ready, same, same)
    vertices = np.empty(count, np.intp)
    vertices[welded.point_of_vertex[mesh.corner_vertices]] = mesh.corner_vertices
    vertices = vertices[level.central_points(cells)]
    light = PreparedMesh(Mesh(mesh.vertices[vertices], triangles))
    return Proxy(ready, light, vertices, cells[welded.point_of_vertex])


def _without_fins(triangles: np.ndarray) -> np.ndarray:
    """Without pairs that are back to back. Welding would keep one of each, which has a rim."""
    corners = np.sort(triangles, axis=1)
    _, kinds, counts = np.unique(corners, axis=0, return_inverse=True, return_counts=True)
    return triangles[counts[kinds.ravel()] % 2 == 1]

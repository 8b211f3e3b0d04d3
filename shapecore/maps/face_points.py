"""Places on a mesh that outlast a pose: a vertex, or a point between vertices."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import LandmarkError
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.closest import Walker, closest_among, closest_on_triangles
from shapecore.surface.fine import FineSurface
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import moved
from shapecore.surface.points import ON_EDGE, SurfacePoints, rows_of

# Rounds in which a blend beneath the surface is lifted to the height of its closest point.
LIFTS = 8


@dataclass(frozen=True, init=False)
class FacePoint:
    """A point on a face, as a blend of three of its vertices, so that it holds in any pose.

    If they share no triangle, it stands for the point of the surface straight above the blend.
    Raises LandmarkError unless there are three whole `vertices`, and `weights` that sum to 1.
    """

    vertices: tuple[int, ...]
    weights: tuple[float, ...]

    def __init__(self, vertices: ArrayLike, weights: ArrayLike) -> None:
        corners, shares = np.asarray(vertices), np.asarray(weights)
        if not (
            corners.shape == shares.shape == (3,)
            and corners.dtype.kind in "iu"
            and shares.dtype.kind in "iuf"
            and abs(shares.sum() - 1) < 1e-3
        ):
            raise LandmarkError("A FacePoint takes three vertices and three weights that sum to 1.")
        object.__setattr__(self, "vertices", tuple(corners.tolist()))
        object.__setattr__(self, "weights", tuple((shares / shares.sum()).tolist()))


Landmark = int | FacePoint
"""A vertex's number, or a point on a face."""


def as_blends(landmarks: Iterable[Landmark]) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and the weights of each, (p, 3) both."""
    rows = [
        (one.vertices, one.weights) if isinstance(one, FacePoint) else ([one] * 3, [1, 0, 0])
        for one in landmarks
    ]
    vertices, weights = np.array(rows, float).reshape(-1, 2, 3).swapaxes(0, 1)
    return vertices.astype(np.intp), weights


def nearest_vertex(landmark: Landmark) -> int:
    """The vertex that it is, or that weighs most in it."""
    if isinstance(landmark, FacePoint):
        return landmark.vertices[int(np.argmax(landmark.weights))]
    return int(landmark)


def as_landmarks(mesh: Mesh, points: SurfacePoints) -> list[Landmark]:
    """Points on the mesh's triangles as landmarks: the number of each that is on a vertex."""
    return [
        int(corners[shares.argmax()]) if shares.max() > 1 - ON_EDGE else FacePoint(corners, shares)
        for corners, shares in zip(
            mesh.triangles[points.triangles], points.barycentric, strict=True
        )
    ]


def located(ready: PreparedMesh, landmarks: Iterable[Landmark]) -> SurfacePoints:
    """The landmarks as points on the mesh's triangles."""
    mesh, (vertices, weights) = ready.mesh, as_blends(landmarks)
    if not len(vertices):
        return SurfacePoints(np.empty(0, np.intp), weights)
    anchors = vertices[np.arange(len(vertices)), weights.argmax(axis=1)]
    corners = np.flatnonzero(np.isin(mesh.triangles.ravel(), anchors, kind="table"))
    corners = corners[np.argsort(mesh.triangles.ravel()[corners], kind="stable")]
    ends = mesh.triangles.ravel()[corners]
    first, last = (np.searchsorted(ends, anchors, side) for side in ("left", "right"))
    if (is_loose := first == last).any():
        # A vertex without a face goes with the nearest that has one.
        joints = ready.welded.point_of_vertex
        used = np.empty(len(ready.welded.points), np.intp)
        used[joints[mesh.corner_vertices]] = mesh.corner_vertices
        vertices[is_loose] = used[joints[anchors[is_loose]], None]
        return located(ready, map(FacePoint, vertices, weights))
    rows, options = rows_of(first, last - first)
    triangles, slots = np.divmod(corners[options], 3)
    goals = np.einsum("ij,ijk->ik", weights, mesh.vertices[vertices])
    gaps = closest_on_triangles(mesh.vertices[mesh.triangles[triangles]], goals[rows])[1]
    best = geometry.least_by(rows, gaps, len(goals))
    points = SurfacePoints(triangles[best], np.eye(3)[slots[best]])
    if (between := weights.max(axis=1) != 1).any():
        walker = Walker(mesh.vertices, mesh.triangles)
        ups = geometry.unit(geometry.area_vectors(mesh.vertices, vertices[between]))
        found, blends = points[between], goals[between]
        for lift in range(LIFTS):
            heights = geometry.dot(found.read(mesh.triangles, mesh.vertices) - blends, ups)
            found = walker.towards(blends + bool(lift) * heights[:, None] * ups, found.triangles)[0]
        points[between] = found
    return points


def rounded(ready: PreparedMesh, landmarks: Sequence[Landmark]) -> list[int]:
    """The vertex nearest to each, even to a blend of vertices that share no face."""
    nearest = located(ready, landmarks).nearest(ready.mesh.triangles).tolist()
    return [
        near if isinstance(one, FacePoint) else int(one)
        for one, near in zip(landmarks, nearest, strict=True)
    ]


def closest_landmark(mesh: Mesh, place: np.ndarray) -> Landmark:
    """The point of the mesh that is closest to `place`."""
    apart = geometry.length(mesh.vertices - place)[mesh.triangles]
    # No point of a triangle is further from a corner than its longest side is long.
    sides = geometry.length(
        geometry.edge_vectors(mesh.vertices, geometry.half_edges(mesh.triangles))
    )
    options = np.flatnonzero(apart.max(axis=1) - sides.reshape(-1, 3).max(axis=1) <= apart.min())
    found = closest_among(mesh.vertices, mesh.triangles, place[None], options[None])
    return as_landmarks(mesh, SurfacePoints(*found[:2]))[0]


def as_blend_of(ready: PreparedMesh, point: FacePoint, triples: np.ndarray) -> Landmark:
    """The same point as a blend of one of `triples` of vertices, (k, 3), such as a cage's faces.

    If the point is above none of them, this is the nearest vertex.
    """
    mesh, found = ready.mesh, located(ready, [point])
    normal = geometry.area_vectors(mesh.vertices, triples)[:, None]
    spokes = mesh.vertices[triples] - found.read(mesh.triangles, mesh.vertices)
    areas = geometry.dot(geometry.cross(spokes[:, [1, 2, 0]], spokes[:, [2, 0, 1]]), normal)
    totals = areas.sum(axis=1, keepdims=True)
    weights = np.divide(areas, totals, out=np.full(areas.shape, -1.0), where=totals != 0)
    if weights.min(axis=1).max(initial=-1) < -0.5:
        return rounded(ready, [point])[0]
    best = weights.min(axis=1).argmax()
    return FacePoint(triples[best], weights[best])


def on_fine_surface(fine: FineSurface, mesh: Mesh, points: SurfacePoints) -> SurfacePoints:
    """Points on the mesh's triangles, as points on those of a fine surface made from it."""
    welded = fine.welded
    found = fine.at(welded.point_of_vertex[points.nearest(mesh.triangles)])
    if (between := points.barycentric.max(axis=1) < 1).any():
        pieces = np.full(len(mesh.triangles), -1)
        pieces[welded.mesh_triangles[fine.parents]] = np.arange(len(fine.parents))
        starts = pieces[points.triangles]
        starts = np.where(starts < 0, found.triangles, starts)[between]
        goals = moved(points[between].read(mesh.triangles, mesh.vertices), welded.frame)
        found[between] = Walker(fine.points, fine.triangles).towards(goals, starts)[0]
    return found

"""From a fitted pair to a point of the source for every vertex of the target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from shapecore.matching.hints import Landmarks
from shapecore.matching.refining import Side
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.closest import closest_by_walking, closest_on_triangles
from shapecore.surface.motions import moved, turned
from shapecore.threads import side_by_side

# What a difference in normal, and on the chart, count as distance between rival surfaces.
NORMAL_LENGTH = 0.02
GUIDE_LENGTH = 0.08
# The nearest point in space is taken unless those differences come to more than this.
PLAINLY_RIGHT = 0.012
# Source points among which the rest look for a start.
MOST_STARTS = 12_000
# A landmark's correction fades over this many times its own length, so that it leaves no dent.
CORRECTION_REACH = 4.0


@dataclass(frozen=True, eq=False)
class _Posed:
    """A side's fine points."""

    points: np.ndarray
    traits: np.ndarray  # normals and chart places, as lengths


def placed(source: Side, target: Side, landmarks: Landmarks) -> tuple[np.ndarray, np.ndarray]:
    """For each target vertex, a row of the source mesh's triangles and barycentric coordinates."""
    surface, welded = source.shape.ready.surface, target.shape.ready.welded
    onto, posed = side_by_side(_posed, (source, target))
    queries = posed.points + target.shape.ready.surface.blend @ _remaining_gaps(source, target)
    count, traits = len(welded.points), posed.traits
    if len(landmarks):
        here = surface.welded.point_of_vertex[landmarks.pairs[:, 0]]
        there = welded.point_of_vertex[landmarks.pairs[:, 1]]
        misses = np.c_[onto.points[here] - queries[there], onto.traits[here] - traits[there]]
        shifts = _corrections(target, there, misses)
        queries, traits = queries + shifts[:, :3], traits + shifts[:, 3:].astype(np.float32)
    # Neighbours in space are asked for together, which is kinder to the cache.
    order = np.argsort(target.shape.ready.surface.cells[:count].astype(np.int32), kind="stable")

    def place(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        asked = _Posed(queries.take(rows, axis=0).astype(np.float32), traits.take(rows, axis=0))
        return _closest(source.shape.ready, onto, asked)

    halves = side_by_side(place, np.array_split(order, 2))
    faces, barycentric = map(np.concatenate, zip(*halves, strict=True))
    rows = np.empty(count, np.intp)
    rows[order] = np.arange(count)
    rows = rows[welded.point_of_vertex]
    return faces[rows], barycentric.take(rows, axis=0)


def _closest(source: PreparedMesh, onto: _Posed, asked: _Posed) -> tuple[np.ndarray, np.ndarray]:
    fine, welded = source.surface.fine, source.welded
    triangles, barycentric = closest_by_walking(
        onto.points, fine.triangles, asked.points, _starts(onto, asked)
    )
    corners = fine.net.points.take(fine.triangles.take(triangles, axis=0), axis=0)
    places = np.einsum("ij,ijk->ik", barycentric, corners)
    faces = welded.mesh_triangles[fine.parents[triangles]]
    own = welded.point_of_vertex[source.mesh.triangles.take(faces, axis=0)]
    return faces, closest_on_triangles(welded.points.take(own, axis=0), places)[0]


def _posed(side: Side) -> _Posed:
    surface = side.shape.ready.surface
    points, normals = surface.fine.net.points * side.shape.scale, surface.fine.normals
    if side.motions is not None:
        motions = (surface.blend @ side.motions.reshape(-1, 12)).reshape(-1, 4, 3)
        points, normals = moved(points, motions), geometry.unit(turned(normals, motions))
    traits = NORMAL_LENGTH * normals, surface.blend @ (GUIDE_LENGTH * side.guides)
    return _Posed(points.astype(np.float32), np.concatenate(traits, axis=1, dtype=np.float32))


def _remaining_gaps(source: Side, target: Side) -> np.ndarray:
    """A smooth shift of the target's working points onto the source.

    Closest points from afar jump at every crease; from close by they do not.
    """
    (here, normals), (there, _) = target.posed_working(), source.posed_working()
    heights = geometry.dot(there[target.partners] - here, normals)
    return target.shape.working.blurred(heights[:, None] * normals, 1)


def _corrections(target: Side, pinned: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Smooth changes to the target's fine points, which are `misses` at the `pinned` ones."""
    surface, level = target.shape.ready.surface, target.shape.working
    radii = np.maximum(CORRECTION_REACH * geometry.length(misses), 2 * level.spacing)
    apart = dijkstra(level.net.lengths, indices=surface.cells[pinned], limit=radii.max())
    bumps = (np.maximum(1 - (apart / radii[:, None]) ** 2, 0) ** 3).T
    felt = surface.blend[pinned] @ bumps
    # The ridge keeps two landmarks in one cell from pulling without bound.
    amounts = solve(felt.T @ felt + 1e-3 * np.eye(len(felt)), felt.T @ misses)
    return surface.blend @ (bumps @ amounts)


def _starts(source: _Posed, target: _Posed) -> np.ndarray:
    """For each target point, a source point close by on the right piece of surface."""
    tree = KDTree(source.points, balanced_tree=False, compact_nodes=False)
    starts = tree.query(target.points, eps=0.5)[1]
    unlike = geometry.length(source.traits.take(starts, axis=0) - target.traits) > PLAINLY_RIGHT
    step = -(-len(source.points) // MOST_STARTS)
    tree = KDTree(np.c_[source.points[::step], source.traits[::step]], balanced_tree=False)
    starts[unlike] = (
        step * tree.query(np.c_[target.points[unlike], target.traits[unlike]], eps=0.3)[1]
    )
    return starts

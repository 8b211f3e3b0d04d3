"""The match of two meshes: the surest way that applies, from equal faces down to a search."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Literal, get_args

import numpy as np

from shapecore.errors import ShapeCoreError
from shapecore.maps.correspondence import Correspondence
from shapecore.matching import continuation, exact, fits, in_place, search
from shapecore.matching.alternatives import Alternatives
from shapecore.matching.by_descriptors import by_functional_map
from shapecore.matching.hints import Describer, LandmarkPairs, checked_landmarks
from shapecore.matching.problem import Problem
from shapecore.matching.shape import Skeleton
from shapecore.matching.twin_limbs import with_twins_swapped
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints
from shapecore.threads import one_blas_thread, side_by_side

# An exact or overlapping match stands if it misses no landmark by more, at unit area.
LANDMARK_SLACK = 0.01

Method = Literal["fit", "functional_map"]


def match(
    source: AnyMesh,
    target: AnyMesh,
    landmarks: LandmarkPairs | None = None,
    model: Describer | None = None,
    *,
    rig: Skeleton | None = None,
    start: Correspondence | None = None,
    mirrored: bool = False,
    placement: in_place.PlacementMode = "auto",
    method: Method = "fit",
    progress: Progress | None = None,
) -> Correspondence:
    """For each vertex of `target`, its point on `source`, whatever their poses and topologies.

    `landmarks` are rows of (source vertex, target vertex), or a dict of such pairs by name, and
    are met exactly. A FacePoint may stand for either vertex.
    `model` comes from `train_descriptors`. `rig`, the source's, tells where it can
    bend. `start` is an earlier match of the source to this target, or to one that lies nearly as it
    does; if it still fits, it saves the search. `mirrored` swaps left and right.
    `placement` is "as_placed" for a target that the source wears where it stands, and "any_pose"
    for one that only happens to overlap it. By default the shapes decide. `method` "functional_map"
    gives a map of the descriptors, which the usual fit then only judges.

    Raises MeshError for a mesh with no surface, LandmarkError for landmarks that cannot be met, and
    ShapeCoreError for another `placement` or `method`.
    """
    for name, given, kind in (
        ("placement", placement, in_place.PlacementMode),
        ("method", method, Method),
    ):
        if given not in get_args(kind):
            raise ShapeCoreError(f"The {name} is one of {get_args(kind)}, not {given!r}.")
    source, target, report = as_prepared(source), as_prepared(target), stage(progress)
    shown = source.remembered(mirror_image) if mirrored else source
    with one_blas_thread():
        report(0, "Preparing the surfaces")
        side_by_side(lambda ready: ready.welded, {shown, target})
        pins = checked_landmarks(landmarks, shown, target)
        problem = Problem(shown, target, pins, model, rig, source if mirrored else None)
        fitting = stage(progress, 0.15, 1)
        fitted = cache(lambda: fitted_match(problem, start, mirrored, fitting, placement))
        if placement == "as_placed":
            found = in_place.as_placed(problem)
        elif start and continuation.is_next_scan(start, target.mesh):
            found = fitted()
        else:
            vertices = exact.same_vertices(source, target, fitted, mirrored)
            found = exact.laid_over(shown, target, vertices, fitted)
            found = found if _meets(found, problem) else fitted()
        if method == "functional_map":
            found = by_functional_map(problem, found)
    report(1, "Matched")

    def finished(one: Correspondence) -> Correspondence:
        return replace(_honouring(one, problem), source=source.mesh, prepared=(source, target))

    return replace(finished(found), alternatives=Alternatives(problem, found, finished))


def fitted_match(
    problem: Problem,
    start: Correspondence | None,
    mirrored: bool,
    progress: Progress,
    placement: in_place.PlacementMode = "auto",
) -> Correspondence:
    """The match by shape: as the meshes lie if that will do, and else by a search for the pose."""
    side_by_side(lambda ready: ready.detailed, {problem.source, problem.target})
    for way in () if mirrored else in_place.WAYS[placement]:
        if (found := way(problem)) and _meets(found, problem):
            return found
    side_by_side(lambda ready: ready.hierarchy, {problem.source, problem.target})
    resumed = continuation.continued(problem, start) if start else None
    if resumed and resumed.found:
        return resumed.found
    finalists = search.search(problem.pair, stage(progress, 0, 0.75))
    finalists = continuation.preferring(resumed.fit, finalists) if resumed else finalists
    finalists = with_twins_swapped(problem, finalists)
    progress(0.75, "Placing the vertices")
    best = finalists[0]
    found = problem.correspondence(fits.polished(best), finalists, search.unguided(best))
    rigid = found.trusted and in_place.after_similarity(problem, best)
    return rigid if rigid and _meets(rigid, problem) else found


def mirror_image(ready: PreparedMesh) -> PreparedMesh:
    """The mesh with x negated, for `remembered`."""
    mesh = ready.mesh
    faces = mesh.corner_vertices, mesh.face_sizes, mesh.triangle_corners
    return PreparedMesh(Mesh.from_corners(mesh.vertices * [-1, 1, 1], *faces))


def _meets(found: Correspondence, problem: Problem) -> bool:
    source, pins = found.source, problem.pins
    corners = found.target.triangles[pins.target.triangles].ravel()
    points = SurfacePoints(found.faces, found.barycentric)[corners]
    reached = points.read(source.triangles, source.vertices).reshape(-1, 3, 3)
    misses = np.einsum("ij,ijk->ik", pins.target.barycentric, reached)
    misses -= pins.source.read(source.triangles, source.vertices)
    return bool((geometry.length(misses) <= LANDMARK_SLACK * problem.source.welded.scale).all())


def _honouring(found: Correspondence, problem: Problem) -> Correspondence:
    """`found`, with each target vertex that has a landmark exactly on the source's."""
    pins = problem.pins
    on_vertices = np.flatnonzero(pins.target.barycentric.max(axis=1) == 1)
    if not len(on_vertices):
        return found
    there, points = pins.pairs[on_vertices, 1], problem.target.welded.point_of_vertex
    # Vertices that a seam has split go together.
    wanted = np.full(len(problem.target.welded.points), -1)
    wanted[points[there]] = on_vertices
    wanted = wanted[points]
    wanted[there] = on_vertices
    rows = np.flatnonzero(wanted >= 0)
    matched = SurfacePoints(found.faces, found.barycentric).copy()
    now, goals = matched[rows], pins.source[wanted[rows]]
    has, needs = (one.nearest(found.source.triangles) for one in (now, goals))
    welded = problem.source.welded.point_of_vertex
    is_met = np.where(np.isin(rows, there), has == needs, welded[has] == welded[needs])
    is_met &= (now.barycentric.max(axis=1) == 1) & (goals.barycentric.max(axis=1) == 1)
    confidence = found.confidence.copy()
    matched[rows[~is_met]], confidence[rows[~is_met]] = goals[~is_met], 1
    return replace(
        found, faces=matched.triangles, barycentric=matched.barycentric, confidence=confidence
    )

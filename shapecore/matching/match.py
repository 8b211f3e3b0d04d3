"""The match of two meshes: the surest way that applies, from equal faces down to a search."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import exact, fits, in_place, search
from shapecore.matching.alternatives import Alternatives
from shapecore.matching.hints import Describer, LandmarkPairs, Skeleton, checked_landmarks
from shapecore.matching.problem import Problem
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.threads import one_blas_thread, side_by_side

# An exact or overlapping match stands if it misses no landmark by more, at unit area.
LANDMARK_SLACK = 0.01


def match(
    source: AnyMesh,
    target: AnyMesh,
    landmarks: LandmarkPairs | None = None,
    model: Describer | None = None,
    *,
    rig: Skeleton | None = None,
    start: Correspondence | None = None,
    mirrored: bool = False,
    progress: Progress | None = None,
) -> Correspondence:
    """For each vertex of `target`, its point on `source`, whatever their poses and topologies.

    `landmarks` are rows of (source vertex, target vertex), or a dict of such pairs by name, and
    are met exactly. `model` comes from `train_descriptors`. `rig`, the source's, tells where it can
    bend. `start` is an earlier match of the source to this target, or to one that lies nearly as it
    does; if it still fits, it saves the search. `mirrored` swaps left and right.

    Raises MeshError for a mesh with no surface, and LandmarkError for landmarks that cannot be met.
    """
    source, target, report = as_prepared(source), as_prepared(target), stage(progress)
    shown = source.remembered(_mirror_image) if mirrored else source
    with one_blas_thread():
        report(0, "Preparing the surfaces")
        side_by_side(lambda ready: ready.welded, {shown, target})
        problem = Problem(shown, target, checked_landmarks(landmarks, shown, target), model, rig)
        fitted = cache(lambda: _fitted(problem, start, mirrored, stage(progress, 0.15, 1)))
        vertices = exact.same_vertices(source, target, fitted, mirrored)
        found = exact.laid_over(shown, target, vertices, fitted)
        found = found if _meets(found, problem) else fitted()
    report(1, "Matched")

    def finished(one: Correspondence) -> Correspondence:
        return replace(_honouring(one, problem), source=source.mesh, prepared=(source, target))

    return replace(finished(found), alternatives=Alternatives(problem, found, finished))


def _fitted(
    problem: Problem, start: Correspondence | None, mirrored: bool, progress: Progress
) -> Correspondence:
    """The match by shape: as the meshes lie if they coincide, and else by a search for the pose."""
    side_by_side(lambda ready: ready.hierarchy, {problem.source, problem.target})
    for way in () if mirrored else (in_place.as_placed, in_place.after_shift):
        if (found := way(problem)) and _meets(found, problem):
            return found
    if start and (found := problem.continued(start)):
        return found
    finalists = search.search(problem.pair, stage(progress, 0, 0.75))
    progress(0.75, "Placing the vertices")
    best = finalists[0]
    found = problem.correspondence(fits.polished(best), finalists, search.unguided(best))
    rigid = found.trusted and in_place.after_similarity(problem, best)
    return rigid if rigid and _meets(rigid, problem) else found


def _mirror_image(ready: PreparedMesh) -> PreparedMesh:
    mesh = ready.mesh
    faces = mesh.corner_vertices, mesh.face_sizes, mesh.triangle_corners
    return PreparedMesh(Mesh.from_corners(mesh.vertices * [-1, 1, 1], *faces))


def _meets(found: Correspondence, problem: Problem) -> bool:
    here, there = problem.pins.pairs.T
    vertices = found.source.vertices
    corners = vertices[found.source.triangles[found.faces[there]]]
    misses = np.einsum("ij,ijk->ik", found.barycentric[there], corners) - vertices[here]
    return bool((geometry.length(misses) <= LANDMARK_SLACK * problem.source.welded.scale).all())


def _honouring(found: Correspondence, problem: Problem) -> Correspondence:
    """`found`, with each landmark's target vertex exactly on its source vertex."""
    landmarks = problem.pins
    if not len(landmarks):
        return found
    here, there = landmarks.pairs.T
    # Vertices that a seam has split go together.
    points = problem.target.welded.point_of_vertex
    wanted = np.full(len(problem.target.welded.points), -1)
    wanted[points[there]] = here
    wanted = wanted[points]
    wanted[there] = here
    corners = found.source.triangles[found.faces, found.barycentric.argmax(axis=1)]
    welded = problem.source.welded.point_of_vertex
    is_met = (welded[corners] == welded[wanted]) & (found.barycentric.max(axis=1) == 1)
    is_met[there] &= corners[there] == here
    rows = np.flatnonzero((wanted >= 0) & ~is_met)
    pinned = Correspondence.from_vertices(found.source, found.target, wanted[rows])
    faces, barycentric, confidence = (
        found.faces.copy(),
        found.barycentric.copy(),
        found.confidence.copy(),
    )
    faces[rows], barycentric[rows], confidence[rows] = pinned.faces, pinned.barycentric, 1
    return replace(found, faces=faces, barycentric=barycentric, confidence=confidence)

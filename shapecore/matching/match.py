"""The match of two meshes: the surest way that applies, from equal faces down to a search."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import exact, overlap
from shapecore.matching.hints import Describer, LandmarkPairs, checked_landmarks
from shapecore.matching.pair import Alternatives, Pair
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
    mirrored: bool = False,
    progress: Progress | None = None,
) -> Correspondence:
    """For each vertex of `target`, its point on `source`, whatever their poses and topologies.

    `landmarks` are rows of (source vertex, target vertex), or a dict of such pairs by name, and
    are met exactly. `model` comes from `train_descriptors`. `mirrored` swaps left and right.
    """
    source, target, report = as_prepared(source), as_prepared(target), stage(progress)
    shown = source.remembered(_mirror_image) if mirrored else source
    with one_blas_thread():
        report(0, "Preparing the surfaces")
        side_by_side(lambda ready: ready.surface, {shown, target})
        marks = checked_landmarks(landmarks, shown, target)
        pair = Pair(shown, target, marks, model)
        found = _best(source, pair, mirrored, stage(progress, 0.15, 1))
    report(1, "Matched")

    def finished(one: Correspondence) -> Correspondence:
        return replace(_honouring(one, pair), source=source.mesh)

    return replace(finished(found), alternatives=Alternatives(pair, finished))


def _best(given: PreparedMesh, pair: Pair, mirrored: bool, progress: Progress) -> Correspondence:
    source, target = pair.source, pair.target

    def searched() -> Correspondence:
        for way in () if mirrored else (overlap.as_placed, overlap.after_shift):
            placed = way(source, target)
            if placed is not None and _meets(placed, pair):
                return placed
        pose = pair.winner(stage(progress, 0, 0.75)).candidate
        progress(0.75, "Placing the vertices")
        fit, rivals = pair.contest.polished(pose), pair.contest.close_rivals(pose)
        rigid = None if rivals else overlap.after_rigid_motion(*pair.sides(fit))
        if rigid is not None and _meets(rigid := pair.uncropped(rigid), pair):
            return rigid
        return pair.correspondence(fit)

    progress(0, "Comparing the faces")
    rough = cache(searched)
    vertices = exact.same_vertices(given, target, rough, mirrored)
    found = exact.laid_over(source, target, vertices, rough)
    return found if _meets(found, pair) else rough()


def _mirror_image(ready: PreparedMesh) -> PreparedMesh:
    mesh = ready.mesh
    faces = mesh.corner_vertices, mesh.face_sizes, mesh.triangle_corners
    return PreparedMesh(Mesh.from_corners(mesh.vertices * [-1, 1, 1], *faces))


def _meets(found: Correspondence, pair: Pair) -> bool:
    here, there = pair.landmarks.pairs.T
    vertices = found.source.vertices
    corners = vertices[found.source.triangles[found.faces[there]]]
    misses = np.einsum("ij,ijk->ik", found.barycentric[there], corners) - vertices[here]
    return bool((geometry.length(misses) <= LANDMARK_SLACK * pair.source.welded.scale).all())


def _honouring(found: Correspondence, pair: Pair) -> Correspondence:
    """`found`, with each landmark's target vertex exactly on its source vertex."""
    landmarks = pair.landmarks
    if not len(landmarks):
        return found
    here, there = landmarks.pairs.T
    # Vertices that a seam has split go together.
    points = pair.target.welded.point_of_vertex
    wanted = np.full(len(pair.target.welded.points), -1)
    wanted[points[there]] = here
    wanted = wanted[points]
    wanted[there] = here
    corners = found.source.triangles[found.faces, found.barycentric.argmax(axis=1)]
    welded = pair.source.welded.point_of_vertex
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

"""Meshes that lie on each other, as they are placed or after a similarity. They need no pose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from shapecore.linear import nearest_rows
from shapecore.maps.correspondence import Correspondence
from shapecore.matching import verdict
from shapecore.matching.anchoring import Skin, closest_skin, onto_source, skin_beneath
from shapecore.matching.hints import checked_landmarks
from shapecore.matching.problem import Problem
from shapecore.matching.score import Fit
from shapecore.matching.worn import is_worn
from shapecore.registration.constraints import ClosestPoints
from shapecore.registration.deformation import Deformation
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.closest import closest_on_triangles
from shapecore.surface.motions import composed, inverted, moved, similarities

PlacementMode = Literal["auto", "as_placed", "any_pose"]
"""Whether the target is matched where it stands, or by its shape alone."""

# All lengths are shares of the root of the source's area.
# A retopology: the mean gap of its vertices, and the gap of nearly all of them.
MEAN_GAP, WIDEST_GAP = 0.001, 0.005
# A cage cuts across curves, so both gaps double when the coarser mesh has only this many points.
CAGE_POINTS = 700
# Nearly all of it is this near, which is quick to see.
NEAR = 0.04
# Confidence halves at this gap, and a target with no smaller gap than the second is not trusted.
HALVING_GAP, OUT_OF_REACH = 0.1, 0.2
# A fit this near to a similarity is tried as one.
NEARLY_RIGID = 0.006
PROBES = 1000


def as_placed(problem: Problem) -> Correspondence:
    """Each vertex on the skin beneath it, however far that is."""
    source, target = problem.source, problem.target
    skin = skin_beneath(source, target)
    found = _judged(problem, skin)
    if skin.gaps.min() > OUT_OF_REACH:
        reason = "The two are nowhere near each other. Put the target in place, or match any pose."
        found = replace(found, trusted=False, reason=reason)
    return replace(found, gaps=skin.gaps[target.welded.point_of_vertex])


def if_worn(problem: Problem) -> Correspondence | None:
    """The same, if the source wears the target."""
    return as_placed(problem) if is_worn(problem.source, problem.target) else None


def if_coincident(problem: Problem) -> Correspondence | None:
    """Closest points, if the target lies in the source's surface, or in a part of it."""
    source, target = problem.source, problem.target
    motion = onto_source(source, target)
    if not 1e-3 < motion[0, 0] < 2 or geometry.length(motion[3]) > 1e3:
        return None
    if not _is_near(source, moved(_probes(target.detailed.detail.points), motion)):
        return None
    return _closest(problem, moved(target.welded.points, motion))


def is_in_place(source: PreparedMesh, target: PreparedMesh) -> bool:
    """Whether the target lies in the source's surface or is worn by it."""
    problem = Problem(source, target, checked_landmarks(None, source, target))
    return is_worn(source, target) or if_coincident(problem) is not None


def after_shift(problem: Problem) -> Correspondence | None:
    """Closest points, if the target is the source moved aside and scaled, but not turned.

    This comes before any search, which could not tell which way round a symmetric shape goes.
    """
    is_near = _is_near(problem.source, _probes(problem.target.detailed.detail.points))
    return _settled(problem, np.eye(4, 3)) if is_near else None


# What is tried before the search. A copy that has slipped a little would pass for a garment.
WAYS: dict[PlacementMode, tuple[Callable[[Problem], Correspondence | None], ...]] = {
    "auto": (if_coincident, after_shift, if_worn),
    "any_pose": (after_shift,),
}


def after_similarity(problem: Problem, fit: Fit) -> Correspondence | None:
    """Closest points, if `fit` shows the target to be the source moved, turned and scaled."""
    nodes, pair = fit.deformation.nodes, fit.pair
    motion = similarities(nodes.points, fit.deformation.places[None], nodes.weights[None])[0]
    gaps = geometry.length(moved(nodes.points, motion) - fit.deformation.places)
    if np.average(gaps, weights=nodes.weights) > NEARLY_RIGID:
        return None
    motion = composed(pair.moving.region.frame, motion, inverted(pair.fixed.region.frame))
    return _settled(
        problem, inverted(motion) if pair.moving.surface is problem.source.detailed else motion
    )


def _settled(problem: Problem, motion: np.ndarray) -> Correspondence | None:
    """Closest points, if the target lies on the source after `motion` and a few steps of ICP."""
    level, onto = problem.target.detailed.detail, problem.source.detailed.detail
    whole = level.contracted(np.zeros(len(level), np.intp), 1.0)
    traits = np.empty((len(level), 0)), np.empty((len(onto), 0))
    closest = ClosestPoints(level, onto, traits, 0.005, 1e-3, (False, True))
    stage = Stage(
        DeformationGraph(whole),
        [closest],
        Elasticity(0, 1, 0, damping=1e-4),
        np.geomspace(0.01, 0.002, 6),
    )
    (motion,) = register(Deformation.uniform(whole, motion), [stage]).motions
    return _closest(problem, moved(problem.target.welded.points, motion))


def _probes(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // PROBES)]


def _is_near(source: PreparedMesh, places: np.ndarray) -> bool:
    beneath = source.detailed.detail.points
    gaps = geometry.length(beneath[nearest_rows(places, beneath)] - places)
    return bool(np.quantile(gaps, 0.98) < NEAR)


def _closest(problem: Problem, points: np.ndarray) -> Correspondence | None:
    """Closest points, if the target's welded `points`, so placed, lie in the source's surface."""
    source = problem.source
    coarseness = 1 + CAGE_POINTS / max(min(len(points), len(source.welded.points)), 200)
    smallness = min(1, 4 * points.std(axis=0).max())
    gaps = closest_skin(source, _probes(points)).gaps / (coarseness * smallness)
    if gaps.mean() < MEAN_GAP and np.quantile(gaps, 0.99) < WIDEST_GAP:
        return _judged(problem, closest_skin(source, points))
    return None


def _judged(problem: Problem, skin: Skin) -> Correspondence:
    """The match that puts the target's welded points on `skin`."""
    source, target = problem.source, problem.target
    welded, rows, surface = source.welded, target.welded.point_of_vertex, target.detailed
    faces = welded.mesh_triangles[skin.points.triangles]
    corners = welded.points[welded.point_of_vertex[source.mesh.triangles[faces]]]
    barycentric = closest_on_triangles(corners, skin.places)[0]
    samples = surface.fine.vertices_near(surface.fine.cells_of(surface.detail))
    evidence = verdict.Evidence(
        surface.detail, verdict.HALVING_MISFIT * skin.gaps[rows[samples]] / HALVING_GAP
    )
    judged = verdict.judged(evidence, surface, problem.pins)
    return Correspondence(source.mesh, target.mesh, faces[rows], barycentric[rows], *judged)

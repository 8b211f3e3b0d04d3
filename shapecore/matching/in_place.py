"""Meshes that lie on each other, as they are placed or after a similarity. They need no pose."""

import numpy as np

from shapecore.linear import nearest_rows
from shapecore.maps.correspondence import Correspondence
from shapecore.matching import verdict
from shapecore.matching.problem import Problem
from shapecore.matching.score import Fit
from shapecore.registration.constraints import ClosestPoints
from shapecore.registration.deformation import Deformation
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, closest_on_triangles
from shapecore.surface.motions import composed, inverted, moved, similarities

# All lengths are shares of the root of the source's area.
# A retopology: the mean gap of its vertices, and the gap of nearly all of them.
MEAN_GAP, WIDEST_GAP = 0.001, 0.005
# A cage cuts across curves, so both gaps double when the coarser mesh has only this many points.
CAGE_POINTS = 700
# A garment has less than this share of the area, and may stand off this far.
PART_AREA, STAND_OFF = 0.75, 0.06
# The share of a garment that must face the way the source does beneath it.
FACING = 0.8
# A fit this near to a similarity is tried as one.
NEARLY_RIGID = 0.006
PROBES = 1000


def as_placed(problem: Problem) -> Correspondence | None:
    """Closest points, if the target lies on the source, or on a part of it."""
    here, there = problem.source.welded, problem.target.welded
    scale, shift = there.scale / here.scale, (there.centre - here.centre) / here.scale
    if not 1e-3 < scale < 2 or geometry.length(shift) > 1e3:
        return None
    beneath, above = problem.source.detailed.detail, problem.target.detailed.detail
    places = _probes(above.points) * scale + shift
    nearest = nearest_rows(places, beneath.points)
    if np.quantile(geometry.length(beneath.points[nearest] - places), 0.98) > STAND_OFF:
        return None
    facing = geometry.dot(_probes(above.normals), beneath.normals[nearest]) > 0.3
    is_worn = scale**2 < PART_AREA and facing.mean() > FACING and there.is_open
    points = there.points * scale + shift
    return _closest(problem, points) if is_worn or _lies_on(problem.source, points) else None


def after_shift(problem: Problem) -> Correspondence | None:
    """Closest points, if the target is the source moved aside and scaled, but not turned.

    This comes before any search, which could not tell which way round a symmetric shape goes.
    """
    probes, beneath = _probes(problem.target.detailed.detail.points), problem.source.detailed.detail
    gaps = geometry.length(beneath.points[nearest_rows(probes, beneath.points)] - probes)
    return _settled(problem, np.eye(4, 3)) if np.quantile(gaps, 0.98) < 0.03 else None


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
    points = moved(problem.target.welded.points, motion)
    return _closest(problem, points) if _lies_on(problem.source, points) else None


def _probes(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // PROBES)]


def _lies_on(source: PreparedMesh, points: np.ndarray) -> bool:
    coarseness = 1 + CAGE_POINTS / max(min(len(points), len(source.welded.points)), 200)
    smallness = min(1, 4 * points.std(axis=0).max())
    gaps = source.remembered(_locator).closest(_probes(points))[2] / (coarseness * smallness)
    return bool(gaps.mean() < MEAN_GAP and np.quantile(gaps, 0.99) < WIDEST_GAP)


def _locator(ready: PreparedMesh) -> SurfaceLocator:
    return SurfaceLocator(ready.welded.points, ready.welded.triangles)


def _closest(problem: Problem, points: np.ndarray) -> Correspondence:
    """`points` are the target's welded ones, in the source's welded space."""
    source, target = problem.source, problem.target
    welded, rows, surface = source.welded, target.welded.point_of_vertex, target.detailed
    triangles, _, gaps = source.remembered(_locator).closest(points)
    faces = welded.mesh_triangles[triangles]
    corners = welded.points[welded.point_of_vertex[source.mesh.triangles[faces]]]
    barycentric = closest_on_triangles(corners, points)[0]
    samples = surface.fine.vertices_near(surface.fine.cells_of(surface.detail))
    evidence = verdict.Evidence(
        surface.detail, verdict.HALVING_MISFIT * gaps[rows[samples]] / STAND_OFF
    )
    judged = verdict.judged(evidence, surface, problem.pins)
    return Correspondence(source.mesh, target.mesh, faces[rows], barycentric[rows], *judged)

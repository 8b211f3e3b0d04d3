"""Starting from an earlier match: the last frame's, or this pair's before a new landmark.

The earlier match gives a deformation with all its detail. The shape so posed is registered again,
as if that pose were its rest, so that what has not moved stays as it was.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.errors import TransferError
from shapecore.linear import nearest_rotations
from shapecore.maps.correspondence import Correspondence
from shapecore.matching import finishing, fits, overlap, rivals, verdict
from shapecore.matching.pair import Pair
from shapecore.matching.problem import Problem
from shapecore.matching.score import Fit, scored
from shapecore.matching.shape import Shape
from shapecore.registration import (
    Anchors,
    Deformation,
    DeformationGraph,
    Elasticity,
    Stage,
    register,
)
from shapecore.surface import geodesics, geometry
from shapecore.surface.level import Level
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import moved
from shapecore.surface.points import SurfacePoints

SAMPLES = 8000
# A normal counts as this length, which keeps surfaces apart where they touch.
NORMAL_LENGTH = 0.01
# A sample has a partner above this confidence.
MATCHED = 0.05
# One shape is a part if it leaves this share of the other over, and is smaller by this factor.
LEFT_OVER, SMALLER = 0.15, 0.93
# The earlier match is followed with all its stretch, and then bent at the joints.
FOLLOWING = Elasticity(0.006, 0.3, 0.0005, 0.05, shears=True)
BENDING, REACHES = Elasticity(0.03, 0.15, damping=0.003), np.geomspace(0.1, 0.04, 5)
# On the same target each point is held to its earlier partner, or many restarts would slide.
HOLD, FINE_HOLD = 0.02, 0.1
# At unit area: a limb that has moved further, or a landmark that is further off, needs a search.
FAR = 0.1
# So does a match that has lost this much of its mean confidence.
SETBACK = 0.015


@dataclass(frozen=True, eq=False)
class Continuation:
    fit: Fit
    found: Correspondence | None  # unless a search may find better


@dataclass(frozen=True, eq=False)
class _Samples:
    """Points on one side of the earlier match, in the welded space of the mesh now on that side."""

    points: np.ndarray
    normals: np.ndarray

    def on(self, shape: Shape, level: Level) -> np.ndarray:
        """The nearest points of one of the shape's levels."""
        tree = KDTree(np.c_[level.points, NORMAL_LENGTH * level.normals], balanced_tree=False)
        rows = np.c_[moved(self.points, shape.region.frame), NORMAL_LENGTH * self.normals]
        return tree.query(rows, eps=0.5)[1]


def is_next_scan(start: Correspondence, target: Mesh) -> bool:
    """Whether this is a new frame of a sequence in which the source's own faces were not found."""
    return start.target.fingerprint != target.fingerprint and not start.exact


def continued(problem: Problem, start: Correspondence) -> Continuation:
    """What `start` leads to. Raises TransferError if it is a match of another source."""
    if start.source.topology_fingerprint != problem.source.mesh.topology_fingerprint:
        raise TransferError("The match to start from is of another source. Leave it out.")
    is_same = start.target.fingerprint == problem.target.mesh.fingerprint
    here, there, confidence = _sampled(problem, start, is_same)
    pair = _pair(problem, here, there, confidence > MATCHED, is_same)
    if pair.moving.surface is not problem.shapes[0].surface:
        here, there = there, here
    moving, level, nodes = pair.moving, pair.moving.whole_region, pair.moving.detail_nodes
    cells = here.on(moving, level)
    starts, ends = moved(here.points, level.frame), moved(there.points, pair.fixed.region.frame)
    weights = (confidence + 1e-3) ** 2 * level.areas[cells] / np.bincount(cells)[cells]
    detail = Deformation.following(nodes, nodes.cells[cells], starts, ends, weights, 1)
    following = Stage(
        DeformationGraph(nodes), [Anchors(cells, starts, ends, weights)], FOLLOWING, [0.02]
    )
    detail = register(detail, [following])
    detail, travel = _moved_on(pair, detail, moving.medium.cells_of(level)[cells], is_same)

    closest = fits.closest_points(pair, moving.working, pair.fixed.working, None, fits.FIRM)
    fit = scored(pair, moving.close_graph, detail.resampled(moving.medium), closest)
    if max(travel, fit.misses.max(initial=0)) > FAR:
        return Continuation(fit, None)
    finished = finishing.finished(fit, detail, FINE_HOLD * is_same)
    found = problem.correspondence(fit, [fit], finished=finished)
    if is_same and start.trusted:
        # Landmarks that bear out a trusted match give no cause to doubt it.
        found = replace(found, trusted=True, reason="", doubtful_vertex=None)
        return Continuation(fit, found)
    # A rival that made the earlier match doubtful is out of sight here.
    is_good = found.trusted == start.trusted
    is_good &= bool(found.confidence.mean() > start.confidence.mean() - SETBACK)
    return Continuation(fit, found if is_good else None)


def preferring(fit: Fit, finalists: list[Fit]) -> list[Fit]:
    """The `finalists` of a search, and first among equals the pose that `fit` has."""
    same = next((one for one in finalists if not rivals.differ(fit, one)), None)
    same = same or fits.close_fit(fits.stretched(fit, finalists[0].pair.unlikeness))
    if same.score > finalists[0].score + verdict.SCORE_NOISE:
        return finalists
    return [same, *(one for one in finalists if rivals.differ(same, one))]


def _sampled(
    problem: Problem, start: Correspondence, is_same: bool
) -> tuple[_Samples, _Samples, np.ndarray]:
    """The partners of points all over the earlier target, those points, and the confidence."""
    source, target = problem.source.welded, problem.target.welded
    earlier = target if is_same else start.overlay.target_surface
    # Half go by area, and half by triangle, since small ones are where the detail is.
    areas = geometry.length(earlier.area_vectors)
    shares = np.cumsum(areas / areas.sum() + 1 / len(areas))
    rows = np.searchsorted(shares, 2 * (np.arange(SAMPLES) + 0.5) / SAMPLES)
    corners = start.target.triangles[earlier.mesh_triangles[rows]]
    blend = np.random.default_rng(0).dirichlet([1, 1, 1], SAMPLES)
    partners = SurfacePoints(start.faces, start.barycentric)[corners.ravel()]
    ends = source.point_of_vertex[start.source.triangles[partners.triangles]]
    weights = (blend.reshape(-1, 1) * partners.barycentric).reshape(-1, 9)
    here = (
        np.einsum("ij,ijk->ik", weights, values[ends.reshape(-1, 9)])
        for values in (source.points, source.normals)
    )
    places = moved(np.einsum("ij,ijk->ik", blend, start.target.vertices[corners]), target.frame)
    there = _Samples(places, geometry.unit(earlier.area_vectors[rows]))
    return _Samples(*here), there, start.confidence[corners].min(axis=1)


def _pair(
    problem: Problem, here: _Samples, there: _Samples, is_matched: np.ndarray, is_same: bool
) -> Pair:
    """The pair that the earlier match was of: two wholes, or a part and a whole."""
    pair, shapes = problem.pair, problem.shapes
    plain = pair if pair.moving is shapes[0] else pair.swapped()
    cells = [
        side.on(shape, shape.working)[is_matched]
        for side, shape in zip((here, there), shapes, strict=True)
    ]
    left_over = [
        1
        - np.average(_is_among(shape.medium, shape.medium.cells[at]), weights=shape.medium.weights)
        for shape, at in zip(shapes, cells, strict=True)
    ]
    whole = int(np.argmax(left_over))
    if left_over[whole] > LEFT_OVER and is_matched.any():
        cells = [at[:: len(at) // 16 + 1] for at in cells]
        spans = [
            geodesics.distances(shape.working.graph, at)[:, at] + 1e-9
            for shape, at in zip(shapes, cells, strict=True)
        ]
        if (size := float(np.median(spans[whole] / spans[1 - whole]))) < SMALLER:
            way = plain if whole else plain.swapped()
            return overlap.cropped(way, size, cells[1 - whole], cells[whole])
    # The frames of a sequence are steadier if the same shape moves in all.
    return pair if is_same else plain


def _is_among(level: Level, points: np.ndarray) -> np.ndarray:
    return np.bincount(points, minlength=len(level)) > 0


def _moved_on(
    pair: Pair, detail: Deformation, matched: np.ndarray, is_same: bool
) -> tuple[Deformation, float]:
    """`detail`, after a coarse fit of the shape as it poses it; and the widest gap before that.

    Only the gaps at landmarks and at the `matched` medium points count.
    """
    moving, level = pair.moving, pair.moving.whole_region
    pose = detail.posed(moving.working)
    working = replace(moving.working, points=pose.places, normals=pose.normals)
    medium = working.contracted(moving.medium.cells, moving.medium.sides)
    coarse = medium.contracted(moving.coarse.cells, moving.coarse.sides)
    still = Deformation.uniform(coarse, np.eye(4, 3))

    closest = fits.closest_points(pair, medium, pair.fixed.medium, None, fits.FIRM)
    met = closest.partners(still.posed(medium))
    gaps = medium.blurred(
        (met.overhangs * met.overlap)[: met.count] * _is_among(medium, matched), 1
    )
    anchors = pair.anchors(moving.medium, fits.CLOSE_ANCHOR)
    carriers = pair.anchors(moving.working, 0).points
    anchors = replace(anchors, starts=moved(anchors.starts, pose.motions[carriers]))
    misses = geometry.length(anchors.goals - anchors.starts)
    travel = max(misses.max(initial=0), 0 if is_same else np.sqrt(gaps.max()))

    staying = Anchors(np.arange(len(medium)), medium.points, medium.points, HOLD * medium.weights)
    constraints = staying if is_same else closest, anchors
    change = register(still, [Stage(DeformationGraph(coarse), constraints, BENDING, REACHES)])
    motions = moving.coarse.prolong(change.motions.reshape(-1, 12), level)[detail.nodes.samples]
    motions = motions.reshape(-1, 4, 3)
    rotations = nearest_rotations(detail.rotations @ motions[:, :3])
    return replace(detail, places=moved(detail.places, motions), rotations=rotations), travel

"""Finding where, and at what size, one shape is a part of the other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.linear import product
from shapecore.matching.gromov_wasserstein import PointMaps
from shapecore.matching.pair import Pair
from shapecore.matching.patches import TURNS, patches_of
from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape
from shapecore.registration.deformation import Deformation
from shapecore.surface import geodesics, geometry
from shapecore.surface.cells import coarsened
from shapecore.surface.motions import composed, inverted, motions_between, moved, similarities
from shapecore.threads import side_by_side

SIZES = 2.0 ** (-0.4 * np.arange(8))
HYPOTHESES, REFINED = 40, 40
TOLERANCE, NORMAL_LENGTH = 0.015, 0.04
MARGIN = 1.2
TRIED, SURE, USUAL = 2, 0.4, 0.75


@dataclass(frozen=True, eq=False)
class Location:
    """A similarity from the part's space into the whole's."""

    motion: np.ndarray
    agreement: float  # the share of the part that then lies on the whole
    seeds: tuple[int, int]  # a point of each region where it does

    @property
    def size(self) -> float:
        return float(geometry.length(self.motion[0]))


def locations(part: Shape, whole: Shape, count: int) -> list[Location]:
    """Up to `count` unlike places for the part, the likeliest first."""
    motions = np.concatenate([_by_patches(part, whole, size) for size in SIZES])
    probes = part.working.cells_of(part.coarse)
    points, normals = part.working.points[probes], part.working.normals[probes]
    weights, region = part.coarse.weights / part.coarse.weights.sum(), whole.region
    tree = KDTree(region.points)

    def agreements(
        motions: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sizes = geometry.length(motions[:, 0])[:, None]
        places = points @ motions[:, :3] + motions[:, None, 3]
        apart, nearest = tree.query(places, eps=0.3)
        facing = region.normals[nearest]
        heights = geometry.dot(region.points[nearest] - places, facing)
        overhangs = np.maximum(apart - region.widths[nearest], 0)
        turns = normals @ motions[:, :3] / sizes[..., None] - facing
        misfits = (heights**2 + overhangs**2) / sizes**2 + NORMAL_LENGTH**2 * geometry.dot(
            turns, turns
        )
        goals = np.where(
            overhangs[..., None] > 0, region.points[nearest], places + heights[..., None] * facing
        )
        return weights / (1 + misfits / tolerance**2), goals, nearest

    shares = agreements(motions, 2 * TOLERANCE)[0]
    motions = motions[np.argsort(-shares.sum(axis=1))[:REFINED]]
    for tolerance in np.geomspace(3, 1.5, 6) * TOLERANCE:
        shares, goals, _ = agreements(motions, tolerance)
        motions = similarities(points, goals, shares**2 / weights)
    shares, goals, nearest = agreements(motions, TOLERANCE)
    found: list[Location] = []
    for row in np.argsort(-shares.sum(axis=1)):
        size = geometry.length(motions[row, 0])
        if all(
            geometry.length(moved(points, motions[row] - one.motion)) @ weights > 0.15 * size
            for one in found
        ):
            seed = part.coarse.blurred(shares[row] / weights, 2).argmax()
            seeds = part.region.cells_of(part.coarse)[seed], nearest[row, seed]
            found.append(Location(motions[row], float(shares[row].sum()), seeds))
    return found[:count]


def _by_patches(part: Shape, whole: Shape, size: float) -> np.ndarray:
    """(h, 4, 3) similarities of this size that lay a patch of the part on its like."""
    side = size * float(np.mean(part.medium.sides))
    level = coarsened(whole.region if side < 2 * whole.working.spacing else whole.working, side)
    mine, theirs, queries = part.patches, patches_of(level, turns=1), part.coarse.samples
    views, others = mine.views[queries].reshape(len(queries) * TURNS, -1), theirs.views[:, 0]
    costs = product(views, -2 * others.T)
    costs += geometry.dot(others, others) + np.float32(100) * (level.widths > 1.5 * side)
    best = costs.argmin(axis=1)
    costs = (costs[np.arange(len(best)), best] + geometry.dot(views, views)).reshape(-1, TURNS)
    # A plain patch is like many others, so likeness counts beside that under the other turns.
    rows = np.argsort(costs.min(axis=1) / (np.median(costs, axis=1) + 1e-9))[:HYPOTHESES]
    turns = costs[rows].argmin(axis=1)
    there = best[rows * TURNS + turns]
    rotations = mine.frames[queries[rows], turns].swapaxes(1, 2) @ theirs.frames[there, 0]
    return motions_between(mine.origins[queries[rows]], theirs.origins[there], size * rotations)


def cropped(pair: Pair, size: float, here: np.ndarray, there: np.ndarray) -> Pair:
    """The moving shape as a part of this size, and the region of the fixed one that it can reach.

    `here` and `there` are working points that correspond.
    """
    part, whole = pair.moving, pair.fixed
    reaches = size * geodesics.distances(part.working.graph, here).max(axis=1, keepdims=True)
    apart = geodesics.distances(whole.working.graph, there)
    inside = (apart < MARGIN * reaches + whole.working.spacing).all(axis=0)
    is_kept = _points_of(whole, inside[whole.working.cells])
    # The part gets enough points to be fitted, and the region not so many that it is slow.
    zoom = 0.9 / np.sqrt(size * np.sqrt(whole.working.weights[inside].sum()))
    return replace(
        pair,
        moving=Shape(part.surface, _points_of(part), part.scale * size * zoom),
        fixed=Shape(whole.surface, is_kept, whole.scale * zoom),
        has_more=(False, True),
    )


def _points_of(shape: Shape, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """These points of its region, marked among those of the detail level."""
    is_kept = np.zeros(len(shape.surface.detail), bool)
    is_kept[shape.region.kept[rows]] = True
    return is_kept


def partial_pairs(pair: Pair) -> list[tuple[Pair, Deformation | None]]:
    """The likeliest ways for one shape to be a part of the other. Each has the part moving."""
    pairs = pair, pair.swapped()
    found = side_by_side(lambda one: locations(one.moving, one.fixed, TRIED), pairs)
    ranked = [(one, way) for way, located in zip(pairs, found, strict=True) for one in located]
    # A small enough part lies about as well anywhere.
    ranked.sort(key=lambda row: -row[0].agreement * row[0].size ** 0.25)
    ranked = [row for row in ranked[:TRIED] if row[0].agreement > 0.7 * ranked[0][0].agreement]
    results: list[tuple[Pair, Deformation | None]] = []
    for one, way in ranked:
        here, there = (
            way.moving.working.cells[[one.seeds[0]]],
            way.fixed.working.cells[[one.seeds[1]]],
        )
        part = cropped(way, one.size, here, there)
        frames = [shape.region.frame for shape in (part.moving, way.moving, way.fixed, part.fixed)]
        motion = composed(
            inverted(frames[0]), frames[1], one.motion, inverted(frames[2]), frames[3]
        )
        results.append((part, Deformation.uniform(part.moving.coarse, motion)))
    if ranked[0][0].agreement < SURE:
        # A posed part lies on the whole nowhere in particular. Clutter is flatter than a figure.
        rims, flat = (
            [one.weights @ one.rims, one.weights @ (geometry.length(one.normals) > 0.995)]
            for one in (pair.moving.medium, pair.fixed.medium)
        )
        way = pairs[int(flat[0] - flat[1] > rims[0] - rims[1])]
        if not any(other is way and abs(one.size - USUAL) < 0.06 for one, other in ranked):
            results.append((cropped(way, USUAL, np.empty(0, int), np.empty(0, int)), None))
    return results


def by_landmarks(pair: Pair) -> Pair | None:
    """The pair of a part and a whole, if the landmarks lie much further apart on one shape."""
    few = slice(None, None, -(-len(pair.landmarks) // 16) or 1)
    levels = pair.moving.working, pair.fixed.working
    points = [one[few] for one in pair.landmarks_on(*levels)]
    spans = [
        geodesics.distances(one.graph, at)[:, at].sum()
        for one, at in zip(levels, points, strict=True)
    ]
    if min(spans) == 0 or min(spans) > 0.93 * max(spans):
        return None
    if spans[0] > spans[1]:
        return cropped(pair, spans[1] / spans[0], *points)
    return cropped(pair.swapped(), spans[0] / spans[1], *points[::-1])


def maps_on(pair: Pair, fit: Fit) -> PointMaps:
    """What a fit of the same two surfaces says of another pair's medium points."""
    return PointMaps(
        *(
            there.medium.cells_of(there.surface.detail)[
                fit.partners_of(here.medium, here.surface)[0]
            ]
            for here, there in ((pair.moving, pair.fixed), (pair.fixed, pair.moving))
        )
    )

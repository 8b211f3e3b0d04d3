"""Where, and at what size, one shape lies on another: patches vote, and rigid ICP decides."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shapecore.linear import product
from shapecore.matching.patches import TURNS, patches_of
from shapecore.matching.shape import Shape
from shapecore.surface import geometry
from shapecore.surface.cells import coarsened
from shapecore.surface.motions import motions_between, moved, similarities

# The sizes that a part may have, beside the whole at the same area: down to a hand on a body.
SIZES = 2.0 ** (-0.4 * np.arange(8))
# Similarities that are proposed at each size, and how many of them all are refined.
PROPOSED, REFINED = 40, 40
# At the part's unit area: a gap that still agrees, and the length that a normal counts as.
TOLERANCE, NORMAL_LENGTH = 0.015, 0.04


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
    rows = np.argsort(costs.min(axis=1) / (np.median(costs, axis=1) + 1e-9))[:PROPOSED]
    turns = costs[rows].argmin(axis=1)
    there = best[rows * TURNS + turns]
    rotations = mine.frames[queries[rows], turns].swapaxes(1, 2) @ theirs.frames[there, 0]
    return motions_between(mine.origins[queries[rows]], theirs.origins[there], size * rotations)

"""Guesses for characters of other proportions, by how their limbs branch and not by distances."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial.distance import cdist

from shapecore.matching import guesses, limbs
from shapecore.matching.alignments import alignments, axis_rotations
from shapecore.matching.fits import ROUGH_ANCHOR, closest_points, following, rough_fit
from shapecore.matching.limbs import Seeds
from shapecore.matching.pair import Pair
from shapecore.matching.rivals import distinct
from shapecore.matching.score import Fit
from shapecore.matching.variations import combined
from shapecore.registration import Anchors, Deformation
from shapecore.surface import geodesics, geometry
from shapecore.surface.level import Level

# A limb is at least this long. A fit that brings two tips within the second length pairs them.
SHORTEST_LIMB, SAME_TIP = 0.08, 0.25
# The other shape's tips include ears, horns and corners, so many of them are considered.
OPTIONS = 12
# Heads and tails differ most between characters, so tips are first paired for arms and legs alone.
ARMS_AND_LEGS = 4
# What counts as distance between a limb and the trunk, and between a limb's root and its tip.
LIMB_LENGTH, TIP_LENGTH = 0.15, 0.2
REACHES = np.geomspace(0.4, 0.08, 5)


def by_structure(found: list[Fit]) -> list[Fit]:
    """`found`, which are rough fits of one pair with stretch, and more."""
    pair = found[0].pair
    moving, fixed = pair.moving.medium, pair.fixed.medium
    ends = geodesics.peaks(
        moving.links, moving.geodesics[moving.eccentricity.argmin()], SHORTEST_LIMB
    )
    ends = ends[np.argsort(-moving.eccentricity[ends])[: limbs.TIPS]]
    options = limbs.tips(fixed, OPTIONS)
    outward = _bearings(moving, ends), _bearings(fixed, options)

    def pointing_alike(rotation: np.ndarray) -> tuple[float, Seeds]:
        costs = cdist(
            (outward[0] @ rotation).reshape(-1, 6), outward[1].reshape(-1, 6), "sqeuclidean"
        )
        rows, columns = linear_sum_assignment(costs)
        return costs[rows, columns].mean(), (
            ends[rows][:ARMS_AND_LEGS],
            options[columns][:ARMS_AND_LEGS],
        )

    found = found + [guesses.from_rotation(pair, one) for one in alignments(moving, fixed, 2)]
    rotations = sorted(
        [np.eye(3), *axis_rotations(moving, fixed)], key=lambda one: pointing_alike(one)[0]
    )
    for rotation in rotations[:2]:
        start = Deformation.uniform(pair.moving.coarse, np.r_[rotation, np.zeros((1, 3))])
        found.append(_anchored(pair, start, pointing_alike(rotation)[1]))
    if 3 <= len(pair.landmarks) <= 2 * limbs.TIPS:
        found += _branching_alike(
            pair, distinct(found, 1)[0].deformation, pair.landmarks_on(moving, fixed)
        )
    for fit in distinct(found, 2):
        apart = fixed.geodesics[np.ix_(fit.maps.forward[ends], options)]
        rows, columns = linear_sum_assignment(apart)
        is_pair = apart[rows, columns] < SAME_TIP
        found += _branching_alike(
            pair, fit.deformation, (ends[rows[is_pair]], options[columns[is_pair]])
        )
    return combined(found)


def _branching_alike(pair: Pair, start: Deformation, tips: Seeds) -> list[Fit]:
    """Fits in which these tips meet, and so do the forks between them or the limbs up to them."""
    if len(tips[0]) < 3:
        return []
    levels = moving, fixed = pair.moving.medium, pair.fixed.medium
    here, there = map(_forks, levels, tips)
    is_limb = (
        np.minimum(moving.geodesics[here, tips[0]], fixed.geodesics[there, tips[1]]) > SHORTEST_LIMB
    )
    is_limb &= ~np.eye(len(here), dtype=bool)
    forked = _anchored(pair, start, (np.r_[tips[0], here[is_limb]], np.r_[tips[1], there[is_limb]]))
    traits = _limb_codes(moving, tips[0]), _limb_codes(fixed, tips[1])
    closest = replace(closest_points(pair, *levels, None, guesses.FROM_AFAR), traits=traits)
    return [forked, rough_fit(pair, following(pair, start, [closest], REACHES))]


def _anchored(pair: Pair, start: Deformation, seeds: Seeds) -> Fit:
    (here, there), moving, fixed = seeds, pair.moving.medium, pair.fixed.medium
    weights = np.full(len(here), ROUGH_ANCHOR)
    anchors = Anchors(here, moving.points[here], fixed.points[there], weights, are_sure=True)
    closest = closest_points(pair, moving, fixed, None, guesses.FROM_AFAR._replace(grip=0.1))
    start = following(pair, start, [anchors], (1, 1))
    return rough_fit(pair, following(pair, start, [anchors, closest], REACHES[1:]))


def _bearings(level: Level, tips: np.ndarray) -> np.ndarray:
    """(tips, 2, 3) where each is, for the size of the shape, and which way its limb points."""
    near, far = (
        np.exp(-(((level.geodesics[tips] - at) / 0.12) ** 2)) * level.weights for at in (0, 0.2)
    )
    end, root = (one @ level.points / one.sum(axis=1, keepdims=True) for one in (near, far))
    size = np.sqrt(level.weights @ geometry.dot(level.points, level.points)) + 1e-12
    return np.stack([end / size, geometry.unit(end - root)], axis=1)


def _forks(level: Level, tips: np.ndarray) -> np.ndarray:
    """(tips, tips) the point where the way from one tip to another parts from all other ways.

    These are saddles of the distance from the first tip: a crotch, an armpit, the base of a neck.
    """
    found = np.empty((len(tips), len(tips)), np.intp)
    for row, heights in zip(found, level.geodesics[tips], strict=True):
        depths = heights.max() + 1 - heights[level.links].min(axis=1)
        tree = minimum_spanning_tree(geometry.graph(level.links, depths, len(level)))
        for column, tip in enumerate(tips):
            parents = breadth_first_order(tree, tip, directed=False)[1]
            # By doubling steps, the lowest point of each path in the tree back to this tip.
            lowest, parents = np.arange(len(level)), np.where(parents < 0, tip, parents)
            for _ in range(len(level).bit_length()):
                lowest = np.where(
                    heights[lowest[parents]] < heights[lowest], lowest[parents], lowest
                )
                parents = parents[parents]
            others = lowest[np.delete(tips, column)]
            row[column] = others[heights[others].argmax()]
    return found


def _limb_codes(level: Level, tips: np.ndarray) -> np.ndarray:
    """(n, tips) lengths that say which limb a point is on and how far out, by Gromov products."""
    apart, each = level.geodesics[tips].astype(float), np.arange(len(tips))
    off_paths = (apart[:, None] + apart - apart[:, tips, None]) / 2
    off_paths[each, each] = np.inf
    beyond = np.stack(
        [np.delete(np.delete(off_paths, tip, 0), tip, 1).min(axis=(0, 1)) for tip in each], 1
    )
    beyond -= off_paths.min(axis=(0, 1))[:, None]
    along = beyond / (beyond[tips, each] + 1e-6)
    return LIMB_LENGTH * np.minimum(4 * along, 1) + TIP_LENGTH * along

"""Guesses for characters of other proportions, by how their limbs branch and not by distances."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial.distance import cdist

from shapecore.linear import nearest_rotations
from shapecore.matching import guesses, limbs
from shapecore.matching.alignments import alignments, axis_rotations, principal_axes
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
    # A round head has no tip, so the points furthest along each axis may serve too.
    furthest = np.r_[fixed.points @ principal_axes(fixed), fixed.points].reshape(2, -1, 3)
    hubs = fixed.blurred(np.concatenate([*furthest, *-furthest], axis=1), 6).argmax(axis=0)
    options = np.unique(np.r_[limbs.tips(fixed, OPTIONS), hubs])
    mine, theirs = _bearings(moving, ends), _bearings(fixed, options).reshape(-1, 6)

    def pointing_alike(rotation: np.ndarray) -> tuple[float, Seeds]:
        costs = cdist((mine @ rotation).reshape(-1, 6), theirs, "sqeuclidean")
        rows, columns = linear_sum_assignment(costs)
        return costs[rows, columns].mean(), (ends[rows], options[columns])

    def turned(rotation: np.ndarray) -> Deformation:
        return Deformation.uniform(pair.moving.coarse, np.r_[rotation, np.zeros((1, 3))])

    if 3 <= len(pair.landmarks) <= 2 * limbs.TIPS:
        here, there = pair.landmarks_on(moving, fixed)
        starts, goals = moving.points[here], fixed.points[there]
        rotation = nearest_rotations((starts - starts.mean(axis=0)).T @ goals)
        found = [*found, _forked(pair, turned(rotation), (here, there))]
    else:
        found = found + [guesses.from_rotation(pair, one) for one in alignments(moving, fixed, 2)]
        rotations = [np.eye(3), *axis_rotations(moving, fixed)]
        for rotation in sorted(rotations, key=lambda one: pointing_alike(one)[0])[:2]:
            here, there = pointing_alike(rotation)[1]
            found.append(_forked(pair, turned(rotation), (here, there)))
            found.append(
                _anchored(pair, turned(rotation), (here[:ARMS_AND_LEGS], there[:ARMS_AND_LEGS]))
            )
    for fit in distinct(found, 2):
        apart = fixed.geodesics[np.ix_(fit.maps.forward[ends], options)]
        rows, columns = linear_sum_assignment(apart)
        is_pair = apart[rows, columns] < SAME_TIP
        tips = ends[rows[is_pair]], options[columns[is_pair]]
        if is_pair.sum() >= 3:
            found += [
                _forked(pair, fit.deformation, tips),
                _limb_to_limb(pair, fit.deformation, tips),
            ]
    return combined(found)


def _forked(pair: Pair, start: Deformation, tips: Seeds) -> Fit:
    """The fit in which these tips meet, and so do the forks between them."""
    if len(tips[0]) < 3:
        return _anchored(pair, start, tips)
    levels = moving, fixed = pair.moving.medium, pair.fixed.medium
    here, there = map(_forks, levels, tips)
    lengths = np.minimum(moving.geodesics[here, tips[0]], fixed.geodesics[there, tips[1]])
    is_limb = (lengths > SHORTEST_LIMB) & ~np.eye(len(here), dtype=bool)
    return _anchored(pair, start, (np.r_[tips[0], here[is_limb]], np.r_[tips[1], there[is_limb]]))


def _limb_to_limb(pair: Pair, start: Deformation, tips: Seeds) -> Fit:
    """The fit in which the limb of each of these tips seeks its partner, and trunk seeks trunk."""
    levels = moving, fixed = pair.moving.medium, pair.fixed.medium
    traits = _limb_codes(moving, tips[0]), _limb_codes(fixed, tips[1])
    closest = replace(closest_points(pair, *levels, None, guesses.FROM_AFAR), traits=traits)
    return rough_fit(pair, following(pair, start, [closest], REACHES))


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

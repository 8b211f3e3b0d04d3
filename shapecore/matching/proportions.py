"""Guesses for characters of other proportions, by how their limbs branch and not by distances."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial.distance import cdist

from shapecore.linear import linear_sum_assignment, nearest_rotations
from shapecore.matching import guesses, limbs
from shapecore.matching.alignments import axis_rotations, outwardness, principal_axes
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
# What counts in pairing tips, beside their places: a limb's heading, the log of its girth, and how
# far out it ends. So many of the pairings are fitted.
HEADING, GIRTH, OUTWARD, TURNED = 0.55, 1.15, 1.4, 3
# What counts as distance between a limb and the trunk, and between a limb's root and its tip.
LIMB_LENGTH, TIP_LENGTH = 0.15, 0.2
# The reach of each step, as a shape is drawn in from afar.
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

    def turned(rotation: np.ndarray) -> Deformation:
        return Deformation.uniform(pair.moving.coarse, np.r_[rotation, np.zeros((1, 3))])

    if 3 <= len(pair.landmarks) <= 2 * limbs.TIPS:
        here, there = pair.landmarks_on(moving, fixed)
        starts, goals = moving.points[here], fixed.points[there]
        rotation = nearest_rotations((starts - starts.mean(axis=0)).T @ goals)
        found = [*found, _forked(pair, turned(rotation), (here, there))]
    else:
        likeliest = _pointing_alike(moving, fixed, ends, options)[:TURNED]
        found = found + [_forked(pair, turned(rotation), tips) for rotation, tips in likeliest]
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


def _pointing_alike(
    moving: Level, fixed: Level, ends: np.ndarray, options: np.ndarray
) -> list[tuple[np.ndarray, Seeds]]:
    """Rotations, each with the pairing of tips that it suggests; no two alike, the best first."""
    (mine, own), (theirs, other) = _bearings(moving, ends), _bearings(fixed, options)
    unlike, found = cdist(own, other, "sqeuclidean"), []
    for rotation in (np.eye(3), *axis_rotations(moving, fixed)):
        costs = unlike + cdist(
            (mine @ rotation).reshape(-1, 6), theirs.reshape(-1, 6), "sqeuclidean"
        )
        rows, columns = linear_sum_assignment(costs)
        found.append((costs[rows, columns].mean(), rotation, (ends[rows], options[columns])))
    kept: dict[bytes, tuple[np.ndarray, Seeds]] = {}
    for _, rotation, tips in sorted(found, key=lambda row: row[0]):
        kept.setdefault(tips[1].tobytes(), (rotation, tips))
    return list(kept.values())


def _bearings(level: Level, tips: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(tips, 2, 3) each one's place and its limb's heading; (tips, 2) its girth and outwardness."""
    rings = (
        np.exp(-(((level.geodesics[tips] - at) / width) ** 2)) * level.weights + 1e-30
        for at, width in ((0, 0.12), (0.1, 0.07), (0.2, 0.12))
    )
    squares = geometry.dot(level.points, level.points)
    end, cuff, root = (
        one @ np.c_[level.points, squares] / one.sum(axis=1)[:, None] for one in rings
    )
    girths = np.log(np.abs(cuff[:, 3] - geometry.dot(cuff[:, :3], cuff[:, :3])) + 1e-12) / 2
    size, headings = np.sqrt(level.weights @ squares) + 1e-12, geometry.unit((end - root)[:, :3])
    return (
        np.stack([end[:, :3] / size, HEADING * headings], axis=1),
        np.c_[GIRTH * girths, OUTWARD * outwardness(level)[tips]],
    )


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

"""Fingers, toes and the like: found on each shape alone, and paired by where they are rooted.

Closest points cannot follow a finger that has curled away, or tell it from the next one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from shapecore.linear import linear_sum_assignment, product
from shapecore.surface import geodesics, geometry
from shapecore.surface.hierarchy import Hierarchy
from shapecore.threads import side_by_side

# At unit area, the lengths of a digit. It is also longer than this many times its radius.
SHORTEST, LONGEST, SLENDER = 0.012, 0.13, 2.0
# Digits whose roots are this near each other belong to one hand.
HAND = 0.06
# More tips than this are fur or feathers.
MOST_TIPS = 150
# A digit's code is one of these, times how far along it the point is.
CODES = np.r_[np.eye(3), -np.eye(3)][[0, 3, 1, 4, 2, 5]]


@dataclass(frozen=True, eq=False)
class Digits:
    tips: np.ndarray  # (d,) points of the level
    lengths: np.ndarray  # (d,)
    numbers: np.ndarray  # (n,) the digit nearest to each point
    along: np.ndarray  # (n,) from 0 at its root, and beyond, to 1 at its tip
    roots: np.ndarray  # (d, n) weights of the ring round each root


def digit_codes(
    moving: Hierarchy, places: np.ndarray, fixed: Hierarchy
) -> tuple[tuple[np.ndarray, np.ndarray], float]:
    """For both whole regions, rows that are equal at the same place of paired digits.

    The moving one is at `places`. Also returns the widest gap between two paired tips.
    """
    (mine, theirs), points = side_by_side(_digits, (moving, fixed)), fixed.whole_region.points
    if mine is None or theirs is None:
        return (np.empty((len(places), 0)), np.empty((len(points), 0))), 0.0
    here, there, numbers = _paired(mine, places, theirs, points)
    gaps = geometry.length(places[mine.tips[here]] - points[theirs.tips[there]])
    return (_codes(mine, here, numbers), _codes(theirs, there, numbers)), gaps.max(initial=0)


def _digits(shape: Hierarchy) -> Digits | None:
    """The peaks of the distance from the shape's middle that stand out as digits do, if any."""
    level = shape.whole_region
    heights = geodesics.distances(
        level.graph, level.cells_of(shape.medium)[shape.medium.eccentricity.argmin()]
    )
    tips = geodesics.peaks(level.links, heights, SHORTEST)
    tips = tips[shape.surface.is_outside[level.kept[tips]] & ~level.rims[tips]]
    if not 2 <= len(tips) <= MOST_TIPS:
        return None
    apart = geodesics.distances(level.graph, tips, 2 * LONGEST)
    # A digit ends where the ways from its tip to the middle and to the next tip part.
    forks = (apart[:, tips] + heights[tips, None] - heights[tips]) / 2
    lengths = (
        np.where(np.eye(len(tips), dtype=bool), np.inf, forks)
        .min(axis=1)
        .clip(SHORTEST / 2, LONGEST)
    )
    shares = np.minimum(apart / lengths[:, None], 2)
    numbers = shares.argmin(axis=0)
    is_own = numbers == np.arange(len(tips))[:, None]
    radii = (is_own & (shares < 1)) @ level.areas / (2 * np.pi * lengths)
    roots = is_own * level.areas * np.exp(-(((shares - 0.85) / 0.15) ** 2))
    # A socket or a nostril is a peak too, but faces inward.
    ends = is_own * level.areas * (shares < 0.5)
    centres = product(ends, level.points) / ends.sum(axis=1)[:, None]
    outward = ends @ geometry.dot(level.points, level.normals) - geometry.dot(
        centres, product(ends, level.normals)
    )
    kept = (lengths > SLENDER * radii) & (lengths < LONGEST) & (outward > 0) & roots.any(axis=1)
    if kept.sum() < 2:
        return None
    along = np.maximum(1 - shares.min(axis=0), 0) * kept[numbers]
    roots = roots[kept] / roots[kept].sum(axis=1, keepdims=True)
    return Digits(tips[kept], lengths[kept], (np.cumsum(kept) - 1)[numbers], along, roots)


def _paired(
    mine: Digits, places: np.ndarray, theirs: Digits, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of both that are the same digit, and the number of each within its hand."""
    here, there = mine.roots @ places, theirs.roots @ points
    apart = cdist(here, there)
    unlike = np.log(mine.lengths[:, None] / theirs.lengths) ** 2
    count, hands = geometry.components(
        np.argwhere(cdist(*[np.r_[here, there]] * 2) < HAND), sum(apart.shape)
    )
    found = []
    for hand in range(count):
        rows, columns = (np.flatnonzero(one == hand) for one in np.split(hands, [len(here)]))
        if min(len(rows), len(columns)) < 2:
            continue
        costs = (apart[np.ix_(rows, columns)] / 0.015) ** 2 + unlike[np.ix_(rows, columns)] / 0.5**2
        # With as many on both sides each has a partner, even if the whole hand has slipped.
        limit = 12 if len(rows) == len(columns) else 2
        first, second = linear_sum_assignment(np.minimum(costs, limit))
        is_pair = costs[first, second] < limit
        found.append(np.c_[rows[first], columns[second], np.arange(len(first))][is_pair])
    first, second, numbers = np.concatenate([*found, np.empty((0, 3), np.intp)]).T
    return first, second, numbers


def _codes(digits: Digits, rows: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    table = np.zeros((len(digits.tips), 3))
    table[rows] = CODES[numbers % len(CODES)]
    return table[digits.numbers] * digits.along[:, None]

"""Pairing loose parts whole, so that skin seeks skin, and an eyeball or a tooth its own twin."""

import numpy as np
from scipy.spatial.distance import cdist

from shapecore.linear import linear_sum_assignment
from shapecore.surface.level import Level

# Twins differ by less than this in the log of their size, and in place by this share of it. A
# hidden part has only been carried along, so it may lie this much further off.
SIZE_SLACK, PLACE_SLACK, HIDDEN_SLACK = 0.4, 0.3, 0.03
# A part with less than this share of the area is no skin.
SMALL = 0.05
# What counts as distance from skin to a small part with no twin, and between two pairs of twins.
SMALL_LENGTH, PAIRED_LENGTH = 0.005, 0.03
# Pairing takes the cube of the count, so only this many of the largest parts are paired.
MOST_PAIRED = 500


def part_labels(moving: Level, places: np.ndarray, fixed: Level) -> list[np.ndarray]:
    """For each point of both levels, a length that is equal on twins. `moving` is at `places`."""
    (mine, here, own), (theirs, there, other) = (
        _largest(moving, places),
        _largest(fixed, fixed.points),
    )
    slack = PLACE_SLACK * np.minimum.outer(here[:, 3], there[:, 3])
    slack += HIDDEN_SLACK * (1 - np.maximum.outer(here[:, 4], there[:, 4]))
    costs = (cdist(here[:, :3], there[:, :3]) / slack) ** 2
    costs += (np.log(np.divide.outer(here[:, 3], there[:, 3])) / SIZE_SLACK) ** 2
    rows, columns = linear_sum_assignment(np.minimum(costs, 1))
    is_pair = costs[rows, columns] < 1
    labels = []
    for level, shares, paired in ((moving, own, mine[rows]), (fixed, other, theirs[columns])):
        label = SMALL_LENGTH * (shares < SMALL)
        label[paired[is_pair]] = -PAIRED_LENGTH * (1 + np.arange(is_pair.sum()))
        labels.append(label[level.parts])
    return labels


def _largest(level: Level, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts to pair; the centre, radius and exposure of each; and every part's share."""
    shares = np.bincount(level.parts, level.areas) / level.areas.sum()
    means = level.cell_means(level.parts, np.c_[points, (points**2).sum(axis=1), level.exposure])
    means[:, 3] = np.sqrt(np.abs(means[:, 3] - (means[:, :3] ** 2).sum(axis=1))) + 1e-6
    parts = np.argsort(-shares)[int(shares.max() > 0.5) : MOST_PAIRED]
    return parts, means[parts], shares

"""The last registration, on every part of both surfaces, with nodes as fine as their detail."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from shapecore.matching.fits import closest_points
from shapecore.matching.score import Fit, scored
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.surface.level import Level

TOUCH = (0.008, 0.03, 0.002)
HIDDEN_LENGTH, SMALL_PART_LENGTH, PAIRED_LENGTH = 0.008, 0.005, 0.03
SCHEDULE = [
    (Elasticity(0.01, 0.1, 0.001, 0.1, damping=3e-4), (0.01, 0.005)),
    (Elasticity(0.004, 0.2, 0.0005, 0.05, damping=3e-4), (0.004, 0.003)),
]
ANCHOR = 1e-4


def finished(fit: Fit) -> Fit:
    pair = fit.pair
    moving, fixed = pair.moving.whole_region, pair.fixed.whole_region
    graph = DeformationGraph(pair.moving.detail_nodes)
    closest = closest_points(pair, moving, fixed, fit.maps.backward, TOUCH)
    labels = _part_labels(moving, fit.deformation.posed(moving)[0], fixed)
    traits = tuple(
        np.c_[guide, HIDDEN_LENGTH * level.exposure, label]
        for guide, level, label in zip(closest.traits, (moving, fixed), labels, strict=True)
    )
    closest = replace(closest, traits=traits)
    stages = [
        Stage(graph, [closest, pair.anchors(moving, fixed, weight)], *step)
        for weight, step in zip((ANCHOR, 0), SCHEDULE, strict=True)
    ]
    return scored(pair, graph, register(fit.deformation, stages), closest)


def _part_labels(moving: Level, places: np.ndarray, fixed: Level) -> list[np.ndarray]:
    """For each point of both levels, (n, 1): a length that keeps it to its own loose part."""
    summaries = []
    for level, points in ((moving, places), (fixed, fixed.points)):
        centres = level.cell_means(level.parts, points)
        offsets = points - centres[level.parts]
        radii = np.sqrt(level.cell_means(level.parts, offsets**2).sum(axis=1)) + 1e-6
        shares = np.bincount(level.parts, level.areas) / level.areas.sum()
        summaries.append(
            (centres, radii, shares, level.cell_means(level.parts, level.exposure[:, None])[:, 0])
        )
    (here, mine, own, seen), (there, theirs, other, shown) = summaries
    slack = 0.3 * np.minimum.outer(mine, theirs) + 0.03 * (1 - np.maximum.outer(seen, shown))
    costs = (cdist(here, there) / slack) ** 2 + (np.log(np.divide.outer(mine, theirs)) / 0.4) ** 2
    rows, columns = linear_sum_assignment(np.minimum(costs, 1))
    is_pair = (costs[rows, columns] < 1) & (own[rows] < 0.5) & (other[columns] < 0.5)
    labels = []
    for level, shares, paired in ((moving, own, rows[is_pair]), (fixed, other, columns[is_pair])):
        label = SMALL_PART_LENGTH * (shares < 0.05)
        label[paired] = -PAIRED_LENGTH * (1 + np.arange(len(paired)))
        labels.append(label[level.parts, None])
    return labels

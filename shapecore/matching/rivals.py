"""Telling fits that are other poses from those that are only other tries at one pose."""

import numpy as np

from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape
from shapecore.surface import geometry

# Two fits are rivals if their partners are further apart than this, on average.
RIVALS = 0.045
# Or if this share of them is further apart than this, as when two short legs are swapped.
LIMBS, ELSEWHERE = 0.04, 0.2


def disagreement(fit: Fit, other: Fit, shape: Shape) -> np.ndarray:
    """For each medium point of one of `fit`'s shapes, how far off `other` puts its partner."""
    across = fit.pair.fixed if shape is fit.pair.moving else fit.pair.moving
    here, overlap = fit.partners_of(shape.medium, shape.surface)
    there = other.partners_of(shape.medium, shape.surface)[0]
    cells, points = across.medium.cells_of(across.surface.detail), across.surface.detail.points
    # The other partner may lie outside the region that `fit` has geodesics for.
    straight = across.scale * geometry.length(points[here] - points[there])
    return overlap * np.maximum(across.medium.geodesics[cells[here], cells[there]], straight)


def distinct(found: list[Fit], most: int, limit: float = np.inf) -> list[Fit]:
    """The best fit of each pose, the best first: at most so many, with scores up to `limit`."""
    chosen: list[Fit] = []
    for fit in sorted(found, key=lambda fit: fit.score):
        if len(chosen) < most and fit.score <= limit and all(differ(one, fit) for one in chosen):
            chosen.append(fit)
    return chosen


def differ(fit: Fit, other: Fit) -> bool:
    """Whether they are two poses."""
    shape = fit.pair.fixed if fit.missing[0] > fit.missing[1] + 0.1 else fit.pair.moving
    apart = disagreement(fit, other, shape)
    mean, share = np.average([apart, apart > ELSEWHERE], axis=1, weights=shape.medium.weights)
    return bool(mean > RIVALS or share > LIMBS)

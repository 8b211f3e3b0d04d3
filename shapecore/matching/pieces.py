"""Shapes that are made of the same loose parts, which their sizes tell apart."""

import numpy as np

from shapecore.matching.levels import Shape

# Parts below this share of the area count as equal, since remeshing changes them most.
SMALLEST = 0.002
# Two shapes have the same parts if their sizes differ by less than this log ratio on the whole.
SAME_SIZE = 0.12


def part_marks(moving: Shape, fixed: Shape) -> tuple[np.ndarray, np.ndarray]:
    """For each shape's working points, (n, 1): the log of the size of the point's part.

    It is 0 throughout unless both shapes have the same parts.
    """
    first, second = moving.working, fixed.working
    count = max(first.parts.max(), second.parts.max()) + 1
    here, there = (
        np.log(np.maximum(np.bincount(one.parts, one.areas, count) / one.areas.sum(), SMALLEST))
        for one in (first, second)
    )
    apart = np.average(np.abs(np.sort(here) - np.sort(there)), weights=np.exp(np.sort(here) / 2))
    is_alike = apart < SAME_SIZE and first.parts.any() and second.parts.any()
    return is_alike * here[first.parts, None], is_alike * there[second.parts, None]


def part_costs(moving: Shape, fixed: Shape) -> np.ndarray:
    """For each pair of medium points, from 0 to 1, how unlike their parts are."""
    here, there = part_marks(moving, fixed)
    apart = here[moving.to_medium.samples] - there[fixed.to_medium.samples].T
    return np.minimum(np.abs(apart), 1).astype(np.float32)

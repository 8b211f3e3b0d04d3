"""How far the peaks of a function on a graph stand out."""

import numpy as np

from shapecore.surface import geometry


def prominences(heights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each peak of a connected graph, descending, how far one must go down to reach a higher.

    The highest peak gets the whole range. This is 0-dimensional persistence.
    """
    # Points are renumbered by height, so that the higher of two is the greater number.
    order = np.argsort(heights, kind="stable")
    heights, (first, second) = heights[order], np.argsort(order)[edges].T
    low, high = np.minimum(first, second), np.maximum(first, second)
    summit = np.arange(len(heights))
    np.maximum.at(summit, low, high)
    while not np.array_equal(summit, further := summit[summit]):
        summit = further

    # Only the highest pass between each two hills can join them.
    between = np.flatnonzero(summit[low] != summit[high])
    by_height = between[np.argsort(-low[between], kind="stable")]
    low, high = low[by_height], high[by_height]
    hills = np.c_[summit[low], summit[high]]
    passes = np.sort(np.unique(geometry.edge_keys(hills), return_index=True)[1])
    found = [heights[-1] - heights[0]]
    joined: dict[int, int] = {}
    for level, pair in zip(heights[low[passes]].tolist(), hills[passes].tolist(), strict=True):
        lesser, greater = sorted(_root(hill, joined) for hill in pair)
        if lesser != greater:
            found.append(heights[lesser] - level)
            joined[lesser] = greater
    return np.sort(found)[::-1]


def _root(hill: int, joined: dict[int, int]) -> int:
    """The highest hill that `hill` has been joined to. The way there is halved for next time."""
    while hill in joined:
        joined[hill] = joined.get(joined[hill], joined[hill])
        hill = joined[hill]
    return hill

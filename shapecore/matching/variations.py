"""New guesses made from fitted ones: limbs swapped, and the best parts combined."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from shapecore.matching.candidates import Candidate
from shapecore.matching.extremities import TIPS, tips
from shapecore.matching.levels import Shape
from shapecore.surface import geometry
from shapecore.surface.motions import moved

# Tips are twins if their remoteness differs by less than this share.
TWIN_TIPS = 0.2
MOST_SWAPS = 5
# Two poses differ at a node if it is this far apart in them, counting a radian as 0.1.
DIFFERENT = 0.04
LEAST_GAIN = 0.002


def with_limbs_swapped(shape: Shape, forward: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of medium points that follow `forward`, except that two like limbs change places."""
    level, nodes = shape.medium, shape.to_coarse.samples
    remoteness, starts = level.remoteness, []
    for pair in sorted(combinations(tips(level, TIPS), 2), key=lambda pair: level.geodesics[pair]):
        one, other = pair
        if abs(remoteness[one] - remoteness[other]) < TWIN_TIPS * remoteness[one]:
            to_tips = level.geodesics[[one, other]][:, nodes].min(axis=0)
            body = nodes[to_tips > 0.575 * level.geodesics[pair]]
            ends = np.repeat(pair, len(nodes) // 12 + 1)
            starts.append((np.r_[body, ends], forward[np.r_[body, ends[::-1]]]))
    return starts[:MOST_SWAPS]


def combined(
    shape: Shape, best: Candidate, others: Sequence[Candidate]
) -> tuple[np.ndarray, np.ndarray] | None:
    """The motions and backward partners of `best`, with each region that another fits better."""
    nodes, cells = shape.coarse, shape.to_coarse.cells
    offers = []
    for other in others:
        apart = geometry.length(moved(nodes.points, other.motions - best.motions))
        apart += 0.07 * geometry.length((other.motions - best.motions)[:, :3].reshape(-1, 9))
        differs, edges = apart > DIFFERENT, nodes.net.edges
        count, regions = geometry.components(edges[differs[edges].all(axis=1)], len(nodes))
        gains = np.bincount(regions, best.node_faults - other.node_faults, count)
        halves = (best.fixed_faults - other.fixed_faults) / 2
        for backward in (best.partners.backward, other.partners.backward):
            gains += np.bincount(regions[cells[backward]], halves, count)
        offers += [
            (gains[r], regions == r, other)
            for r in np.unique(regions[differs])
            if gains[r] > LEAST_GAIN
        ]
    if not offers:
        return None
    motions, backward = best.motions.copy(), best.partners.backward.copy()
    taken = np.zeros(len(nodes), bool)
    for _, region, other in sorted(offers, key=lambda offer: -offer[0]):
        if not (taken & region).any():
            taken |= region
            motions[region] = other.motions[region]
            covered = region[cells[other.partners.backward]]
            backward[covered] = other.partners.backward[covered]
    return motions, backward

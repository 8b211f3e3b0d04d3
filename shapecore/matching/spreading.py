"""Spreading a rough match evenly, so that distances and directions along the surface are kept.

A few rounds of entropic Gromov-Wasserstein matching (Solomon et al. 2016) give each point of
either shape its own partner. Distances alone accept a mirror image, so the directions in which
the anchors lie are compared too, up to a rotation.
"""

from dataclasses import dataclass

import numpy as np

from shapecore.linear import product
from shapecore.matching.levels import Level, Shape

# The geodesic distance over which points still speak for each other.
NEARNESS = 0.3
# The weight of directions, which are noisier, beside distances.
DIRECTIONS = 0.4
# The cost at which a partner is e times less likely.
SOFTNESS = 1.5e-3
BALANCING_STEPS = 6
PRIOR_WEIGHT = 2e-3

Start = tuple[np.ndarray, np.ndarray]
"""Some medium points of the moving shape, and their partners on the fixed one."""


@dataclass(frozen=True, eq=False)
class Partners:
    """A rough match of the medium levels."""

    forward: np.ndarray  # a fixed point for each moving one
    backward: np.ndarray  # a moving point for each fixed one


def nearness(level: Level, anchors: np.ndarray | slice = slice(None)) -> np.ndarray:
    """(n, anchors) from 1 at the anchor, falling with geodesic distance."""
    return np.exp(level.geodesics[:, anchors] / np.float32(-NEARNESS))


class Spreader:
    """Holds what all starts share. `prior` is a cost for each pair of medium points."""

    def __init__(self, moving: Shape, fixed: Shape, prior: np.ndarray) -> None:
        self._moving, self._fixed = moving.medium, fixed.medium
        self._anchors = moving.to_coarse.samples
        self._weights = moving.coarse.weights.astype(np.float32)
        self._mine, self._theirs = nearness(self._moving, self._anchors), nearness(self._fixed)
        self._masses = [level.weights.astype(np.float32) for level in (self._moving, self._fixed)]
        self._prior = (PRIOR_WEIGHT * prior).astype(np.float32)

    def _costs(self, mine: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each pair of points, how unlike their nearness to the same anchors is."""
        scale = np.float32(NEARNESS * DIRECTIONS**0.5)
        here, there = (
            scale * (self._moving.gradient @ mine),
            scale * (self._fixed.gradient @ theirs),
        )
        costs = np.abs(product(here.conj() * (-2 * weights), there.T))
        np.subtract(product(mine * (-2 * weights), theirs.T), costs, out=costs)
        costs += ((mine**2 + np.abs(here) ** 2) @ weights)[:, None]
        costs += (theirs**2 + np.abs(there) ** 2) @ weights
        return costs + self._prior

    def spread(self, start: Start, rounds: int) -> Partners:
        """The even match that grows from `start`."""
        (moving, fixed), (supply, demand) = start, self._masses
        shares = np.full(len(moving), 1 / len(moving), np.float32)
        state = nearness(self._moving, moving), self._theirs[:, fixed], shares
        for _ in range(rounds):
            costs = self._costs(*state)
            costs -= costs.min(axis=1, keepdims=True)
            costs -= costs.min(axis=0)
            plan = np.exp(np.maximum(costs / np.float32(-SOFTNESS), -30, out=costs), out=costs)
            columns = np.ones_like(demand)
            for _ in range(BALANCING_STEPS):
                rows = supply / (plan @ columns)
                columns = demand / (rows @ plan)
            shares = plan[self._anchors] * columns
            shares /= shares.sum(axis=1, keepdims=True)
            state = self._mine, product(self._theirs, shares.T), self._weights
        return Partners(
            (plan * (columns / demand)).argmax(axis=1), (plan.T * (rows / supply)).argmax(axis=1)
        )

    def distortion(self, partners: Partners) -> float:
        """About 1 for a good match of two poses, and more where distances or sides are wrong."""
        costs = self._costs(
            self._mine, self._theirs[:, partners.forward[self._anchors]], self._weights
        )
        supply, demand = self._masses
        forward = costs[np.arange(len(supply)), partners.forward]
        backward = costs[partners.backward, np.arange(len(demand))]
        return float(supply @ np.sqrt(np.abs(forward)) + demand @ np.sqrt(np.abs(backward))) * 10

"""Spreading a rough match evenly, so that distances and directions along the surface are kept.

A few rounds of entropic Gromov-Wasserstein matching (Solomon et al. 2016) give each point of
either shape its own partner. Distances alone accept a mirror image, so the directions in which
the anchors lie are compared too, up to a rotation.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from shapecore.linear import product
from shapecore.matching.limbs import Seeds
from shapecore.surface import geometry
from shapecore.surface.hierarchy import Hierarchy
from shapecore.surface.level import Level
from shapecore.surface.motions import tangent_frames

# The geodesic distance over which points still speak for each other.
NEARNESS = 0.3
# The weight of directions, which are noisier, beside distances.
DIRECTIONS = 0.4
# The cost at which a partner is e times less likely.
SOFTNESS = 1.5e-3
BALANCING_STEPS = 6
PRIOR_WEIGHT = 2e-3


@dataclass(frozen=True, eq=False)
class PointMaps:
    """A rough match of the medium levels."""

    forward: np.ndarray  # a fixed point for each moving one
    backward: np.ndarray  # a moving point for each fixed one


def nearness(level: Level, anchors: np.ndarray | slice = slice(None)) -> np.ndarray:
    """(n, anchors) from 1 at the anchor, falling with geodesic distance."""
    return np.exp(level.geodesics[:, anchors] / np.float32(-NEARNESS))


class GromovWasserstein:
    """Holds what all starts share. `prior` is a cost for each pair of medium points."""

    def __init__(self, moving: Hierarchy, fixed: Hierarchy, prior: np.ndarray) -> None:
        self._moving, self._fixed = moving.medium, fixed.medium
        self._anchors = moving.coarse.samples
        self._weights = moving.coarse.weights.astype(np.float32)
        self._mine, self._theirs = nearness(self._moving, self._anchors), nearness(self._fixed)
        self._masses = [level.weights.astype(np.float32) for level in (self._moving, self._fixed)]
        self._gradients = _gradient(self._moving), _gradient(self._fixed)
        self._prior = (PRIOR_WEIGHT * prior).astype(np.float32)

    def _costs(
        self,
        mine: np.ndarray,
        theirs: np.ndarray,
        weights: np.ndarray,
        rows: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        """For each pair of points, how unlike their nearness to the same anchors is."""
        scale = np.float32(NEARNESS * DIRECTIONS**0.5)
        here, there = (
            scale * (self._gradients[0] @ mine),
            scale * (self._gradients[1] @ theirs),
        )
        mine, here = mine[rows], here[rows]
        costs = np.abs(product(here.conj() * (-2 * weights), there.T))
        np.subtract(product(mine * (-2 * weights), theirs.T), costs, out=costs)
        costs += ((mine**2 + np.abs(here) ** 2) @ weights)[:, None]
        costs += (theirs**2 + np.abs(there) ** 2) @ weights
        return costs + self._prior[rows]

    def promise(self, seeds: Seeds) -> float:
        """A quick estimate of the `distortion` that `seeds` would spread to."""
        moving, fixed = seeds
        shares = np.full(len(moving), 1 / len(moving), np.float32)
        costs = self._costs(
            nearness(self._moving, moving), self._theirs[:, fixed], shares, self._anchors
        )
        return float(self._weights @ np.sqrt(np.abs(costs.min(axis=1))))

    def spread(self, start: Seeds, rounds: int) -> PointMaps:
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
        return PointMaps(
            (plan * (columns / demand)).argmax(axis=1), (plan.T * (rows / supply)).argmax(axis=1)
        )

    def distortion(self, partners: PointMaps) -> float:
        """About 1 for a good match of two poses, and more where distances or sides are wrong."""
        costs = self._costs(
            self._mine, self._theirs[:, partners.forward[self._anchors]], self._weights
        )
        supply, demand = self._masses
        forward = costs[np.arange(len(supply)), partners.forward]
        backward = costs[partners.backward, np.arange(len(demand))]
        return float(supply @ np.sqrt(np.abs(forward)) + demand @ np.sqrt(np.abs(backward))) * 10


def _gradient(level: Level) -> scipy.sparse.csr_matrix:
    """(n, n) gives a function's slope as a complex number, anticlockwise from outside."""
    (start, end), count = np.r_[level.edges, level.edges[:, ::-1]].T, len(level)
    tangents = tangent_frames(level.normals)[start, :2]
    flat = geometry.dot(tangents, (level.points[end] - level.points[start])[:, None]) @ [1, 1j]
    flat *= 2 / (np.bincount(start, np.abs(flat) ** 2)[start] + 1e-12)
    slopes = scipy.sparse.csr_matrix((flat, (start, end)), (count, count))
    return (slopes - scipy.sparse.diags(slopes @ np.ones(count))).astype(np.complex64)

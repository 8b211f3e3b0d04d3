"""What pulls on a shape while it is registered. A constraint turns a pose into springs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from shapecore.linear import nearest_in_slabs, nearest_rows
from shapecore.registration.deformation import Pose
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import moved
from shapecore.threads import side_by_side

# From this many points, partners are sought in slabs of this reach; from the second, in threads.
MANY, MOST_ALONE, SLAB = 1000, 3500, 0.035


@dataclass(frozen=True, eq=False)
class Springs:
    """Each draws one point by `offsets`: in every direction, and further along a normal."""

    points: np.ndarray  # (s,) of the level that moves
    offsets: np.ndarray  # (s, 3)
    weights: np.ndarray  # (s,) in units of area
    normals: np.ndarray  # (s, 3) as long as the root of the weight along them


class Constraint(Protocol):
    def springs(self, pose: Pose, reach: float) -> Springs:
        """For the moving points as they now lie. A gap wider than `reach` should count little."""


@dataclass(frozen=True, eq=False)
class Anchors:
    """Places of the moving shape that are drawn to given goals."""

    points: np.ndarray  # (a,) the points of the level that carry them
    starts: np.ndarray  # (a, 3) where they are at rest
    goals: np.ndarray  # (a, 3)
    weights: np.ndarray  # (a,)
    are_sure: bool = False  # if so, one pulls however far off it is

    def springs(self, pose: Pose, reach: float) -> Springs:
        offsets = self.goals - moved(self.starts, pose.motions.take(self.points, axis=0))
        doubts = 0 if self.are_sure else geometry.dot(offsets, offsets) / reach**2
        return Springs(self.points, offsets, self.weights / (1 + doubts), 0 * offsets)


@dataclass(frozen=True, eq=False)
class Partners:
    """Each moving point with its nearest fixed one, and then each fixed one with its nearest."""

    count: int  # of the moving points
    moving: np.ndarray  # (n + m,)
    fixed: np.ndarray  # (n + m,)
    offsets: np.ndarray  # (n + m, 3) from moving to fixed
    normals: np.ndarray  # (n + m, 3) the mean of both
    overhangs: np.ndarray  # (n + m,) the squared offset that sampling does not explain
    misfits: np.ndarray  # (n + m,) squared, over position and normal
    on_rim: np.ndarray  # (n + m,) whether the partner is on a rim
    overlap: np.ndarray  # (n + m,) falls from 1 to 0 where a point lies beyond the other's rim

    @property
    def forward(self) -> np.ndarray:
        """A fixed point for each moving one."""
        return self.fixed[: self.count]

    @property
    def backward(self) -> np.ndarray:
        """A moving point for each fixed one."""
        return self.moving[self.count :]


@dataclass(frozen=True, eq=False)
class ClosestPoints:
    """Each surface is drawn to the nearest like point of the other: non-rigid ICP."""

    moving: Level
    fixed: Level
    # (n, d) and (m, d) lengths that tell look-alike places apart, such as limbs that touch.
    traits: tuple[np.ndarray, np.ndarray]
    normal_length: float  # normals at right angles count as 1.4 times this distance
    grip: float  # the share of a pull that acts along the surface
    # Whether each side may have more to it than the other, even where that shows no rim.
    has_more: tuple[bool, bool] = (False, False)
    emphasis: np.ndarray | float = 1.0  # (n + m,) how hard each point pulls, for its area

    @cached_property
    def weights(self) -> np.ndarray:
        """(n + m,) how much each point of either counts."""
        return np.r_[self.moving.weights, self.fixed.weights]

    def partners(self, pose: Pose) -> Partners:
        """How the moving points, so placed, meet the fixed ones."""
        places, normals, _ = pose
        moving, fixed, length = self.moving, self.fixed, self.normal_length
        here = np.concatenate([places, length * normals, self.traits[0]], axis=1)
        there = np.concatenate([fixed.points, length * fixed.normals, self.traits[1]], axis=1)
        forward, backward = _nearest_both_ways(here, there)
        mine = np.concatenate([np.arange(len(here)), backward])
        theirs = np.concatenate([forward, np.arange(len(there))])
        here, there = here[:, :6].take(mine, axis=0), there[:, :6].take(theirs, axis=0)
        apart = there - here
        offsets, between = apart[:, :3], (here[:, 3:] + there[:, 3:]) / (2 * length)
        slack = np.maximum(moving.widths[mine], fixed.widths[theirs]) ** 2 / 2
        overhangs = np.maximum(geometry.dot(offsets, offsets) - slack, 0)
        beyond = overhangs + geometry.dot(apart[:, 3:], apart[:, 3:]) / 4
        misfits = geometry.dot(offsets, between) ** 2 + beyond
        on_rim = np.r_[fixed.rims[theirs[: len(places)]], moving.rims[mine[len(places) :]]]
        may_end = on_rim | np.repeat(self.has_more, [len(places), len(fixed)])
        overlap = 1 / (1 + may_end * (beyond / slack) ** 2)
        return Partners(
            len(places), mine, theirs, offsets, between, overhangs, misfits, on_rim, overlap
        )

    def springs(self, pose: Pose, reach: float) -> Springs:
        met = self.partners(pose)
        weights = self.weights * self.emphasis * met.overlap**2 / (2 + 2 * met.misfits / reach**2)
        weights *= np.repeat(np.logical_not(self.has_more), [met.count, len(self.fixed)])
        # Point to plane, unless the partner lies beyond an end or a rim.
        loose = met.overhangs / (geometry.dot(met.offsets, met.offsets) + 1e-12)
        own_rims = np.r_[self.moving.rims, self.fixed.rims]
        plain = weights * (self.grip + (1 - self.grip) * loose) * (own_rims | ~met.on_rim)
        return Springs(
            met.moving, met.offsets, plain, np.sqrt(weights - plain)[:, None] * met.normals
        )


def _nearest_both_ways(here: np.ndarray, there: np.ndarray) -> list[np.ndarray]:
    def nearest(way: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return nearest_rows(*way) if len(way[1]) < MANY else nearest_in_slabs(*way, SLAB)

    ways = (here, there), (there, here)
    if min(len(here), len(there)) > MOST_ALONE:
        return side_by_side(nearest, ways)
    return [*map(nearest, ways)]

"""The tips of a shape's limbs: pairing them, swapping them, and turning limbs about their axes."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.registration.deformation import Deformation
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import moved, turned

# Tips that are placed, and the tips of the other shape that they may go to.
TIPS, PLACES = 6, 9
BEAM = 400
# A point is a tip if none this near is more eccentric.
TIP_RADIUS = 0.15
# Tips are twins if their eccentricities differ by less than this share.
TWIN_TIPS = 0.2
MOST_SWAPS = 5
# The thickness of the slices in which a limb is twisted.
SLICE = 0.04

Seeds = tuple[np.ndarray, np.ndarray]
"""Some medium points of the moving shape, and their partners on the fixed one."""


def are_tips(level: Level) -> np.ndarray:
    """(n,) whether each point is the most eccentric of those around it."""
    eccentricity = level.eccentricity
    return np.where(level.geodesics < TIP_RADIUS, eccentricity, 0).max(axis=1) <= eccentricity


def tips(level: Level, count: int) -> np.ndarray:
    """Up to `count` points far from each other and from the middle, true tips first."""
    apart, eccentricity = level.geodesics, level.eccentricity
    merit = np.where(are_tips(level), 1, 0.3) * np.sqrt(level.weights / level.areas)
    chosen = [eccentricity.argmin()]
    for _ in range(min(count, len(level))):
        chosen.append((apart[chosen].min(axis=0) * merit).argmax())
    return np.array(chosen[1:])


def pairings(
    moving: Level, fixed: Level, prior: np.ndarray, count: int, size: int = 5
) -> list[Seeds]:
    """Up to `count` pairings of tips that agree on their distances, the best first."""
    places = tips(fixed, PLACES)
    mine = tips(moving, min(size, len(places)))
    here, there = moving.geodesics[np.ix_(mine, mine)], fixed.geodesics[np.ix_(places, places)]
    unlike = np.abs(moving.eccentricity[mine, None] - fixed.eccentricity[places])
    unlike += 0.3 * prior[np.ix_(mine, places)]
    picks, totals = np.empty((1, 0), np.intp), np.zeros(1)
    for tip in range(len(mine)):
        costs = np.abs(there[picks] - here[tip, :tip, None]).sum(axis=1) / 2
        costs += totals[:, None] + unlike[tip]
        rows, columns = np.divmod(np.argsort(costs, axis=None)[:BEAM], len(places))
        picks, totals = np.c_[picks[rows], columns], costs[rows, columns]
    # Pairings that differ only in a minor tip would spread to the same match.
    first = np.sort(np.unique(picks[:, :4], axis=0, return_index=True)[1])[:count]
    return [(mine, places[row]) for row in picks[first]]


def swaps(level: Level, body: np.ndarray, forward: np.ndarray) -> list[Seeds]:
    """Seeds that follow `forward` at the points `body`, but with two like limbs swapped."""
    eccentricity, found = level.eccentricity, []
    for pair in sorted(combinations(tips(level, TIPS), 2), key=lambda pair: level.geodesics[pair]):
        one, other = pair
        if abs(eccentricity[one] - eccentricity[other]) < TWIN_TIPS * eccentricity[one]:
            to_tips = level.geodesics[[one, other]][:, body].min(axis=0)
            rest = body[to_tips > 0.575 * level.geodesics[pair]]
            ends = np.repeat(pair, len(body) // 12 + 1)
            found.append((np.r_[rest, ends], forward[np.r_[rest, ends[::-1]]]))
    return found[:MOST_SWAPS]


class Limbs:
    """Where each of `nodes` is on its limb. A fit cannot find a round limb's twist by itself."""

    def __init__(self, level: Level, nodes: Level) -> None:
        to_tips, own = level.geodesics[tips(level, TIPS)], level.cells_of(nodes)
        numbers, depths = to_tips.argmin(axis=0), to_tips.min(axis=0)
        self.numbers, self.depths = numbers[own], depths[own]  # the nearest tip, and how far it is
        ring = np.exp(-(((self.depths[:, None] - depths) / SLICE) ** 2) / 2) * level.weights
        ring *= self.numbers[:, None] == numbers
        ring /= ring.sum(axis=1, keepdims=True)
        self._centres = ring @ level.points
        self._axes = geometry.unit(ring * (depths - (ring @ depths)[:, None]) @ level.points)

    def twisted(self, deformation: Deformation, angle: float, reach: float) -> Deformation:
        """`deformation` with every limb turned by `angle`, out to `reach` from its tip."""
        angles = angle * np.clip(3 * (1 - self.depths / reach), 0, 1)
        twists = Rotation.from_rotvec(self._axes * angles[:, None]).as_matrix()
        points = self._centres + turned(deformation.nodes.points - self._centres, twists)
        places = moved(points, deformation.motions)
        return replace(deformation, places=places, rotations=twists @ deformation.rotations)

"""First guesses: pairing the tips of limbs, in the ways that agree on their distances."""

import numpy as np

from shapecore.matching.levels import Level

# Tips that are placed, and the tips of the other shape that they may go to.
TIPS = 6
PLACES = 9
BEAM = 400
# A point is a tip if none this near is more remote.
TIP_RADIUS = 0.15


def tips(level: Level, count: int) -> np.ndarray:
    """Up to `count` points far from each other and from the middle, true tips first."""
    apart, remoteness = level.geodesics, level.remoteness
    is_tip = np.where(apart < TIP_RADIUS, remoteness, 0).max(axis=1) <= remoteness
    merit = np.where(is_tip, 1, 0.3) * np.sqrt(level.weights / level.areas)
    chosen = [remoteness.argmin()]
    for _ in range(min(count, len(level))):
        chosen.append((apart[chosen].min(axis=0) * merit).argmax())
    return np.array(chosen[1:])


def pairings(
    moving: Level, fixed: Level, prior: np.ndarray, count: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` pairings of tips, the best first."""
    places = tips(fixed, PLACES)
    mine = tips(moving, min(TIPS, len(places)))
    here, there = moving.geodesics[np.ix_(mine, mine)], fixed.geodesics[np.ix_(places, places)]
    unlike = np.abs(moving.remoteness[mine, None] - fixed.remoteness[places])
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

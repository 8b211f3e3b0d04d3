"""New guesses made from the best fit so far: limbs twisted or swapped, and regions combined.

Each function takes rough fits of one pair, and returns them with the new ones.
"""

import numpy as np

from shapecore.matching import guesses, limbs
from shapecore.matching.assembly import layouts
from shapecore.matching.fits import rough_fit
from shapecore.matching.score import Fit, best
from shapecore.surface import geometry

# How far a layout may stray from the best fit, along the surface.
NEARBY = 0.1
# Two fits differ at a node if it is this far apart in them, counting a radian as 0.1.
DIFFERENT = 0.04
LEAST_GAIN = 0.002


def twisted(found: list[Fit], reach: float, angles: tuple[float, ...]) -> list[Fit]:
    """With the limbs turned by each of `angles`, out to `reach` from the tips, and laid afresh."""
    fit = best(found)
    pair, maps = fit.pair, fit.maps
    strays = pair.fixed.medium.geodesics[maps.forward[pair.moving.coarse.samples]] / NEARBY
    (nearby,) = layouts(pair, strays**2, 1, brief=True)
    starts = (pair.moving.rough_limbs.twisted(fit.deformation, angle, reach) for angle in angles)
    more = [rough_fit(pair, start, maps.backward) for start in starts]
    return combined([*found, *more, guesses.from_layout(pair, *nearby)])


def swapped(found: list[Fit]) -> list[Fit]:
    """With like limbs changing places."""
    fit = best(found)
    seeds = limbs.swaps(fit.pair.moving.medium, fit.pair.moving.coarse.samples, fit.maps.forward)
    # More rounds would let the limbs drift back before they are judged.
    return combined(found + guesses.by_spreading(fit.pair, seeds, rounds=1))


def combined(found: list[Fit]) -> list[Fit]:
    """With the best fit, in which each region is replaced that another fits better."""
    fit = best(found)
    nodes, offers = fit.deformation.nodes, []
    for other in found:
        mine, theirs = fit.deformation, other.deformation
        apart = geometry.length(theirs.places - mine.places)
        apart += 0.07 * geometry.length((theirs.rotations - mine.rotations).reshape(-1, 9))
        differs = apart > DIFFERENT
        links = nodes.links[differs[nodes.links].all(axis=1)]
        count, regions = geometry.components(links, len(nodes))
        gains = np.bincount(regions, fit.moving_costs - other.moving_costs, count)
        halves = (fit.fixed_costs - other.fixed_costs) / 2
        for backward in (fit.maps.backward, other.maps.backward):
            gains += np.bincount(regions[nodes.cells[backward]], halves, count)
        better = [one for one in np.unique(regions[differs]) if gains[one] > LEAST_GAIN]
        offers += [(gains[one], regions == one, other) for one in better]
    if not offers:
        return found
    start, backward, taken = fit.deformation, fit.maps.backward.copy(), np.zeros(len(nodes), bool)
    for _, region, other in sorted(offers, key=lambda offer: -offer[0]):
        if not (taken & region).any():
            taken |= region
            start = start.where(region, other.deformation)
            covered = region[nodes.cells[other.maps.backward]]
            backward[covered] = other.maps.backward[covered]
    return [*found, rough_fit(fit.pair, start, backward)]

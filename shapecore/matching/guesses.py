"""First guesses at a pose. Each function returns rough fits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.matching import limbs
from shapecore.matching.alignments import outwardness
from shapecore.matching.assembly import layouts
from shapecore.matching.fits import ROUGH_STEPS, Touch, closest_points, following, rough_fit
from shapecore.matching.gromov_wasserstein import PointMaps
from shapecore.matching.limbs import Seeds
from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit
from shapecore.registration import Anchors, Deformation
from shapecore.surface.motions import moved
from shapecore.threads import side_by_side

# Pairings of tips: of how many tips, how many are estimated, and how many of those are spread.
PAIRINGS = (5, 30, 3), (4, 24, 2)
# Of the guesses that are spread, this many of the least distorted are fitted.
FITTED = 3
# Two guesses are one if their partners are this near along the surface, on average.
SAME_GUESS = 0.04
LAYOUTS = 6
# How much a layout is drawn to points that are as eccentric as its node, and in what unit.
ECCENTRICITY_WEIGHT, ECCENTRICITY_UNIT = 0.3, 0.05
# From afar, closest points hold on firmly, and a tip counts as this far from the trunk.
FROM_AFAR, OUTWARD = Touch(0.06, 0, 0.3), 0.3


def by_tips(pair: Pair) -> list[Fit]:
    """From pairings of the tips of limbs, and from the hints."""
    return by_spreading(pair, seeds_of(pair))


def seeds_of(pair: Pair) -> list[Seeds]:
    """The likeliest pairings of tips, and the points that the hints pair."""
    moving, fixed = pair.moving.medium, pair.fixed.medium
    seeds: list[Seeds] = []
    for size, count, kept in PAIRINGS:
        known = [tuple(places[:size]) for _, places in seeds]
        found = limbs.pairings(moving, fixed, pair.prior, count, size)
        found = [one for one in found if tuple(one[1]) not in known]
        seeds += sorted(found, key=pair.transport.promise)[:kept]
    if len(pair.landmarks) >= 3:
        seeds.append(pair.landmarks_on(moving, fixed))
    if pair.descriptors:
        nodes = pair.moving.coarse.samples
        seeds.append((nodes, pair.prior[nodes].argmin(axis=1)))
    return seeds


def by_layouts(pair: Pair, known: Sequence[Fit] = ()) -> list[Fit]:
    """From layouts of patches, which neither fused limbs nor missing ones mislead."""
    nodes = pair.moving.coarse.samples
    if pair.is_partial:
        return [from_layout(pair, *one) for one in layouts(pair, 0, LAYOUTS)]
    here, there = (
        level.eccentricity - np.average(level.eccentricity, weights=level.weights)
        for level in (pair.moving.medium, pair.fixed.medium)
    )
    unlike = ECCENTRICITY_WEIGHT * np.log1p(((here[nodes, None] - there) / ECCENTRICITY_UNIT) ** 2)
    laid = layouts(pair, unlike, LAYOUTS)
    spread = by_spreading(pair, [(nodes, one.landed) for one in laid], known=known)
    return spread + [from_layout(pair, *one) for one in laid[:FITTED]]


def by_spreading(
    pair: Pair, seeds: list[Seeds], rounds: int = 3, known: Sequence[Fit] = ()
) -> list[Fit]:
    """From the best even matches that grow from `seeds`, but for those `known` already."""
    spread = side_by_side(lambda one: pair.transport.spread(one, rounds), seeds)
    kept, geodesics = [fit.maps for fit in known], pair.fixed.medium.geodesics
    for maps in sorted(spread, key=pair.transport.distortion):
        apart = (geodesics[maps.forward, other.forward] for other in kept)
        if all(np.average(one, weights=pair.moving.medium.weights) > SAME_GUESS for one in apart):
            kept.append(maps)
    return [from_maps(pair, maps) for maps in kept[len(known) :][:FITTED]]


def from_maps(pair: Pair, maps: PointMaps, steps: int = ROUGH_STEPS) -> Fit:
    """Starts each node from the rigid motion that best explains the partners round it."""
    level, fixed = pair.moving.medium, pair.fixed.medium
    own, goals = np.arange(len(level)), fixed.points[maps.forward]
    # Points above and below the surface tell the turn of a thin limb about its axis.
    sides = level.spacing * np.array([1, -1])[:, None, None]
    starts = (level.points + sides * level.normals).reshape(-1, 3)
    ends = (goals + sides * fixed.normals[maps.forward]).reshape(-1, 3)
    start = Deformation.following(
        level, np.tile(own, 2), starts, ends, np.tile(level.weights, 2), 3
    )
    start = following(pair, start, [Anchors(own, level.points, goals, level.weights)], (0.1, 0.05))
    return rough_fit(pair, start, maps.backward, steps)


def from_layout(pair: Pair, motions: np.ndarray, landed: np.ndarray) -> Fit:
    """Starts from each coarse node's own motion, and the fixed medium point that it lands on."""
    nodes, level = pair.moving.coarse, pair.moving.medium
    rotations = nearest_rotations(nodes.blurred(motions[:, :3].reshape(-1, 9), 1).reshape(-1, 3, 3))
    start = Deformation(nodes, moved(nodes.points, motions), rotations, np.zeros((len(nodes), 6)))
    ends = level.points[nodes.samples], pair.fixed.medium.points[landed]
    anchors = Anchors(nodes.samples, *ends, nodes.weights)
    return rough_fit(pair, following(pair, start, [anchors], (0.1, 0.05)))


def from_rotation(pair: Pair, rotation: np.ndarray) -> Fit:
    """Starts from the whole shape so turned, with its outer parts drawn to outer parts."""
    moving, fixed = pair.moving.medium, pair.fixed.medium
    traits = OUTWARD * outwardness(moving), OUTWARD * outwardness(fixed)
    closest = replace(closest_points(pair, moving, fixed, None, FROM_AFAR), traits=traits)
    start = Deformation.uniform(pair.moving.coarse, np.r_[rotation, np.zeros((1, 3))])
    return rough_fit(pair, following(pair, start, [closest], np.geomspace(0.5, 0.1, 5)))

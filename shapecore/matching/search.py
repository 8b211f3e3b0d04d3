"""Looking for the right pose: quick guesses first, and the rest unless one is plainly right."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from shapecore.matching import fits, limbs, overlap
from shapecore.matching.assembly import layouts
from shapecore.matching.axes import alignments, mismatch
from shapecore.matching.gromov_wasserstein import PointMaps
from shapecore.matching.limbs import Seeds
from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape
from shapecore.progress import Progress
from shapecore.registration.deformation import Deformation
from shapecore.surface import geometry
from shapecore.threads import side_by_side

PAIRINGS, FITTED_PAIRINGS = ((5, 30, 3), (4, 24, 2)), 3
LAYOUTS, RAW_LAYOUTS, FITTED_LAYOUTS = 6, 3, 2
FITTED_SWAPS = 3
ROUNDS, SWAP_ROUNDS = 3, 1
TWISTS = (0.3, (-1.3, 1.3))
MORE_TWISTS = (0.5, (-1.1, 1.1, -2.2, 2.2))
SAME_GUESS, RIVALS = 0.04, 0.045
ECCENTRICITY_WEIGHT, ECCENTRICITY_UNIT = 0.3, 0.05
NEARBY, PLAIN_BUILD = 0.1, 0.0016
RIGID_STRAIN = 0.15
PLAIN_SCORE, PLAIN_TEAR, WHOLE_SCORE = 0.8, 0.02, 1.25
CHALLENGE, MOST_CHALLENGERS, NOISE = 1.25, 2, 0.04
UPRIGHT, OTHER_BUILD = 1.45, 0.0025


def best(found: Iterable[Fit]) -> Fit:
    return min(found, key=lambda fit: fit.score)


def search(pair: Pair, progress: Progress, thorough: bool = False) -> list[Fit]:
    """Close fits of the best poses, no two alike, the best first."""
    progress(0, "Pairing the limbs")
    has_rim = any(one.medium.weights @ one.medium.rims > 0.02 for one in (pair.moving, pair.fixed))
    found = twisted(by_tips(pair) + as_they_stand(pair), *TWISTS)
    if best(found).node_terms["strain"].sum() < RIGID_STRAIN:
        # A prop may fit as well turned round, which no pairing of tips need show.
        rotations = alignments(pair.moving.medium, pair.fixed.medium, 3)
        found += [fits.from_rotation(pair, one) for one in rotations]
    if (
        not thorough
        and best(found).shape_score < PLAIN_SCORE
        and fits.unlikeness(best(found)) < PLAIN_BUILD
        and not (pair.moving.is_in_pieces or has_rim)
    ):
        ranked = finalists(found, CHALLENGE, MOST_CHALLENGERS)
        if ranked[0].mean("tear") < PLAIN_TEAR:
            return ranked
    progress(0.25, "Trying other poses")
    found += by_layouts(pair, found)
    groups = [found]
    if best(found).shape_score > (0 if has_rim else WHOLE_SCORE):
        progress(0.4, "Looking for a part")
        groups += as_parts(pair)
    progress(0.6, "Trying other poses")
    groups.sort(key=lambda group: best(group).score)
    groups = [group for group in groups[:2] if best(group).score < 1.5 * best(groups[0]).score]
    found = [fit for group in groups for fit in of_other_build(varied(group))]
    progress(0.8, "Fitting")
    return finalists(found, np.inf if thorough else CHALLENGE, MOST_CHALLENGERS + 2 * thorough)


def unguided(fit: Fit) -> Fit | None:
    """The quick best fit without the landmarks, if they may have forced a poor one."""
    pair = fit.pair
    if len(pair.landmarks) < 2 or fit.shape_score < 0.6 or any(pair.has_more):
        return None
    free = replace(pair, landmarks=pair.landmarks[:0], places=pair.places[:0], unlikeness=0)
    return fits.close_fit(best(by_tips(free)), pair.unlikeness)


def of_other_build(found: list[Fit]) -> list[Fit]:
    """Fits that stretch, if the best one shows the builds to differ much."""
    unlikeness = fits.unlikeness(best(found))
    if unlikeness < OTHER_BUILD or any(best(found).pair.has_more):
        return found
    pair = replace(best(found).pair, unlikeness=unlikeness)
    rotations = alignments(pair.moving.medium, pair.fixed.medium, 2)
    found = [
        fits.rough_fit(pair, one.deformation, one.maps.backward) for one in distinct(found, 1.4, 3)
    ]
    found += [fits.from_rotation(pair, one) for one in rotations]
    return found + [fits.by_forks(one) for one in distinct(found, 1.3, 2)]


def distinct(found: list[Fit], challenge: float, most: int) -> list[Fit]:
    """The best fit, and up to `most` of other poses whose scores are within that factor of it."""
    chosen: list[Fit] = []
    for fit in sorted(found, key=lambda fit: fit.score):
        if len(chosen) > most or fit.score > challenge * best(found).score + NOISE:
            break
        if all(differ(other, fit) for other in chosen):
            chosen.append(fit)
    return chosen


def as_they_stand(pair: Pair) -> list[Fit]:
    if mismatch(pair.moving.medium, pair.fixed.medium, np.eye(3)) > UPRIGHT:
        return []
    return [fits.from_rotation(pair, np.eye(3))]


def as_parts(pair: Pair) -> list[list[Fit]]:
    marked = overlap.by_landmarks(pair) if len(pair.landmarks) >= 3 else None
    ways: list[tuple[Pair, Deformation | None]] = [(marked, None)] if marked else []
    if len(pair.landmarks) < 3 or marked:
        ways += overlap.partial_pairs(pair)
    return [
        by_layouts(part, []) + ([fits.rough_fit(part, start)] if start else [])
        for part, start in ways
    ]


def finalists(found: list[Fit], challenge: float, most: int) -> list[Fit]:
    """Close fits of the best pose, and of its rivals within the factor `challenge`."""
    chosen = distinct(found, challenge, most)
    unlikeness = chosen[0].pair.unlikeness or fits.unlikeness(chosen[0])
    close = sorted(
        side_by_side(lambda fit: fits.close_fit(fit, unlikeness), chosen), key=lambda fit: fit.score
    )
    return [
        fit for place, fit in enumerate(close) if all(differ(one, fit) for one in close[:place])
    ]


def disagreement(fit: Fit, other: Fit, shape: Shape) -> np.ndarray:
    """For each medium point of one of `fit`'s shapes, how far off `other` puts its partner."""
    across = fit.pair.fixed if shape is fit.pair.moving else fit.pair.moving
    (here, overlap), (there, _) = (
        one.partners_of(shape.medium, shape.surface) for one in (fit, other)
    )
    cells, points = across.medium.cells_of(across.surface.detail), across.surface.detail.points
    straight = across.scale * geometry.length(points[here] - points[there])
    return overlap * np.maximum(across.medium.geodesics[cells[here], cells[there]], straight)


def differ(fit: Fit, other: Fit) -> bool:
    """Whether they are two poses, and not two tries at one."""
    shape = fit.pair.fixed if fit.missing[0] > fit.missing[1] + 0.1 else fit.pair.moving
    return bool(np.average(disagreement(fit, other, shape), weights=shape.medium.weights) > RIVALS)


def by_tips(pair: Pair) -> list[Fit]:
    moving, fixed = pair.moving.medium, pair.fixed.medium
    seeds: list[Seeds] = []
    for size, count, kept in PAIRINGS:
        known = [tuple(places[:size]) for _, places in seeds]
        new = [
            one
            for one in limbs.pairings(moving, fixed, pair.prior, count, size)
            if tuple(one[1]) not in known
        ]
        seeds += sorted(new, key=pair.transport.promise)[:kept]
    if len(pair.landmarks) >= 3:
        seeds.append(pair.landmarks_on(moving, fixed))
    if pair.descriptors:
        nodes = pair.moving.coarse.samples
        seeds.append((nodes, pair.prior[nodes].argmin(axis=1)))
    return _spread(pair, seeds, FITTED_PAIRINGS, ROUNDS, [])


def by_layouts(pair: Pair, found: list[Fit]) -> list[Fit]:
    nodes, is_whole = pair.moving.coarse.samples, not any(pair.has_more)
    here, there = (
        one.eccentricity - np.average(one.eccentricity, weights=one.weights)
        for one in (pair.moving.medium, pair.fixed.medium)
    )
    unlike = np.log1p(((here[nodes, None] - there) / ECCENTRICITY_UNIT) ** 2)
    laid = layouts(
        pair.moving,
        pair.fixed,
        _layout_costs(pair, is_whole * ECCENTRICITY_WEIGHT * unlike),
        LAYOUTS,
    )
    more = [fits.from_layout(pair, one) for one in (laid[:RAW_LAYOUTS] if is_whole else laid)]
    return more + _spread(
        pair, [(nodes, one.landed) for one in laid] * is_whole, FITTED_LAYOUTS, ROUNDS, found
    )


def varied(found: list[Fit]) -> list[Fit]:
    pair = best(found).pair
    nodes = pair.moving.coarse.samples
    if not any(pair.has_more):
        seeds = limbs.swaps(pair.moving.medium, nodes, best(found).maps.forward)
        found = found + _spread(pair, seeds, FITTED_SWAPS, SWAP_ROUNDS, [])
    return twisted(_with_combination(found), *MORE_TWISTS)


def twisted(found: list[Fit], reach: float, angles: tuple[float, ...]) -> list[Fit]:
    fit, pair = best(found), best(found).pair
    strays = (
        pair.fixed.medium.geodesics[fit.maps.forward[pair.moving.coarse.samples]] / NEARBY
    ) ** 2
    (nearby,) = layouts(pair.moving, pair.fixed, _layout_costs(pair, strays), 1, brief=True)
    found = [*found, fits.from_layout(pair, nearby)]
    starts = (fit.pair.moving.rough_limbs.twisted(fit.deformation, one, reach) for one in angles)
    return _with_combination(
        found + [fits.rough_fit(fit.pair, one, fit.maps.backward) for one in starts]
    )


def _with_combination(found: list[Fit]) -> list[Fit]:
    combination = fits.combined(best(found), found)
    return [*found, combination] if combination else found


def _layout_costs(pair: Pair, extra: np.ndarray) -> np.ndarray:
    nodes = pair.moving.coarse.samples
    return pair.looks[nodes] + (2 * pair.prior[nodes] + extra)[:, None]


def apart(pair: Pair, one: PointMaps, other: PointMaps) -> float:
    distances = pair.fixed.medium.geodesics[one.forward, other.forward]
    return float(np.average(distances, weights=pair.moving.medium.weights))


def _spread(pair: Pair, seeds: list[Seeds], count: int, rounds: int, known: list[Fit]) -> list[Fit]:
    spread = side_by_side(lambda one: pair.transport.spread(one, rounds), seeds)
    kept = [fit.maps for fit in known]
    for maps in sorted(spread, key=pair.transport.distortion):
        if all(apart(pair, maps, other) > SAME_GUESS for other in kept):
            kept.append(maps)
    return [fits.from_maps(pair, maps) for maps in kept[len(known) :][:count]]

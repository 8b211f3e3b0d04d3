"""Making a mirrored match swap every two limbs that are twins.

In a stride the mirror image fits best with each leg on itself, so the score alone will not do.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from shapecore.matching import fits, limbs, search
from shapecore.matching.exact import numbered_alike
from shapecore.matching.hints import checked_landmarks
from shapecore.matching.problem import Problem
from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape
from shapecore.progress import stage
from shapecore.surface import geodesics
from shapecore.surface.hierarchy import Surface

# Four legs, a tail, a trunk, tusks and ears, and some to spare.
TIPS = 12
# Along the surface at unit area: a tip that the mirror moves by less has stayed on its limb.
STAYED = 0.2
# Twin limbs differ in area by less than this share, and swapping them changes the distances
# between tips by less than this length. Both are needed to tell a leg from a tail or a head.
TWIN_AREA, TWIN_DISTORTION = 0.3, 0.15
# They are swapped if the score stays within this factor, plus this.
TOLERATED = 1.3, 0.4


def with_twins_swapped(problem: Problem, finalists: list[Fit]) -> list[Fit]:
    """The `finalists`, without those that leave twin limbs unswapped if the problem is mirrored."""
    if (source := problem.unmirrored) is None:
        return finalists
    image, target = problem.shapes
    level, surface = target.medium, target.surface
    tips = limbs.tips(level, TIPS)
    # The others are knees and elbows, which would have to be swapped along with their limbs.
    tips = tips[limbs.are_tips(level)[tips]]
    if len(tips) < 2:
        return finalists
    ends = surface.detail.cells_of(level)[tips]
    homes = _vertices(surface, ends)
    if not numbered_alike(source, problem.target):
        unpinned = checked_landmarks(None, source, problem.target)
        plain = replace(problem, source=source, pins=unpinned, unmirrored=None)
        fit = search.search(plain.pair, stage(None))[0]
        # If the plain match fits worse, it is the one that may have the limbs wrong.
        if fit.shape_score > finalists[0].shape_score:
            return finalists
        homes = _vertices(source.detailed, fit.partners_of(level, surface)[0][tips])
    homes, cells = (
        image.surface.detail_of_vertex[homes],
        image.medium.cells_of(image.surface.detail),
    )
    apart, between = image.medium.geodesics, level.geodesics[np.ix_(tips, tips)]
    alike = _look_alikes(target, tips)

    def unswapped(fit: Fit) -> list[list[int]]:
        landed, twins = cells[fit.partners_of(level, surface)[0][tips]], []
        has_stayed = apart[landed, cells[homes]] < STAYED
        for two in alike:
            swapped = landed.copy()
            swapped[two] = landed[two[::-1]]
            distortion = np.abs(between - apart[np.ix_(swapped, swapped)])[two].mean()
            if has_stayed[two].all() and distortion < TWIN_DISTORTION:
                twins.append(two)
                has_stayed[two] = False
        return twins

    twins = np.array(unswapped(finalists[0]))
    if not len(twins):
        return [fit for fit in finalists if not unswapped(fit)]
    pair, hints = problem.pair, np.c_[homes[twins[:, ::-1].ravel()], ends[twins.ravel()]]
    hints = hints if pair.fixed is target else hints[:, ::-1]
    places = [
        one.surface.detail.points[at]
        for one, at in zip((pair.moving, pair.fixed), hints.T, strict=True)
    ]
    hinted = replace(
        pair, landmarks=np.r_[pair.landmarks, hints], places=np.r_[pair.places, np.stack(places, 1)]
    )
    best, own = search.search(hinted, stage(None))[0], slice(len(pair.landmarks))
    unhinted = replace(best.pair, landmarks=best.pair.landmarks[own], places=best.pair.places[own])
    best = fits.close_fit(replace(best, pair=unhinted))
    return [best] if best.score < TOLERATED[0] * finalists[0].score + TOLERATED[1] else finalists


def _vertices(surface: Surface, points: np.ndarray) -> np.ndarray:
    """A vertex near each of these points of the detail level."""
    return surface.fine.vertices_near(surface.fine.cells_of(surface.detail)[points])


def _look_alikes(shape: Shape, tips: np.ndarray) -> list[list[int]]:
    """The pairs among `tips` with about as much area within any reach, the most alike first."""
    level, between = shape.working, shape.medium.geodesics[np.ix_(tips, tips)]
    depths = geodesics.distances(level.graph, level.cells_of(shape.medium)[tips])
    options = []
    for one, other in combinations(range(len(tips)), 2):
        radii = between[one, other] * np.linspace(0.15, 0.6, 8)[:, None]
        here, there = ((depths[tip] <= radii) @ level.weights for tip in (one, other))
        if between[one, other] > 2 * STAYED:
            options.append((np.abs(np.log(here / there)).mean(), [one, other]))
    return [two for unlikeness, two in sorted(options) if unlikeness < TWIN_AREA]

"""How sure a match is, and where it is not."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shapecore.matching.contest import Contest
from shapecore.matching.refining import Fit, Side
from shapecore.matching.search import Search

# At each of these, confidence halves: the misfit after the close fit, a tear in the map, and the
# distance by which a nearly as good pose disagrees.
HALVING_MISFIT = 0.018
HALVING_TEAR = 0.02
HALVING_DISAGREEMENT = 0.15
# The mean misfit and the score above which shapes are too unlike to trust. Lower limits doubt
# more crouching scans, and higher ones trust more creatures turned back to front.
UNLIKE = 0.0072, 2.0
UNLIKE_WITH_LANDMARKS = 0.012, 4.0
ENOUGH_LANDMARKS = 4
# The share of either shape that may be without a counterpart, and the gap that means so.
LOST_SHARE = 0.04
LOST = 0.025
# A landmark is at odds with a pose that misses it by more than this, along the surface.
STRAY_LANDMARK = 0.15
# Landmarks have forced a pose if it scores worse than this multiple of the free one, plus this.
FORCED = 1.3, 0.35
MOST_NAMED = 4

UNLIKE_REASON = (
    "The shapes differ too much to be sure. If they do belong together, "
    "add landmarks on the head and on each hand and foot, or round the rim of a part."
)
LOST_REASON = (
    "Part of one shape found no place on the other. Add a landmark where confidence is low."
)
RIVAL_REASON = (
    "Another match fits about as well, so sides or limbs may be swapped. "
    "Try the next match, or add a landmark where confidence is low."
)
STRAY_REASON = (
    "The shapes fit much better without these landmarks: {}. "
    "Check that each is on the same place, and the same side, of both."
)


@dataclass(frozen=True, eq=False)
class Verdict:
    confidence: np.ndarray  # for each target vertex
    reason: str  # empty if the match is trusted
    doubtful_vertex: int | None


def verdict(contest: Contest, fit: Fit, target: Side) -> Verdict:
    """Judges a fit by itself and by its rivals. `target` is one of its sides."""
    shape, level = target.shape, target.shape.working
    disagreement = _disagreement(contest, fit, target is fit.fixed)
    doubts = shape.to_medium.blend @ shape.medium.blurred(disagreement, 1) / HALVING_DISAGREEMENT
    doubts = doubts**2 + (level.blurred(target.tears, 2) / HALVING_TEAR) ** 2
    doubts += level.blurred(target.misfits, 3) / HALVING_MISFIT**2
    reason = _stray_landmarks(contest, fit) or _fault(contest.search, fit)
    reason = reason or (RIVAL_REASON if disagreement.any() else "")

    surface = shape.ready.surface
    # A tip is the easiest place to put a landmark, and the one that tells most.
    merit = level.blurred(np.minimum(doubts, 4), 6) * level.weights / level.areas
    merit *= shape.medium.remoteness[shape.to_medium.cells]
    vertex = int(surface.vertex_of_cell[merit.argmax()]) if reason else None
    return Verdict(np.clip(surface.lift(1 / (1 + doubts)), 0, 1), reason, vertex)


def _disagreement(contest: Contest, fit: Fit, on_fixed: bool) -> np.ndarray:
    """For each medium point of one side, how far off a nearly as good pose puts its partner."""
    partners = [one.partners for one in (fit.candidate, *contest.close_rivals(fit.candidate))]
    maps = np.array([each.backward if on_fixed else each.forward for each in partners])
    other = fit.moving if on_fixed else fit.fixed
    return other.shape.medium.geodesics[maps[0], maps].max(axis=0)


def _stray_landmarks(contest: Contest, fit: Fit) -> str:
    """Names those that the fit could not meet, or met only by tearing the surface."""
    search, unguided = contest.search, contest.unguided
    is_forced = contest.fit(fit.candidate).score > FORCED[0] * unguided.score + FORCED[1]
    misses = search.landmark_misses(unguided.poses[0] if is_forced else fit.candidate)
    strays = [row for row in np.argsort(-misses)[:MOST_NAMED] if misses[row] > STRAY_LANDMARK]
    names = ", ".join(search.landmarks.names[row] for row in strays)
    return names and STRAY_REASON.format(names)


def _fault(search: Search, fit: Fit) -> str:
    """What is wrong with the fit itself, if anything."""
    sides = (fit.moving,) if search.partial else (fit.moving, fit.fixed)
    is_guided = len(search.landmarks) >= ENOUGH_LANDMARKS
    worst_misfit, worst_score = UNLIKE_WITH_LANDMARKS if is_guided else UNLIKE
    misfit = np.mean([_mean(side, np.sqrt(side.misfits)) for side in sides])
    if misfit > worst_misfit or fit.score > worst_score:
        return UNLIKE_REASON
    for side, other in zip(sides, (fit.fixed, fit.moving), strict=False):
        # By distance alone: a scan has both sides of a cape, where its model has one.
        gaps = KDTree(other.posed_working()[0]).query(side.posed_working()[0])[0]
        if _mean(side, side.shape.working.blurred(gaps, 2) > LOST) > LOST_SHARE:
            return LOST_REASON
    return ""


def _mean(side: Side, values: np.ndarray) -> float:
    return float(np.average(values, weights=side.shape.working.weights))

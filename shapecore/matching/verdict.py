"""How sure a match is, and where it is not."""

from dataclasses import dataclass

import numpy as np

from shapecore.matching.contest import Contest
from shapecore.matching.refining import Fit, Side

# At each of these, confidence halves: the misfit after the close fit, a tear in the map, and the
# distance by which a nearly as good pose disagrees.
HALVING_MISFIT = 0.018
HALVING_TEAR = 0.02
HALVING_DISAGREEMENT = 0.15
# A rival is nearly as good while its score is less than this many times the best.
CLOSE_CALL = 1.05
# The mean misfit above which shapes are too unlike to trust, without landmarks and with enough.
UNLIKE = 0.0085
UNLIKE_WITH_LANDMARKS = 0.014
ENOUGH_LANDMARKS = 4
# The share of either shape that may be without a counterpart, and the misfit that means so.
LOST_SHARE = 0.03
LOST = 0.03

UNLIKE_REASON = (
    "The shapes differ too much to be sure. If they do belong together, "
    "add landmarks on the head and on each hand and foot."
)
LOST_REASON = (
    "Part of one shape found no place on the other. Add a landmark where confidence is low."
)
RIVAL_REASON = (
    "Another match fits about as well, so sides or limbs may be swapped. "
    "Try the next match, or add a landmark where confidence is low."
)


@dataclass(frozen=True, eq=False)
class Verdict:
    confidence: np.ndarray  # for each target vertex
    reason: str  # empty if the match is trusted
    doubtful_vertex: int | None


def verdict(contest: Contest, fit: Fit, source: Side, target: Side) -> Verdict:
    """Judges a fit by itself and by its rivals."""
    search, candidate = contest.search, fit.candidate
    shape, level = target.shape, target.shape.working
    is_fixed = shape is search.fixed
    mine = candidate.partners.backward if is_fixed else candidate.partners.forward
    disagreement = np.zeros(len(mine))
    for rival in contest.fitted_rivals(fit):
        if rival.score < CLOSE_CALL * fit.score:
            partners = rival.candidate.partners
            theirs = partners.backward if is_fixed else partners.forward
            disagreement = np.maximum(disagreement, source.shape.medium.geodesics[mine, theirs])
    doubts = (shape.medium.blurred(disagreement, 1) / HALVING_DISAGREEMENT) ** 2
    doubts = shape.to_medium.blend @ doubts + level.blurred(target.misfits, 3) / HALVING_MISFIT**2
    doubts += (level.blurred(target.tears, 2) / HALVING_TEAR) ** 2

    judged = (target,) if search.partial else (source, target)
    misfit = np.mean([_mean(side, np.sqrt(side.misfits)) for side in judged])
    lost = max(
        _mean(side, side.shape.working.blurred(np.sqrt(side.misfits), 2) > LOST) for side in judged
    )
    guided = len(search.landmarks) >= ENOUGH_LANDMARKS
    LOG.append(
        (
            misfit,
            lost,
            candidate.score,
            fit.tearing,
            min([r.score for r in contest.fitted_rivals(fit)] or [9 * fit.score]) / fit.score,
            search._is_exhausted + 0.1 * len(contest._fits),
            _mean(target, 1 / (1 + doubts)),
        )
    )
    if misfit > (UNLIKE_WITH_LANDMARKS if guided else UNLIKE):
        reason = UNLIKE_REASON
    elif lost > LOST_SHARE:
        reason = LOST_REASON
    else:
        reason = RIVAL_REASON if disagreement.any() else ""

    surface = shape.ready.surface
    # A tip is the easiest place to put a landmark, and the one that tells most.
    merit = level.blurred(np.minimum(doubts, 4), 6) * level.weights / level.areas
    merit *= shape.medium.remoteness[shape.to_medium.cells]
    vertex = int(surface.vertex_of_cell[merit.argmax()]) if reason else None
    return Verdict(np.clip(surface.lift(1 / (1 + doubts)), 0, 1), reason, vertex)


def _mean(side: Side, values: np.ndarray) -> float:
    return float(np.average(values, weights=side.shape.working.weights))


LOG: list = []

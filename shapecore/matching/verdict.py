"""How sure a match is, and where it is not. One verdict judges a match, however it was found."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from shapecore.matching.hints import Pins
from shapecore.matching.rivals import disagreement
from shapecore.matching.score import Fit
from shapecore.surface import geodesics, geometry
from shapecore.surface.hierarchy import Surface
from shapecore.surface.level import Level

# At each of these, confidence halves: the cost of a point's misfit and of its tears in the score,
# and the distance by which a nearly as good pose disagrees.
HALVING_MISFIT, HALVING_TEAR, HALVING_DISAGREEMENT = 1.6, 1.5, 0.15
# The score above which shapes are too unlike to trust, with no landmarks and with enough.
UNLIKE, UNLIKE_WITH_LANDMARKS = 1.65, 3.0
ENOUGH_LANDMARKS = 4
# A small part fits somewhere more easily, so its score counts up to this much more; and its
# stretch this many times more.
LESS_EVIDENCE, STRETCHED_PART = 0.7, 3.0
# A doubt speaks of a part if this share of either shape lies beyond the other.
BEYOND = 0.1
# A rival is nearly as good within the noise of sampling, plus this share of the score above that of
# a clean fit.
SCORE_NOISE, CLOSE_CALL, CLEAN = 0.045, 0.1, 0.75
# A landmark is at odds with a pose that misses it by more than this, along the surface.
STRAY_LANDMARK = 0.1
# Landmarks have forced a pose if it scores worse than this multiple of the free one, plus this.
FORCED = 1.3, 0.2
MOST_NAMED = 4
# A doubt is about one region if that is less than this share of the surface.
REGION = 0.35

UNLIKE_REASON = (
    "The shapes differ too much to be sure, most of all {}. "
    "If they do belong together, add {}landmarks {}."
)
GUIDED_REASON = (
    "The shapes fit badly even with {} landmarks, most of all {}. "
    "Check those, and add a landmark there."
)
RIVAL_REASON = "Another match fits about as well: {}. Try the next match, or add a landmark {}."
STRAY_REASON = (
    "The shapes fit much better without these landmarks: {}. "
    "Check that each is on the same place, and the same side, of both."
)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks against a match, at each point of `level`, which is the target's."""

    level: Level
    misfits: np.ndarray  # as the score counts them
    tears: np.ndarray | float = 0.0
    overlap: np.ndarray | float = 1.0  # 0 where the target has no partner
    disagreement: np.ndarray | float = 0.0  # how far off a nearly as good pose puts the partner
    score: float = 0.0
    is_partial: bool = False
    misses: np.ndarray = field(default_factory=lambda: np.empty(0))  # of each landmark


class Verdict(NamedTuple):
    confidence: np.ndarray  # for each target vertex
    trusted: bool
    reason: str
    doubtful_vertex: int | None


def evidence_of(
    fit: Fit, finished: Fit, finalists: list[Fit], target: Surface, unguided: Fit | None
) -> Evidence:
    """For a searched match. `unguided` is the best fit without landmarks, if it was looked for."""
    pair, count, detail = fit.pair, finished.partners.count, target.detail
    moves = pair.moving.surface is target
    shape = pair.moving if moves else pair.fixed
    level, rows = (
        (finished.closest.moving, slice(count))
        if moves
        else (finished.closest.fixed, slice(count, None))
    )
    limit = fit.score + SCORE_NOISE * (1 + pair.is_partial)
    limit += CLOSE_CALL * max(fit.shape_score - CLEAN, 0)
    rivals = [disagreement(fit, one, shape) for one in finalists if one.score < limit]
    misses = fit.misses
    if unguided and fit.shape_score > FORCED[0] * unguided.shape_score + FORCED[1]:
        misses = replace(unguided, pair=pair).misses
    overlap = level.prolong(level.blurred(finished.partners.overlap[rows], 2), detail)
    is_left_out = shape.region.kept[shape.region.cells] != np.arange(len(detail))
    overlap[target.is_outside & is_left_out] = 0
    score = fit.shape_score * (1 + LESS_EVIDENCE * max(fit.missing))
    return Evidence(
        detail,
        level.prolong(level.blurred(finished.point_terms["misfit"][rows], 3), detail),
        level.prolong(level.blurred(finished.point_terms["tear"][rows], 2), detail),
        overlap,
        shape.medium.prolong(shape.medium.blurred(np.max(rivals, axis=0), 1), detail),
        score + STRETCHED_PART * pair.is_partial * fit.node_terms["stretch"].sum(),
        max(fit.missing) > BEYOND,
        misses,
    )


def judged(evidence: Evidence, target: Surface, pins: Pins) -> Verdict:
    level, fine = evidence.level, target.fine
    rivalry = np.broadcast_to(evidence.disagreement / HALVING_DISAGREEMENT, len(level)) ** 2
    doubts = (
        rivalry + (evidence.misfits / HALVING_MISFIT) ** 2 + (evidence.tears / HALVING_TEAR) ** 2
    )
    confidence = np.clip(2 * evidence.overlap - 0.5, 0, 1) / (1 + doubts)
    confidence = level.prolong(confidence, fine).clip(0, 1)[fine.welded.point_of_vertex]

    is_guided = len(pins) >= ENOUGH_LANDMARKS
    strays = [
        row
        for row in np.argsort(-evidence.misses)[:MOST_NAMED]
        if evidence.misses[row] > STRAY_LANDMARK
    ]
    is_unlike = evidence.score > (UNLIKE_WITH_LANDMARKS if is_guided else UNLIKE)
    if not (strays or is_unlike or rivalry.any()):
        return Verdict(confidence, True, "", None)

    # A tip is the easiest place to put a landmark, and the one that tells most.
    doubts = np.minimum(doubts if strays or is_unlike else rivalry, 4) * evidence.overlap
    merit = level.blurred(doubts, 8) * level.exposure * (0.3 + geometry.length(level.points))
    spot = int(merit.argmax())
    share = np.average(doubts > doubts[spot] / 3, weights=level.weights)
    place = _place(target, spot, pins)
    if strays:
        reason = STRAY_REASON.format(", ".join(pins.names[row] for row in strays))
    elif not is_unlike:
        doubt = (
            f"a limb may be swapped or turned {place}"
            if share < REGION
            else "the whole may be turned round"
        )
        reason = RIVAL_REASON.format(doubt, place)
    elif is_guided:
        reason = GUIDED_REASON.format(len(pins), place)
    else:
        where = "round the part's rim" if evidence.is_partial else "on the head, hands and feet"
        reason = UNLIKE_REASON.format(place, "more " * bool(len(pins)), where)
    return Verdict(
        confidence, False, reason, int(fine.vertices_near(fine.cells_of(level)[[spot]])[0])
    )


def _place(target: Surface, spot: int, pins: Pins) -> str:
    """Words for a point of the target's detail level: by a landmark near it, or by direction."""
    level = target.detail
    apart = geodesics.distances(level.graph, spot, 0.25)[target.detail_of_vertex[pins.pairs[:, 1]]]
    if np.isfinite(apart).any():
        return f"near {pins.names[apart.argmin()]}"
    offset = level.points[spot] / (np.abs(level.points).max(axis=0) + 1e-9)
    sides = [
        f"{'-+'[int(part > 0)]}{axis}"
        for part, axis in zip(offset, "XYZ", strict=True)
        if abs(part) > 0.45
    ]
    return f"towards the target's {' '.join(sides)}" if sides else "in the target's middle"

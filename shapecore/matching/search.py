"""Looking for the right pose: quick guesses first, and the rest unless one is plainly right."""

from dataclasses import replace

import numpy as np

from shapecore.matching import fits, guesses, overlap, proportions, variations
from shapecore.matching.alignments import alignments, mismatch
from shapecore.matching.pair import Pair
from shapecore.matching.rivals import distinct
from shapecore.matching.score import Fit, best
from shapecore.progress import Progress
from shapecore.threads import side_by_side

# Twists tried on the best fit's limbs: how far from the tips they reach, and their angles.
TWISTS, MORE_TWISTS = (0.3, (-1.3, 1.3)), (0.5, (-1.1, 1.1, -2.2, 2.2))
# The search ends early on a fit below this score, which then tears less than this.
PLAIN_SCORE, PLAIN_TEAR = 1.05, 0.04
# Above this unlikeness it goes on, with guesses by how the limbs branch.
OTHER_BUILD = 0.002
# Shapes are tried as they stand if their mismatch is below this, as few that are turned are.
UPRIGHT = 1.45
# With less strain than this the shape may be a symmetric prop, and is also tried turned round.
RIGID_STRAIN = 0.25
# Above this score one shape is also tried as a part of the other. If either has a rim, that is so
# above the second score, or with this share missing.
WHOLE_SCORE, OPEN_SCORE, OPEN_MISSING = 1.4, 0.5, 0.02
# A rig stiffens the shape, which raises its scores by about this.
RIGGED = 0.4
# A part is followed up within this factor of the whole's score, or must beat by as much a whole
# that fits well all over. It never counts above this score.
PROMISING, PART_SCORE = 1.5, 1.7
# A rival gets a close fit if its rough score is within this factor, and noise, of the best.
CHALLENGE, NOISE, FINALISTS = 1.2, 0.05, 3
# Landmarks that give a worse score than this are checked against a fit without them.
SUSPECT_SCORE = 0.8


def search(pair: Pair, progress: Progress, thorough: bool = False) -> list[Fit]:
    """Close fits of the best poses, no two alike, the best first."""
    progress(0, "Pairing the limbs")
    found = _first_fits(pair)
    if _is_plain(best(found)) and not (thorough or pair.moving.is_in_pieces):
        finalists = _finalists(found, thorough)
        if finalists[0].mean("tear") < PLAIN_TEAR:
            return finalists

    progress(0.25, "Trying other poses")
    found += guesses.by_layouts(pair, found)
    found = _varied(found)
    if not _is_whole(best(found)):
        progress(0.5, "Looking for a part")
        found += _as_part(best(found), pair)
    progress(0.8, "Fitting closely")
    return _finalists(found, thorough)


def unguided(fit: Fit) -> Fit | None:
    """The quick best fit without the landmarks, if they may have forced a poor one."""
    pair = fit.pair
    if len(pair.landmarks) < 2 or fit.shape_score < SUSPECT_SCORE or pair.is_partial:
        return None
    free = replace(pair, landmarks=pair.landmarks[:0], places=pair.places[:0], unlikeness=0)
    return fits.close_fit(fits.stretched(best(guesses.by_tips(free)), pair.unlikeness))


def _first_fits(pair: Pair) -> list[Fit]:
    levels, found = (pair.moving.medium, pair.fixed.medium), guesses.by_tips(pair)
    if mismatch(*levels, np.eye(3)) < UPRIGHT:
        found.append(guesses.from_rotation(pair, np.eye(3)))
    if best(found).node_terms["strain"].sum() < RIGID_STRAIN:
        found += [guesses.from_rotation(pair, one) for one in alignments(*levels, 3)]
    return variations.twisted(found, *TWISTS)


def _is_plain(fit: Fit) -> bool:
    """A head or a part has no limbs to go by, and fits fairly well in many ways."""
    is_good = fit.shape_score < PLAIN_SCORE and fits.unlikeness(fit) < OTHER_BUILD
    return is_good and not fit.pair.is_open


def _is_whole(fit: Fit) -> bool:
    """Whether it is good enough to show that neither shape is a part of the other."""
    score = fit.shape_score - RIGGED * (fit.pair.moving.bones is not None)
    if fit.pair.is_open:
        return score < OPEN_SCORE and max(fit.missing) < OPEN_MISSING
    return score < WHOLE_SCORE


def _varied(found: list[Fit]) -> list[Fit]:
    """More fits of one pair, made from the best of these."""
    pair, found = found[0].pair, variations.swapped(found)
    unlikeness = fits.unlikeness(best(found))
    is_poor = best(found).shape_score > PLAIN_SCORE or pair.moving.bones is not None
    if unlikeness < OTHER_BUILD or not is_poor or pair.is_partial:
        return variations.twisted(found, *MORE_TWISTS)
    found = proportions.by_structure(
        [fits.stretched(one, unlikeness) for one in distinct(found, 3)]
    )
    if best(found).shape_score > WHOLE_SCORE and not pair.moving.is_in_pieces:
        # The other shape meets other local minima.
        found += proportions.by_structure(guesses.by_tips(pair.swapped().with_builds(unlikeness)))
    return found


def _as_part(whole: Fit, pair: Pair) -> list[Fit]:
    """Fits in which one shape is a part of the other, if they promise to beat the `whole` one."""
    groups = []
    for part, starts in overlap.partial_pairs(pair):
        found = guesses.by_layouts(part) + [fits.rough_fit(part, start) for start in starts]
        groups.append([*found, guesses.from_maps(part, whole.maps_on(part))])
    first, *others = sorted(groups, key=lambda group: best(group).score)
    is_complete = whole.shape_score < PLAIN_SCORE and max(whole.missing) < OPEN_MISSING
    if best(first).score > whole.score * (1 / PROMISING if is_complete else PROMISING):
        return []
    found = _varied(first + guesses.by_tips(first[0].pair))
    if tidied := overlap.without_clutter(best(found)):
        more = _first_fits(tidied)
        found += more if _is_plain(best(more)) else _varied(more + guesses.by_layouts(tidied, more))
    found += [fit for group in others for fit in group]
    # Some region of almost anything suits a shape roughly.
    return [one for one in found if one.shape_score < PART_SCORE or not one.pair.is_partial]


def _finalists(found: list[Fit], thorough: bool) -> list[Fit]:
    limit = np.inf if thorough else CHALLENGE * best(found).score + NOISE
    chosen = distinct(found, FINALISTS + 2 * thorough, limit)
    unlikeness = fits.unlikeness(chosen[0])
    close = side_by_side(lambda fit: fits.close_fit(fits.stretched(fit, unlikeness)), chosen)
    return distinct(close, len(close))

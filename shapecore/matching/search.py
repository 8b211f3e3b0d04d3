"""Looking for the right pose: briefly when one stands out, and harder when none does."""

from itertools import combinations

import numpy as np

from shapecore.matching.assembly import layouts
from shapecore.matching.candidates import Candidate, Judge
from shapecore.matching.extremities import TIPS, pairings, tips
from shapecore.matching.hints import Describer, Landmarks, prior_costs
from shapecore.matching.levels import Shape
from shapecore.matching.spreading import Partners, Spreader
from shapecore.progress import Progress, stage

# Guesses made in each way, and how many of those that keep distances best are fitted.
PAIRINGS, FITTED_PAIRINGS = 10, 3
LAYOUTS, FITTED_LAYOUTS, RAW_LAYOUTS = 6, 4, 3
SWAPS = 4
# The search ends early below this score, if every other pose is worse by this factor.
EASY_SCORE = 0.75
EASY_LEAD = 1.2
# Mean geodesic distances between partners: below the first two guesses are one, and above the
# second two poses are rivals.
SAME_GUESS = 0.04
RIVALS = 0.07
# How much a layout is drawn to points that are as remote from the rest as the node is.
REMOTENESS_WEIGHT = 0.3
REMOTENESS_UNIT = 0.05
# Tips are twins if their remoteness differs by less than this share.
TWIN_TIPS = 0.12


class Search:
    """The poses found so far for one pair. If `partial`, `moving` is only a part of `fixed`."""

    def __init__(
        self,
        moving: Shape,
        fixed: Shape,
        landmarks: Landmarks,
        model: Describer | None,
        partial: bool = False,
    ) -> None:
        self.moving, self.fixed, self.landmarks, self.partial = moving, fixed, landmarks, partial
        self._has_model = model is not None
        self._prior = prior_costs(moving, fixed, landmarks, model)
        self._spreader = Spreader(moving, fixed, self._prior)
        self._judge = Judge(moving, fixed, landmarks, self._prior, cover=float(not partial))
        self._guesses: list[Partners] = []
        self._found: list[Candidate] = []
        self._is_exhausted = False

    def run(self, progress: Progress) -> None:
        """Finds a pose, and goes on unless it is clearly right."""
        if self._found:
            return
        progress(0, "Pairing the limbs")
        if not self.partial:
            starts = pairings(self.moving.medium, self.fixed.medium, self._prior, PAIRINGS)
            if len(self.landmarks) >= 3:
                starts.append(self.landmarks.medium_points(self.moving, self.fixed))
            if self._has_model:
                nodes = self.moving.to_coarse.samples
                starts.append((nodes, self._prior[nodes].argmin(axis=1)))
            self._fit_best(starts, FITTED_PAIRINGS)
            best, *rivals = self.ranked()
            if best.score < EASY_SCORE and all(r.score > EASY_LEAD * best.score for r in rivals):
                return
        self.exhaust(stage(progress, 0.3, 1))

    def exhaust(self, progress: Progress) -> None:
        """Tries everything else, once."""
        if self._is_exhausted:
            return
        moving, fixed, nodes = self.moving, self.fixed, self.moving.to_coarse.samples
        progress(0, "Trying other poses")
        prior = 2 * self._prior[nodes]
        if not self.partial:
            here, there = (
                s.medium.remoteness - s.medium.remoteness @ s.medium.weights
                for s in (moving, fixed)
            )
            prior += REMOTENESS_WEIGHT * np.log1p(
                ((here[nodes, None] - there) / REMOTENESS_UNIT) ** 2
            )
        laid = layouts(moving, fixed, prior, LAYOUTS)
        progress(0.4, "Trying other poses")
        self._found += map(self._judge.of_layout, laid if self.partial else laid[:RAW_LAYOUTS])
        if not self.partial:
            progress(0.6, "Trying other poses")
            self._fit_best([(nodes, layout.landed) for layout in laid], FITTED_LAYOUTS)
            progress(0.8, "Trying other poses")
            self._fit_best(self._with_limbs_swapped(self.ranked()[0]), SWAPS)
        self._is_exhausted = True

    def ranked(self, after: Candidate | None = None) -> list[Candidate]:
        """The best candidate of each really different pose, best first; without that of `after`."""
        kept = [after] if after else []
        for candidate in sorted(self._found, key=lambda candidate: candidate.score):
            if all(self._apart(candidate.partners, other.partners) > RIVALS for other in kept):
                kept.append(candidate)
        return kept[1:] if after else kept

    def _apart(self, one: Partners, other: Partners) -> float:
        apart = self.fixed.medium.geodesics[one.forward, other.forward]
        return float(np.average(apart, weights=self.moving.medium.weights))

    def _fit_best(self, starts: list[tuple[np.ndarray, np.ndarray]], count: int) -> None:
        spread = [self._spreader.spread(*start) for start in starts]
        known = len(self._guesses)
        for partners in sorted(spread, key=self._spreader.distortion):
            is_new = all(self._apart(partners, other) > SAME_GUESS for other in self._guesses)
            if is_new and len(self._guesses) < known + count:
                self._guesses.append(partners)
                self._found.append(self._judge.of_partners(partners))

    def _with_limbs_swapped(self, candidate: Candidate) -> list[tuple[np.ndarray, np.ndarray]]:
        """Starts that are like `candidate`, except that two like limbs have changed places."""
        level, nodes = self.moving.medium, self.moving.to_coarse.samples
        forward, remoteness = candidate.partners.forward, level.remoteness
        twins = sorted(
            combinations(tips(level, TIPS), 2), key=lambda pair: np.ptp(remoteness[[*pair]])
        )
        starts = []
        for one, other in twins[:SWAPS]:
            span = level.geodesics[one, other]
            if abs(remoteness[one] - remoteness[other]) < TWIN_TIPS * remoteness[one]:
                body = nodes[level.geodesics[[one, other]][:, nodes].min(axis=0) > 0.575 * span]
                ends = np.repeat([one, other], 8)
                starts.append((np.r_[body, ends], forward[np.r_[body, ends[::-1]]]))
        return starts

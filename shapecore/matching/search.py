"""Looking for the right pose: a few quick guesses, and on request all the others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from shapecore.matching.assembly import layouts
from shapecore.matching.candidates import Candidate, Judge
from shapecore.matching.extremities import pairings
from shapecore.matching.hints import Describer, Landmarks, prior_costs
from shapecore.matching.levels import Shape
from shapecore.matching.limbs import coarse_limbs
from shapecore.matching.patches import patch_costs
from shapecore.matching.pieces import part_costs
from shapecore.matching.spreading import Partners, Spreader, Start
from shapecore.matching.variations import combined, with_limbs_swapped
from shapecore.progress import Progress
from shapecore.threads import side_by_side

# Guesses made in each way, and how many of those that keep distances best are fitted.
PAIRINGS, FITTED_PAIRINGS = 10, 3
LAYOUTS, FITTED_LAYOUTS, RAW_LAYOUTS = 6, 4, 3
FITTED_SWAPS = 4
# Rounds of spreading. A swap gets few, or the limbs would drift back before they are judged.
ROUNDS, SWAP_ROUNDS = 3, 1
# How much the look of the surface counts in spreading, beside the hints.
LOOK_WEIGHT = 2.0
# Twists tried on the best pose's limbs: how far from the tips they reach, and their angles.
TWISTS = (0.3, (-1.3, 1.3, np.pi))
MORE_TWISTS = (0.5, (-1.1, 1.1, -2.2, 2.2))
# Mean geodesic distances between partners: below the first two guesses are one, and above the
# second two poses are rivals.
SAME_GUESS = 0.04
RIVALS = 0.045
# How much a layout is drawn to points that are as remote from the rest as the node is.
REMOTENESS_WEIGHT = 0.3
REMOTENESS_UNIT = 0.05
# How far the last layout may stray from the best pose.
NEARBY = 0.1
# What it costs to put a loose part on one of another size.
PART_WEIGHT = 0.4


class Search:
    """The poses found so far for one pair. If `partial`, `moving` is only a part of `fixed`."""

    def __init__(
        self,
        moving: Shape,
        fixed: Shape,
        landmarks: Landmarks,
        model: Describer | None,
        partial: bool,
    ) -> None:
        self.moving, self.fixed, self.landmarks, self.partial = moving, fixed, landmarks, partial
        self._nodes, self._has_model = moving.to_coarse.samples, model is not None
        self._prior = prior_costs(moving, fixed, landmarks, model)
        self._prior += PART_WEIGHT * part_costs(moving, fixed)
        self._judge = Judge(moving, fixed, landmarks, self._prior, cover=float(not partial))
        self._guesses: list[Partners] = []
        self._found: list[Candidate] = []
        self._has_begun = self._is_exhausted = False

    @cached_property
    def _looks(self) -> np.ndarray:
        return patch_costs(self.moving, self.fixed)

    @cached_property
    def _spreader(self) -> Spreader:
        prior = self._prior + LOOK_WEIGHT * self._looks.min(axis=1)
        return Spreader(self.moving, self.fixed, prior)

    @property
    def best(self) -> Candidate:
        return min(self._found, key=lambda candidate: candidate.score)

    def adopt(self, poses: Sequence[Candidate]) -> None:
        """Fits and judges, under this search's hints, what another one found."""
        self._found += [self._judge.of_motions(one.motions, one.partners.backward) for one in poses]

    def begin(self) -> None:
        """Makes the guesses that are enough for most whole shapes, once."""
        if not (self._has_begun or self.partial):
            self._fit_best(self._first_starts(), FITTED_PAIRINGS, ROUNDS)
            self._twist(*TWISTS)
        self._has_begun = True

    def exhaust(self, progress: Progress) -> None:
        """Tries everything else, once."""
        if self._is_exhausted:
            return
        self.begin()
        moving, fixed, nodes = self.moving, self.fixed, self._nodes
        progress(0, "Trying other poses")
        laid = layouts(moving, fixed, self._layout_costs(self._remoteness_costs()), LAYOUTS)
        self._found += map(self._judge.of_layout, laid if self.partial else laid[:RAW_LAYOUTS])
        progress(0.3, "Trying other poses")
        if not self.partial:
            self._fit_best([(nodes, layout.landed) for layout in laid], FITTED_LAYOUTS, ROUNDS)
            swaps = with_limbs_swapped(moving, self.best.partners.forward)
            self._fit_best(swaps, FITTED_SWAPS, SWAP_ROUNDS)
        progress(0.6, "Trying other poses")
        self._combine()
        strays = (fixed.medium.geodesics[self.best.partners.forward[nodes]] / NEARBY) ** 2
        (nearby,) = layouts(moving, fixed, self._layout_costs(strays), 1, brief=True)
        self._found.append(self._judge.of_layout(nearby))
        self._twist(*MORE_TWISTS)
        self._is_exhausted = True

    def rivals(self, chosen: Candidate) -> list[Candidate]:
        """The best candidate of each pose that is really not `chosen`'s, best first."""
        kept = [chosen]
        for candidate in sorted(self._found, key=lambda candidate: candidate.score):
            if all(self.differ(candidate, other) for other in kept):
                kept.append(candidate)
        return kept[1:]

    def landmark_misses(self, candidate: Candidate) -> np.ndarray:
        """How far along the surface `candidate` is from meeting each landmark."""
        here, there = self.landmarks.medium_points(self.moving, self.fixed)
        return self.fixed.medium.geodesics[candidate.partners.forward[here], there]

    def differ(self, one: Candidate, other: Candidate) -> bool:
        """Whether they are two poses, and not two tries at one."""
        return self._apart(one.partners, other.partners) > RIVALS

    def _first_starts(self) -> list[Start]:
        starts = pairings(self.moving.medium, self.fixed.medium, self._prior, PAIRINGS)
        if len(self.landmarks) >= 3:
            starts.append(self.landmarks.medium_points(self.moving, self.fixed))
        if self._has_model:
            starts.append((self._nodes, self._prior[self._nodes].argmin(axis=1)))
        return starts

    def _layout_costs(self, extra: np.ndarray) -> np.ndarray:
        return self._looks[self._nodes] + (2 * self._prior[self._nodes] + extra)[:, None]

    def _remoteness_costs(self) -> np.ndarray:
        levels = self.moving.medium, self.fixed.medium
        here, there = (level.remoteness - level.remoteness @ level.weights for level in levels)
        unlike = np.log1p(((here[self._nodes, None] - there) / REMOTENESS_UNIT) ** 2)
        return (0 if self.partial else REMOTENESS_WEIGHT) * unlike

    def _apart(self, one: Partners, other: Partners) -> float:
        apart = self.fixed.medium.geodesics[one.forward, other.forward]
        return float(apart @ self.moving.medium.weights)

    def _fit_best(self, starts: list[Start], count: int, rounds: int) -> None:
        spread = side_by_side(lambda start: self._spreader.spread(start, rounds), starts)
        known = len(self._guesses)
        for partners in sorted(spread, key=self._spreader.distortion):
            is_new = all(self._apart(partners, other) > SAME_GUESS for other in self._guesses)
            if is_new and len(self._guesses) < known + count:
                self._guesses.append(partners)
                self._found.append(self._judge.of_partners(partners))

    def _twist(self, reach: float, angles: tuple[float, ...]) -> None:
        best = self.best
        for angle in angles:
            motions = self.moving.remembered(coarse_limbs).twisted(best.motions, angle, reach)
            self._found.append(self._judge.of_motions(motions, best.partners.backward))
        self._combine()

    def _combine(self) -> None:
        start = combined(self.moving, self.best, self._found)
        if start is not None:
            self._found.append(self._judge.of_motions(*start))

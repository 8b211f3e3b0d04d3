"""Choosing among poses by their close fits, which show tears that the rough ones hide."""

from shapecore.matching.candidates import Candidate
from shapecore.matching.refining import Fit, refined
from shapecore.matching.search import Search
from shapecore.progress import Progress, stage

# The search ends early if its best pose scores below the first, and tears less than the second.
EASY_SCORE = 0.65
EASY_TEARING = 0.3
# Rivals that get a close fit, if their rough scores are within this factor of the best.
MOST_CHALLENGERS = 2
CHALLENGE = 1.35
# Even a right pose tears this much, so a rival that would lose with it needs no fit.
LEAST_TEARING = 0.1


class Contest:
    """The close fits of one search's candidates, each made once."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self._fits: dict[Candidate, Fit] = {}
        self._winner: Fit | None = None

    def fit(self, candidate: Candidate) -> Fit:
        if candidate not in self._fits:
            self._fits[candidate] = refined(self.search, candidate)
        return self._fits[candidate]

    def winner(self, progress: Progress) -> Fit:
        """The best fit: found briefly if one is plainly right, and else with every means."""
        if self._winner is None:
            progress(0, "Pairing the limbs")
            if not self._is_easy():
                self.search.exhaust(stage(progress, 0.25, 0.7))
            progress(0.7, "Fitting")
            best = self.fit(self.search.best)
            for rival in self.search.rivals(best.candidate)[:MOST_CHALLENGERS]:
                if rival.score < min(CHALLENGE * best.candidate.score, best.score - LEAST_TEARING):
                    progress(0.85, "Fitting a rival")
                    self.fit(rival)
            self._winner = min(self._fits.values(), key=lambda fit: fit.score)
        return self._winner

    def fitted_rivals(self, fit: Fit) -> list[Fit]:
        """The fits made so far of poses that are really not this one."""
        others = self._fits.values()
        return [other for other in others if self.search.differ(fit.candidate, other.candidate)]

    def _is_easy(self) -> bool:
        search = self.search
        if search.partial:
            return False
        search.begin()
        if search.moving.is_in_pieces or search.best.score > EASY_SCORE:
            return False
        return self.fit(search.best).tearing < EASY_TEARING

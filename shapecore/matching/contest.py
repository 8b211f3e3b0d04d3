"""Choosing among poses by their close fits, which show tears that the rough ones hide."""

from dataclasses import dataclass

import numpy as np

from shapecore.matching.candidates import Candidate
from shapecore.matching.refining import Fit, polished, refined
from shapecore.matching.search import Search
from shapecore.progress import Progress, stage

# The search ends early if its best pose scores below the first, and tears less than the second.
EASY_SCORE = 0.8
EASY_TEARING = 0.16
# Rivals that get a close fit, if their rough scores are within this factor of the best.
MOST_CHALLENGERS = 2
CHALLENGE = 1.35
# Even a right pose tears about this much, so a rival that would lose with it needs no fit.
LEAST_TEARING = 0.1
# A rival is nearly as good within this share of the score.
CLOSE_CALL = 0.15
# Sampling alone moves a score this much, however low it is.
SCORE_NOISE = 0.08
# No pose is handed on to a search with landmarks if the first guesses score worse than this.
HOPELESS = 1.0
# One that is handed on stands if it misses no landmark by more than this, along the surface.
LANDMARK_MISS = 0.08


@dataclass(frozen=True, eq=False)
class Finalists:
    """What a search without landmarks hands on: its winner, first, and the close rivals."""

    poses: tuple[Candidate, ...] = ()
    score: float = np.inf  # of the winner's fit


class Contest:
    """The close fits of one search's candidates, each made once."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self._fits: dict[Candidate, Fit] = {}
        self._winner: Fit | None = None
        self._first_score: float | None = None
        self.unguided = Finalists()

    def fit(self, candidate: Candidate) -> Fit:
        if candidate not in self._fits:
            self._fits[candidate] = refined(self.search, candidate)
        return self._fits[candidate]

    def polished(self, candidate: Candidate) -> Fit:
        return polished(self.search, self.fit(candidate))

    def winner(self, progress: Progress) -> Fit:
        """The best fit: found briefly if one is plainly right, and else with every means."""
        if self._winner is None:
            progress(0, "Pairing the limbs")
            if not (self._unguided_stands() or self._is_easy()):
                self.search.exhaust(stage(progress, 0.25, 0.7))
            progress(0.7, "Fitting")
            best = self.fit(self.search.best)
            hope = best.score + _margin(best) - min(best.tearing / 2, LEAST_TEARING)
            for rival in self.search.rivals(best.candidate)[:MOST_CHALLENGERS]:
                if rival.score < min(CHALLENGE * best.candidate.score + SCORE_NOISE, hope):
                    progress(0.85, "Fitting a rival")
                    self.fit(rival)
            self._winner = min(self._fits.values(), key=lambda fit: fit.rank)
        return self._winner

    def finalists(self, progress: Progress) -> Finalists:
        if self._begun() > HOPELESS:
            return Finalists()
        winner = self.winner(progress)
        return Finalists((winner.candidate, *self.close_rivals(winner.candidate)), winner.score)

    def close_rivals(self, candidate: Candidate) -> list[Candidate]:
        """The other poses fitted so far that are nearly as good as this one, or better."""
        own = self.fit(candidate)
        close = (one.candidate for one in self._fits.values() if one.rank < own.rank + _margin(own))
        return [rival for rival in close if self.search.differ(candidate, rival)]

    def _unguided_stands(self) -> bool:
        known = self.unguided.poses
        self.search.adopt(known)
        return any(self.search.landmark_misses(pose).max() < LANDMARK_MISS for pose in known)

    def _begun(self) -> float:
        """The best score of the first guesses."""
        if self._first_score is None:
            self.search.begin()
            self._first_score = self.search.best.score
        return self._first_score

    def _is_easy(self) -> bool:
        search = self.search
        if search.partial or self._begun() > EASY_SCORE or search.moving.is_in_pieces:
            return False
        return self.fit(search.best).tearing < EASY_TEARING


def _margin(fit: Fit) -> float:
    return max(CLOSE_CALL * fit.score, SCORE_NOISE)

"""Choosing a training's settings, and scoring it, on shapes that it has not seen."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from shapecore.learning.mfamml import Settings
from shapecore.progress import Progress
from shapecore.retrieval.measures import average_precision, peer_ranks
from shapecore.retrieval.metric import Lesson
from shapecore.retrieval.ranking import Ranking, plain_distances
from shapecore.retrieval.views import weighted_views

# What cross-validation chooses from. Each list starts with what overfits least.
# The pairs are neighbours and shrinkage; many neighbours join a class of unlike things.
CAUTIONS = ((3, 0.8), (3, 0.4), (3, 0.1), (40, 0.1))
DIMENSIONS = (8, 3, 20)
# Shares of the untrained distance. Some always stays, for kinds that the labels do not cover.
RETAINED = (0.5, 0.1, 0.85)
# More lets the views that see little lead the others astray.
COUPLING = 0.3
FOLDS = 5
# Held-out shapes searched for in each fold. More steady the score, and slow large trainings.
MOST_QUERIES = 60
# A right hit that is only this much nearer than a wrong one is counted as partly lost.
NARROW_MARGIN = 0.1
# A bolder candidate has to gain at least this, since a few hundred shapes cannot prove less.
NEGLIGIBLE_RISK = 0.03


class CrossValidation:
    """Labelled descriptions, with each class dealt round the folds."""

    def __init__(self, descriptions: np.ndarray, classes: np.ndarray, progress: Progress) -> None:
        order = np.argsort(classes, kind="stable")
        # A shape alone in its class has nothing to find.
        order = order[np.bincount(classes)[classes[order]] > 1]
        self._folds = []
        for number in range(min(FOLDS, len(order))):
            progress(number / FOLDS, "Finding the margins")
            self._folds.append(_Fold(descriptions, classes, order[number::FOLDS]))

    def best_choice(self, progress: Progress) -> tuple[Settings, float]:
        """The most cautious settings and retained share within a standard error of the best."""
        candidates = [Settings(d, *pair, COUPLING) for pair, d in product(CAUTIONS, DIMENSIONS)]
        risks: dict[tuple[Settings, float], list[float]] = defaultdict(list)
        for step, (fold, settings) in enumerate(tries := list(product(self._folds, candidates))):
            progress(step / len(tries), "Choosing the settings")
            learned = fold.distances(fold.views(settings, 0)[:1])
            for share in RETAINED:
                risks[settings, share].extend(
                    fold.risks(share * fold.untrained + (1 - share) * learned)
                )
        best = np.array(min(risks.values(), key=sum))
        enough = best.mean() + best.std() / np.sqrt(len(best)) + NEGLIGIBLE_RISK
        choices = ((settings, share) for share, settings in product(RETAINED, candidates))
        return next(choice for choice in choices if np.mean(risks[choice]) <= enough)

    def scores(self, settings: Settings, retained: float) -> tuple[float, float]:
        """The mean average precision of the held-out shapes, untrained and trained."""
        before, after = [], []
        for fold in self._folds:
            before += fold.precisions(weighted_views(fold.descriptions))
            after += fold.precisions(fold.views(settings, retained))
        return float(np.mean(before)), float(np.mean(after))


class _Fold:
    """Some shapes held out, to be searched for with what the others teach."""

    def __init__(self, descriptions: np.ndarray, classes: np.ndarray, held_out: np.ndarray) -> None:
        self.descriptions, self.classes = descriptions, classes
        self.queries = held_out[:: len(held_out) // MOST_QUERIES + 1]
        self._lesson = Lesson(np.delete(descriptions, held_out, 0), np.delete(classes, held_out))
        self.untrained = self.distances(weighted_views(descriptions))

    def views(self, settings: Settings, retained: float) -> list[np.ndarray]:
        """Every shape's, trained. Among fewer shapes, fewer neighbours reach as far."""
        fewer = replace(settings, neighbours=settings.neighbours * (FOLDS - 1) // FOLDS)
        return self._lesson.metric(fewer, retained).views(self.descriptions)

    def distances(self, views: list[np.ndarray]) -> np.ndarray:
        """(queries, shapes), without regard for families."""
        return plain_distances([view[self.queries] for view in views], views)

    def risks(self, distances: np.ndarray) -> np.ndarray:
        """(queries,) the share of right hits that the nearest wrong one beats, or nearly does.

        Unlike a precision, it still tells two metrics apart when both make no mistake.
        """
        is_peer = self.classes[self.queries, None] == self.classes
        nearest_wrong = np.where(is_peer, np.inf, distances).min(axis=1, keepdims=True)
        is_peer[np.arange(len(self.queries)), self.queries] = False
        lead = np.log((nearest_wrong + 1e-9) / (distances + 1e-9))
        return np.mean(1 - np.tanh(lead / NARROW_MARGIN), axis=1, where=is_peer) / 2

    def precisions(self, views: list[np.ndarray]) -> list[float]:
        """Each query's average precision, in the search that a user would get."""
        ranking = Ranking(views)
        searches = (peer_ranks(ranking.distances_from(q), self.classes, q) for q in self.queries)
        return [average_precision(ranks) for ranks in searches]

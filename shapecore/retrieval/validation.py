"""Choosing a training's settings, and scoring it, on shapes that it has not seen."""

from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from shapecore.learning.mfamml import Settings
from shapecore.progress import Progress
from shapecore.retrieval.embedding import Embedding, euclidean
from shapecore.retrieval.measures import average_precision, peer_ranks
from shapecore.retrieval.metric import Metric, MetricLearner
from shapecore.retrieval.ranking import ranked_table

# What cross-validation chooses from. Each list starts with what is safest on most collections.
# The pairs are neighbours and shrinkage; many neighbours join a class of unlike things.
REGULARISATIONS = ((10, 0.1), (10, 0.5), (3, 0.1), (40, 0.1))
DIMENSIONS = (8, 3, 20)
# Shares of the untrained distance. Some always stays, for kinds that the labels do not cover.
RETAINED = (0.6, 0.1, 0.85)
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
        self._folds, plain = [], Embedding.of(descriptions, descriptions[0])
        for number in range(min(FOLDS, len(order))):
            progress(number / FOLDS, "Learning the kinds")
            self._folds.append(_Fold(descriptions, plain, classes, order[number::FOLDS]))

    def best_choice(self, progress: Progress) -> tuple[Settings, float]:
        """The most cautious settings and retained share within a standard error of the best."""
        candidates = [
            Settings(d, *pair, COUPLING) for pair, d in product(REGULARISATIONS, DIMENSIONS)
        ]
        risks: dict[tuple[Settings, float], list[float]] = defaultdict(list)
        for step, (fold, settings) in enumerate(tries := list(product(self._folds, candidates))):
            progress(step / len(tries), "Choosing the settings")
            learned = fold.learned_distances(settings)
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
            before += fold.precisions(None)
            after += fold.precisions(fold.metric(settings, retained))
        return float(np.mean(before)), float(np.mean(after))


class _Fold:
    """Some shapes held out, to be searched for with what the others teach."""

    def __init__(
        self, descriptions: np.ndarray, plain: Embedding, classes: np.ndarray, held_out: np.ndarray
    ) -> None:
        self._descriptions, self._plain, self.classes = descriptions, plain, classes
        self.queries = held_out[:: len(held_out) // MOST_QUERIES + 1]
        known = np.delete(descriptions, held_out, 0), np.delete(classes, held_out)
        self._learner = MetricLearner(*known)
        self.untrained = plain.take(self.queries).distances(plain)

    def metric(self, settings: Settings, retained: float) -> Metric:
        """Among fewer shapes, fewer neighbours reach as far."""
        fewer = replace(settings, neighbours=settings.neighbours * (FOLDS - 1) // FOLDS)
        return self._learner.metric(fewer, retained)

    def learned_distances(self, settings: Settings) -> np.ndarray:
        """(queries, shapes), with nothing of the untrained distance and no re-ranking."""
        learned = self.metric(settings, 0).project(self._descriptions)
        learned -= learned[0].copy()
        return euclidean(learned[self.queries], learned)

    def risks(self, distances: np.ndarray) -> np.ndarray:
        """(queries,) the share of right hits that the nearest wrong one beats, or nearly does.

        Unlike a precision, it still tells two metrics apart when both make no mistake.
        """
        is_peer = self.classes[self.queries, None] == self.classes
        nearest_wrong = np.where(is_peer, np.inf, distances).min(axis=1, keepdims=True)
        is_peer[np.arange(len(self.queries)), self.queries] = False
        lead = np.log((nearest_wrong + 1e-9) / (distances + 1e-9))
        return np.mean(1 - np.tanh(lead / NARROW_MARGIN), axis=1, where=is_peer) / 2

    def precisions(self, metric: Metric | None) -> list[float]:
        """Each query's average precision, in the search that a user would get."""
        shapes, rows = self._plain, self._descriptions
        table = ranked_table(
            metric.applied(shapes, rows, rows[0]) if metric else shapes, self.queries
        )
        searches = zip(table, self.queries, strict=True)
        return [average_precision(peer_ranks(row, self.classes, q)) for row, q in searches]

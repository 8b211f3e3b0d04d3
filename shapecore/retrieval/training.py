"""Training a retrieval model on labelled shapes, with its settings chosen by cross-validation."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from shapecore.learning.mfamml import MultiViewProblem, Settings
from shapecore.progress import Progress, stage
from shapecore.retrieval.index import Index
from shapecore.retrieval.labels import labelled_rows
from shapecore.retrieval.measures import average_precision, peer_ranks
from shapecore.retrieval.model import Metric, RetrievalModel, TrainingReport
from shapecore.retrieval.ranking import Ranking, plain_distances
from shapecore.retrieval.views import VIEWS, weighted_views
from shapecore.threads import one_blas_thread

DIMENSIONS = (3, 8, 20)
SHRINKAGES = (0.5, 0.15, 0.03)
COUPLING = 0.3
# Shares of the untrained distance. Some always stays, for kinds that the labels do not cover.
RETAINED = (0.15, 0.6)
FOLDS = 5
# Held-out shapes searched for in each fold. More steady the score, and slow large trainings.
MOST_QUERIES = 60
# A right hit that is only this much nearer than a wrong one is counted as partly lost.
NARROW_MARGIN = 0.1


def train_retrieval(
    index: Index, labels: Mapping[str, str], progress: Progress | None = None
) -> RetrievalModel:
    """Learns to tell the classes apart. `labels` gives a class to any of the index's names.

    Two classes need two shapes each. The model's `report` says whether training helped.
    """
    rows, classes = labelled_rows(index, labels)
    descriptions = index.descriptions[rows]
    with one_blas_thread():
        folds = []
        for number, held_out in enumerate(_held_out(classes)):
            stage(progress, 0, 0.3)(number / FOLDS, "Finding the margins")
            folds.append(_Fold(descriptions, classes, held_out))
        settings, retained = _best_choice(folds, stage(progress, 0.3, 0.8))
        stage(progress)(0.8, "Scoring")
        before = [fold.precisions(None) for fold in folds]
        after = [fold.precisions(fold.lesson.metric(settings, retained)) for fold in folds]
        metric = Lesson(descriptions, classes).metric(settings, retained)
    stage(progress)(1, "Scoring")
    scores = (float(np.concatenate(precisions).mean()) for precisions in (before, after))
    return RetrievalModel(metric, TrainingReport(len(rows), len(set(classes)), *scores))


class Lesson:
    """Labelled descriptions, from which a metric follows for any settings."""

    def __init__(self, descriptions: np.ndarray, classes: np.ndarray) -> None:
        self._problem = MultiViewProblem(weighted_views(descriptions), classes)
        self._sample = descriptions[:: len(descriptions) // MOST_QUERIES + 1]

    def metric(self, settings: Settings, retained: float) -> Metric:
        """Scaled so that shapes are as far apart, on average, as they are untrained."""
        solved = zip(self._problem.solve(settings), VIEWS, strict=True)
        projections = [view.weight * projection for projection, view in solved]
        learned, *untrained = Metric(projections, 1.0).views(self._sample)
        wanted, found = (plain_distances(v, v).mean() for v in (untrained, [learned]))
        scale = (1 - retained) * wanted / max(found, 1e-3)
        return Metric([(scale * p).astype(np.float32) for p in projections], retained)


class _Fold:
    """Some shapes held out, to be searched for with what the others teach."""

    def __init__(self, descriptions: np.ndarray, classes: np.ndarray, held_out: np.ndarray) -> None:
        self.descriptions, self.classes = descriptions, classes
        self.queries = held_out[:: len(held_out) // MOST_QUERIES + 1]
        self.lesson = Lesson(np.delete(descriptions, held_out, 0), np.delete(classes, held_out))

    def distances(self, views: list[np.ndarray]) -> np.ndarray:
        """(queries, shapes), without regard for families."""
        return plain_distances([view[self.queries] for view in views], views)

    def risk(self, distances: np.ndarray) -> float:
        """The share of right hits that the nearest wrong one beats, or nearly does.

        Unlike a precision, it still tells two metrics apart when both make no mistake.
        """
        is_peer = self.classes[self.queries, None] == self.classes
        nearest_wrong = np.where(is_peer, np.inf, distances).min(axis=1, keepdims=True)
        is_peer[np.arange(len(self.queries)), self.queries] = False
        lead = np.log((nearest_wrong + 1e-9) / (distances + 1e-9))[is_peer]
        return float(np.mean(1 - np.tanh(lead / NARROW_MARGIN)) / 2)

    def precisions(self, metric: Metric | None) -> list[float]:
        """Each query's average precision, in the search that a user would get."""
        ranking = Ranking((metric.views if metric else weighted_views)(self.descriptions))
        searches = (peer_ranks(ranking.distances_from(q), self.classes, q) for q in self.queries)
        return [average_precision(ranks) for ranks in searches]


def _held_out(classes: np.ndarray) -> list[np.ndarray]:
    """Each class is dealt round the folds. A shape alone in its class has nothing to find."""
    order = np.argsort(classes, kind="stable")
    order = order[np.bincount(classes)[classes[order]] > 1]
    return [order[fold::FOLDS] for fold in range(min(FOLDS, len(order)))]


def _best_choice(folds: list[_Fold], progress: Progress) -> tuple[Settings, float]:
    candidates = [Settings(*pair, COUPLING) for pair in product(DIMENSIONS, SHRINKAGES)]
    risks = dict.fromkeys(product(candidates, RETAINED), 0.0)
    for number, fold in enumerate(folds):
        untrained = fold.distances(weighted_views(fold.descriptions))
        for step, settings in enumerate(candidates):
            progress((number + step / len(candidates)) / len(folds), "Choosing the settings")
            learned = fold.distances(fold.lesson.metric(settings, 0).views(fold.descriptions)[:1])
            for share in RETAINED:
                risks[settings, share] += fold.risk((1 - share) * learned + share * untrained)
    return min(risks, key=risks.__getitem__)

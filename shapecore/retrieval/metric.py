"""A distance between descriptions, learned from labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapecore.learning.mfamml import MultiViewProblem, Settings
from shapecore.linear import product
from shapecore.retrieval.embedding import Embedding, euclidean
from shapecore.retrieval.views import VIEWS, View, vector_views

# Shapes whose distances set a metric's scale.
SCALE_SAMPLE = 100


@dataclass(frozen=True, eq=False)
class Metric:
    """MFAMML's distance, plus a share of the untrained one for kinds that it has never seen."""

    projections: dict[View, np.ndarray]  # (vector size, dimensions), for the views that it knows
    retained: float

    def project(self, descriptions: np.ndarray) -> np.ndarray:
        """(n, d) the projected views end to end, of those that the descriptions have too."""
        vectors = vector_views(descriptions)
        shared = (view for view in vectors if view in self.projections)
        return np.hstack([product(vectors[view], self.projections[view]) for view in shared])

    def applied(self, plain: Embedding, descriptions: np.ndarray, origin: np.ndarray) -> Embedding:
        """`plain`, which is `Embedding.of(descriptions, origin)`, under this metric."""
        learned = self.project(descriptions) - self.project(origin[None])
        return replace(plain, learned=learned, retained=self.retained)


def embed(descriptions: np.ndarray, origin: np.ndarray, metric: Metric | None) -> Embedding:
    """The descriptions, ready to be compared under `metric`, or untrained."""
    plain = Embedding.of(descriptions, origin)
    return metric.applied(plain, descriptions, origin) if metric else plain


class MetricLearner:
    """Labelled descriptions, from which a metric follows for any settings."""

    def __init__(
        self, descriptions: np.ndarray, classes: np.ndarray, views: Sequence[View] = VIEWS
    ) -> None:
        vectors = vector_views(descriptions)
        self._weights = {view: view.pose_free + view.spatial for view in views if view in vectors}
        weighted = [weight * vectors[view] for view, weight in self._weights.items()]
        self._problem = MultiViewProblem(weighted, classes)
        self._sample = descriptions[:: len(descriptions) // SCALE_SAMPLE + 1]
        plain = Embedding.of(self._sample, self._sample[0])
        self._mean_distance = float(plain.distances(plain).mean())

    def metric(self, settings: Settings, retained: float) -> Metric:
        """Scaled so that shapes are as far apart, on average, as they are untrained."""
        solved = zip(self._weights.items(), self._problem.solve(settings), strict=True)
        projections = {view: weight * projection for (view, weight), projection in solved}
        learned = Metric(projections, 0).project(self._sample)
        found = max(euclidean(learned, learned).mean(), 1e-3)
        scale = (1 - retained) * self._mean_distance / found
        return Metric({v: (scale * p).astype(np.float32) for v, p in projections.items()}, retained)

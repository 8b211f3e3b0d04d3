"""A distance between descriptions, learned from labels."""

from dataclasses import dataclass

import numpy as np

from shapecore.learning.mfamml import MultiViewProblem, Settings
from shapecore.linear import product
from shapecore.retrieval.ranking import plain_distances
from shapecore.retrieval.views import COLUMNS, VIEWS, weighted_views

# Shapes whose distances set a metric's scale.
SCALE_SAMPLE = 100


@dataclass(frozen=True, eq=False)
class Metric:
    """MFAMML's distance, plus a share of the untrained one for kinds that it has never seen."""

    projections: list[np.ndarray]  # (size, dimensions) for each view
    retained: float

    def views(self, descriptions: np.ndarray) -> list[np.ndarray]:
        """What `Ranking` compares. The projections form one view, so their squares add."""
        pairs = zip(COLUMNS, self.projections, strict=True)
        learned = np.hstack([product(descriptions[:, at], projection) for at, projection in pairs])
        return [learned, *(self.retained * view for view in weighted_views(descriptions))]


class Lesson:
    """Labelled descriptions, from which a metric follows for any settings."""

    def __init__(self, descriptions: np.ndarray, classes: np.ndarray) -> None:
        self._problem = MultiViewProblem(weighted_views(descriptions), classes)
        self._sample = descriptions[:: len(descriptions) // SCALE_SAMPLE + 1]

    def metric(self, settings: Settings, retained: float) -> Metric:
        """Scaled so that shapes are as far apart, on average, as they are untrained."""
        solved = zip(self._problem.solve(settings), VIEWS, strict=True)
        projections = [view.weight * projection for projection, view in solved]
        learned, *untrained = Metric(projections, 1.0).views(self._sample)
        wanted, found = (plain_distances(v, v).mean() for v in (untrained, [learned]))
        scale = (1 - retained) * wanted / max(found, 1e-3)
        return Metric([(scale * p).astype(np.float32) for p in projections], retained)

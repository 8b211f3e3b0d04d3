"""A trained metric with its scores, as it is stored."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shapecore.files.archive import Format
from shapecore.files.disk import PathLike
from shapecore.retrieval.metric import Metric
from shapecore.retrieval.normal_grid import SYMMETRIC_SIZE
from shapecore.retrieval.views import GRID, PAPERS_VIEWS, VIEWS

FORMAT = Format("retrieval model", 2)
# Far above anything that training gives, and far below what would overflow a float32 distance.
LARGEST_ENTRY = 1e9


@dataclass(frozen=True)
class TrainingReport:
    """What a model learned from. The scores are mean average precisions, from 0 to 1."""

    shapes: int
    classes: int
    untrained_score: float
    trained_score: float  # of shapes that were held out of training

    def __str__(self) -> str:
        return (
            f"Trained on {self.shapes} shapes in {self.classes} classes. Cross-validated mean "
            f"average precision: {self.untrained_score:.1%} untrained, "
            f"{self.trained_score:.1%} trained."
        )


@dataclass(frozen=True, eq=False)
class RetrievalModel:
    """What `train_retrieval` returns. It searches any index, not only the one it learned from."""

    metric: Metric
    report: TrainingReport

    def save(self, path: PathLike) -> None:
        """Write the model atomically."""
        FORMAT.save(path, *self._contents())

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return FORMAT.to_bytes(*self._contents())

    @classmethod
    def load(cls, source: PathLike | bytes) -> RetrievalModel:
        """Read a saved model. One from an earlier release knows fewer views. Raises FileError."""
        with FORMAT.open(source) as stored:
            projections = {
                view: stored.array(
                    view.name, float, (SYMMETRIC_SIZE if view is GRID else view.size, None)
                )
                for view in VIEWS
                if view.name in stored.arrays or view in PAPERS_VIEWS
            }
            sound = all(
                0 < p.shape[1] <= len(p) and abs(p).max() < LARGEST_ENTRY
                for p in projections.values()
            )
            retained = stored.field("retained", float)
            stored.require(sound and 0 <= retained <= 1, "its numbers are out of range")
            report = TrainingReport(
                *(stored.field(name, int) for name in ("shapes", "classes")),
                *(stored.field(name, float) for name in ("untrained_score", "trained_score")),
            )
            single = {view: p.astype(np.float32) for view, p in projections.items()}
            return cls(Metric(single, retained), report)

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {"retained": self.metric.retained} | asdict(self.report)
        return header, {view.name: p for view, p in self.metric.projections.items()}

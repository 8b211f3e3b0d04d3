"""Training a retrieval model on labelled shapes."""

from collections.abc import Mapping

from shapecore.progress import Progress, stage
from shapecore.retrieval.index import Index
from shapecore.retrieval.labels import labelled_rows
from shapecore.retrieval.metric import MetricLearner
from shapecore.retrieval.model import RetrievalModel, TrainingReport
from shapecore.retrieval.validation import CrossValidation
from shapecore.threads import one_blas_thread


def train_retrieval(
    index: Index, labels: Mapping[str, str], progress: Progress | None = None
) -> RetrievalModel:
    """Learns to tell the classes apart. `labels` gives a class to any of the index's names.

    Two classes need two shapes each. The model's `report` says whether training helped.
    Raises LabelError if the labels are too few, or name a shape that the index lacks.
    """
    rows, classes = labelled_rows(index, labels)
    descriptions = index.descriptions[rows]
    with one_blas_thread():
        validation = CrossValidation(descriptions, classes, stage(progress, 0, 0.3))
        choice = validation.best_choice(stage(progress, 0.3, 0.8))
        stage(progress)(0.8, "Scoring")
        report = TrainingReport(len(rows), len(set(classes)), *validation.scores(*choice))
        metric = MetricLearner(descriptions, classes).metric(*choice)
    stage(progress)(1, "Scoring")
    return RetrievalModel(metric, report)

"""How well each view and each method finds the classes of a labelled index."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shapecore.learning.mfamml import Settings
from shapecore.progress import Progress, stage
from shapecore.retrieval.embedding import Embedding, euclidean
from shapecore.retrieval.index import Index
from shapecore.retrieval.labels import labelled_rows
from shapecore.retrieval.measures import Scores, peer_ranks, scores
from shapecore.retrieval.metric import Metric, MetricLearner
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.ranking import ranked_table
from shapecore.retrieval.validation import COUPLING, CrossValidation
from shapecore.retrieval.views import PAPERS_VIEWS, vector_views
from shapecore.threads import one_blas_thread

SPLITS = 3
# Searches scored in each split. More steady the scores, and slow a large evaluation.
MOST_QUERIES = 300
# For MFA and MFAMML alone; the paper states none. With few neighbours or much shrinkage, a class's
# poses stay spread out.
PAPERS_SETTINGS = Settings(dimensions=10, neighbours=10, shrinkage=0.03, coupling=COUPLING)
PAPERS_ROW = "MFAMML paper's way"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each method ranks all the other labelled shapes, for queries that it did not learn from.

    PAPERS_ROW alone follows its paper, where the shapes that it learned from are queries too.
    """

    methods: dict[str, Scores]
    shapes: int
    classes: int
    is_trained: bool  # False if no class can spare a shape to test on


def evaluate(
    index: Index,
    labels: Mapping[str, str],
    model: RetrievalModel | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Trains on a random half of each class and searches for the other half, several times.

    `model` is scored beside the rest. Its scores flatter it if it learned from these shapes.
    Raises LabelError as `train_retrieval` does.
    """
    rows, classes = labelled_rows(index, labels)
    descriptions, sizes = index.descriptions[rows], np.bincount(classes)[classes]
    is_trained = bool(sizes.max() > 2)
    splits = SPLITS if is_trained else 1
    ranks: dict[str, list[np.ndarray]] = defaultdict(list)
    with one_blas_thread():
        plain, vectors = Embedding.of(descriptions, descriptions[0]), vector_views(descriptions)
        spaces = {
            view.name: rows * (view.pose_free + view.spatial) for view, rows in vectors.items()
        }
        spaces["concatenated"] = np.hstack(list(spaces.values()))
        for split in range(splits):
            step = stage(progress, split / splits, (split + 1) / splits)
            order = np.random.default_rng(split).permutation(len(rows))
            is_known = _places_in_class(classes, order) < np.maximum(sizes // 2, 2)
            everyone = order[sizes[order] > 1]
            unseen = everyone[~is_known[everyone]] if is_trained else everyone
            metrics: dict[str, Metric | None] = {"search, untrained": None}
            if is_trained:
                known = descriptions[is_known], classes[is_known]
                spaces |= _learned_spaces(*known, descriptions)
                metrics["search, trained"] = _trained(*known, stage(step, 0, 0.6))
            if model is not None:
                metrics["search, given model"] = model.metric
            step(0.6, "Scoring")
            for name in [*spaces, *metrics]:
                queries = (everyone if name == PAPERS_ROW else unseen)[:MOST_QUERIES]
                if name in spaces:
                    points = spaces[name].astype(float)
                    table = euclidean(points[queries], points)
                elif metric := metrics[name]:
                    table = ranked_table(
                        metric.applied(plain, descriptions, descriptions[0]), queries
                    )
                else:
                    table = ranked_table(plain, queries)
                ranks[name] += [peer_ranks(table[i], classes, q) for i, q in enumerate(queries)]
    methods = {name: scores(found, len(rows)) for name, found in ranks.items()}
    return Evaluation(methods, len(rows), len(set(classes)), is_trained)


def _places_in_class(classes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(n,) how many of each shape's class come before it in `order`."""
    grouped = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(grouped) - np.searchsorted(classes[grouped], classes)


def _learned_spaces(
    known: np.ndarray, classes: np.ndarray, descriptions: np.ndarray
) -> dict[str, np.ndarray]:
    """Every shape's place under MFA and MFAMML, on the paper's four views."""
    learner = MetricLearner(known, classes, PAPERS_VIEWS)
    mfa, mfamml = (
        learner.metric(settings, 0).project(descriptions)
        for settings in (replace(PAPERS_SETTINGS, coupling=0), PAPERS_SETTINGS)
    )
    return {"MFA": mfa, "MFAMML": mfamml, PAPERS_ROW: mfamml}


def _trained(known: np.ndarray, classes: np.ndarray, progress: Progress) -> Metric:
    validation = CrossValidation(known, classes, stage(progress, 0, 0.3))
    return MetricLearner(known, classes).metric(*validation.best_choice(stage(progress, 0.3, 1)))

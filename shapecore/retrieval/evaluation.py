"""How well each view and each method finds the classes of a labelled index."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from shapecore.progress import Progress, stage
from shapecore.retrieval.index import Index
from shapecore.retrieval.labels import labelled_rows
from shapecore.retrieval.measures import Scores, peer_ranks, scores
from shapecore.retrieval.metric import Lesson
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.ranking import Ranking, plain_distances
from shapecore.retrieval.validation import CrossValidation
from shapecore.retrieval.views import VIEWS, weighted_views
from shapecore.threads import one_blas_thread

SPLITS = 3
# Searches scored in each split. More steady the scores, and slow a large evaluation.
MOST_QUERIES = 300


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Every method answers the same queries, and ranks all the other labelled shapes."""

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
    """
    rows, classes = labelled_rows(index, labels)
    descriptions, sizes = index.descriptions[rows], np.bincount(classes)[classes]
    is_trained = bool(sizes.max() > 2)
    splits = SPLITS if is_trained else 1
    ranks: dict[str, list[np.ndarray]] = defaultdict(list)
    with one_blas_thread():
        for split in range(splits):
            step = stage(progress, split / splits, (split + 1) / splits)
            order = np.random.default_rng(split).permutation(len(rows))
            is_known = _places_in_class(classes, order) < np.maximum(sizes // 2, 2)
            queries = order[(~is_known if is_trained else sizes > 1)[order]][:MOST_QUERIES]
            plain = dict(zip((v.name for v in VIEWS), weighted_views(descriptions), strict=True))
            searches = {"search, untrained": list(plain.values())}
            plain["concatenated"] = np.hstack(list(plain.values()))
            if is_trained:
                mfa, mfamml, search = _learned(descriptions, classes, is_known, stage(step, 0, 0.6))
                plain |= {"MFA": mfa[0], "MFAMML": mfamml[0]}
                searches["search, trained"] = search
            if model is not None:
                searches["search, given model"] = model.metric.views(descriptions)
            step(0.6, "Scoring")
            tables = {name: plain_distances([v[queries]], [v]) for name, v in plain.items()}
            for name, views in searches.items():
                tables[name] = np.array(list(map(Ranking(views).distances_from, queries)))
            for name, table in tables.items():
                ranks[name] += [peer_ranks(table[i], classes, q) for i, q in enumerate(queries)]
    methods = {name: scores(found, len(rows)) for name, found in ranks.items()}
    return Evaluation(methods, len(rows), len(set(classes)), is_trained)


def _places_in_class(classes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(n,) how many of each shape's class come before it in `order`."""
    grouped = order[np.argsort(classes[order], kind="stable")]
    return np.argsort(grouped) - np.searchsorted(classes[grouped], classes)


def _learned(
    descriptions: np.ndarray, classes: np.ndarray, is_known: np.ndarray, progress: Progress
) -> list[list[np.ndarray]]:
    """Every shape's views under MFA, MFAMML and the trained search, as the known ones teach."""
    known = descriptions[is_known], classes[is_known]
    validation = CrossValidation(*known, stage(progress, 0, 0.3))
    settings, retained = validation.best_choice(stage(progress, 0.3, 1))
    choices = (replace(settings, coupling=0), 0.0), (settings, 0.0), (settings, retained)
    lesson = Lesson(*known)
    return [lesson.metric(*choice).views(descriptions) for choice in choices]

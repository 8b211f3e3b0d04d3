"""The Princeton Shape Benchmark's measures (Shilane, Min, Kazhdan and Funkhouser 2004)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

MEASURES = ("NN", "FT", "ST", "E", "DCG", "mAP")
RECALLS = np.linspace(0.05, 1, 20)
FIRST_PAGE = 32  # the hits that the E-measure looks at, if there are so many


@dataclass(frozen=True, eq=False)
class Scores:
    """Means over the queries, from 0 to 1."""

    measures: dict[str, float]  # by the names in MEASURES
    precision: np.ndarray  # at each of RECALLS


def peer_ranks(distances: np.ndarray, classes: np.ndarray, query: int) -> np.ndarray:
    """The places, from 1, of the rest of the query's class in a search that leaves it out.

    A tie counts against the search.
    """
    distances, is_peer = np.delete(distances, query), np.delete(classes == classes[query], query)
    return np.flatnonzero(is_peer[np.lexsort((is_peer, distances))]) + 1


def average_precision(ranks: np.ndarray) -> float:
    """The mean share of right hits, down to each right hit."""
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def scores(searches: Iterable[np.ndarray], shapes: int) -> Scores:
    """The measures of searches among `shapes`, each given as `peer_ranks` with a peer or more."""
    measures, precisions = [], []
    for ranks in searches:
        peers = len(ranks)
        ideal = np.arange(1, peers + 1)
        gain, best_gain = ((1 / np.log2(np.maximum(r, 2))).sum() for r in (ranks, ideal))
        tiers = np.mean(ranks <= peers), np.mean(ranks <= 2 * peers)
        first_page = 2 * np.sum(ranks <= FIRST_PAGE) / (min(FIRST_PAGE, shapes - 1) + peers)
        measures.append(
            [ranks[0] == 1, *tiers, first_page, gain / best_gain, average_precision(ranks)]
        )
        precisions.append(np.interp(RECALLS, ideal / peers, ideal / ranks))
    means = np.array(measures).mean(axis=0).tolist()
    return Scores(dict(zip(MEASURES, means, strict=True)), np.mean(precisions, axis=0))

"""Sorting shapes into groups of look-alikes."""

from collections import defaultdict

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from shapecore.progress import Progress
from shapecore.retrieval.index import Index
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.ranking import similarity

# Higher splits a creature's poses, and lower joins creatures of one build.
ALIKE = 0.6


def look_alikes(
    index: Index,
    least_similarity: float = ALIKE,
    model: RetrievalModel | None = None,
    progress: Progress | None = None,
) -> list[list[str]]:
    """Groups of two or more names, largest first, that are this similar on average."""
    # Copies are compared once: a scene may hold thousands of one tree.
    _, rows, row_of = np.unique(index.fingerprints, return_index=True, return_inverse=True)
    keys = [index.fingerprints[row] for row in rows]
    distances = Index(keys, index.descriptions[rows], keys).distances(model, progress)
    numbers = np.zeros(1, int)
    if len(rows) > 1:
        unlike = 1 - similarity(squareform(np.minimum(distances, distances.T), checks=False))
        numbers = fcluster(linkage(unlike, "average"), 1 - least_similarity, "distance")
    groups = defaultdict(list)
    for name, number in zip(index.names, numbers[row_of], strict=True):
        groups[number].append(name)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)

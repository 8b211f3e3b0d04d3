"""Re-ranking the nearest shapes by the chains of mutual neighbours that lead to them."""

import numpy as np
import scipy.linalg

from shapecore.progress import Progress, stage
from shapecore.retrieval.embedding import Embedding

# The nearest shapes, which are re-ranked. The cost is the cube of this.
SHORTLIST = 100
# Nearer than this, two shapes are copies, and count once.
COPY = 1e-5
# A link fades with the rank that each end gives the other, over this many places...
RANKS = 2.0
# ...with its length against the ends' nearest neighbours, which are taken to be at least as far
# as another meshing of the same shape...
SHARPNESS = 1.5
REMESHING = 0.03
# ...and against this, so that strangers are not linked for want of anything nearer.
LEAK = 1e-4
REACH = 0.4
# The chance that a walk over the links goes on. More joins longer chains.
PERSISTENCE = 0.98
# A weaker affinity than this does nothing; above it, affinity to the power PULL divides a distance.
FAINTEST = 1e-5
PULL = 0.35
# A shape with a much closer neighbour than the query probably belongs with that one. This power of
# that distance helps where each kind has few shapes; more favours oddities where they have many.
LONELINESS = 0.3


def ranked_distances(shapes: Embedding, query: Embedding) -> np.ndarray:
    """(N,) from the one shape of `query`. It costs one pass over the shapes."""
    distances = query.distances(shapes)[0].astype(float)
    near = _shortlist(distances)
    chosen = shapes.take(near)
    among = np.zeros((len(near) + 1,) * 2)
    among[1:, 1:] = chosen.distances(chosen)
    among[0, 1:] = among[1:, 0] = query.distances(chosen)[0]
    distances[near] = _reranked(among)[1:]
    return distances


def ranked_table(
    shapes: Embedding, rows: np.ndarray, progress: Progress | None = None
) -> np.ndarray:
    """(rows, N) the `ranked_distances` of some of the shapes themselves."""
    table, plain = np.empty((len(rows), len(shapes))), None
    if len(shapes) ** 2 < len(rows) * SHORTLIST**2:  # cheaper than each shortlist's own table
        exact = shapes.take(slice(None))
        plain = exact.distances(exact)
    for number, row in enumerate(rows):
        stage(progress)(number / len(rows), "Comparing shapes")
        if plain is None:
            table[number] = ranked_distances(shapes, shapes.take(slice(row, row + 1)))
        else:
            table[number], near = plain[row], np.r_[row, _shortlist(plain[row])]
            table[number, near[1:]] = _reranked(plain[near][:, near])[1:]
    return table


def _shortlist(distances: np.ndarray) -> np.ndarray:
    near = np.argpartition(distances, min(SHORTLIST, len(distances)) - 1)[:SHORTLIST]
    return near[np.argsort(distances[near], kind="stable")]


def similarity(distances: np.ndarray | float) -> np.ndarray:
    """From 1, for a copy, down to 0."""
    return np.exp(-np.square(np.divide(distances, REACH)))


def _reranked(distances: np.ndarray) -> np.ndarray:
    """The first row of `distances`, (n, n), dealt out again with the shorter to linked shapes.

    The order changes and the values do not, so a distance means the same in any index.
    """
    distances = np.where(distances < COPY, 0, distances.astype(float))
    np.fill_diagonal(distances, 0)
    originals, original_of = np.unique((distances == 0).argmax(axis=1), return_inverse=True)
    distances = distances[originals][:, originals]
    dealt = distances[0].copy()
    if len(originals) > 2:
        nearest = np.maximum(np.partition(distances, 1, axis=1)[:, 1], REMESHING)
        pull = (_affinity(distances, nearest) + FAINTEST) ** PULL * nearest**LONELINESS
        dealt[np.argsort(dealt / pull)] = np.sort(dealt)
    return dealt[original_of]


def _affinity(distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """(n,) from 0 to 1: how well chains of mutual neighbours join each shape to the first.

    Poses of one creature form such a chain even where its ends are far apart. This is manifold
    ranking (Zhou, Weston, Gretton, Bousquet and Schölkopf 2004).
    """
    ranks = distances.argsort(axis=1).argsort(axis=1)
    stretch = distances / np.sqrt(np.outer(nearest, nearest))
    links = np.exp(
        -np.maximum(ranks, ranks.T) / RANKS - SHARPNESS * stretch - (distances / REACH) ** 4
    )
    np.fill_diagonal(links, 0)
    spread = scipy.linalg.inv(np.diag(links.sum(axis=1) + LEAK) - PERSISTENCE * links)
    return spread[0] / np.sqrt(spread[0, 0] * spread.diagonal())

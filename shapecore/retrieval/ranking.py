"""Distances between described shapes: a sum over views, reordered by families."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from shapecore.linear import product
from shapecore.surface.geometry import dot

# The nearest shapes, among which families are looked for. The cost is the cube of this.
SHORTLIST = 100
# Nearer than this, two shapes are copies, and count once in a family.
COPY = 1e-5
# A link fades with the rank that each end gives the other, over this many places...
RANKS = 2.0
# ...with its length against the ends' nearest neighbours, which are taken to be at least as far
# as another meshing of the same shape...
SHARPNESS = 1.5
REMESHING = 0.03
# ...and against this, so that strangers do not become a family for want of anything nearer.
LEAK = 1e-4
REACH = 0.4
# The chance that a walk over the links goes on. More joins longer chains.
PERSISTENCE = 0.98
# A weaker kinship than this does nothing; above it, kinship to the power PULL divides a distance.
FAINTEST = 1e-5
PULL = 0.35
# A shape with a much closer neighbour than the query probably belongs with that one. This power of
# that distance helps where each kind has few shapes; more favours oddities where they have many.
LONELINESS = 0.3

Views = Sequence[np.ndarray]


class Ranking:
    """Shapes as rows of several views, (N, d) each. The plain distance sums the views' own."""

    def __init__(self, views: Views) -> None:
        # Centring keeps float32 products accurate.
        self._centres = [view.mean(axis=0) for view in views]
        self._views = self._centred(views)
        self._squares = [dot(view, view) for view in self._views]

    def __len__(self) -> int:
        return len(self._views[0])

    def distances(self, query: Views) -> np.ndarray:
        """(N,) from one shape, given as (1, d) views. It costs one pass over the shapes."""
        return self._from(self._centred(query))

    def distances_from(self, row: int) -> np.ndarray:
        """(N,) from one of the shapes."""
        return self._from([view[row : row + 1] for view in self._views])

    def _centred(self, views: Views) -> list[np.ndarray]:
        pairs = zip(views, self._centres, strict=True)
        return [(view - centre).astype(np.float32, copy=False) for view, centre in pairs]

    def _from(self, query: Views) -> np.ndarray:
        distances = np.zeros(len(self))
        for view, squares, (point,) in zip(self._views, self._squares, query, strict=True):
            distances += np.sqrt(
                np.abs(squares - 2 * product(view, point[:, None])[:, 0] + point @ point)
            )
        near = np.argpartition(distances, min(SHORTLIST, len(self)) - 1)[:SHORTLIST]
        near = near[np.argsort(distances[near], kind="stable")]
        views = [np.vstack([q, view[near]]) for q, view in zip(query, self._views, strict=True)]
        distances[near] = _kin_first(plain_distances(views, views))[1:]
        return distances


def plain_distances(first: Views, second: Views) -> np.ndarray:
    """(n, m) the sum over the views of the Euclidean distances between their rows."""
    total = np.zeros((len(first[0]), len(second[0])))
    for rows, columns in zip(first, second, strict=True):
        rows, columns = rows.astype(float), columns.astype(float)
        squares = product(rows, -2 * columns.T) + dot(rows, rows)[:, None] + dot(columns, columns)
        total += np.sqrt(np.abs(squares))
    return total


def similarity(distances: np.ndarray | float) -> np.ndarray:
    """From 1, for a copy, down to 0."""
    return np.exp(-np.square(np.divide(distances, REACH)))


def _kin_first(distances: np.ndarray) -> np.ndarray:
    """The first row of `distances`, (n, n), dealt out again so that kin get the shorter ones.

    The order changes and the values do not, so a distance means the same in any index.
    """
    distances = np.where(distances < COPY, 0, distances)
    originals, original_of = np.unique((distances == 0).argmax(axis=1), return_inverse=True)
    distances = distances[originals][:, originals]
    dealt = distances[0].copy()
    if len(originals) > 2:
        nearest = np.maximum(np.partition(distances, 1, axis=1)[:, 1], REMESHING)
        pull = (_kinship(distances, nearest) + FAINTEST) ** PULL * nearest**LONELINESS
        dealt[np.argsort(dealt / pull)] = np.sort(dealt)
    return dealt[original_of]


def _kinship(distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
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

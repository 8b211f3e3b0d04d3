"""Bags of words: a shape's many point descriptors as one histogram (Bronstein et al. 2011)."""

from dataclasses import dataclass

import numpy as np

from shapecore.linear import product


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Typical descriptors. Each point is shared among the words within about `width` of it."""

    words: np.ndarray  # (words, d)
    width: float

    def bag(self, descriptors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(words,) the root of each word's share of the `weights`, (n,), of `descriptors`, (n, d).

        With roots, the Euclidean distance between two bags is their Hellinger distance.
        """
        scores = product(self.words, descriptors.T) - (self.words**2).sum(1)[:, None] / 2
        shares = np.exp((scores - scores.max(axis=0)) / self.width**2)
        return np.sqrt(shares @ (weights / shares.sum(axis=0)) / weights.sum())


def learn_vocabulary(descriptors: np.ndarray, size: int = 64) -> Vocabulary:
    """The k-means of `descriptors`, (n, d), as wide as a descriptor lies from its word."""
    from scipy.cluster.vq import kmeans2  # here, so that indexing does not wait for it

    words, nearest = kmeans2(descriptors, size, iter=30, minit="++", rng=0)
    misses = ((descriptors - words[nearest]) ** 2).sum(axis=1)
    return Vocabulary(words, float(np.sqrt(misses.mean())))

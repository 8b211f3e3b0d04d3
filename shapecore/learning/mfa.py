"""Marginal Fisher Analysis (Yan, Xu, Zhang, Zhang, Yang and Lin 2007)."""

from dataclasses import dataclass

import numpy as np

from shapecore.surface.geometry import unique_edges

# k1: each sample is drawn towards this many of its own class. More make a class one lump.
NEIGHBOURS = 3
# k2: a class is pushed from others along this many pairs a member. Fewer heed only the margin.
MARGIN_PAIRS = 10
BLOCK = 512


@dataclass(frozen=True, eq=False)
class Scatters:
    """Mean outer products, (d, d), of the differences along the edges of MFA's two graphs."""

    within: np.ndarray
    between: np.ndarray

    def whitening(self, shrinkage: float, noise: float) -> np.ndarray:
        """(d, d) that turns the within-class scatter, made invertible, into the identity.

        `shrinkage`, 0 to 1, moves its variances towards their mean, and `noise` is added to all.
        """
        variances, axes = np.linalg.eigh(self.within)
        variances = np.maximum(variances, 0)
        return axes / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean() + noise)


def marginal_pairs(
    samples: np.ndarray,
    classes: np.ndarray,
    neighbours: int = NEIGHBOURS,
    margin_pairs: int = MARGIN_PAIRS,
) -> tuple[np.ndarray, np.ndarray]:
    """The edges, (e, 2), of the intrinsic graph and of the penalty graph.

    The first joins each sample to its nearest in its class. The second holds, for each class, the
    closest pairs with exactly one end in it. There must be two classes.
    """
    samples = samples - samples.mean(axis=0)
    intrinsic, penalty = [], []
    for label in np.unique(classes):
        members, others = np.flatnonzero(classes == label), np.flatnonzero(classes != label)
        intrinsic.append(_nearest(samples, members, members, neighbours + 1)[0])
        # No sample gets more than a few times its share, which bounds the pairs to sort.
        pairs, squares = _nearest(samples, members, others, 5 * margin_pairs)
        penalty.append(pairs[np.argsort(squares)[: margin_pairs * len(members)]])
    return unique_edges(np.concatenate(intrinsic)), unique_edges(np.concatenate(penalty))


def marginal_scatters(samples: np.ndarray, classes: np.ndarray) -> Scatters:
    """The scatters of `samples`, (n, d), with these `classes`, (n,)."""

    def scatter(edges: np.ndarray) -> np.ndarray:
        differences = samples[edges[:, 0]] - samples[edges[:, 1]]
        return differences.T @ differences / max(len(edges), 1)

    return Scatters(*map(scatter, marginal_pairs(samples, classes)))


def best_projection(spread: np.ndarray, whitening: np.ndarray, dimensions: int) -> np.ndarray:
    """(d, dimensions) that maximises the trace of `spread` over that of the within-class scatter.

    Only projections that whiten that scatter compete. This fixes the ratio's denominator, so one
    eigenproblem solves it exactly, and it gives every view the same scale. With the between-class
    scatter for `spread`, this is MFA.
    """
    return whitening @ np.linalg.eigh(whitening.T @ spread @ whitening)[1][:, ::-1][:, :dimensions]


def _nearest(
    samples: np.ndarray, starts: np.ndarray, ends: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs from each of `starts` to its `count` nearest `ends`, and their squared lengths."""
    count, far = min(count, len(ends)), samples[ends]
    pairs, lengths = [], []
    for rows in np.array_split(starts, len(starts) // BLOCK + 1):
        near = samples[rows]
        squares = (near**2).sum(axis=1)[:, None] + (far**2).sum(axis=1) - 2 * near @ far.T
        chosen = np.argpartition(squares, count - 1, axis=1)[:, :count]
        pairs.append(np.c_[rows.repeat(count), ends[chosen.ravel()]])
        lengths.append(np.take_along_axis(squares, chosen, axis=1).ravel())
    return np.concatenate(pairs), np.concatenate(lengths)

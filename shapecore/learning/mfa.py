"""Marginal Fisher Analysis (Yan, Xu, Zhang, Zhang, Yang and Lin 2007)."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from shapecore.linear import product
from shapecore.surface.geometry import dot, unique_edges

# k2: a class is pushed from others along this many pairs a member. Fewer heed only the margin.
MARGIN_PAIRS = 10
BLOCK = 512


def intrinsic_pairs(samples: np.ndarray, classes: np.ndarray, neighbours: int) -> np.ndarray:
    """(e, 2) edges from each of `samples`, (n, d), to its k1 nearest `neighbours` in its class."""
    pairs = []
    for members in _groups(classes):
        own = samples[members]
        for rows, squares in _squared_distances(own, dot(own, own), np.arange(len(own))):
            nearest = members[_least(squares, neighbours + 1)]
            pairs.append(np.c_[members[rows].repeat(nearest.shape[1]), nearest.ravel()])
    return unique_edges(np.concatenate(pairs))


def penalty_pairs(samples: np.ndarray, classes: np.ndarray, each: int = MARGIN_PAIRS) -> np.ndarray:
    """(e, 2) for each of two or more classes, the closest pairs with exactly one end in it."""
    closest, norms = [], dot(samples, samples)
    for members in _groups(classes):
        count, pairs, lengths = each * len(members), [], []
        for rows, squares in _squared_distances(samples, norms, members):
            squares[:, members] = np.inf
            # The closest pairs all end among the closest strangers, which are fewer to sort.
            ends = _least(squares.min(axis=0), min(count, len(samples) - len(members)))
            start, end = np.divmod(_least(squares[:, ends].ravel(), count), len(ends))
            pairs.append(np.c_[rows[start], ends[end]])
            lengths.append(squares[start, ends[end]])
        closest.append(np.concatenate(pairs)[_least(np.concatenate(lengths), count)])
    return unique_edges(np.concatenate(closest))


def scatter(samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(d, d) the mean outer product of the differences along `edges`: X L Xᵀ, for one edge."""
    differences = samples[edges[:, 0]] - samples[edges[:, 1]]
    return product(differences.T, differences) / max(len(edges), 1)


def whitening(within: np.ndarray, shrinkage: float, noise: float) -> np.ndarray:
    """(d, d) that turns the within-class scatter, made invertible, into the identity.

    `shrinkage`, 0 to 1, moves its variances towards their mean, and `noise` is added to all.
    """
    variances, axes = scipy.linalg.eigh(within, driver="evd")
    variances = np.maximum(variances, 0)
    return axes / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean() + noise)


def best_projection(spread: np.ndarray, whitener: np.ndarray, dimensions: int) -> np.ndarray:
    """(d, dimensions) that maximises the trace of `spread` over that of the within-class scatter.

    Only projections that whiten that scatter compete. This fixes the ratio's denominator, so one
    eigenproblem solves it exactly, and it gives every view the same scale. With the penalty
    graph's scatter for `spread`, this is MFA.
    """
    axes = scipy.linalg.eigh(product(product(whitener.T, spread), whitener), driver="evd")[1]
    return product(whitener, axes[:, ::-1][:, :dimensions])


def _groups(classes: np.ndarray) -> Iterator[np.ndarray]:
    return (np.flatnonzero(classes == label) for label in np.unique(classes))


def _squared_distances(
    samples: np.ndarray, norms: np.ndarray, starts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`starts` in blocks, each with its squared distances to all the samples."""
    for rows in np.array_split(starts, len(starts) // BLOCK + 1):
        squares = product(-2 * samples[rows], samples.T)
        squares += norms
        squares += norms[rows, None]
        yield rows, squares


def _least(values: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` least lie along the last axis, or all if there are fewer."""
    return np.argpartition(values, min(count, values.shape[-1]) - 1)[..., :count]

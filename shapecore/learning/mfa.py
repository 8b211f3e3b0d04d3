"""Marginal Fisher Analysis (Yan, Xu, Zhang, Zhang, Yang and Lin 2007)."""

import numpy as np

from shapecore.surface.geometry import unique_edges

# k2: a class is pushed from others along this many pairs a member. Fewer heed only the margin.
MARGIN_PAIRS = 10
BLOCK = 512


def intrinsic_pairs(samples: np.ndarray, classes: np.ndarray, neighbours: int) -> np.ndarray:
    """(e, 2) edges from each of `samples`, (n, d), to its k1 nearest `neighbours` in its class."""
    groups = (np.flatnonzero(classes == label) for label in np.unique(classes))
    pairs = [_nearest(samples, members, members, neighbours + 1)[0] for members in groups]
    return unique_edges(np.concatenate(pairs))


def penalty_pairs(samples: np.ndarray, classes: np.ndarray, each: int = MARGIN_PAIRS) -> np.ndarray:
    """(e, 2) for each of two or more classes, the closest pairs with exactly one end in it."""
    closest = []
    for label in np.unique(classes):
        members, others = np.flatnonzero(classes == label), np.flatnonzero(classes != label)
        # No sample gets more than a few times its share, which bounds the pairs to sort.
        pairs, squares = _nearest(samples, members, others, 5 * each)
        closest.append(pairs[np.argsort(squares)[: each * len(members)]])
    return unique_edges(np.concatenate(closest))


def scatter(samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(d, d) the mean outer product of the differences along `edges`: X L Xᵀ, for one edge."""
    differences = samples[edges[:, 0]] - samples[edges[:, 1]]
    return differences.T @ differences / max(len(edges), 1)


def whitening(within: np.ndarray, shrinkage: float, noise: float) -> np.ndarray:
    """(d, d) that turns the within-class scatter, made invertible, into the identity.

    `shrinkage`, 0 to 1, moves its variances towards their mean, and `noise` is added to all.
    """
    variances, axes = np.linalg.eigh(within)
    variances = np.maximum(variances, 0)
    return axes / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.mean() + noise)


def best_projection(spread: np.ndarray, whitener: np.ndarray, dimensions: int) -> np.ndarray:
    """(d, dimensions) that maximises the trace of `spread` over that of the within-class scatter.

    Only projections that whiten that scatter compete. This fixes the ratio's denominator, so one
    eigenproblem solves it exactly, and it gives every view the same scale. With the penalty
    graph's scatter for `spread`, this is MFA.
    """
    return whitener @ np.linalg.eigh(whitener.T @ spread @ whitener)[1][:, ::-1][:, :dimensions]


def _nearest(
    samples: np.ndarray, starts: np.ndarray, ends: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs from each of `starts` to its `count` nearest `ends`, and their squared lengths."""
    count, far = min(count, len(ends)), samples[ends]
    far_squares = (far**2).sum(axis=1)
    pairs, lengths = [], []
    for rows in np.array_split(starts, len(starts) // BLOCK + 1):
        near = samples[rows]
        squares = (near**2).sum(axis=1)[:, None] + far_squares - 2 * near @ far.T
        chosen = np.argpartition(squares, count - 1, axis=1)[:, :count]
        pairs.append(np.c_[rows.repeat(count), ends[chosen.ravel()]])
        lengths.append(np.take_along_axis(squares, chosen, axis=1).ravel())
    return np.concatenate(pairs), np.concatenate(lengths)

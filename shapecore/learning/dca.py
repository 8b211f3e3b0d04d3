"""Discriminative Component Analysis (Hoi, Liu, Lyu and Ma 2006).

A *chunklet* is a set of samples that should be alike, such as one landmark in every pose.
"""

import numpy as np
import scipy.linalg
import scipy.sparse

from shapecore.errors import ShapeCoreError
from shapecore.linear import product

# Of the mean variance within chunklets. More is safer with few samples, and blunts the result.
SHRINKAGE = 0.05
# A variance under this share of the largest is rounding.
NEGLIGIBLE = 1e-10


def chunklet_scatters(
    samples: np.ndarray, chunklets: np.ndarray, alike: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The (d, d) scatters between discriminated chunklets, and within chunklets.

    `chunklets` gives each of the (n, d) `samples` a number, from 0 with none skipped. Every two
    chunklets are discriminated, except the distinct pairs listed in `alike`, (pairs, 2).
    """
    sizes = np.bincount(chunklets)
    count, shares = len(sizes), 1 / sizes[chunklets]
    means = scipy.sparse.csr_matrix((shares, (chunklets, np.arange(len(samples))))) @ samples
    residuals = (samples - means[chunklets]) * np.sqrt(shares)[:, None]

    # The sum over all pairs is a multiple of the scatter about the centre, so no pair is formed.
    centred = means - means.mean(axis=0)
    exempt = np.zeros((0, samples.shape[1])) if alike is None else np.subtract(*means[alike.T])
    pair_count = count * (count - 1) / 2 - len(exempt)
    if pair_count < 1:
        raise ShapeCoreError("There is nothing to tell apart. Give at least two unlike groups.")
    between = (count * product(centred.T, centred) - product(exempt.T, exempt)) / pair_count
    return between, product(residuals.T, residuals) / count


def discriminative_components(
    samples: np.ndarray,
    chunklets: np.ndarray,
    dimensions: int = 25,
    alike: np.ndarray | None = None,
    shrinkage: float = SHRINKAGE,
) -> np.ndarray:
    """The (d, up to `dimensions`) projection that parts chunklets and draws each one together.

    The most telling column comes first, and each has a shrunk variance of 1 within chunklets.
    The columns' units do not matter. See `chunklet_scatters` for the arguments.
    """
    spreads = samples.std(axis=0)
    spreads[spreads <= NEGLIGIBLE * np.abs(samples).max(axis=0)] = np.inf
    between, within = chunklet_scatters(samples / spreads, chunklets, alike)
    within += shrinkage * max(np.trace(within) / len(within), NEGLIGIBLE) * np.eye(len(within))

    variances, axes = scipy.linalg.eigh(between)
    telling = variances > NEGLIGIBLE * max(variances[-1], 1)
    if not telling.any():
        raise ShapeCoreError("The groups all look the same. Choose places that differ in shape.")
    whitening = axes[:, telling] / np.sqrt(variances[telling])

    variances, axes = scipy.linalg.eigh(product(product(whitening.T, within), whitening))
    axes /= np.sqrt(np.maximum(variances, NEGLIGIBLE**2))
    projection = product(whitening, axes[:, :dimensions])
    # An eigenvector's sign is arbitrary, and equal input should give an equal result.
    largest = projection[np.abs(projection).argmax(axis=0), np.arange(projection.shape[1])]
    return projection * np.sign(largest) / spreads[:, None]

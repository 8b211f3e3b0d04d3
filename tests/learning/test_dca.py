import itertools

import numpy as np
import pytest
import scipy.linalg
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from shapecore import ShapeCoreError
from shapecore.learning.dca import chunklet_scatters, discriminative_components


def blobs(groups, size, width, seed=0):
    rng = np.random.default_rng(seed)
    chunklets = np.repeat(np.arange(groups), size)
    noise = rng.normal(size=(len(chunklets), width)) @ rng.normal(size=(width, width))
    return 3 * rng.normal(size=(groups, width))[chunklets] + noise, chunklets


def test_scatters_are_the_papers_sums():
    samples, _ = blobs(4, 3, 5)
    chunklets = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 3, 3, 3])
    groups = [samples[chunklets == j] for j in range(4)]
    means = [group.mean(axis=0) for group in groups]
    discriminated = [pair for pair in itertools.permutations(range(4), 2) if set(pair) != {1, 3}]

    between, within = chunklet_scatters(samples, chunklets, alike=np.array([[1, 3]]))

    gaps = [np.outer(means[j] - means[i], means[j] - means[i]) for j, i in discriminated]
    np.testing.assert_allclose(between, np.mean(gaps, axis=0))
    np.testing.assert_allclose(within, np.mean([np.cov(g.T, bias=True) for g in groups], axis=0))


def test_without_shrinkage_it_agrees_with_linear_discriminant_analysis():
    samples, chunklets = blobs(12, 30, 6)
    ours = discriminative_components(samples, chunklets, dimensions=3, shrinkage=0)
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(samples, chunklets).scalings_[:, :3]
    assert scipy.linalg.subspace_angles(ours, theirs).max() < 1e-6


def test_both_scatters_become_diagonal_with_the_most_telling_column_first():
    samples, chunklets = blobs(12, 30, 6)
    projected = samples @ discriminative_components(samples, chunklets, shrinkage=0)
    between, within = chunklet_scatters(projected, chunklets)
    np.testing.assert_allclose(within, np.eye(6), atol=1e-9)
    np.testing.assert_allclose(between, np.diag(np.sort(np.diag(between))[::-1]), atol=1e-8)


def test_the_units_of_a_column_do_not_matter():
    samples, chunklets = blobs(8, 4, 5)
    rescaled = samples * [1e-6, 1, 1e6, 3, 1]
    np.testing.assert_allclose(
        rescaled @ discriminative_components(rescaled, chunklets),
        samples @ discriminative_components(samples, chunklets),
        atol=1e-7,
    )


@pytest.mark.parametrize("size", [1, 2])
def test_singular_scatter_still_parts_the_chunklets(size):
    samples, chunklets = blobs(40, size, 130)
    samples = np.c_[samples, samples[:, :5], np.ones(len(samples)), np.zeros(len(samples))]
    projected = samples @ discriminative_components(samples, chunklets)
    assert projected.shape == (40 * size, 25)
    means = projected.reshape(40, size, 25).mean(axis=1)
    assert (np.linalg.norm(projected[:, None] - means, axis=2).argmin(axis=1) == chunklets).all()


def test_nothing_to_tell_apart_is_refused():
    samples, chunklets = blobs(2, 4, 3)
    with pytest.raises(ShapeCoreError, match="nothing to tell apart"):
        discriminative_components(samples, chunklets, alike=np.array([[0, 1]]))
    with pytest.raises(ShapeCoreError, match="look the same"):
        discriminative_components(np.ones_like(samples), chunklets)

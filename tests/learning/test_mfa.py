import numpy as np
import scipy.linalg
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist

from shapecore.learning import mfa
from shapecore.learning.mfa import (
    best_projection,
    intrinsic_pairs,
    penalty_pairs,
    scatter,
    whitening,
)
from shapecore.surface.geometry import graph


def stripes(count=40, seed=0):
    """Two classes that lie apart along x, and spread much farther along y and z."""
    classes = np.arange(count) % 2
    samples = np.random.default_rng(seed).normal(size=(count, 3)) * [0.05, 5, 5]
    return samples + np.outer(classes, [1, 0, 0]), classes


def test_the_graphs_of_points_on_a_line():
    samples, classes = np.array([[0.0], [1], [3], [4], [9]]), np.array([0, 0, 0, 1, 1])
    assert intrinsic_pairs(samples, classes, 1).tolist() == [[0, 1], [1, 2], [3, 4]]
    assert penalty_pairs(samples, classes, 1).tolist() == [[0, 3], [1, 3], [2, 3]]


def test_the_penalty_graph_is_the_closest_pairs_however_it_is_blocked(monkeypatch):
    monkeypatch.setattr(mfa, "BLOCK", 7)
    samples, classes = stripes()
    across = cdist(samples[::2], samples[1::2])
    edges = penalty_pairs(samples, classes, 2)
    lengths = np.linalg.norm(samples[edges[:, 0]] - samples[edges[:, 1]], axis=1)
    np.testing.assert_allclose(np.sort(lengths), np.sort(across, axis=None)[:40])


def scatters(samples, classes):
    graphs = intrinsic_pairs(samples, classes, 3), penalty_pairs(samples, classes)
    return [scatter(samples, edges) for edges in graphs]


def test_a_scatter_is_the_papers_laplacian_form():
    samples, classes = stripes()
    edges = penalty_pairs(samples, classes)
    form = samples.T @ laplacian(graph(edges, np.ones(len(edges)), len(samples))) @ samples
    np.testing.assert_allclose(scatter(samples, edges) * len(edges), form, atol=1e-9)


def test_the_projection_solves_the_generalised_eigenproblem():
    within, between = scatters(*stripes())
    found = best_projection(between, whitening(within, 0, 0), 2)
    np.testing.assert_allclose(
        abs(found), abs(scipy.linalg.eigh(between, within)[1][:, :0:-1]), atol=1e-9
    )
    assert abs(found[0, 0]) > 100 * abs(found[1:, 0]).max()


def test_shrinkage_copes_with_fewer_samples_than_dimensions():
    samples = np.random.default_rng(0).normal(size=(4, 50))
    within, between = scatters(samples, np.array([0, 0, 1, 1]))
    a, b, c, d = (samples @ best_projection(between, whitening(within, 0.1, 0), 1))[:, 0]
    assert max(abs(a - b), abs(c - d)) < abs(a - c) / 10

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from surface.solids import TURN, placed, potato
from transfer.tubes import shuffled

from shapecore import spectrum
from shapecore.linear import nearest_rows
from shapecore.matching.functional import functional_map, point_map, zoom_out
from shapecore.spectral.descriptors import wave_kernel_signature


@pytest.fixture(scope="module")
def pair():
    """The spectra of a mesh and of its shuffled copy, and the true point map."""
    copy, originals = shuffled(placed(potato(), 3, 1, TURN))
    return spectrum(potato(), 60), spectrum(copy, 60), originals["point"]


@pytest.mark.parametrize("commutativity", [0, 1])
def test_the_map_to_a_shuffled_copy_is_diagonal_and_finds_the_shuffle(pair, commutativity):
    source, target, truth = pair
    functions = np.random.default_rng(0).normal(size=(len(truth), 40))
    matrix = functional_map(source, target, functions, functions[truth], 20, commutativity)
    np.testing.assert_allclose(np.abs(matrix), np.eye(20), atol=0.01)
    np.testing.assert_array_equal(point_map(matrix, source, target), truth)


def test_descriptors_alone_find_the_shuffle(pair):
    source, target, truth = pair
    matrix = functional_map(source, target, *map(wave_kernel_signature, (source, target)), 20)
    np.testing.assert_array_equal(point_map(matrix, source, target), truth)


def test_zooming_out_repairs_a_map_that_is_half_noise(pair):
    source, target, truth = pair
    random = np.random.default_rng(0)
    noisy = np.where(random.random(len(truth)) < 0.5, random.permutation(truth), truth)
    assert (zoom_out(source, target, noisy, range(10, 70, 5)) == truth).mean() > 0.99


def test_nearest_rows_agree_with_all_distances():
    random = np.random.default_rng(0)
    queries, options, penalties = random.random((250, 9)), random.random((70, 9)), random.random(70)
    expected = (cdist(queries, options, "sqeuclidean") + penalties).argmin(axis=1)
    np.testing.assert_array_equal(nearest_rows(queries, options, penalties), expected)

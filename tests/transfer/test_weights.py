from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from transfer.tubes import bone_weights, true_match, tube

from shapecore import ShapeCoreError
from shapecore.transfer.weights import Weights, merge_weights, transfer_weights


@pytest.fixture(scope="module")
def found():
    return true_match(tube(), tube(23, 31, 0.3))


def test_bones_sum_to_one_and_other_groups_stay_out_of_the_sum(found):
    points = found.source.vertices
    faintly = np.random.default_rng(0).uniform(0.05, 1, (len(points), 1))
    weights = np.c_[bone_weights(points) * faintly, np.full(len(points), 0.7)]
    carried = transfer_weights(found, weights, bones=[True, True, True, False]).toarray()
    np.testing.assert_allclose(carried[:, :3], bone_weights(found.target.vertices), atol=0.01)
    np.testing.assert_allclose(carried[:, :3].sum(axis=1), 1)
    np.testing.assert_allclose(carried[:, 3], 0.7)


def test_a_limit_keeps_the_strongest_bones(found):
    weights = np.tile([0.1, 0.4, 0.2, 0.3, 0.05], (len(found.source.vertices), 1))
    carried = transfer_weights(found, weights, bones=np.arange(5) < 4, limit=2).toarray()
    np.testing.assert_allclose(carried, np.tile([0, 4 / 7, 0, 3 / 7, 0.05], (len(carried), 1)))


def test_doubtful_weights_are_filled_in(found):
    band = np.abs(found.target.vertices[:, 2] - 1.35) < 0.2
    wrong = replace(found, faces=np.where(band, 0, found.faces), confidence=1.0 - band)
    carried = transfer_weights(wrong, bone_weights(found.source.vertices)).toarray()
    np.testing.assert_allclose(carried, bone_weights(found.target.vertices), atol=0.03)


def test_weights_stay_sparse(found):
    count = len(found.source.vertices)
    carried = transfer_weights(found, scipy.sparse.eye(count, 1_000_000, format="csr"))
    assert np.diff(carried.indptr).max() <= 3


def test_weights_that_are_not_finite_are_refused(found):
    with pytest.raises(ShapeCoreError, match="not finite"):
        transfer_weights(found, np.full((len(found.source.vertices), 1), np.nan))


def test_written_bones_share_what_locked_ones_leave():
    old = Weights([[0.4, 0.6, 0, 0.5], [0.4, 0.3, 0, 0.5], [0.4, 0.6, 0, 0.5], [1, 0, 0, 0]])
    new = Weights(np.tile([0.2, 0.2, 0.6, 1], (4, 1)))
    written, bones = np.array([False, True, True, True]), np.array([True, True, True, False])
    merged = merge_weights(old, new, written, bones, np.array([1, 0, 0.5, 1]))
    expected = [
        [0.4, 0.15, 0.45, 1],
        [0.4, 0.3, 0, 0.5],
        [0.4, 0.6 * 4 / 7, 0.6 * 3 / 7, 0.75],
        [1, 0, 0, 1],
    ]
    np.testing.assert_allclose(merged.toarray(), expected)
    limited = merge_weights(old, new, written, bones, np.ones(4), limit=2)
    np.testing.assert_allclose(limited[0].toarray(), [[0.4, 0, 0.6, 1]])

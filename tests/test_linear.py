"""Dense algebra, against numpy's and scipy's own."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shapecore import linear

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("kind", [np.float32, float, np.complex64])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda rows: rows[::-1, ::-1]])
def test_products_agree_with_numpy_in_any_layout(kind, layout):
    left, right = (layout(RNG.normal(size=shape).astype(kind)) for shape in ((7, 5), (5, 1)))
    for pair in (left, right), (left, left.T), (left[:5], left[:5]), (left[:0], right):
        np.testing.assert_allclose(linear.product(*pair), pair[0] @ pair[1], atol=1e-5)
        assert linear.product(*pair).dtype == kind


def test_inverses_and_determinants_agree_with_numpy():
    matrices = RNG.normal(size=(50, 3, 3))
    np.testing.assert_allclose(linear.inverses(matrices), np.linalg.inv(matrices))
    np.testing.assert_allclose(linear.determinants(matrices), np.linalg.det(matrices))


def test_the_nearest_rotation_is_kabschs():
    before, after = RNG.normal(size=(2, 40, 6, 3))
    found = linear.nearest_rotations(before.transpose(0, 2, 1) @ after)
    for rotation, start, end in zip(found, before, after, strict=True):
        expected = Rotation.align_vectors(end, start)[0].apply(start)
        np.testing.assert_allclose(start @ rotation, expected, atol=1e-6)


def test_a_matrix_without_rank_still_gets_a_rotation():
    found = linear.nearest_rotations(
        np.array([np.zeros((3, 3)), np.diag([-1.0, 0, 0]), -np.eye(3)])
    )
    np.testing.assert_allclose(found @ found.transpose(0, 2, 1), [np.eye(3)] * 3, atol=1e-9)
    np.testing.assert_allclose(np.linalg.det(found), 1)


@pytest.mark.parametrize(
    "folder", ["surface", "spectral", "maps", "registration", "matching", "landmarks"]
)
def test_the_library_never_calls_numpys_lapack(project_root, folder):
    for path in (project_root / "shapecore" / folder).rglob("*.py"):
        assert not re.search(r"np\.linalg\.(?!norm)", path.read_text("utf-8")), path

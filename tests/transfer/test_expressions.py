"""Shape keys on another face."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from matching.cases import sample
from scipy.spatial.distance import pdist

from shapecore import Mesh, OffsetTransfer, match, prepare, transfer_weights, wrapped_source
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator

HEAD, OTHER = sample("head"), sample("other_head")


@cache
def found():
    return match(HEAD.mesh, Mesh(OTHER.mesh.vertices + 1, OTHER.mesh.faces))


def mask(fineness):
    """A face whose lips touch at rest, and a key that drops the lower one."""
    count = 24 * fineness + 1
    up, across = np.meshgrid(*np.linspace([-1.3, -1.5], [1.3, 1.5], count).T, indexing="ij")
    nose = 0.25 * np.exp(-((up / 0.2) ** 2) - (across / 0.15) ** 2)
    rows = np.cos(up) * np.sin(across), -np.cos(up) * np.cos(across) - nose, 1.2 * np.sin(up)
    points, grid = np.stack(rows, -1).reshape(-1, 3), np.arange(count**2).reshape(count, count)
    lip, below = grid[7 * fineness, 8 * fineness + 1 : 16 * fineness], 7 * fineness - 1
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    twins = np.arange(count**2)
    twins[lip] = count**2 + np.arange(len(lip))
    quads[below] = twins[quads[below]]
    row, column = np.divmod(np.r_[grid.ravel(), lip - count], count)
    drop = 0.2 * (row <= below) * np.cos(np.clip(column / fineness / 4 - 3, -1, 1) * np.pi / 2)
    return Mesh(np.r_[points, points[lip]], quads.reshape(-1, 4)), drop[:, None] * [0, 0, -1]


def test_lips_that_touch_at_rest_stay_two_lips():
    (source, key), (target, expected) = mask(1), mask(2)
    lips = match(source, target)
    assert geometry.length(OffsetTransfer(lips)(key) - expected).max() < 0.02
    weights = transfer_weights(lips, [0, 1] + key[:, 2:] * [-5, 5]).toarray()
    np.testing.assert_allclose(weights[:, 0], -5 * expected[:, 2], atol=0.1)
    assert transfer_weights(lips, key[:, :0]).shape == (len(target.vertices), 0)


@pytest.mark.parametrize("name", list(HEAD.expressions))
def test_an_expression_keeps_its_meaning(name):
    carried, expected = OffsetTransfer(found())(HEAD.expressions[name]), OTHER.expressions[name]
    assert found().trusted
    assert geometry.length(carried - expected).sum() < 0.35 * geometry.length(expected).sum()


def test_teeth_and_eyeballs_stay_rigid_when_the_jaw_opens():
    welded, points = prepare(OTHER.mesh).welded, OTHER.mesh.vertices
    opened = points + OffsetTransfer(found())(HEAD.expressions["jaw_open"])
    moves = []
    for part in range(1, 5):
        rows = welded.parts[welded.point_of_vertex] == part
        np.testing.assert_allclose(pdist(opened[rows]), pdist(points[rows]), atol=1e-6)
        moves.append(geometry.length(opened - points)[rows].mean() > 0.003)
    assert sum(moves) == 1


def test_a_wrapped_head_lies_on_the_other_without_folds():
    target, triangles, wrapped = found().target, HEAD.mesh.triangles, wrapped_source(found())
    gaps = SurfaceLocator(target.vertices, target.triangles).closest(wrapped)[2]
    before, after = (
        geometry.unit(geometry.area_vectors(one, triangles))
        for one in (HEAD.mesh.vertices, wrapped)
    )
    assert np.median(gaps) < 2e-4 and (geometry.dot(before, after) < 0).mean() < 0.005


def test_a_patch_that_is_matched_to_the_other_lip_draws_no_strand():
    (source, key), (target, expected) = mask(1), mask(2)
    lips = match(source, target)
    above, below = 15 * 49 + 24, 13 * 49 + 24
    lips.faces[above], lips.barycentric[above] = lips.faces[below], lips.barycentric[below]
    carried = OffsetTransfer(replace(lips))(key * [[0, 0, -1.5]])
    assert geometry.length(carried + 1.5 * expected)[above] < 0.2  # unchecked, it is 0.3

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from transfer.tubes import bent, shuffled, true_match, tube

from shapecore import Correspondence, Mesh, ShapeCoreError
from shapecore.transfer.offsets import OffsetTransfer


def lean(points):
    return np.c_[0.1 * points[:, 2], 0.2 * points[:, 0], 0.05 * points[:, 1]]


@pytest.mark.parametrize("hand", [1, -1])
@pytest.mark.parametrize("scale", [1e-6, 3, 1e6])
def test_offsets_turn_scale_and_mirror_with_the_target(hand, scale):
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target)
    places = found.transfer(source.vertices)
    linear = hand * scale * Rotation.from_rotvec([1, 2, 0.5]).as_matrix()
    carry = OffsetTransfer(found.in_pose(target=(places + 50) @ linear))
    np.testing.assert_allclose(
        carry(lean(source.vertices)), lean(places) @ linear, atol=2e-4 * scale
    )


def test_offsets_follow_a_bend():
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target).in_pose(target=bent(target.vertices))
    carried = OffsetTransfer(found)(np.tile([0, 0.01, 0], (len(source.vertices), 1)))
    expected = bent(target.vertices + np.array([0, 0.01, 0])) - bent(target.vertices)
    assert np.linalg.norm(carried - expected, axis=1).mean() < 0.1 * 0.01
    directions = carried / np.linalg.norm(carried, axis=1, keepdims=True)
    assert (directions * expected).sum(axis=1).min() > 0.01 * np.cos(np.radians(8))


def test_a_coarse_key_arrives_without_creases():
    source, target = tube(12, 8), tube(12, 160)
    found = true_match(source, target)
    found = found.in_pose(target=found.transfer(source.vertices))
    wave = np.sin(3 * source.vertices[:, 2:]) * [0.1, 0, 0]
    smooth, linear = OffsetTransfer(found)(wave), found.transfer(wave)
    creases = [np.abs(np.diff(offsets[::12, 0], 2)).max() for offsets in (smooth, linear)]
    assert creases[0] < creases[1] / 5


def test_what_a_key_leaves_still_stays_still():
    source, target = tube(), tube(23, 31, 0.3)
    offsets = np.maximum(source.vertices[:, 2:] - 1.5, 0) * [1, 0, 0]
    carried = OffsetTransfer(true_match(source, target))(offsets)
    assert not carried[target.vertices[:, 2] < 1.49].any()
    assert carried[target.vertices[:, 2] > 1.6, 0].min() > 0.05


def test_a_small_loose_part_turns_with_its_neighbours():
    def with_speck(mesh):
        speck = Mesh(np.array([0, 0.3, 1.0]) + 0.002 * np.eye(3), [[0, 1, 2]])
        return Mesh.join([mesh, speck])

    source, target = with_speck(tube()), with_speck(tube(23, 31, 0.3))
    # The speck is matched a third of a turn round, which its own shape cannot reveal.
    places = np.r_[target.vertices[:-3], target.vertices[[-2, -1, -3]]]
    carried = OffsetTransfer(true_match(source, target, places))(
        np.ones_like(source.vertices) * [1, 0, 0]
    )
    np.testing.assert_allclose(carried[-3:], np.tile([1, 0, 0], (3, 1)), atol=0.05)


def test_a_stretched_copy_gets_its_offsets_stretched_alike():
    source = tube()
    copy, originals = shuffled(source)
    found = Correspondence.from_vertices(source, copy, originals["point"])
    offsets, stretch = np.random.default_rng(0).random(source.vertices.shape), [-1.5, 0.8, 1.2]
    carried = OffsetTransfer(found.in_pose(target=copy.vertices * stretch))(offsets)
    np.testing.assert_allclose(carried, offsets[originals["point"]] * stretch, atol=1e-12)


@pytest.mark.parametrize("offsets", [np.zeros((336, 2)), np.full((336, 3), np.nan)])
def test_other_things_than_offsets_are_refused(offsets):
    with pytest.raises(ShapeCoreError, match="three finite numbers"):
        OffsetTransfer(true_match(tube(), tube(9, 9)))(offsets)

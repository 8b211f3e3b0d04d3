"""Weights, keys, colours and selections, taken from one side to the other."""

import numpy as np
import pytest

from shapecore import MirrorTransfer, TransferError, symmetry
from shapecore.samples import load_sample, load_sample_with_truth
from shapecore.samples.rigs import load_sample_rig

FLIP = np.array([-1, 1, 1])


@pytest.fixture(scope="module")
def walker():
    sample = load_sample_with_truth("person_walk")
    return sample, MirrorTransfer(symmetry(sample.mesh))


@pytest.fixture(scope="module")
def at_rest():
    mesh = load_sample("person_rest")
    return mesh, MirrorTransfer(symmetry(mesh))


@pytest.mark.parametrize(("side", "sign", "lacking"), [("left", 1, ".R"), ("right", -1, ".L")])
def test_half_a_skin_becomes_a_whole_one(at_rest, side, sign, lacking):
    (mesh, mirror), rig = at_rest, load_sample_rig("person")
    true, is_painted = rig.weights.toarray(), sign * mesh.vertices[:, 0] >= 0
    is_used = (true[is_painted] > 0).any(axis=0)
    names = np.array(rig.names)[is_used].tolist()
    weights, every = mirror.weights((true * is_painted[:, None])[:, is_used], names, side)
    assert f"hand{lacking}" in set(every) - set(names)
    wanted = true[:, [rig.names.index(name) for name in every]]
    assert np.abs(weights.toarray() - wanted).sum(axis=1).mean() < 0.02
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-3)


def test_nothing_of_the_overwritten_side_leaks_across_an_uneven_midline(walker):
    sample, mirror = walker
    painted = np.where(mirror.distances > 0, 1.0, 50)
    is_off = mirror.values(painted) > 1.001
    assert is_off.mean() < 0.005
    corners = painted[sample.mesh.corner_vertices]
    assert np.isclose(mirror.values(corners, "right", "corner"), 50).mean() > 0.95


def test_an_offset_is_turned_into_the_other_limbs_pose(walker):
    sample, mirror = walker
    normals = mirror.mirror.overlay.target_surface.normals
    x, z = sample.rest_positions[:, 0], sample.rest_positions[:, 2]
    mirrored = mirror.offsets(normals * ((x > 0) & (z < 0.6))[:, None])
    is_right = (x < 0) & (z < 0.5)
    assert np.einsum("ij,ij->i", mirrored, normals)[is_right].mean() > 0.9
    assert not mirrored[x > 0.02].any()


def test_the_halves_of_a_key_add_up_and_are_each_others_image(at_rest):
    mesh, mirror = at_rest
    offsets = mesh.vertices * [0.1, 0.1, 0] * (mesh.vertices[:, 2:] < 1.1)
    left, right = mirror.split(offsets)
    np.testing.assert_allclose(left + right, offsets)
    np.testing.assert_allclose(mirror.offsets(left), right, atol=1e-6)
    assert not left[mesh.vertices[:, 0] < -0.1].any()


def test_even_one_selected_vertex_has_an_image(walker):
    sample, mirror = walker
    for name in ("knee", "elbow", "hand"):
        chosen = np.arange(len(sample.rest_positions)) == sample.landmarks[f"{name}.L"]
        images = sample.rest_positions[mirror.selection(chosen)]
        assert len(images) and np.abs(images - sample.rest_positions[chosen] * FLIP).max() < 0.05


def test_wrong_requests_are_refused(at_rest):
    mesh, mirror = at_rest
    for call, words in [
        (lambda: mirror.values(mesh.vertices, "up"), "not 'up'"),
        (lambda: mirror.values([1, 2]), "one row for each"),
        (lambda: mirror.weights(mesh.vertices, ["a", "b"]), "a name of its own"),
        (lambda: mirror.split(mesh.vertices, 2), "from 0 to 1"),
    ]:
        with pytest.raises(TransferError, match=words):
            call()


@pytest.mark.parametrize("pattern", ["b_{name}_{number:02}", "Bone.{number:03}"])
def test_bones_whose_names_differ_in_their_numbers_keep_their_own_sides(at_rest, pattern):
    rig = load_sample_rig("person")
    names = [pattern.format(name=name, number=number) for number, name in enumerate(rig.names)]
    weights, every = at_rest[1].weights(rig.weights, names)
    assert every == names
    assert abs(weights - rig.weights).sum(axis=1).mean() < 0.02

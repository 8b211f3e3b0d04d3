import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from transfer.tubes import bent, bone_weights, posed, shuffled, true_match, tube

from shapecore import Correspondence, Mesh, ShapeCoreError
from shapecore.transfer.binding import resting_target
from shapecore.transfer.offsets import OffsetTransfer
from shapecore.transfer.shape import reordered_target, reposed_target, wrapped_source
from shapecore.transfer.skinning import skin_matrices
from shapecore.transfer.weights import Weights, transfer_weights


def test_the_source_wraps_onto_a_bent_target():
    source, target = tube(), tube(23, 31, 0.3)
    found = true_match(source, target).in_pose(target=2 * bent(target.vertices))
    np.testing.assert_allclose(wrapped_source(found), 2 * bent(source.vertices), atol=0.02)


def test_what_the_target_lacks_keeps_its_shape_and_comes_along():
    inner = posed(tube(6, 2), 0.2 * tube(6, 2).vertices + [0, 0, 0.8])
    source, target = Mesh.join([tube(), inner]), tube(23, 31, 0.3)
    turn = Rotation.from_rotvec([1, 0, 1]).as_matrix()
    found = true_match(source, target).in_pose(target=target.vertices @ turn)
    np.testing.assert_allclose(wrapped_source(found), source.vertices @ turn, atol=0.015)


def test_the_target_is_straightened_and_keeps_its_own_detail():
    source, smooth = tube(), tube(40, 80, 0.3)
    ripples = 1 + 0.03 * (np.arange(len(smooth.vertices)) // 40 % 2)
    target = smooth.vertices * np.c_[ripples, ripples, np.ones_like(ripples)]
    straight = reposed_target(true_match(source, smooth).in_pose(target=bent(target) + 5))
    assert np.linalg.norm(straight - target, axis=1).max() < 0.03
    steps = [np.abs(np.diff(np.hypot(*one[:, :2].T)[::40], 2)).mean() for one in (straight, target)]
    assert steps[0] == pytest.approx(steps[1], rel=0.2)


@pytest.mark.parametrize("same_faces", [False, True])
def test_a_heavy_target_is_straightened_and_keeps_its_belly(same_faces):
    source, thin = tube(), tube() if same_faces else tube(23, 31, 0.3)
    girths = 1 + np.exp(-(((thin.vertices[:, 2] - 1) / 0.4) ** 2))
    heavy = thin.vertices * np.c_[girths, girths, np.ones_like(girths)]
    found = true_match(source, thin)
    if same_faces:
        found = Correspondence.from_vertices(source, thin, np.arange(len(heavy)))
    straight = reposed_target(found.in_pose(target=bent(heavy, 0.8)))
    thin_width, width, heavy_width = (
        np.ptp(one[girths > 1.9, 0]) / np.ptp(one[:, 2]) for one in (thin.vertices, straight, heavy)
    )
    assert 1.4 * thin_width < width < 1.1 * heavy_width
    ends = straight[thin.vertices[:, 2] % 2 == 0]
    assert np.abs(ends[:, :2]).max() < 0.35


def test_the_vertex_order_is_restored():
    source = tube()
    copy, originals = shuffled(source)
    found = Correspondence.from_vertices(
        source, posed(copy, bent(copy.vertices)), originals["point"]
    )
    restored = reordered_target(found)
    assert restored.topology_fingerprint == source.topology_fingerprint
    np.testing.assert_array_equal(restored.vertices, bent(source.vertices))
    np.testing.assert_array_equal(wrapped_source(found), restored.vertices)
    np.testing.assert_array_equal(reposed_target(found), copy.vertices)


def test_other_connectivity_has_no_order_to_restore():
    with pytest.raises(ShapeCoreError, match="same faces"):
        reordered_target(true_match(tube(), tube(9, 9)))


@pytest.mark.parametrize("is_posed", [False, True])
@pytest.mark.parametrize("bend", [False, True])
def test_a_target_in_either_of_the_rigs_poses_keeps_its_shape_exactly(is_posed, bend):
    bones = np.tile(np.eye(4), (3, 1, 1))
    bones[:, :3, :3] = Rotation.from_rotvec(np.outer([0, 0.5, 1], [1, 0, 0])).as_matrix()

    def skin(points):
        return skin_matrices(Weights(bone_weights(points)), bones)

    def animated(points):
        return np.einsum("ijk,ik->ij", skin(points)[:, :3, :3], points)

    source, target = tube(), tube(23, 31, 0.3)
    resting = true_match(source, target)
    resting = resting.in_pose(target=animated(target.vertices)) if is_posed else resting
    now = resting.in_pose(source=animated(source.vertices))
    rest, _ = resting_target(resting, now, skin(target.vertices), bend)
    np.testing.assert_allclose(rest, target.vertices, atol=1e-5)


def awkward_meshes():
    clean, random = tube(6, 4), np.random.default_rng(0)
    faces = [face.tolist() for face in clean.faces]
    sheet = Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2, 3]])
    crumbs = np.repeat(random.random((300, 3)), 3, axis=0) + 0.01 * random.random((900, 3))
    return {
        "triangle": Mesh(np.eye(3), [[0, 1, 2]]),
        "sheet": sheet,
        "junk": Mesh(np.r_[clean.vertices, [[9, 9, 9]]], [*faces, faces[0], [0, 0, 1], [2, 2, 2]]),
        "crumbs": Mesh(crumbs, np.arange(900).reshape(-1, 3)),
    }


@pytest.mark.parametrize("target", awkward_meshes())
@pytest.mark.parametrize("source", awkward_meshes())
def test_any_match_between_awkward_meshes_gives_finite_results(source, target):
    source, target = awkward_meshes()[source], awkward_meshes()[target]
    random, count = np.random.default_rng(0), len(target.vertices)
    for faces in (np.zeros(count, int), random.integers(len(source.triangles), size=count)):
        shares = random.dirichlet([0.3] * 3, count) if faces.any() else np.eye(3)[faces]
        found = Correspondence(source, target, faces, shares, random.random(count))
        found = Correspondence.load(found.to_bytes(), source, target)
        uvs = found.transfer(random.random((len(source.corner_vertices), 2)), "corner")
        assert 0 <= uvs.min() <= uvs.max() <= 1
        weights = transfer_weights(found, random.random((len(source.vertices), 2)))
        np.testing.assert_allclose(weights.sum(axis=1), 1)
        shapes = (
            wrapped_source(found),
            reposed_target(found),
            OffsetTransfer(found)(source.vertices),
        )
        assert all(np.abs(shape).max() < 1e3 for shape in shapes)


def test_a_loose_part_that_is_held_still_comes_along():
    beside = posed(tube(6, 4), 0.2 * tube(6, 4).vertices + [0.5, 0, 0.8])
    source = Mesh.join([tube(), beside])
    turned = source.vertices @ Rotation.from_rotvec([1, 0, 1]).as_matrix()
    found = Correspondence.from_vertices(source, posed(source, turned), np.arange(len(turned)))
    held = np.arange(len(turned)) >= len(tube().vertices)
    np.testing.assert_allclose(wrapped_source(found, held), turned, atol=0.01)

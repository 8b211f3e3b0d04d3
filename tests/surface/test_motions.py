import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.surface import geometry, motions

POINTS, PLACES = np.random.default_rng(0).normal(size=(2, 20, 3))
TURNS = Rotation.from_rotvec(np.random.default_rng(1).normal(size=(20, 3)))
ROTATIONS = TURNS.as_matrix().transpose(0, 2, 1)
MOTIONS = motions.motions_between(POINTS, PLACES, ROTATIONS)


def test_a_motion_takes_its_point_to_its_place_and_turns_the_rest_about_it():
    np.testing.assert_allclose(motions.moved(POINTS, MOTIONS), PLACES)
    beside = motions.moved(POINTS + np.array([1, 2, 3]), MOTIONS)
    np.testing.assert_allclose(beside, PLACES + TURNS.apply([1, 2, 3]))


def test_motions_compose_and_invert_as_their_matrices_do():
    one, other = np.random.default_rng(2).normal(size=(2, 4, 3))
    first, second = motions.to_matrices(np.array([one, other]))
    np.testing.assert_allclose(motions.to_matrices(motions.composed(one, other)), second @ first)
    np.testing.assert_allclose(motions.inverted(one), motions.from_matrices(np.linalg.inv(first)))
    np.testing.assert_allclose(motions.moved(POINTS, one), POINTS @ first[:3, :3].T + first[:3, 3])


def test_a_similarity_is_recovered_from_the_points_that_count():
    goals, weights = 3 * POINTS @ ROTATIONS[0] + PLACES[0], np.ones(20)
    goals[:5], weights[:5] = 0, 0
    (found,) = motions.similarities(POINTS, goals[None], weights[None])
    np.testing.assert_allclose(found, np.r_[3 * ROTATIONS[0], PLACES[:1]], atol=1e-9)


def test_tangent_frames_are_right_handed_even_without_a_normal():
    normals = np.r_[geometry.unit(POINTS), np.eye(3), -np.eye(3), np.zeros((1, 3))]
    frames = motions.tangent_frames(normals)
    np.testing.assert_allclose(frames @ frames.swapaxes(1, 2) - np.eye(3), 0, atol=1e-9)
    np.testing.assert_allclose(np.linalg.det(frames), 1)
    np.testing.assert_allclose(frames[:-1, 2], normals[:-1], atol=1e-9)

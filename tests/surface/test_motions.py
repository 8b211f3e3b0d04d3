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


def test_a_small_twist_shifts_points_by_rotation_cross_point_plus_velocity():
    twists = np.random.default_rng(2).normal(0, 1e-6, (20, 6))
    before = motions.moved(POINTS[::-1], MOTIONS)
    after = motions.moved(POINTS[::-1], motions.twisted(MOTIONS, twists, POINTS))
    expected = np.cross(twists[:, :3], before) + twists[:, 3:]
    np.testing.assert_allclose(after - before, expected, atol=1e-10)


def test_a_large_twist_stays_rigid():
    twists = np.random.default_rng(2).normal(size=(20, 6))
    rotations = motions.twisted(MOTIONS, twists, POINTS)[:, :3]
    np.testing.assert_allclose(rotations @ rotations.swapaxes(1, 2) - np.eye(3), 0, atol=1e-12)


def test_tangent_frames_are_right_handed_even_without_a_normal():
    normals = np.r_[geometry.unit(POINTS), np.eye(3), -np.eye(3), np.zeros((1, 3))]
    frames = motions.tangent_frames(normals)
    np.testing.assert_allclose(frames @ frames.swapaxes(1, 2) - np.eye(3), 0, atol=1e-9)
    np.testing.assert_allclose(np.linalg.det(frames), 1)
    np.testing.assert_allclose(frames[:-1, 2], normals[:-1], atol=1e-9)

"""Fitted joints, weights and poses, on a person whose true joints are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from rigging.builds import LIMBS, PERSON, RIG, degrees_between, dwarf, stout, with_parts
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from surface.solids import TURN, placed, sphere

from shapecore import Correspondence, Mesh, Rig, fit_rig
from shapecore.rigging.poses import from_channels, placements, posed_vertices, poses_of, to_channels
from shapecore.rigging.retargeting import Retargeting
from shapecore.rigging.weighting import heat_weights
from shapecore.samples import load_sample
from shapecore.samples.rigs import load_sample_rig, sample_walk

FOUND, JOINTS = dwarf((0, 0, 0))


@cache
def fitted():
    return fit_rig(FOUND, RIG)


def test_a_copy_gets_the_templates_own_rig():
    found = Correspondence.from_vertices(PERSON, PERSON, np.arange(len(PERSON.vertices)))
    copy = fit_rig(found.in_pose(target=2 * PERSON.vertices @ TURN), RIG)
    np.testing.assert_allclose(copy.heads, 2 * RIG.heads @ TURN, atol=0.01)
    np.testing.assert_allclose(copy.frames, RIG.frames @ TURN, atol=0.05)
    np.testing.assert_allclose(copy.weights.toarray(), RIG.weights.toarray(), atol=1e-6)


def test_joints_lie_where_they_belong_and_in_mirror_image():
    heads = fitted().heads
    assert np.linalg.norm(heads - JOINTS, axis=1)[2:].max() < 0.04
    twins = [RIG.names.index(name.translate(str.maketrans("LR", "RL"))) for name in RIG.names]
    np.testing.assert_allclose(heads * [-1, 1, 1], heads[twins], atol=1e-3)


def test_a_match_that_slips_round_the_limbs_leaves_the_joints_inside():
    noise = np.random.default_rng(0).normal(size=FOUND.target.vertices.shape) * 0.015
    near = KDTree(FOUND.target.vertices).query(FOUND.target.vertices + noise + [0, 0.02, 0])[1]
    rig = fit_rig(replace(FOUND, faces=FOUND.faces[near], barycentric=FOUND.barycentric[near]), RIG)
    assert np.linalg.norm(rig.heads - JOINTS, axis=1)[LIMBS].max() < 0.04


def test_weights_that_strayed_to_the_other_leg_are_put_right():
    is_patch = np.linalg.norm(FOUND.target.vertices - [0.2, -0.1, 0.22], axis=1) < 0.07
    mirrored = KDTree(FOUND.target.vertices).query(FOUND.target.vertices * [-1, 1, 1])[1]
    rows = np.where(is_patch, mirrored, np.arange(len(mirrored)))
    weights = fit_rig(FOUND.onto(FOUND.target, rows), RIG).weights.toarray()
    assert is_patch.sum() > 5
    assert weights[is_patch][:, np.char.endswith(RIG.names, ".R")].max() < 0.05


def box(extents, centre):
    made = trimesh.creation.box(extents).subdivide().subdivide()
    return Mesh(made.vertices + centre, made.faces)


def test_an_accessory_follows_one_bone_and_a_shirt_bends():
    shirt = load_sample("shirt")
    shirt = Mesh(stout(shirt.vertices), shirt.faces)
    grip = JOINTS[RIG.names.index("middle1.L")]
    parts = {
        "head": placed(sphere(2), 0.12, (0, 0, 1.45)),
        "chest": box((0.3, 0.2, 0.4), (0, 0.3, 0.8)),
        "hand.L": box((0.03, 0.9, 0.06), np.add(grip, (-0.04, -0.2, 0))),
    }
    weights = fit_rig(with_parts(FOUND, *parts.values(), shirt), RIG).weights.toarray()
    ends = np.cumsum([len(one.vertices) for one in (FOUND.target, *parts.values())])
    _, *rigid, cloth = np.split(weights, ends)
    for name, own in zip(parts, rigid, strict=True):
        np.testing.assert_array_equal(own[:, RIG.names.index(name)], 1, name)
    assert (cloth.max(axis=0) > 0.5).sum() > 3
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_vertices_that_the_template_leaves_bare_get_weights():
    weights = RIG.weights.multiply(PERSON.vertices[:, 2:] < 1.55)
    rig = fit_rig(FOUND, Rig(RIG.names, RIG.parents, RIG.heads, RIG.tails, weights))
    np.testing.assert_allclose(rig.weights.sum(axis=1), 1)


def test_heat_weights_are_near_blenders():
    weights = heat_weights(PERSON, RIG, np.flatnonzero(RIG.is_skinned))
    assert abs(weights - RIG.weights).sum(axis=1).mean() / 2 < 0.15


@pytest.mark.parametrize("turn", [np.eye(3), Rotation.from_euler("z", 1).as_matrix(), TURN])
def test_a_walk_plays_on_a_character_however_it_stands(turn):
    found = FOUND.in_pose(target=FOUND.target.vertices @ turn)
    rig, walk = fit_rig(found, RIG), sample_walk("person")[::8]
    retarget = Retargeting(PERSON, RIG, found.target, rig)
    np.testing.assert_allclose(retarget.turn, turn, atol=0.1)
    poses = retarget(walk)
    theirs, ours = placements(RIG, walk), placements(rig, poses)
    apart = degrees_between(theirs[:, LIMBS, :3, 1] @ retarget.turn, ours[:, LIMBS, :3, 1])
    assert apart.max() < 18 and apart.mean() < 2
    lowest = [
        (posed_vertices(rig, found.target.vertices, p) @ retarget.turn[2]).min() for p in poses
    ]
    assert np.ptp(lowest) < 0.01


def test_a_character_modelled_in_mid_stride_does_not_stay_on_its_toes():
    feet = [RIG.names.index(name) for name in ("toe.L", "toe.R")]
    pose = np.tile(np.eye(4), (len(RIG.names), 1, 1))
    for name, angle in (("knee.L", 0.5), ("knee.R", -0.4)):
        frame, turn = RIG.frames[RIG.names.index(name)], Rotation.from_euler("x", angle)
        pose[RIG.names.index(name), :3, :3] = frame @ turn.as_matrix() @ frame.T
    found = Correspondence.from_vertices(PERSON, PERSON, np.arange(len(PERSON.vertices)))
    found = found.in_pose(target=posed_vertices(RIG, PERSON.vertices, pose))
    stance = Retargeting(PERSON, RIG, found.target, fit_rig(found, RIG)).stance
    assert degrees_between(stance[feet, :3, 1], RIG.matrices[feet, :3, 1]).max() < 5


def test_an_animal_with_one_shoulder_ahead_still_faces_along_its_spine():
    cat, rig = load_sample("cat_rest"), load_sample_rig("cat")
    found = Correspondence.from_vertices(cat, cat, np.arange(len(cat.vertices)))
    x = cat.vertices[:, 0]
    sheared = cat.vertices + np.outer(0.7 * x.clip(-0.1, 0.1), [0, 1, 0])
    np.testing.assert_allclose(
        fit_rig(found.in_pose(target=sheared), rig).facing, np.eye(3), atol=0.1
    )


def test_a_foot_that_is_parented_to_the_root_stays_on_its_shin():
    foot, shin = RIG.names.index("toe.L"), RIG.names.index("ankle.L")
    parents = np.where(np.arange(len(RIG.names)) == foot, 0, RIG.parents)
    rig = Rig(RIG.names, parents, RIG.heads, RIG.tails, RIG.weights)
    own = fit_rig(FOUND, rig)
    poses = Retargeting(PERSON, rig, FOUND.target, own)(
        poses_of(rig, placements(RIG, sample_walk("person")))
    )
    placed_bones = placements(own, poses)
    lengths = np.linalg.norm(placed_bones[:, foot, :3, 3] - placed_bones[:, shin, :3, 3], axis=1)
    np.testing.assert_allclose(lengths, own.lengths[shin], atol=1e-6)


def test_channels_come_back_and_turn_without_jumps():
    turns = Rotation.from_rotvec(np.outer(np.linspace(0, 12, 50), [0.6, 0, 0.8])).as_quat()[:, None]
    shifts, scales = np.random.default_rng(0).uniform(0.5, 2, (2, 50, 1, 3))
    for ours, theirs in zip(
        to_channels(from_channels(shifts, turns, scales)), (shifts, turns, scales), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_fingers_that_the_match_shifted_by_one_are_counted_off():
    digits = np.array(
        [[name[:-3] == d for d in ("index", "middle", "ring", "pinky")] for name in RIG.names]
    )
    own = FOUND.transfer(RIG.weights.toarray()) @ digits
    vertices, rows = FOUND.target.vertices, np.arange(len(own))
    for digit in range(3):
        wrong, onto = (np.flatnonzero(own[:, one] > 0.5) for one in (digit, digit + 1))
        rows[wrong] = onto[KDTree(vertices[onto]).query(vertices[wrong])[1]]
    rig = fit_rig(FOUND.onto(FOUND.target, rows), RIG)
    assert ((rig.weights @ digits) * own)[own > 0.95].min() > 0.6
    assert np.linalg.norm(rig.heads - JOINTS, axis=1)[digits.any(axis=1)].max() < 0.02

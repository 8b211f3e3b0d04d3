"""Transfer Animation, Track Sequence, and the keyframes of shape keys."""

from functools import partial

import bpy
import numpy as np
import pytest
from addon.characters import add_key, add_rig, finish, pose, positions, seen, store_match
from scipy.spatial import KDTree
from transfer.tubes import bent, posed, true_match, tube, tube_uvs

from shapecore import save_mesh
from shapecore.files.meshes import load_mesh_file
from shapecore.files.sequences import save_morphing

SOURCE, TARGET = tube(), tube(23, 31, 0.3)
PAIR = {"source": "Source", "target": "Target"}
animate = partial(bpy.ops.shapecore.transfer_animation, **PAIR)


def at(frame, member):
    bpy.context.scene.frame_set(frame)
    return seen(member)


def gap(these, those):
    """How far the points are from the others at most, once both have one middle."""
    these, those = (one - (one.min(axis=0) + one.max(axis=0)) / 2 for one in (these, those))
    return KDTree(those).query(these)[0].max()


def key_value(key, values):
    for frame, key.value in values.items():
        key.keyframe_insert("value", frame=frame)


@pytest.fixture
def source(add_object):
    rig, scene = add_rig(), bpy.context.scene
    source = finish(add_object("Source", SOURCE), SOURCE, rig)
    scene.frame_start, scene.frame_end = 3, 7
    for frame, angle in ((1, 0), (3, -0.3), (7, 0.7)):
        pose(rig, angle)
        for bone in rig.pose.bones:
            bone.keyframe_insert("rotation_euler", frame=frame)
    scene.frame_set(1)
    return source


@pytest.fixture
def target(add_object):
    target = add_object("Target", posed(TARGET, bent(TARGET.vertices, 1)))
    target.location = 3, 0, 0
    return target


@pytest.fixture
def pair(addon, source, target):
    """Stores the true match for the two as they now are."""

    def store():
        places = TARGET.vertices[KDTree(positions(target)).query(seen(target) - (3, 0, 0))[1]]
        store_match(addon, source, target, partial(true_match, places=places))

    return store


def assert_follows(member, source, slack=0.06):
    for frame in (3, 5, 7):
        assert gap(at(frame, source), at(frame, member)) < slack
    np.testing.assert_array_equal(at(20, member), at(7, member))


def test_a_source_in_an_excluded_collection_still_performs(source, target, pair):
    pair()
    scene, away = bpy.context.scene, bpy.data.collections.new("Away")
    scene.collection.children.link(away)
    for member in (source, source.find_armature()):
        scene.collection.objects.unlink(member)
        away.objects.link(member)
    layer = bpy.context.view_layer.layer_collection.children["Away"]
    layer.exclude = True
    animate()
    layer.exclude = False
    assert len(bpy.data.objects) == 3
    assert_follows(target, source)


def test_the_target_plays_by_shape_keys_and_the_scene_is_as_it_was(source, target, pair, result):
    pair()
    pose(source.parent, 0.1)
    before, rest = seen(source), positions(target)
    assert animate() == {"FINISHED"} and result()["transfers"][0]["objects"] == ["Target"]
    assert bpy.context.scene.frame_current == 1
    np.testing.assert_allclose(seen(source), before, atol=1e-5)
    np.testing.assert_array_equal(positions(target), rest)
    assert len(target.data.shape_keys.key_blocks) == 6 and abs(seen(target)[:, 0].mean() - 3) < 0.3
    assert_follows(target, source)


def test_a_cache_plays_the_same_and_overwrites_nothing(source, target, pair, tmp_path):
    pair()
    with pytest.raises(RuntimeError, match="Save the file first"):
        animate(cache=True)
    (tmp_path / "Target.pc2").write_text("mine")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    animate(cache=True)
    assert (tmp_path / "Target.pc2").read_text() == "mine" and not target.data.shape_keys
    assert target.modifiers[0].filepath == "//Target_2.pc2"
    assert_follows(target, source)


def test_a_subdivided_target_keeps_its_modifier(source, target, pair):
    target.modifiers.new("Smooth", "SUBSURF").levels = 1
    pair()
    animate()
    assert len(bpy.data.objects) == 3 and len(seen(target)) > len(positions(target))
    assert_follows(target, source, 0.1)


def test_a_target_that_its_own_armature_poses_plays_through_it(addon, add_object, source):
    target = finish(add_object("Target", TARGET), TARGET, add_rig())
    pose(target.parent, 0.4)
    store_match(addon, source, target, partial(true_match, places=TARGET.vertices))
    animate()
    assert "Frame 5" in target.data.shape_keys.key_blocks
    assert_follows(target, source, 0.08)


def test_a_target_with_an_animation_of_its_own_is_left_alone(source, target, pair, result):
    key_value(add_key(target, "Own", [0, 0, 1]), {7: 1, 1: 0})
    pair()
    animate()
    (name,) = result()["transfers"][0]["objects"]
    assert name != "Target" and len(target.data.shape_keys.key_blocks) == 2
    assert_follows(bpy.data.objects[name], source)


def test_a_simulation_is_run_from_its_start(addon, add_object):
    source, target = add_object("Source", SOURCE), add_object("Target", TARGET)
    source.modifiers.new("Cloth", "CLOTH")
    store_match(addon, source, target, true_match)
    animate(frame_start=6, frame_end=8)
    fallen = [at(frame, source)[:, 2].min() for frame in range(1, 9)][-1]
    assert fallen < -0.1 and seen(target)[:, 2].min() == pytest.approx(fallen, abs=0.01)


@pytest.mark.parametrize(
    ("frames", "cause"), [((10, 12), "does not move"), ((5, 4), "before"), ((1, 10**6), "Shorten")]
)
def test_a_range_with_nothing_to_play_changes_nothing(target, pair, frames, cause):
    pair()
    with pytest.raises(RuntimeError, match=cause):
        animate(frame_start=frames[0], frame_end=frames[1])
    assert not target.data.shape_keys and bpy.context.scene.frame_current == 1


def test_keyframes_and_strips_come_along_with_shape_keys(source, target, pair, result):
    theirs = source.data.shape_keys
    key_value(theirs.key_blocks["Fatter"], {1: 0, 5: 2})
    animation = theirs.animation_data
    animation.nla_tracks.new().strips.new("Swell", 3, animation.action).scale = 2
    animation.action = None
    key_value(theirs.key_blocks["Fat"], {1: 0, 4: 1, 9: 0.2})
    key_value(add_key(target, "Own", [0, 0, 0]), {1: 0, 9: 1})
    pair()
    bpy.ops.shapecore.transfer(**PAIR)
    assert result()["transfers"][0]["written"]["keyframes"] == ["Fat", "Fatter"]
    ours = target.data.shape_keys.key_blocks
    for frame in (2, 6, 9):
        bpy.context.scene.frame_set(frame)
        for name in ("Fat", "Fatter"):
            assert ours[name].value == pytest.approx(theirs.key_blocks[name].value)
    assert ours["Own"].value == 1 and ours["Fatter"].value > 1


def test_an_object_for_each_frame_becomes_one_mesh(add_object, source, result):
    scans = bpy.data.collections.new("Scans")
    bpy.context.scene.collection.children.link(scans)
    for number in (9, 10, 11):
        scan = tube(12 + number, 30, 0.3)
        added = add_object(
            f"Scan {number}", posed(scan, bent(scan.vertices, number / 5 - 1.5)), scans
        )
        added.hide_viewport = number > 9
    bpy.ops.shapecore.track_sequence(source="Source", target="Scans")
    assert result()["frames"] == ["Scan 9", "Scan 10", "Scan 11"]
    tracked = bpy.data.objects[result()["objects"][0]]
    assert tracked.data.uv_layers.keys() == ["UVMap"] and len(tracked.data.materials) == 2
    for frame, angle in ((3, 0.3), (5, 0.7)):
        assert (
            np.linalg.norm(at(frame, tracked) - bent(SOURCE.vertices, angle), axis=1).mean() < 0.04
        )


def test_a_mesh_that_is_rebuilt_in_every_frame_is_tracked(add_object, source, result):
    scan = finish(add_object("Target", TARGET), TARGET, source.parent)
    scan.modifiers.new("Remesh", "REMESH").voxel_size = 0.05
    with pytest.raises(RuntimeError, match="Track Sequence"):
        animate(source="Target", target="Source", insist=True)
    bpy.ops.shapecore.track_sequence(**PAIR, frame_end=5)
    tracked = bpy.data.objects[result()["objects"][0]]
    assert np.linalg.norm(at(5, tracked) - seen(source), axis=1).mean() < 0.04


@pytest.mark.parametrize("name", ["source.obj", "source.glb"])
def test_blender_plays_the_gltf_of_the_command_line(tmp_path, name):
    save_mesh(tmp_path / name, SOURCE, uvs=tube_uvs(SOURCE))
    contents = load_mesh_file(tmp_path / name)
    frames = np.array([bent(contents.mesh.vertices, angle) for angle in (0.2, 0.9, 1.5)])
    save_morphing(tmp_path / "take.glb", contents, frames, 24, tmp_path / name)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "take.glb"))
    (member,) = bpy.data.objects
    assert member.data.uv_layers
    for number, frame in enumerate(frames):
        assert gap(at(number, member), frame[:, [0, 2, 1]] * [1, -1, 1]) < 1e-4

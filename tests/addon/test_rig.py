"""The Rig button, on the sample person and a stout one who holds the arms lower."""

import addon_utils
import bpy
import numpy as np
import pytest
from addon.characters import add_group, positions, seen, store_match, weights_of
from rigging.builds import LIMBS, PERSON, RIG, degrees_between, dwarf
from scipy.spatial import KDTree
from surface.solids import vertex_areas

from shapecore import Correspondence, Mesh
from shapecore.surface.geometry import vertex_normals

FOUND, JOINTS = dwarf()
LIMB_NAMES = [RIG.names[bone] for bone in LIMBS]


@pytest.fixture
def template(addon):
    return addon("scene.sample_scene").add_rigged(bpy.context, "person", "Person")[1]


@pytest.fixture
def target(addon, add_object, template):
    target = add_object("Dwarf", FOUND.target)
    store_match(addon, bpy.data.objects["Person"], target, lambda *_: FOUND)
    return target


def rig(target, **options):
    bpy.ops.shapecore.rig(source="Person", target=target.name, **options)
    return target.find_armature()


def heads(armature, names):
    return np.array([armature.matrix_world @ armature.pose.bones[name].head for name in names])


def directions(armature):
    bones = (armature.pose.bones[name] for name in LIMB_NAMES)
    return np.array([armature.matrix_world.to_3x3() @ bone.vector for bone in bones])


def edit(armature):
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    return armature.data.edit_bones


def test_the_target_gets_its_own_armature_and_no_vertex_moves(template, target, result):
    bpy.context.scene.frame_set(30)
    before, theirs = seen(target), seen(bpy.data.objects["Person"])
    target.select_set(True)
    armature = rig(target)
    assert armature != template and armature.data != template.data
    assert result()["rigs"][0]["armature"] == armature.name == target.parent.name
    np.testing.assert_allclose(seen(target), before, atol=1e-5)
    np.testing.assert_array_equal(seen(bpy.data.objects["Person"]), theirs)
    np.testing.assert_allclose(heads(armature, LIMB_NAMES), JOINTS[LIMBS], atol=0.04)
    weights = weights_of(target, target.vertex_groups.keys())
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
    assert (weights > 0).sum(axis=1).max() == 4
    assert target.select_get() and not armature.select_get()
    for bone in armature.data.bones:
        twin = armature.data.bones[bpy.utils.flip_name(bone.name)]
        np.testing.assert_allclose(
            np.multiply(bone.head_local, (-1, 1, 1)), twin.head_local, atol=1e-3
        )


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY"])
def test_the_walk_plays_with_limbs_alike_feet_down_and_shorter_strides(template, target, mode):
    root, arm = template.pose.bones["root"], template.pose.bones["shoulder.L"]
    arm.rotation_mode = mode
    for frame, travel in ((1, 0), (97, 4)):
        root.location.y, arm.rotation_euler.x = -travel, travel / 10
        root.keyframe_insert("location", frame=frame)
        arm.keyframe_insert("rotation_euler", frame=frame)
    armature, floor = rig(target), FOUND.target.vertices[:, 2].min()
    for frame in (1, 31, 40, 97):
        bpy.context.scene.frame_set(frame)
        assert degrees_between(directions(armature), directions(template)).max() < 12
        assert seen(target)[:, 2].min() == pytest.approx(floor, abs=0.01)
    assert heads(armature, ["root"])[0, 1] - JOINTS[0, 1] == pytest.approx(
        -4 * 0.45 / 0.72, rel=0.1
    )


def test_a_scaled_and_turned_armature_object_that_travels(addon, template, target):
    template.scale, template.rotation_euler.x = (0.01,) * 3, np.pi / 2
    for frame in (97, 1):
        template.location.y = (1 - frame) / 24
        template.keyframe_insert("location", frame=frame)
    body = bpy.data.objects["Person"]
    bpy.context.view_layer.update()
    back = template.matrix_world.inverted()
    template.data.transform(back)
    body.matrix_parent_inverse = back
    armature = rig(target)
    bpy.context.scene.frame_set(97)
    assert degrees_between(directions(armature), directions(template)).max() < 12
    assert seen(target)[:, 1].mean() - FOUND.target.vertices[:, 1].mean() == pytest.approx(
        -2.5, rel=0.1
    )


def test_loose_and_stacked_actions_come_along_once(template, target, result):
    walk = template.animation_data.action
    loose, stacked = walk.copy(), walk.copy()
    loose.name, stacked.name = "Loose", "Stacked"
    strip = template.animation_data.nla_tracks.new().strips.new("Stacked", 20, stacked)
    strip.repeat = 2
    for _ in range(2):
        armature = rig(target)
        assert len(result()["rigs"][0]["actions"]) == 3
    stack, stash = armature.animation_data.nla_tracks
    assert (stack.strips[0].frame_start, stack.strips[0].frame_end) == (20, strip.frame_end)
    assert stash.mute and stash.strips[0].action.name.startswith("Loose")
    assert "no longer moves" in result()["rigs"][0]["notes"][0]


def add_leg_controls(template):
    template.animation_data_clear()
    bones = edit(template)
    ankle, knee = bones["ankle.L"].tail.copy(), bones["ankle.L"].head.copy()
    for name, head in (("foot IK", ankle), ("pole", np.add(knee, (0, -0.5, 0)))):
        bone = bones.new(name)
        bone.head, bone.tail, bone.use_deform = head, np.add(head, (0, 0.1, 0)), False
        bone.parent = bones["root"]
    bpy.ops.object.mode_set(mode="OBJECT")
    reach = template.pose.bones["ankle.L"].constraints.new("IK")
    reach.target = reach.pole_target = template
    reach.subtarget, reach.pole_subtarget, reach.chain_count = "foot IK", "pole", 2
    template.data["reach"] = 1.0
    variable = reach.driver_add("influence").driver.variables.new()
    variable.targets[0].id_type = "ARMATURE"
    variable.targets[0].id, variable.targets[0].data_path = template.data, '["reach"]'
    template.animation_data.drivers[0].driver.type = "SUM"
    template.data.collections.new("Controls").assign(template.data.bones["foot IK"])
    template.pose.bones["foot IK"].custom_shape = bpy.data.objects.new("Widget", None)
    gaze = bpy.data.objects.new("Gaze", None)
    bpy.context.scene.collection.objects.link(gaze)
    gaze.location = 0, -1, 1.4
    template.pose.bones["nose"].constraints.new("DAMPED_TRACK").target = gaze


def test_controls_constraints_and_drivers_come_along_and_work(template, target):
    add_leg_controls(template)
    before, armature = seen(target), rig(target)
    np.testing.assert_allclose(seen(target), before, atol=2e-4)
    np.testing.assert_allclose(heads(armature, LIMB_NAMES), JOINTS[LIMBS], atol=0.04)
    control = armature.pose.bones["foot IK"]
    assert control.custom_shape.name == "Widget" and control.bone.collections.keys() == ["Controls"]
    assert armature.pose.bones["nose"].constraints[0].target.parent == armature
    knee = heads(armature, ["ankle.L"])[0]
    control.location.z = 0.15
    bpy.context.view_layer.update()
    np.testing.assert_allclose(*heads(armature, ["toe.L", "foot IK"]), atol=2e-3)
    assert heads(armature, ["ankle.L"])[0, 1] < knee[1] - 0.05, "the knee bent backwards"
    armature.data["reach"] = 0.0
    armature.data.update_tag()
    np.testing.assert_allclose(seen(target), before, atol=2e-4)


def interface_classes():
    kinds = bpy.types.Panel, bpy.types.Operator
    return [one for kind in kinds for one in kind.__subclasses__() if one.is_registered]


@pytest.fixture
def metarig(addon, template, target):
    """Rigify's basic human, placed in the person in place of its own armature."""
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    metarig, body = bpy.context.object, bpy.data.objects["Person"]
    own = {"shoulder": "shoulder", "upper_arm": "elbow", "forearm": "wrist", "hand": "hand"}
    own |= {"thigh": "knee", "shin": "ankle", "foot": "toe"}
    bones = edit(metarig)
    ends = {bone: (bone.head * 0.82, bone.tail * 0.82) for bone in bones}
    for bone, (head, tail) in ends.items():
        bone.head, bone.tail = head, tail
    for side, sign in ((".L", 1), (".R", -1)):
        for theirs, ours in own.items():
            number = RIG.names.index(ours + side)
            bones[theirs + side].head, bones[theirs + side].tail = (
                RIG.heads[number],
                RIG.tails[number],
            )
        bones["toe" + side].tail = 0.225 * sign, -0.2, 0.055
    bpy.ops.object.mode_set(mode="OBJECT")
    body.modifiers.clear()
    body.vertex_groups.clear()
    body.parent = metarig
    bpy.data.objects.remove(template)
    known = set(interface_classes())
    yield metarig
    # Generating registers panels of its own, and Blender hangs at exit if any are left.
    for made in set(interface_classes()) - known:
        bpy.utils.unregister_class(made)
    addon_utils.disable("rigify", default_set=True)


def generate(metarig):
    bpy.ops.object.select_all(action="DESELECT")
    metarig.select_set(True)
    bpy.context.view_layer.objects.active = metarig
    bpy.ops.pose.rigify_generate()
    return metarig.data.rigify_target_rig


def test_a_metarig_that_was_only_placed_is_fitted_and_generates(metarig, target):
    generated = generate(rig(target))
    wanted = JOINTS[[RIG.names.index(name) for name in ("wrist.L", "ankle.R")]]
    np.testing.assert_allclose(heads(generated, ["DEF-forearm.L", "DEF-shin.R"]), wanted, atol=0.05)
    assert metarig.data.rigify_target_rig is None


def test_a_generated_rig_comes_with_its_metarig_and_its_controls_work(metarig, target, result):
    generated, body = generate(metarig), bpy.data.objects["Person"]
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = generated
    for frame, drop in ((1, 0), (9, -0.2)):
        generated.pose.bones["torso"].location.z = drop
        generated.pose.bones["torso"].keyframe_insert("location", frame=frame)
    before = seen(target)
    bpy.ops.shapecore.rig(source=metarig.name, target=target.name)
    armature, own = target.find_armature(), bpy.data.objects[result()["rigs"][0]["metarig"]]
    np.testing.assert_allclose(seen(target), before, atol=1e-3)
    assert (own.data.rigify_target_rig, metarig.data.rigify_target_rig) == (armature, generated)
    np.testing.assert_allclose(heads(own, ["shin.L"]), heads(armature, ["DEF-shin.L"]), atol=0.015)
    for frame, drop in ((1, 0), (9, 0.2 * 0.45 / 0.72)):
        bpy.context.scene.frame_set(frame)
        assert before[:, 2].max() - seen(target)[:, 2].max() == pytest.approx(drop, abs=0.03)
        assert seen(target)[:, 2].min() == pytest.approx(before[:, 2].min(), abs=0.02)
        ours, theirs = (one.pose.bones["DEF-upper_arm.L"].vector for one in (armature, generated))
        assert frame > 1 or degrees_between(np.array(ours), np.array(theirs)) < 10


def test_weights_follow_a_joint_that_was_moved_by_hand(target, result):
    armature = rig(target, actions=False)
    add_group(target, "Own", 0.5)
    names = target.vertex_groups.keys()
    before, bones = weights_of(target, names), edit(armature)
    upper, lower = bones["elbow.L"], bones["wrist.L"]
    slide = 0.3 * lower.vector
    upper.tail = lower.head = lower.head + slide

    def crossing(weights):
        shares = weights[:, names.index("elbow.L")] * weights[:, names.index("wrist.L")]
        return np.average(positions(target), axis=0, weights=shares * vertex_areas(FOUND.target))

    bpy.ops.shapecore.update_weights()
    after = weights_of(target, names)
    assert result()["moved"] == ["elbow.L", "wrist.L"] and armature.mode == "EDIT"
    np.testing.assert_allclose(crossing(after) - crossing(before), slide, atol=0.02)
    is_far = positions(target)[:, 0] < 3
    np.testing.assert_allclose(after[is_far], before[is_far], atol=1e-6)
    np.testing.assert_allclose(after.sum(axis=1), 1.5, atol=1e-5)
    bpy.ops.shapecore.update_weights()
    assert not result()["moved"]


@pytest.mark.parametrize("operator, options", [("rig", {}), ("transfer", {"bind": True})])
def test_keys_and_children_of_the_target_stay_right(add_object, target, operator, options):
    child = add_object("Child", FOUND.target)
    child.parent, child.location.z = target, 2
    for frame, shift in ((20, 5), (1, 0)):
        target.location.x = shift
        target.keyframe_insert("location", frame=frame)
    getattr(bpy.ops.shapecore, operator)(source="Person", target="Dwarf", **options)
    np.testing.assert_allclose(seen(target), FOUND.target.vertices, atol=1e-5)
    bpy.context.scene.frame_set(20)
    np.testing.assert_allclose(seen(child), FOUND.target.vertices + np.array([5, 0, 2]), atol=1e-5)
    assert heads(target.find_armature(), ["root"])[0, 0] == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize("frame", [1, 31])
def test_what_is_worn_shares_the_armature_and_looks_as_it_did(addon, add_object, template, frame):
    bpy.context.scene.frame_set(frame)
    body, rows = bpy.data.objects["Person"], np.abs(PERSON.vertices[:, 2] - 1.1) < 0.2
    used, faces = np.unique(
        PERSON.triangles[rows[PERSON.triangles].all(axis=1)], return_inverse=True
    )
    padded = (seen(body) + 0.06 * vertex_normals(seen(body), PERSON.triangles))[used]
    jacket = add_object("Jacket", Mesh(padded, faces.reshape(-1, 3)))
    store_match(addon, body, jacket, lambda *meshes: Correspondence.from_vertices(*meshes, used))
    bpy.ops.shapecore.transfer(source="Person", target="Jacket", bind=True)
    assert jacket.find_armature() == template
    np.testing.assert_allclose(seen(jacket), padded, atol=1e-4)


def test_a_half_under_a_mirror_modifier_walks_with_both_sides(add_object, template):
    is_left = (PERSON.vertices[PERSON.triangles, 0] >= 0).all(axis=1)
    used, faces = np.unique(PERSON.triangles[is_left], return_inverse=True)
    half = add_object("Half", Mesh(PERSON.vertices[used], faces.reshape(-1, 3)))
    half.location.x = 3
    half.modifiers.new("Mirror", "MIRROR")
    rig(half)
    bpy.context.scene.frame_set(31)
    assert KDTree(seen(bpy.data.objects["Person"])).query(seen(half) - [3, 0, 0])[0].max() < 0.02


def test_binding_again_keeps_the_fitted_armature(target, result):
    for _ in range(2):
        bpy.ops.shapecore.transfer(source="Person", target="Dwarf", bind=True)
    assert result()["transfers"][0]["armature"] == "Dwarf Rig" and len(bpy.data.armatures) == 2
    np.testing.assert_array_equal(positions(target), FOUND.target.vertices.astype(np.float32))


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="bpy 4.2 crashes at exit after a glTF export")
@pytest.mark.parametrize("kind, suffix", [("gltf", "glb"), ("fbx", "fbx")])
def test_it_comes_back_the_same_from_a_file(template, target, tmp_path, kind, suffix):
    rig(target)
    for block in (template.animation_data.action, template, bpy.data.objects["Person"]):
        bpy.data.batch_remove([block])
    bpy.context.scene.frame_set(31)
    expected, path = seen(target), str(tmp_path / f"dwarf.{suffix}")
    getattr(bpy.ops.export_scene, kind)(filepath=path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    getattr(bpy.ops.import_scene, kind)(filepath=path)
    bpy.context.scene.frame_set(31)
    assert KDTree(expected).query(seen(bpy.data.objects["Dwarf"]))[0].max() < 2e-3


def test_what_cannot_be_rigged_is_refused_and_changes_nothing(template, target):
    with pytest.raises(RuntimeError, match="no armature"):
        bpy.ops.shapecore.rig(source="Dwarf", target="Person")
    with pytest.raises(RuntimeError, match="armature that Rig made"):
        bpy.ops.shapecore.update_weights(armature=template.name)
    assert template.data.pose_position == "POSE" and len(bpy.data.armatures) == 1

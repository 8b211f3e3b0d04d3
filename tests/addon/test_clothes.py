import bpy
import numpy as np
import pytest
from addon.characters import (
    add_attribute,
    add_group,
    add_key,
    offsets_of,
    positions,
    seen,
    weights_of,
)
from transfer.wardrobe import PERSON, RIG, SHIRT, SKIRT, X, Z, box, heights, part, shifted, stout

from benchmarks.clothes import flared_skirt
from shapecore import Mesh, match, transfer_weights

ops = bpy.ops.shapecore
BONES = [name for name, is_skinned in zip(RIG.names, RIG.is_skinned, strict=True) if is_skinned]


@pytest.fixture
def add_person(addon):
    def add(name, mesh=PERSON, place=0):
        body, rig = addon("scene.sample_scene").add_rigged(bpy.context, "person", name)
        body.data.vertices.foreach_set("co", mesh.vertices.ravel())
        rig.location.x = place
        bpy.context.scene.frame_set(1)
        return body, rig

    return add


@pytest.fixture
def body(add_person):
    return add_person("Body")[0]


def expected(garment):
    return transfer_weights(match(PERSON, garment), RIG.weights).toarray()[:, RIG.is_skinned]


def clearance(wearer, garment):
    return heights(Mesh(seen(wearer), PERSON.triangles), seen(garment))


def half_skirt(add_object):
    skirt = flared_skirt()
    member = add_object("Skirt", part(skirt, skirt.vertices[:, 0] > -1e-6))
    member.modifiers.new("Mirror", "MIRROR")
    return member


def test_thick_clothes_are_weighted_where_they_are(body, add_object, result):
    shirt = add_object("Shirt", SHIRT)
    shirt.modifiers.new("Solidify", "SOLIDIFY").thickness = 0.003
    ops.transfer(source="Body", target="Shirt", bind=True)
    assert result()["transfers"][0]["worn"]
    assert shirt.find_armature() == body.parent
    np.testing.assert_allclose(positions(shirt), SHIRT.vertices, atol=1e-6)
    assert np.abs(weights_of(shirt, BONES) - expected(SHIRT)).sum(axis=1).mean() < 0.03


@pytest.mark.parametrize("is_plain", [True, False])
def test_the_skin_that_a_mask_hides_still_weights_them(body, add_object, is_plain):
    add_group(body, "Shown", 1.0 * ((Z < 0.8) | (Z > 1.35) | (np.abs(X) > 0.45)))
    add_key(body, "Stout", stout().vertices - PERSON.vertices)
    body.modifiers.new("Mask", "MASK").vertex_group = "Shown"
    body.modifiers.new("Split", "EDGE_SPLIT").show_viewport = not is_plain
    shirt, count = add_object("Shirt", SHIRT), len(seen(body))
    ops.match(source="Body", target="Shirt")
    ops.transfer(source="Body", target="Shirt")
    assert np.abs(weights_of(shirt, BONES) - expected(SHIRT)).sum(axis=1).mean() < 0.06
    assert heights(stout(), SHIRT.vertices + offsets_of(shirt, "Stout")).min() > 0.005
    assert len(seen(body)) == count


def test_a_mask_that_hides_a_helper_stays_on(add_object):
    body = add_object("Body", Mesh.join([PERSON, SKIRT]))
    add_group(body, "Skin", np.arange(len(body.data.vertices)) < len(X))
    body.modifiers.new("Mask", "MASK").vertex_group = "Skin"
    skirt = add_object("Skirt", flared_skirt())
    ops.transfer(source="Body", target="Skirt")
    np.testing.assert_allclose(weights_of(skirt, ["Skin"]), 1, atol=1e-3)


def test_the_seam_of_a_mirrored_skirt_takes_both_legs(body, add_object):
    skirt = half_skirt(add_object)
    ops.transfer(source="Body", target="Skirt")
    seam = np.abs(positions(skirt)[:, 0]) < 1e-6
    left, right = weights_of(skirt, ["knee.L", "knee.R"])[seam].T
    assert left.max() > 0.2
    np.testing.assert_allclose(left, right, atol=0.08)


def test_keys_suit_clothes_that_were_made_on_the_posed_body(body, add_object):
    add_key(body, "Forward", 0 * PERSON.vertices + [0, -0.01, 0])
    root = body.parent.pose.bones["root"]
    body.parent.animation_data_clear()
    root.rotation_mode, root.rotation_euler = "XYZ", (0, 0, -np.pi / 2)  # its Z is down
    shirt = add_object("Shirt", Mesh(SHIRT.vertices[:, [1, 0, 2]] * [-1, 1, 1], SHIRT.faces))
    ops.transfer(source="Body", target="Shirt")
    np.testing.assert_allclose(offsets_of(shirt, "Forward") - [0.01, 0, 0], 0, atol=5e-4)


def test_a_match_is_kept_until_another_placement_is_asked_for(body, add_object, result):
    add_object("Stout", stout())
    pair = {"source": "Body", "target": "Stout"}
    ops.match(**pair, placement="AS_PLACED")
    ops.transfer(**pair)
    assert result()["transfers"][0]["worn"] and result()["transfers"][0]["reused"]
    ops.transfer(**pair, placement="AUTO")
    assert not result()["transfers"][0]["worn"]


@pytest.mark.parametrize("source", ["Body", "Person Rig"])
def test_refit_dresses_a_posed_character_in_what_the_source_wears(
    body, add_person, add_object, result, source
):
    shirt, skirt = add_object("Shirt", SHIRT), add_object("Skirt", SKIRT)
    add_object("Floor", box((0, 0, -0.06), (3, 3, 0.1)))
    add_attribute(shirt, "UVMap", "FLOAT2", "CORNER", SHIRT.vertices[SHIRT.corner_vertices, :2])
    add_group(shirt, "Pin", 0.5)
    add_key(shirt, "Lift", 0 * SHIRT.vertices + [0, 0, 0.01])
    shirt.data.materials.append(bpy.data.materials.new("Cotton"))
    shirt.modifiers.new("Solidify", "SOLIDIFY").thickness = 0.003
    ops.transfer(source="Body", targets=[{"name": "Shirt"}], bind=True, materials=False)
    other, rig = add_person(
        "Other", shifted(PERSON, (stout().vertices - PERSON.vertices) * [1, 1, 0]), 2
    )
    body.parent.animation_data_clear()
    bpy.context.scene.frame_set(31)

    ops.refit(source=source, target="Other")
    assert result()["garments"] == ["Shirt", "Skirt"]
    added = [bpy.data.objects[name] for name in result()["refits"][0]["objects"]]
    assert [one.find_armature() for one in added] == [rig, rig]
    assert [one.type for one in added[0].modifiers] == ["ARMATURE", "SOLIDIFY"]
    assert added[0].data.uv_layers.keys() == ["UVMap"]
    assert added[0].data.materials[0].name == "Cotton"
    np.testing.assert_allclose(weights_of(added[0], ["Pin"]), 0.5)
    assert offsets_of(added[0], "Lift")[:, 2].mean() == pytest.approx(0.01, rel=0.2)
    for frame in (31, 1, 43):
        bpy.context.scene.frame_set(frame)
        assert all(np.quantile(clearance(other, one), 0.01) > 0 for one in added)
        assert np.median(clearance(other, added[0])) < 0.03
    np.testing.assert_allclose(positions(skirt), SKIRT.vertices, atol=1e-6)


def test_refit_keeps_a_mirror_only_where_it_fits(body, add_object, result):
    add_key(half_skirt(add_object), "Lift", [0, 0, 0.01])
    bpy.data.objects["Skirt"].modifiers.new("Subdivision", "SUBSURF").levels = 1
    bpy.context.scene.frame_set(25)
    striding = add_object("Striding", Mesh(seen(body) * 0.5, PERSON.faces))
    bpy.context.scene.frame_set(1)
    even = add_object("Even", stout())
    striding.location.x, even.location.x = -2, 2
    ops.refit(source="Body", target="Even", targets=[{"name": "Striding"}], garments="Skirt")
    for wearer, kinds in ((even, ["MIRROR", "SUBSURF"]), (striding, ["SUBSURF"])):
        added = bpy.data.objects[f"Skirt on {wearer.name}"]
        assert [one.type for one in added.modifiers] == kinds
        assert 0 < clearance(wearer, added).min() < 0.03
        assert (offsets_of(added, "Lift")[:, 2] > 0).all()
    assert "'Mirror' applied" in result()["refits"][1]["notes"][0]


def test_refitted_keys_are_driven_by_the_new_body(body, add_person, add_object, result):
    other, rig = add_person("Other", stout(), 2)
    shirt = add_object("Shirt", SHIRT)
    driver = add_key(shirt, "Lift", [0, 0, 0.01]).driver_add("value").driver
    bone, *keys = (driver.variables.new() for _ in range(3))
    bone.type = "TRANSFORMS"
    bone.targets[0].id, bone.targets[0].bone_target = body.parent, "knee.L"
    for variable, name in zip(keys, ("Shared", "Own"), strict=True):
        key, target = add_key(body, name, [0, 0, 0.01]), variable.targets[0]
        target.id_type, target.id, target.data_path = "KEY", key.id_data, key.path_from_id("value")
    add_key(other, "Shared", [0, 0, 0.01])
    ops.refit(source="Body", target="Other")
    (curve,) = bpy.data.objects["Shirt on Other"].data.shape_keys.animation_data.drivers
    read = [variable.targets[0].id for variable in curve.driver.variables]
    assert read == [rig, other.data.shape_keys, body.data.shape_keys]
    assert "still reads the source" in result()["refits"][0]["notes"][0]
    assert bone.targets[0].id == body.parent


def test_what_hangs_on_a_bone_is_refitted_whole(body, add_person, add_object):
    sword = add_object("Sword", box((0.24, 0, 0.55), (0.01, 0.05, 0.7)))
    sword.parent, sword.parent_type, sword.parent_bone = body.parent, "BONE", "hip.L"
    bpy.context.view_layer.update()
    sword.matrix_world = np.eye(4).tolist()
    add_person("Other", stout(), 2)
    ops.refit(source="Body", target="Other", garments="Sword")
    added = bpy.data.objects["Sword on Other"]
    assert np.ptp(weights_of(added, BONES), axis=0).max() == 0
    np.testing.assert_allclose(seen(added).mean(axis=0), (2.25, 0, 0.5), atol=0.05)


@pytest.mark.parametrize("source", ["Body", "armature"])
def test_what_hangs_on_a_skinned_bone_is_worn_whatever_its_shape(body, add_object, source):
    lance = add_object("Lance", box((0.2, 0, 0.55), (0.05, 4, 0.05)))
    lance.parent, lance.parent_type, lance.parent_bone = body.parent, "BONE", "knee.L"
    bpy.context.view_layer.update()
    lance.matrix_world = np.eye(4).tolist()
    add_object("Other", shifted(PERSON, 2))
    ops.refit(source=source.replace("armature", body.parent.name), target="Other")
    assert bpy.context.window_manager.shapecore_result["garments"] == ["Lance"]


@pytest.mark.parametrize(
    "options, fault",
    [
        ({"target": "Other"}, "wear nothing"),
        ({"target": "Other", "garments": "Hat"}, "no object or collection named 'Hat'"),
        ({"target": "Other", "garments": "Far"}, "'Far' is nowhere near"),
        ({"target": "Far", "garments": "Far"}, "target is a garment"),
    ],
)
def test_a_refit_that_cannot_be_done_adds_nothing(body, add_object, options, fault):
    add_object("Other", shifted(PERSON, 2))
    add_object("Far", shifted(SHIRT, -3))
    with pytest.raises(RuntimeError, match=fault):
        ops.refit(source="Body", **options)
    assert len(bpy.data.objects) == 4

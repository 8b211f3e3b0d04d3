"""Transfer of layers, through matches that are known to be right."""

from dataclasses import replace
from functools import partial

import bpy
import numpy as np
import pytest
from addon.characters import (
    BONES,
    add_attribute,
    add_group,
    add_key,
    add_rig,
    finish,
    is_bare,
    materials_of,
    offsets_of,
    pose,
    positions,
    seen,
    store_match,
    values_of,
    weights_of,
)
from transfer.tubes import bent, bone_weights, face_spans, posed, shuffled, true_match, tube

from shapecore import Correspondence, Mesh

SOURCE, TARGET = tube(), tube(23, 31, 0.3)
HEIGHTS = TARGET.vertices[:, 2]
to_target = partial(true_match, places=TARGET.vertices)


def transfer(source="Source", target="Target", **options):
    return bpy.ops.shapecore.transfer(source=source, target=target, **options)


@pytest.fixture
def source(add_object):
    return finish(add_object("Source", SOURCE), SOURCE, add_rig())


@pytest.fixture
def target(addon, add_object, source):
    """A bare tube, bent, beside the source and mirrored by its scale."""
    target = add_object("Target", posed(TARGET, bent(TARGET.vertices) / [-2, 1, 0.5]))
    target.location, target.scale = (3, 0, 0), (-2, 1, 0.5)
    store_match(addon, source, target, to_target)
    return target


def test_the_defaults_fill_in_a_bare_mesh(target, result):
    before = seen(target)
    assert transfer() == {"FINISHED"}
    np.testing.assert_allclose(weights_of(target, BONES), bone_weights(TARGET.vertices), atol=0.01)
    np.testing.assert_allclose(weights_of(target, ["Fur"])[:, 0], HEIGHTS / 2, atol=0.01)
    np.testing.assert_allclose(values_of(target, "Paint")[:, 0], HEIGHTS / 2, atol=0.01)
    assert set(values_of(target, "Zone")) == {5, 100}
    assert face_spans(TARGET, values_of(target, "UVMap"))[:-2].max() < 0.1
    assert sum(edge.use_seam for edge in target.data.edges) == 31 + 2 * 23
    assert materials_of(target)[[0, -3]].tolist() == ["Skin", "Cloth"]
    assert target.data.color_attributes.default_color_name == "Paint"
    assert target.data.uv_layers["UVMap"].active_render
    np.testing.assert_array_equal(seen(target), before)
    (report,) = result()["transfers"]
    assert report["reused"]
    assert report["written"]["shape_keys"] == ["Fat", "Fatter"]


def test_shape_keys_turn_into_the_pose_and_keep_their_settings(source, target):
    pose(source.parent, 0.8)
    source.data.shape_keys.key_blocks["Fat"].value = 0.5
    transfer()
    fat, fatter = target.data.shape_keys.key_blocks[1:]
    assert (fatter.slider_min, fatter.slider_max, fatter.vertex_group) == (-2, 3, "Fur")
    assert (fatter.relative_key, fat.value) == (fat, 0)
    fat.value = 1
    expected = bent(TARGET.vertices * [1.3, 1.3, 1]) + np.array([3, 0, 0])
    np.testing.assert_allclose(seen(target), expected, atol=0.025)


@pytest.mark.parametrize("refined", [False, True])
def test_a_shuffled_copy_gets_back_every_layer_exactly(addon, add_object, source, refined):
    copy, originals = shuffled(SOURCE)
    target, random = add_object("Target", copy), np.random.default_rng(0)
    add_group(source, "Empty", 0)
    source.vertex_groups["tip"].add([5, 6], 0.25, "ADD")
    widths = {"FLOAT": 1, "FLOAT_VECTOR": 3, "BYTE_COLOR": 4, "QUATERNION": 4, "FLOAT4X4": 16}
    for domain, rows in originals.items():
        for kind, width in widths.items():
            add_attribute(
                source, kind + domain, kind, domain.upper(), random.random((len(rows), width))
            )
        for kind in ("INT", "INT8", "BOOLEAN"):
            add_attribute(
                source, kind + domain, kind, domain.upper(), random.integers(2, size=len(rows))
            )
    add_attribute(source, "crease_edge", "FLOAT", "EDGE", np.arange(len(source.data.edges)) == 9)
    source.data.edges[4].use_seam = True
    for member in (source, target) if refined else ():
        member.modifiers.new("Subdivision", "SUBSURF").use_creases = False

    def same_places(one, other):
        gaps = np.linalg.norm(other.vertices[:, None] - one.vertices, axis=2)
        return Correspondence.from_vertices(one, other, gaps.argmin(axis=1))

    store_match(addon, source, target, same_places)
    transfer()
    points, names = originals["point"], source.vertex_groups.keys()
    assert target.vertex_groups.keys() == names
    np.testing.assert_array_equal(weights_of(target, names), weights_of(source, names)[points])
    np.testing.assert_array_equal(materials_of(target), materials_of(source)[originals["face"]])
    for layer in source.data.attributes:
        if not layer.name.startswith(".") and layer.domain != "EDGE":
            expected = values_of(source, layer.name)[originals[layer.domain.lower()]]
            np.testing.assert_array_equal(values_of(target, layer.name), expected, layer.name)
    for name in ("Fat", "Fatter"):
        np.testing.assert_allclose(
            offsets_of(target, name), offsets_of(source, name)[points], atol=1e-7
        )
    (seam,) = (edge for edge in target.data.edges if edge.use_seam)
    (crease,) = np.flatnonzero(values_of(target, "crease_edge"))
    for edge, original in ((seam, 4), (target.data.edges[crease], 9)):
        assert set(points[list(edge.vertices)]) == set(source.data.edges[original].vertices)


def own_layers(target):
    add_group(target, "Fur", 1)
    add_attribute(target, "Paint", "FLOAT_COLOR", "POINT", np.ones((len(HEIGHTS), 4)))
    target.data.uv_layers.new(name="UVMap")
    target.data.materials.append(bpy.data.materials.new("Own"))
    add_key(target, "Fat", [0, 0, 1])


def test_the_targets_own_layers_are_replaced_only_when_asked(target, result):
    own_layers(target)
    uvs = values_of(target, "UVMap")
    transfer()
    assert result()["transfers"][0]["kept"] == {
        "vertex_groups": ["Fur"],
        "uvs": ["UVMap"],
        "colors": ["Paint"],
        "materials": ["Own"],
        "shape_keys": ["Fat"],
    }
    assert weights_of(target, ["Fur"]).min() == values_of(target, "Paint").min() == 1
    np.testing.assert_array_equal(values_of(target, "UVMap"), uvs)
    np.testing.assert_allclose(offsets_of(target, "Fat")[:, 2], 1, atol=1e-6)
    # The new key still adds only its own share to the key that it is relative to.
    assert np.abs(offsets_of(target, "Fatter") - offsets_of(target, "Fat")).max() < 0.2

    transfer(replace=True)
    assert not result()["transfers"][0]["kept"]
    np.testing.assert_allclose(weights_of(target, ["Fur"])[:, 0], HEIGHTS / 2, atol=0.01)
    assert target.material_slots.keys() == ["Skin", "Cloth"]
    assert len(target.data.uv_layers) == 1


def test_mix_and_mask_blend_with_what_is_there(target):
    own_layers(target)
    upper = HEIGHTS > 1
    add_group(target, "Upper", upper)
    transfer(replace=True, mix=0.5, mask="Upper")
    expected = np.where(upper, (1 + HEIGHTS / 2) / 2, 1)
    np.testing.assert_allclose(weights_of(target, ["Fur"])[:, 0], expected, atol=0.01)
    np.testing.assert_allclose(values_of(target, "Paint")[:, 0], expected, atol=0.01)
    np.testing.assert_allclose(weights_of(target, BONES).sum(axis=1), upper, atol=1e-6)
    np.testing.assert_allclose(offsets_of(target, "Fat")[~upper, 2], 1, atol=1e-6)
    assert materials_of(target)[[0, -3]].tolist() == ["Own", "Cloth"]


def test_edit_mode_transfers_to_the_selection_and_stays(target):
    for vertex in target.data.vertices:
        vertex.select = float(HEIGHTS[vertex.index]) > 1
    for element in (*target.data.edges, *target.data.polygons):
        element.select = False
    bpy.context.view_layer.objects.active = target
    bpy.ops.object.mode_set(mode="EDIT")
    transfer(only_selected=True)
    assert target.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    np.testing.assert_allclose(weights_of(target, BONES).sum(axis=1), HEIGHTS > 1, atol=1e-6)
    assert not offsets_of(target, "Fat")[HEIGHTS < 1].any()
    assert offsets_of(target, "Fat").any()


def test_locked_bones_keep_their_share(target):
    add_group(target, "root", 0.25).lock_weight = True
    transfer(replace=True, limit=2)
    weights = weights_of(target, BONES)
    assert (weights[:, 0] == 0.25).all()
    np.testing.assert_allclose(weights[HEIGHTS > 0.4].sum(axis=1), 1, atol=1e-6)
    assert (weights > 0).sum(axis=1).max() == 2


@pytest.mark.parametrize(
    "options, names",
    [
        ({"groups": "DEFORM", "shape_keys": False}, BONES),
        ({"groups": "CHOSEN", "chosen_groups": "ti*, root", "shape_keys": False}, ["root", "tip"]),
        ({"vertex_groups": False}, ["Fur"]),  # a shape key needs it
    ],
)
def test_groups_can_be_chosen(target, options, names):
    transfer(**options)
    assert target.vertex_groups.keys() == names
    expected = dict(zip(BONES, bone_weights(TARGET.vertices).T, strict=True), Fur=HEIGHTS / 2)
    np.testing.assert_allclose(weights_of(target, names).T, [expected[n] for n in names], atol=0.01)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"groups": "CHOSEN", "chosen_groups": "wing"}, "no vertex group 'wing'"),
        ({"mask": "Nothing"}, "no vertex group 'Nothing'"),
        ({"mix": 0}, "no vertex of 'Target'"),
        ({"source": "Target", "target": "Source", "bind": True}, "no armature"),
    ],
)
def test_what_cannot_be_done_is_explained_and_changes_nothing(target, options, words):
    with pytest.raises(RuntimeError, match=words):
        transfer(**options)
    assert is_bare(target)


def test_an_untrusted_match_is_applied_only_on_insisting(addon, source, target):
    def doubted(*meshes):
        return replace(to_target(*meshes), trusted=False, reason="Front and back look alike.")

    store_match(addon, source, target, doubted)
    with pytest.raises(RuntimeError, match="Front and back look alike"):
        transfer()
    assert is_bare(target)
    overlays = addon("scene.paint").overlays
    assert set(overlays(bpy.context.scene)) == {"Source", "Target"}
    assert (target.data.color_attributes.keys(), source.data.color_attributes.keys()) == (
        [],
        ["Paint"],
    )
    transfer(insist=True)
    assert not overlays(bpy.context.scene)
    assert target.data.color_attributes.keys() == ["Paint"]


@pytest.mark.parametrize("through", ["KEY", "OBJECT"])
def test_drivers_come_on_request_and_names_stay_text(source, target, through):
    keys, name = source.data.shape_keys, 'a"].value + __import__("os") \\'
    keys.key_blocks["Fatter"].name = name
    driver = keys.key_blocks[name].driver_add("value").driver
    variable = driver.variables.new()
    holder, way = (keys, "") if through == "KEY" else (source, "data.shape_keys.")
    variable.targets[0].id_type, variable.targets[0].id = through, holder
    variable.targets[0].data_path = way + 'key_blocks["Fat"].value'
    driver.expression = "2 * var"
    transfer()
    assert target.data.shape_keys.animation_data is None
    for _ in range(2):
        transfer(drivers=True, replace=True)
    (curve,) = target.data.shape_keys.animation_data.drivers
    assert curve.driver.expression == "2 * var"
    target.data.shape_keys.key_blocks["Fat"].value = 0.4
    bpy.context.view_layer.update()
    assert target.data.shape_keys.key_blocks[name].value == pytest.approx(0.8)


def test_other_users_of_the_targets_mesh_stay_as_they_are(target):
    twin = bpy.data.objects.new("Twin", target.data)
    bpy.context.scene.collection.objects.link(twin)
    transfer()
    assert is_bare(twin)
    assert not is_bare(target)


def test_linked_data_is_read_and_never_written(addon, source, target, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {source, target})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.objects = ["Source", "Target"]
    local = bpy.data.objects.new("Local", linked.objects[1].data)
    local.matrix_world = linked.objects[1].matrix_basis
    for member in (*linked.objects, local):
        bpy.context.scene.collection.objects.link(member)
    with pytest.raises(RuntimeError, match="Make Local"):
        transfer()
    store_match(addon, linked.objects[0], local, to_target)
    transfer(target="Local")
    assert local.data.library is None
    assert local.data.shape_keys.key_blocks.keys() == ["Basis", "Fat", "Fatter"]
    assert is_bare(linked.objects[1])


def test_one_source_fills_many_targets_in_one_undo_step(addon, add_object, source, target):
    other = add_object("Other", tube(9, 9))
    store_match(addon, source, other, true_match)
    bpy.ops.ed.undo_push()
    bpy.ops.shapecore.transfer(
        "EXEC_DEFAULT", True, source="Source", targets=[{"name": "Target"}, {"name": "Other"}]
    )
    assert not is_bare(target) and not is_bare(other)
    bpy.ops.ed.undo()
    assert is_bare(bpy.data.objects["Target"]) and is_bare(bpy.data.objects["Other"])


def test_scripts_get_the_defaults_whatever_the_sidebar_and_the_last_call_said(target):
    bpy.context.scene.shapecore_transfer.uvs = False
    transfer(uvs=False)
    assert not target.data.uv_layers
    transfer()
    assert target.data.uv_layers


def half_tube(around, along):
    whole = tube(around, along)
    kept = whole.vertices[:, 0] > -1e-9
    faces = [face for face in whole.faces if kept[face].all()]
    return Mesh(whole.vertices[kept], (np.cumsum(kept) - 1)[faces])


def test_mirror_and_subdivision_on_both_sides(addon, add_object):
    meshes = half_tube(12, 6), half_tube(16, 9)
    source, target = add_object("Source", meshes[0]), add_object("Target", meshes[1])
    rig = add_rig({"side.L": (0.2, 0, 0), "side.R": (-0.2, 0, 0)})
    for member in (source, target):
        member.modifiers.new("Mirror", "MIRROR")
        member.modifiers.new("Subdivision", "SUBSURF")
    source.modifiers.new("Armature", "ARMATURE").object = rig
    add_group(source, "side.L", 0.5)
    add_group(source, "side.R", 0)
    add_key(source, "Wide", meshes[0].vertices * [1, 0, 0] + [0, 0.1, 0])
    whole = add_object("Whole", Mesh(TARGET.vertices, TARGET.faces[:-2]))
    for member in (target, whole):
        store_match(addon, source, member, true_match)
        transfer(
            target=member.name,
            groups="CHOSEN",
            chosen_groups="side.L" if member == target else "side.*",
        )

    sides = TARGET.vertices[:, 0]
    np.testing.assert_allclose(weights_of(whole, ["side.R"])[sides < -0.15], 1, atol=1e-6)
    np.testing.assert_allclose(offsets_of(whole, "Wide")[:, 0], sides, atol=0.03)
    assert target.vertex_groups.keys() == ["side.L", "side.R"]
    np.testing.assert_allclose(
        weights_of(target, ["side.L"])[positions(target)[:, 0] > 0.15], 1, atol=1e-6
    )
    count = len(seen(target))
    target.data.shape_keys.key_blocks["Wide"].value = 1
    assert len(seen(target)) == count, "the key tore the mirror's seam"
    assert len(bpy.data.objects) == 4 and len(bpy.data.meshes) == 3


def test_characters_of_several_objects(addon, add_object, source):
    hat = posed(tube(8, 2), tube(8, 2).vertices * [1, 1, 0.1] + [0, 0, 2.2])
    worn = add_object("Hat", hat)
    worn.data.materials.append(bpy.data.materials.new("Felt"))
    add_attribute(worn, "map1", "FLOAT2", "CORNER", np.full((len(hat.corner_vertices), 2), 0.9))
    worn.parent, worn.parent_type, worn.parent_bone = source.parent, "BONE", "tip"
    bpy.context.view_layer.update()
    worn.matrix_world = np.eye(4).tolist()
    bare = bpy.data.collections.new("Bare")
    bpy.context.scene.collection.children.link(bare)
    body, cap = add_object("Body", TARGET, bare), add_object("Cap", shuffled(hat)[0], bare)
    store_match(addon, source.parent, bare, true_match)
    pose(source.parent, 0.7)
    transfer("Rig", "Bare", bind=True)

    assert (cap.material_slots.keys(), cap.data.shape_keys) == (["Felt"], None)
    assert body.material_slots.keys() == ["Skin", "Cloth"]
    (uvs,) = body.data.uv_layers.keys()
    np.testing.assert_allclose(values_of(cap, uvs), 0.9)
    assert np.ptp(values_of(body, uvs)) > 0.9
    np.testing.assert_allclose(seen(cap), seen(worn)[shuffled(hat)[1]["point"]], atol=1e-5)


def test_a_bound_target_does_not_become_part_of_the_source(target, result):
    for _ in range(2):
        transfer("Rig", bind=True, bend=True)
    assert result()["transfers"][0]["reused"]


def follows_the_source(source, target):
    """How far the target is, in two poses, from its true points on the source."""
    gaps = []
    for angle in (0, 0.6):
        pose(source.parent, angle)
        gaps.append(seen(target) - true_match(SOURCE, TARGET).transfer(seen(source)))
    return np.linalg.norm(gaps, axis=2).max()


def test_a_bound_target_animates_like_the_source(source, target, result):
    add_key(
        target, "Own", (bent(TARGET.vertices * [1, 1.2, 1]) - bent(TARGET.vertices)) / [-2, 1, 0.5]
    )
    pose(source.parent, 0.4)
    for _ in range(2):
        transfer(bind=True, bend=True)
    assert result()["transfers"][0]["reused"]
    assert [modifier.object for modifier in target.modifiers] == [target.parent] == [source.parent]
    assert follows_the_source(source, target) < 0.05
    pose(source.parent, 0)
    before = seen(target)
    target.data.shape_keys.key_blocks["Own"].value = 1
    np.testing.assert_allclose(seen(target) - before, TARGET.vertices * [0, 0.2, 0], atol=0.02)


@pytest.mark.parametrize("volume", [False, True])
def test_a_target_in_the_rigs_present_pose_is_not_deformed_twice(addon, add_object, source, volume):
    source.modifiers[0].use_deform_preserve_volume = volume
    pose(source.parent, 0.6)
    found = true_match(SOURCE, TARGET)
    target = add_object("Target", posed(TARGET, found.transfer(seen(source))))
    store_match(
        addon, source, target, lambda one, other: found.in_pose(one.vertices, other.vertices)
    )
    before = seen(target)
    transfer(bind=True)
    np.testing.assert_allclose(seen(target), before, atol=1e-5)
    assert follows_the_source(source, target) < 0.02


@pytest.mark.skipif(
    bpy.app.version < (4, 3), reason="bpy 4.2 crashes at exit after any glTF export"
)
def test_skin_and_morphs_survive_gltf(source, target, tmp_path):
    transfer(bind=True)
    bpy.data.objects.remove(source)
    pose(target.parent, 0.5)
    target.data.shape_keys.key_blocks["Fat"].value = 1
    expected, path = seen(target), str(tmp_path / "result.glb")
    bpy.ops.export_scene.gltf(
        filepath=path, export_rest_position_armature=False, export_current_frame=True
    )
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=path)
    back = bpy.data.objects["Target"]
    assert set(back.vertex_groups.keys()) == set(BONES)
    np.testing.assert_allclose(weights_of(back, BONES).sum(axis=1), 1, atol=1e-4)
    assert back.data.shape_keys.key_blocks.keys()[1:] == ["Fat", "Fatter"]
    assert np.linalg.norm(seen(back)[:, None] - expected, axis=2).min(axis=1).max() < 1e-3

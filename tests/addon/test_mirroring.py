"""The five tools that take one side of a mesh to the other."""

import bpy
import numpy as np
import pytest
from addon.characters import add_attribute, add_group, add_key, positions

from shapecore.samples import load_sample, load_sample_with_truth

ops = bpy.ops.shapecore


@pytest.fixture
def cat(add_object):
    """In a stride, with uneven triangles, and turned. With it, each vertex's x and z at rest."""
    sample = load_sample_with_truth("cat_walk")
    member = add_object("Cat", sample.mesh)
    member.rotation_euler.z, member.scale = 2, (2, 2, 2)
    bpy.context.view_layer.objects.active = member
    return member, sample.rest_positions[:, 0], sample.rest_positions[:, 2]


def weights_of(member, name):
    index = member.vertex_groups[name].index
    return np.array(
        [sum(g.weight for g in v.groups if g.group == index) for v in member.data.vertices]
    )


def offsets_of(member, name):
    return np.array([at.co for at in member.data.shape_keys.key_blocks[name].data]) - positions(
        member
    )


def test_weights_fill_their_twins_and_locked_groups_stay(cat, result):
    member, x, z = cat
    legs = np.clip(1 - z / 0.3, 0, 1)
    add_group(member, "leg.L", legs * (x > 0))
    add_group(member, "body", (1 - legs) * (x > 0))
    add_group(member, "mask", 1.0 * (x < 0)).lock_weight = True
    ops.mirror_weights()
    assert (result()["written"], result()["kept"]) == (["body", "leg.L", "leg.R"], ["mask"])
    assert np.abs(weights_of(member, "leg.R") - legs * (x < 0)).mean() < 0.01
    assert np.abs(weights_of(member, "body") - (1 - legs))[np.abs(x) > 0.03].mean() < 0.02
    np.testing.assert_allclose(weights_of(member, "leg.L")[x > 0.03], legs[x > 0.03], atol=1e-6)
    np.testing.assert_array_equal(weights_of(member, "mask"), x < 0)


def test_keys_are_mirrored_and_split(cat):
    member, x, z = cat
    normals = np.array([vertex.normal for vertex in member.data.vertices])
    swell = 0.02 * normals * (z < 0.2)[:, None]
    add_key(member, "swell.L", swell * (x > 0)[:, None]).slider_max = 2
    add_key(member, "swell", swell * (x < 0)[:, None])
    member.active_shape_key_index = 1
    ops.mirror_shape_key()
    ops.mirror_shape_key(name="swell", side="RIGHT")
    assert member.data.shape_keys.key_blocks["swell.R"].slider_max == 2
    for name, wanted in (("swell.R", swell * (x < 0)[:, None]), ("swell", swell)):
        assert np.abs(offsets_of(member, name) - wanted).sum() < 0.25 * np.abs(wanted).sum()
    with pytest.raises(RuntimeError, match=r"'swell\.L'\. Rename"):
        ops.split_shape_key(name="swell")
    add_key(member, "puff", swell)
    ops.split_shape_key(name="puff")
    left, right = offsets_of(member, "puff.L"), offsets_of(member, "puff.R")
    np.testing.assert_allclose(left + right, swell, atol=1e-6)
    assert not left[x < -0.05].any() and not right[x > 0.05].any()


@pytest.mark.parametrize(("kind", "domain"), [("FLOAT_COLOR", "POINT"), ("BYTE_COLOR", "CORNER")])
def test_colors_are_mirrored(cat, kind, domain):
    member, x, _ = cat
    x = x if domain == "POINT" else x[[loop.vertex_index for loop in member.data.loops]]
    add_attribute(member, "Paint", kind, domain, np.outer(x > 0.08, np.ones(4)) * 1.0)
    member.data.color_attributes.active_color_name = "Paint"
    ops.mirror_colors()
    reds = np.array([at.color[0] for at in member.data.color_attributes["Paint"].data])
    assert np.abs(reds - (np.abs(x) > 0.08)).mean() < 0.05


def test_a_selection_is_mirrored_in_edit_mode(cat):
    member, x, z = cat
    for items in (member.data.edges, member.data.polygons):
        items.foreach_set("select", [False] * len(items))
    member.data.vertices.foreach_set("select", (x > 0) & (z < 0.2))
    bpy.ops.object.mode_set(mode="EDIT")
    ops.select_mirror()
    assert member.mode == "EDIT" and member.data.total_face_sel
    bpy.ops.object.mode_set(mode="OBJECT")
    selected = np.array([vertex.select for vertex in member.data.vertices])
    assert np.mean(selected != ((x < 0) & (z < 0.2))) < 0.01


def test_one_glove_fills_the_other_among_several_objects(add_object):
    pair, frog = bpy.data.collections.new("Pair"), load_sample("frog_walk")
    bpy.context.scene.collection.children.link(pair)
    left, right = (add_object(name, frog, pair) for name in "AB")
    left.location.x, right.location.x, right.scale.x = 2, -2, -1
    add_group(left, "thumb_l", frog.vertices[:, 2].clip(0, 1))
    ops.mirror_weights(object="Pair")
    assert (left.vertex_groups.keys(), right.vertex_groups.keys()) == (["thumb_l"], ["thumb_r"])
    np.testing.assert_allclose(weights_of(right, "thumb_r"), weights_of(left, "thumb_l"), atol=1e-4)


def test_what_cannot_be_mirrored_is_said(cat):
    member = cat[0]
    member.data.vertices.foreach_set("select", [False] * len(member.data.vertices))
    for operator, message in [
        (ops.mirror_weights, "no vertex groups"),
        (ops.mirror_shape_key, "Choose a shape key"),
        (ops.mirror_colors, "Choose a color attribute"),
        (ops.select_mirror, "Select some vertices"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            operator()
    member.modifiers.new("Mirror", "MIRROR")
    with pytest.raises(RuntimeError, match="Mirror modifier"):
        ops.mirror_weights()

"""Wrapping, posing and renumbering."""

from functools import partial

import bpy
import numpy as np
import pytest
from addon.characters import (
    add_group,
    add_key,
    add_rig,
    finish,
    offsets_of,
    pose,
    positions,
    seen,
    store_match,
    weights_of,
)
from transfer.tubes import bent, posed, shuffled, true_match, tube

from shapecore import Correspondence

SOURCE, TARGET = tube(), tube(23, 31, 0.3)
BESIDE = np.array([3, 0, 0])


def transfer_shape(mode, result="OBJECT"):
    return bpy.ops.shapecore.transfer_shape(
        source="Source", target="Target", mode=mode, result=result
    )


@pytest.fixture
def source(add_object):
    return finish(add_object("Source", SOURCE), SOURCE, add_rig())


@pytest.fixture
def target(addon, add_object, source):
    target = add_object("Target", posed(TARGET, bent(TARGET.vertices)))
    target.location = BESIDE
    store_match(addon, source, target, partial(true_match, places=TARGET.vertices))
    return target


@pytest.fixture
def sculpt(addon, add_object, source):
    """The source renumbered, with its top pulled aside."""
    copy, originals = shuffled(SOURCE)
    sculpt = add_object("Target", posed(copy, pulled(copy.vertices)))
    sculpt.location = BESIDE
    match = partial(Correspondence.from_vertices, vertices=originals["point"])
    store_match(addon, source, sculpt, match)
    return sculpt


def pulled(points):
    return points + np.maximum(points[:, 2:] - 1.5, 0) * [1, 0, 0]


def gap_but_for_placement(points, goal):
    from scipy.spatial import procrustes

    return procrustes(points, goal)[2]


def test_wrapping_adds_the_finished_mesh_on_the_target(target, result):
    transfer_shape("WRAP")
    (name,) = result()["transfers"][0]["objects"]
    wrapped = bpy.data.objects[name]
    np.testing.assert_allclose(seen(wrapped), bent(SOURCE.vertices) + BESIDE, atol=0.01)
    assert wrapped.data.uv_layers and wrapped.vertex_groups
    assert wrapped.material_slots.keys() == ["Skin", "Cloth"]


def test_posing_adds_the_target_in_the_sources_pose(target):
    transfer_shape("POSE")
    np.testing.assert_allclose(
        seen(bpy.data.objects["Target as Source"]), TARGET.vertices, atol=0.03
    )


def test_a_pose_key_leaves_the_target_where_it_stands(target):
    centre = seen(target).mean(axis=0)
    transfer_shape("POSE", "KEY")
    assert gap_but_for_placement(seen(target), TARGET.vertices) < 1e-3
    np.testing.assert_allclose(seen(target).mean(axis=0), centre, atol=0.1)
    np.testing.assert_allclose(positions(target), bent(TARGET.vertices), atol=1e-6)


def test_a_wrap_key_allows_for_the_sources_pose(source, target):
    pose(source.parent, -0.5)
    transfer_shape("WRAP", "KEY")
    assert gap_but_for_placement(seen(source), bent(SOURCE.vertices)) < 1e-4


def test_a_sculpt_becomes_a_key_that_moves_only_what_was_sculpted(source, sculpt):
    transfer_shape("WRAP", "KEY")
    expected = pulled(SOURCE.vertices) - SOURCE.vertices
    np.testing.assert_allclose(offsets_of(source, "Target"), expected, atol=1e-6)


def test_restoring_the_order_keeps_the_targets_layers_on_their_vertices(source, sculpt):
    add_group(sculpt, "Height", positions(sculpt)[:, 2] / 2)
    add_key(sculpt, "Double", positions(sculpt))
    transfer_shape("ORDER")
    np.testing.assert_allclose(positions(sculpt), pulled(SOURCE.vertices), atol=1e-6)
    np.testing.assert_allclose(
        weights_of(sculpt, ["Height"])[:, 0], SOURCE.vertices[:, 2] / 2, atol=1e-6
    )
    np.testing.assert_allclose(offsets_of(sculpt, "Double"), positions(sculpt), atol=1e-6)
    faces = [[set(face.vertices) for face in one.data.polygons] for one in (source, sculpt)]
    assert faces[0] == faces[1]


def test_other_faces_have_no_order_to_restore(target):
    with pytest.raises(RuntimeError, match="same faces"):
        transfer_shape("ORDER")


def test_each_of_several_wrap_keys_stands_alone(source, sculpt, addon, add_object):
    other = add_object("Other", posed(SOURCE, 2 * SOURCE.vertices - pulled(SOURCE.vertices)))
    match = partial(Correspondence.from_vertices, vertices=np.arange(len(SOURCE.vertices)))
    store_match(addon, source, other, match)
    targets = [{"name": "Target"}, {"name": "Other"}]
    bpy.ops.shapecore.transfer_shape(source="Source", targets=targets, mode="WRAP", result="KEY")
    np.testing.assert_allclose(
        offsets_of(source, "Other"), positions(other) - SOURCE.vertices, atol=1e-6
    )
    np.testing.assert_allclose(seen(source), pulled(SOURCE.vertices), atol=1e-6)


def test_a_vertex_group_holds_its_region_out_of_the_wrap(addon, add_object, source):
    def girths(name):
        return np.hypot(*seen(bpy.data.objects[name])[:, :2].T) / np.hypot(*SOURCE.vertices.T[:2])

    bulge = 0.5 * np.exp(-(((TARGET.vertices[:, 2:] - 1) / 0.2) ** 2))
    target = add_object("Target", posed(TARGET, TARGET.vertices * (1 + bulge * [1, 1, 0])))
    store_match(addon, source, target, partial(true_match, places=TARGET.vertices))
    from_middle = np.abs(SOURCE.vertices[:, 2] - 1)
    add_group(source, "waist", 1.0 * (from_middle < 0.45))
    wrap = partial(bpy.ops.shapecore.transfer_shape, source="Source", target="Target", mode="WRAP")
    wrap(hold="waist")
    wrap()
    assert girths("Source on Target")[from_middle < 0.01] == pytest.approx(1, abs=0.12)
    assert girths("Source on Target.001")[from_middle < 0.01] == pytest.approx(1.5, abs=0.05)
    with pytest.raises(RuntimeError, match="no vertices in a group 'hat'"):
        wrap(hold="hat")

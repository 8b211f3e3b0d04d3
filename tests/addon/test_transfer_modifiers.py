"""Transfer where modifiers, mirrors or old weights stand between the artist and the layers."""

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
    materials_of,
    offsets_of,
    pose,
    positions,
    store_match,
    values_of,
    weights_of,
)
from transfer.tubes import bone_weights, true_match, tube

from shapecore import Mesh

SOURCE, TARGET = tube(), tube(23, 31, 0.3)


@pytest.fixture
def transfer(addon, result):
    """Transfers between two objects that overlap, and gives the report."""

    def run(source, target, **options):
        store_match(addon, source, target, true_match)
        bpy.ops.shapecore.transfer(source=source.name, target=target.name, **options)
        return result()["transfers"][0]

    return run


@pytest.fixture
def source(add_object):
    return finish(add_object("Source", SOURCE), SOURCE, add_rig())


@pytest.fixture
def target(add_object):
    return add_object("Target", TARGET)


def add_nodes(member, kind, **inputs):
    """A Geometry Nodes modifier of one node, whose first input is the mesh."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for way in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")
    start, node, end = map(tree.nodes.new, ("NodeGroupInput", kind, "NodeGroupOutput"))
    if node.inputs[0].type == "GEOMETRY":
        tree.links.new(start.outputs[0], node.inputs[0])
    tree.links.new(node.outputs[0], end.inputs[0])
    for name, value in inputs.items():
        node.inputs[name].default_value = value
    member.modifiers.new("Nodes", "NODES").node_group = tree
    return tree, node


def has_the_skin(target):
    return np.abs(weights_of(target, BONES) - bone_weights(TARGET.vertices)).max() < 0.06


@pytest.mark.parametrize("is_own_rig", [False, True])
def test_replacing_clears_bones_that_the_source_does_not_use(source, target, transfer, is_own_rig):
    rig = add_rig(dict.fromkeys([*BONES, "world"], (0, 0, 0)))
    target.modifiers.new("Armature", "ARMATURE").object = rig
    if not is_own_rig:
        source.parent = source.modifiers[0].object = rig
    add_group(target, "world", 1)
    add_group(target, "Pinned", 0.5)
    (note,) = transfer(source, target)["notes"]
    assert "'world'" in note and "100%" in note
    assert weights_of(target, ["world"]).min() == 1

    assert not transfer(source, target, replace=True)["notes"]
    assert has_the_skin(target)
    assert (weights_of(target, ["world", "Pinned"]) == (0, 0.5)).all()


@pytest.mark.parametrize("how", ["scale", "parent", "nodes", "turn"])
def test_a_stored_match_does_not_outlive_a_mirroring(addon, source, target, how):
    store_match(addon, source, target, true_match)
    if how == "nodes":
        add_nodes(target, "GeometryNodeTransform", Scale=(-1, 1, 1))
    elif how == "parent":
        target.parent = add_rig()
        target.parent.scale.y = -1
    else:
        target.scale = (-1, 1, 1) if how == "scale" else (-1, -1, 1)
    matches = addon("scene.matches")
    shapes = (addon("scene.shapes").read_shape(bpy.context, one) for one in (source, target))
    kept = matches.stored_match(*shapes, matches.fingerprint([], None), same_pose=False)
    assert (kept is not None) == (how == "turn")


@pytest.mark.parametrize("kind", ["REMESH", "DECIMATE", "REMESH FIRST"])
def test_layers_come_from_beneath_a_modifier_that_rebuilds(source, target, transfer, kind):
    modifier = source.modifiers.new("Rebuild", kind.split()[0])
    setattr(modifier, *(("ratio", 0.7) if kind == "DECIMATE" else ("voxel_size", 0.04)))
    if kind == "REMESH FIRST":
        source.modifiers.move(1, 0)
        pose(source.parent, 0.8)
    assert not transfer(source, target)["notes"]
    assert has_the_skin(target)
    assert np.ptp(values_of(target, "UVMap")) > 0.9
    assert materials_of(target)[[0, -3]].tolist() == ["Skin", "Cloth"]
    np.testing.assert_allclose(
        offsets_of(target, "Fat"), TARGET.vertices * [0.3, 0.3, 0], atol=0.02
    )
    assert len(bpy.data.meshes) == 2


def test_what_a_wholly_new_surface_lacks_is_named(source, target, transfer):
    add_nodes(source, "GeometryNodeMeshUVSphere")
    (note,) = transfer(source, target)["notes"]
    assert all(f"'{name}'" in note for name in ("UVMap", "Paint", "tip"))


def test_groups_stay_groups_through_join_geometry(source, target, transfer):
    tree, join = add_nodes(source, "GeometryNodeJoinGeometry")
    cube = tree.nodes.new("GeometryNodeMeshCube")
    cube.inputs["Size"].default_value = (0.01,) * 3
    tree.links.new(cube.outputs[0], join.inputs[0])
    transfer(source, target)
    assert np.abs(weights_of(target, BONES) - bone_weights(TARGET.vertices)).mean() < 0.01
    assert not set(BONES) & set(target.data.attributes.keys())


def test_an_attribute_in_a_groups_way_is_replaced_on_request(source, target, transfer):
    add_attribute(target, "tip", "FLOAT", "POINT", np.ones(len(TARGET.vertices)))
    assert transfer(source, target)["kept"] == {"vertex_groups": ["tip"]}
    transfer(source, target, replace=True)
    assert has_the_skin(target)


def half_of(add_object, name, whole):
    kept = whole.vertices[:, 0] > -1e-9
    faces = [face for face in whole.faces if kept[face].all()]
    half = add_object(name, Mesh(whole.vertices[kept], (np.cumsum(kept) - 1)[faces]))
    half.modifiers.new("Mirror", "MIRROR")
    return half


def test_a_key_that_closes_on_the_mirror_line_is_carried(add_object, transfer):
    source = half_of(add_object, "Source", tube(12, 6))
    target = add_object("Target", Mesh(TARGET.vertices, TARGET.faces[:-2]))
    add_key(source, "Pinch", -positions(source) * [1, 0, 0])
    assert not transfer(source, target)["notes"]
    np.testing.assert_allclose(offsets_of(target, "Pinch"), -TARGET.vertices * [1, 0, 0], atol=0.02)


def test_a_mirrored_half_is_told_of_the_keys_that_it_cannot_hold(add_object, transfer):
    source, target = add_object("Source", SOURCE), half_of(add_object, "Target", tube(16, 9))
    swell, x = SOURCE.vertices * [0.3, 0.3, 0], SOURCE.vertices[:, :1]
    add_group(source, "Left", x[:, 0] > 0)
    shapes = {
        "Both": swell,
        "Left": swell * (x > 0),
        "Right": swell * (x < 0),
        "Slide": [0.1, 0, 0],
    }
    for name, offsets in shapes.items():
        add_key(source, name, offsets)
    add_key(source, "Masked", swell).vertex_group = "Left"
    report = transfer(source, target)
    assert target.data.shape_keys.key_blocks.keys() == ["Basis", "Both"]
    assert [note.split("'")[3] for note in report["notes"]] == ["Left", "Right", "Slide", "Masked"]


def finer_copy(add_object, source):
    modifier = source.modifiers.new("Subdivision", "SUBSURF")
    modifier.subdivision_type, modifier.levels = "SIMPLE", 2
    data = source.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    mesh = Mesh([one.co for one in data.vertices], [one.vertices[:] for one in data.polygons])
    source.modifiers.remove(modifier)
    return add_object("Target", mesh)


def edge_ends(member):
    return positions(member)[[edge.vertices[:] for edge in member.data.edges]]


def test_marks_follow_the_edges_of_a_finer_cut(add_object, transfer):
    bpy.ops.mesh.primitive_cube_add()
    source = bpy.context.object
    source.data.uv_layers.remove(source.data.uv_layers[0])
    target = finer_copy(add_object, source)

    def top_rim(member):
        ends = edge_ends(member)
        return ((ends[..., 2] > 0.99) & (np.abs(ends[..., :2]).max(axis=2) > 0.99)).all(axis=1)

    marks = {"crease_edge": 0.75, "bevel_weight_edge": 0.5, "sharp_edge": True}
    for name, value in marks.items():
        kind = "BOOLEAN" if value is True else "FLOAT"
        add_attribute(source, name, kind, "EDGE", top_rim(source) * value)
    source.data.edges.foreach_set("use_seam", top_rim(source))
    add_attribute(source, "crease_vert", "FLOAT", "POINT", positions(source).sum(axis=1) > 2.9)
    assert not transfer(source, target)["notes"]
    for name, value in marks.items():
        np.testing.assert_array_equal(values_of(target, name), top_rim(target) * value, name)
    assert [edge.use_seam for edge in target.data.edges] == top_rim(target).tolist()
    np.testing.assert_array_equal(
        values_of(target, "crease_vert"), positions(target).sum(axis=1) > 2.9
    )


def test_a_crease_with_no_edges_to_follow_is_named(add_object, transfer):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=4, size=2)
    source = bpy.context.object
    add_attribute(source, "crease_edge", "FLOAT", "EDGE", (edge_ends(source)[..., 0] == 0).all(1))
    bpy.ops.mesh.primitive_grid_add(size=1.4, rotation=(0, 0, np.pi / 4))
    report = transfer(source, bpy.context.object)
    assert "100% of 'crease_edge' was not carried" in report["notes"][0]
    assert "attributes" not in report["written"]


def world_normals(member):
    turn = np.array(member.matrix_world.to_3x3().inverted())
    normals = np.array([corner.vector for corner in member.data.corner_normals]) @ turn
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 1, 0.5)])
def test_custom_normals_shade_a_finer_cut_alike(add_object, transfer, scale):
    source = add_object("Source", SOURCE)
    target = finer_copy(add_object, source)
    target.data.transform(np.diag([*np.reciprocal(scale, dtype=float), 1]).tolist())
    target.scale = scale
    if min(scale) < 0:
        target.data.flip_normals()
    for member in (source, target):
        member.data.shade_smooth()
    source.data.normals_split_custom_set_from_vertices(SOURCE.vertices - (0, 0, 1))
    assert transfer(source, target)["written"] == {"attributes": ["custom_normal"]}
    expected = (positions(target) * scale - (0, 0, 1))[
        [one.vertex_index for one in target.data.loops]
    ]
    cosines = (world_normals(target) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert np.quantile(cosines, 0.05) > 0.99
    assert transfer(source, target)["kept"] == {"attributes": ["custom_normal"]}


@pytest.mark.parametrize("lean", [0, 0.3])
def test_a_sculpt_keeps_its_own_detail_under_custom_normals(add_object, transfer, lean):
    fine = tube(40, 80)
    ripples = 1 + 0.06 * np.sin(25 * fine.vertices[:, 2:]) * [1, 1, 0]
    source = add_object("Source", Mesh(SOURCE.vertices, SOURCE.faces[:-2]))
    target = add_object("Target", Mesh(fine.vertices * ripples, fine.faces[:-2]))
    for member in (source, target):
        member.data.shade_smooth()
    source.data.normals_split_custom_set(world_normals(source) + np.array([0, 0, lean]))
    own = world_normals(target)
    transfer(source, target)
    assert target.data.has_custom_normals == bool(lean)
    assert np.corrcoef(world_normals(target)[:, 2], own[:, 2])[0, 1] > 0.97
    assert (world_normals(target) - own)[:, 2].mean() == pytest.approx(0.9 * lean, abs=0.04)

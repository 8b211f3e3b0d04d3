"""Link Copies."""

import random

import bmesh
import bpy
import pytest
from mathutils import Matrix
from scipy.spatial import KDTree

ops = bpy.ops.shapecore


@pytest.fixture
def monkey():
    """With UVs, weights, a crease, a seam and two materials, none of them symmetric."""
    bpy.ops.mesh.primitive_monkey_add()
    member = bpy.context.object
    member.name, data = "original", member.data
    member.vertex_groups.new(name="ear").add(range(0, 90, 3), 0.5, "REPLACE")
    data.attributes.new("crease_edge", "FLOAT", "EDGE").data[7].value = 1
    data.edges[11].use_seam = True
    for name in ("Skin", "Eye"):
        data.materials.append(bpy.data.materials.new(name))
    data.polygons[3].material_index = 1
    return member


def duplicate(original, name="copy", scale=None):
    """With a mesh of its own. With `scale`, it is also renumbered, and has a transform applied."""
    copy = original.copy()
    copy.name, copy.data = name, original.data.copy()
    bpy.context.collection.objects.link(copy)
    if scale:
        renumber(copy)
        copy.location, copy.rotation_euler, copy.scale = (30, 2, 1), (0.4, 1, 2), scale
        with bpy.context.temp_override(selected_editable_objects=[copy]):
            bpy.ops.object.transform_apply()
        if (volume(copy) < 0) != (volume(original) < 0):
            copy.data.flip_normals()
    copy.location.z += 3
    return copy


def renumber(member):
    mesh = bmesh.new()
    mesh.from_mesh(member.data)
    for items in (mesh.verts, mesh.edges, mesh.faces):
        order = random.Random(0).sample(range(len(items)), len(items))
        items.sort(key=lambda item, order=order: order[item.index])
    mesh.to_mesh(member.data)


def volume(member):
    mesh = bmesh.new()
    mesh.from_mesh(member.data)
    bmesh.ops.translate(mesh, verts=mesh.verts, vec=-member.data.polygons[0].center)
    return mesh.calc_volume(signed=True)


def look():
    """Each object's corners as they are seen: place, normal, UV and material."""
    graph, seen = bpy.context.evaluated_depsgraph_get(), {}
    for member in bpy.context.scene.objects:
        shown = member.evaluated_get(graph)
        data, world = shown.data, shown.matrix_world
        turn = world.inverted().transposed().to_3x3()
        seen[member.name] = [
            [
                *(world @ data.vertices[data.loops[corner].vertex_index].co),
                *(turn @ data.corner_normals[corner].vector).normalized() / 20,
                *data.uv_layers[0].data[corner].uv,
                face.material_index,
            ]
            for face in data.polygons
            for corner in face.loop_indices
        ]
    return seen


def assert_looks_as(before):
    for name, corners in look().items():
        assert KDTree(before[name]).query(corners)[0].max() < 1e-3, name


def test_copies_share_a_mesh_and_the_scene_looks_the_same(monkey, result):
    scales = {"plain": None, "turned": (1, 1, 1), "mirrored": (-2, 2, 2), "stretched": (1, 2, 3)}
    copies = [duplicate(monkey, name, scale) for name, scale in scales.items()]
    copies[1].modifiers.new("Smooth", "SUBSURF")
    copies[2].parent = copies[3]
    bpy.ops.mesh.primitive_cone_add()
    bpy.context.object.parent = copies[2]
    before = look()
    ops.link_copies(select_only=True)
    assert len(bpy.context.selected_objects) == 4 and monkey.data.users == 1
    ops.link_copies()
    assert len(result()["copies"]) == 4 and monkey.data.users == 5
    assert_looks_as(before)


def test_smooth_shading_and_custom_normals_are_kept(monkey, result):
    monkey.data.shade_smooth()
    duplicate(monkey, "turned", (2, 2, 2))
    duplicate(monkey, "stretched", (1, 2, 5))
    duplicate(monkey, "bent").data.normals_split_custom_set_from_vertices([(0, 0, 1)] * 507)
    before = look()
    ops.link_copies()
    assert result()["copies"] == {"turned": "original"}
    assert_looks_as(before)


def test_a_bevelled_copy_must_not_be_renumbered_or_turned(monkey, result):
    monkey.modifiers.new("Round", "BEVEL")
    duplicate(monkey, "plain")
    renumber(duplicate(monkey, "renumbered"))
    duplicate(monkey, "turned").data.transform(Matrix.Rotation(1, 4, "X"))
    before = look()
    ops.link_copies()
    assert result()["copies"] == {"plain": "original"}
    assert_looks_as(before)


def shift_uv(copy):
    copy.data.uv_layers[0].data[5].uv.x += 0.01


DIFFERENCES = {
    "UV": shift_uv,
    "material": lambda copy: copy.data.materials.__setitem__(1, bpy.data.materials.new("Other")),
    "face's material": lambda copy: setattr(copy.data.polygons[9], "material_index", 1),
    "weight": lambda copy: copy.vertex_groups[0].add([1, 2], 0.25, "REPLACE"),
    "group's name": lambda copy: setattr(copy.vertex_groups[0], "name", "nose"),
    "seam": lambda copy: setattr(copy.data.edges[40], "use_seam", True),
    "colour": lambda copy: copy.data.color_attributes.new("Paint", "BYTE_COLOR", "CORNER"),
    "shape key": lambda copy: copy.shape_key_add(),
}


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_what_differs_is_no_copy(monkey, result, difference):
    DIFFERENCES[difference](duplicate(monkey, scale=(1, 1, 1)))
    ops.link_copies()
    assert result()["copies"] == {} and monkey.data.users == 1


def add_noise(member):
    material = member.data.materials[0]
    material.use_nodes = True
    tree = material.node_tree
    noise = tree.nodes.new("ShaderNodeTexNoise")
    tree.links.new(noise.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])


def add_follower(member):
    bpy.ops.mesh.primitive_cone_add(vertices=len(bpy.data.objects) + 3)
    bpy.context.object.constraints.new("COPY_LOCATION").target = member


TIES = {
    "mirror": lambda member: member.modifiers.new("Mirror", "MIRROR"),
    "animation": lambda member: member.keyframe_insert("location"),
    "generated texture": add_noise,
    "follower": add_follower,
}


@pytest.mark.parametrize("tie", TIES)
def test_an_object_that_is_tied_to_its_own_space_keeps_it(monkey, result, tie):
    for member in (monkey, duplicate(monkey, "plain"), duplicate(monkey, "turned", (1, 1, 1))):
        TIES[tie](member)
    before = look()
    ops.link_copies()
    assert result()["copies"] == {"plain": "original"}
    assert_looks_as(before)

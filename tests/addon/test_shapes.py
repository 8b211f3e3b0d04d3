"""Reading the evaluated mesh, and relating it to the base mesh."""

import bpy
import numpy as np
import pytest

from shapecore import ShapeCoreError


@pytest.fixture
def read(addon):
    return lambda holder: addon("scene.shapes").read_shape(bpy.context, holder)


def add_monkey(name="Monkey", **placement):
    bpy.ops.mesh.primitive_monkey_add(**placement)
    bpy.context.object.name = name
    return bpy.context.object


def add_half_monkey():
    monkey = add_monkey()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.bisect(plane_co=(0, 0, 0), plane_no=(1, 0, 0), clear_inner=True)
    bpy.ops.object.mode_set(mode="OBJECT")
    return monkey


def world_positions(member):
    bpy.context.view_layer.update()
    return np.array([member.matrix_world @ vertex.co for vertex in member.data.vertices])


def test_a_mesh_is_read_in_world_space_with_its_own_polygons(read):
    monkey = add_monkey(location=(1, 2, 3), rotation=(0.3, 0.2, 0.1))
    monkey.scale = (-2, 1, 0.5)
    mesh = read(monkey).mesh
    np.testing.assert_allclose(mesh.vertices, world_positions(monkey), atol=1e-5)
    assert [list(face) for face in mesh.faces] == [list(p.vertices) for p in monkey.data.polygons]


@pytest.mark.parametrize("kind", ["MIRROR", "ARRAY", "EDGE_SPLIT", "TRIANGULATE", "SOLIDIFY"])
def test_base_vertices_are_found_among_their_copies(read, kind):
    monkey = add_half_monkey()
    monkey.modifiers.new("Modifier", kind)
    np.testing.assert_allclose(read(monkey).base.vertices, world_positions(monkey), atol=1e-6)


def test_the_mirrored_half_belongs_to_the_base_vertices_it_reflects(read):
    monkey = add_half_monkey()
    monkey.modifiers.new("Mirror", "MIRROR")
    part = read(monkey).parts[0]
    assert len(part.mesh.vertices) > 1.8 * len(monkey.data.vertices)
    folded = np.c_[np.abs(part.mesh.vertices[:, 0]), part.mesh.vertices[:, 1:]]
    expected = world_positions(monkey)[part.origins.base_of_vertex]
    np.testing.assert_allclose(folded, expected, atol=1e-6)


def test_subdivision_keeps_each_base_vertex_though_it_moves(read):
    monkey = add_monkey()
    monkey.modifiers.new("Subdivision", "SUBSURF").levels = 2
    # Blender's subdivision numbers the old vertices first.
    assert read(monkey).vertex_of_base.tolist() == list(range(len(monkey.data.vertices)))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("DECIMATE", {"ratio": 0.7}), ("REMESH", {"voxel_size": 0.05}), ("BEVEL", {"width": 0.01})],
)
def test_a_base_vertex_that_a_modifier_removes_gets_one_nearby(read, kind, settings):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3)
    ball = bpy.context.object
    modifier = ball.modifiers.new("Modifier", kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    assert np.linalg.norm(read(ball).base.vertices - world_positions(ball), axis=1).max() < 0.35


def test_a_disabled_object_is_read_with_its_modifiers_and_leaves_no_trace(read):
    monkey = add_half_monkey()
    monkey.modifiers.new("Mirror", "MIRROR")
    monkey.location.x = 4
    shown = read(monkey)
    monkey.hide_viewport = True
    monkey.location.x = 5
    monkey.data.vertices[0].co.y += 1e-6  # or its origins would be remembered
    hidden = read(monkey)
    np.testing.assert_allclose(hidden.mesh.vertices - [1, 0, 0], shown.mesh.vertices, atol=1e-5)
    np.testing.assert_array_equal(hidden.vertex_of_base, shown.vertex_of_base)
    assert (len(bpy.data.objects), len(bpy.data.meshes)) == (1, 1)


def test_a_rig_or_a_collection_is_one_shape_of_its_visible_meshes(read):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    parts = [add_monkey(name, location=(3 * i, 0, 0)) for i, name in enumerate("ABC")]
    collection = bpy.data.collections.new("Parts")
    for part in parts:
        part.parent = rig
        collection.objects.link(part)
    parts[1].hide_set(True)
    expected = np.r_[world_positions(parts[0]), world_positions(parts[2])]
    for holder in (rig, collection):
        np.testing.assert_allclose(read(holder).mesh.vertices, expected, atol=1e-6)


def test_moving_is_no_edit_but_sculpting_subdividing_and_deleting_are(read):
    monkey = add_monkey()
    shape = read(monkey)
    monkey.location.z = 2
    assert shape.is_unedited()
    monkey.data.vertices[0].co.z += 0.1
    assert not shape.is_unedited()
    subdivision = monkey.modifiers.new("Subdivision", "SUBSURF")
    shape = read(monkey)
    assert shape.is_unedited()
    subdivision.levels += 1
    assert not shape.is_unedited()
    shape = read(monkey)
    bpy.data.objects.remove(monkey)
    assert not shape.is_unedited()


def test_what_is_no_surface_is_named(read):
    bpy.ops.object.camera_add()
    with pytest.raises(ShapeCoreError, match="'Camera' is not a mesh"):
        read(bpy.context.object)
    bpy.ops.mesh.primitive_circle_add()
    with pytest.raises(ShapeCoreError, match="'Circle' has no faces"):
        read(bpy.context.object)
    monkey = add_monkey()
    monkey.data.attributes["position"].data.foreach_set("vector", np.full(507 * 3, np.nan, "f"))
    monkey.data.update()
    with pytest.raises(ShapeCoreError, match="'Monkey': Vertex 0"):
        read(monkey)

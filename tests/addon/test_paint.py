"""Painting, and getting the artist's own colours and shading back."""

import bpy
import numpy as np
import pytest

from shapecore.files.meshes import load_mesh_file


@pytest.fixture
def monkey():
    bpy.ops.mesh.primitive_monkey_add()
    return bpy.context.object


@pytest.fixture
def paint(addon):
    def paint_heights(member, name="Correspondence"):
        shape = addon("scene.shapes").read_shape(bpy.context, member)
        addon("scene.paint").paint(bpy.context, shape, name, (shape.mesh.vertices + 2) / 4)

    return paint_heights


def shading():
    areas = bpy.context.window_manager.windows[0].screen.areas
    return next(area.spaces.active.shading for area in areas if area.type == "VIEW_3D")


def test_colours_land_on_base_vertices_under_a_mirror(monkey, paint):
    monkey.modifiers.new("Mirror", "MIRROR").use_axis = (False, False, True)
    paint(monkey)
    layer = monkey.data.color_attributes.active_color
    expected = (np.array([vertex.co for vertex in monkey.data.vertices]) + 2) / 4
    np.testing.assert_allclose([point.color_srgb[:3] for point in layer.data], expected, atol=1e-3)


def test_clearing_restores_the_shading(monkey, paint):
    shading().color_type, shading().type = "RANDOM", "MATERIAL"
    paint(monkey)
    paint(monkey, "Confidence")
    colors = monkey.data.color_attributes
    assert (colors.active_color_name, colors.default_color_name) == ("Confidence", "")
    assert (shading().type, shading().color_type) == ("SOLID", "VERTEX")

    bpy.ops.shapecore.clear_paint()
    assert not [name for name in monkey.data.attributes.keys() if "Co" in name]  # noqa: SIM118
    assert shading().type == "MATERIAL"
    shading().type = "SOLID"
    assert shading().color_type == "RANDOM"


@pytest.mark.parametrize("is_later", [False, True])
def test_the_artists_colours_are_what_renders_and_exports(monkey, paint, is_later, tmp_path):
    if is_later:
        paint(monkey)
    colors = monkey.data.color_attributes
    colors.new("Skin", "FLOAT_COLOR", "POINT").data.foreach_set("color", [1, 0, 0, 1] * 507)
    if not is_later:
        paint(monkey)
    bpy.ops.wm.ply_export(filepath=str(tmp_path / "monkey.ply"))
    assert np.allclose(load_mesh_file(tmp_path / "monkey.ply").colors[:, :3], (1, 0, 0), atol=0.01)
    assert (colors.active_color_name, colors.default_color_name) == ("Skin", "Skin")
    bpy.ops.shapecore.clear_paint()
    assert (colors.keys(), colors.active_color_name) == (["Skin"], "Skin")


def test_one_faint_stroke_makes_the_layer_the_artists(monkey, paint):
    paint(monkey)
    colors = monkey.data.color_attributes
    colors.active_color.data[7].color[1] += 1 / 255
    stroke = colors.active_color.data[7].color[:]
    paint(monkey)
    assert colors.keys() == ["Correspondence", "Correspondence.001"]
    bpy.ops.shapecore.clear_paint()
    assert (colors.keys(), colors.default_color_name) == (["Correspondence"], "Correspondence")
    assert colors[0].data[7].color[:] == stroke


def test_editing_the_mesh_leaves_the_paint_ours(monkey, paint):
    paint(monkey)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide(number_cuts=2)
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.shapecore.clear_paint()
    assert not monkey.data.color_attributes


def test_only_the_button_removes_paint_that_has_no_checksum(addon, project_root):
    bpy.ops.wm.open_mainfile(filepath=str(project_root / "tests/stored/records-1.blend"))
    colors = bpy.data.objects["Target"].data.color_attributes
    colors["Correspondence"].data[0].color = (1, 0, 0, 1)
    addon("scene.paint").clear_paint(bpy.context)
    bpy.ops.shapecore.paint_match(source="Source", target="Target")
    assert colors["Correspondence"].data[0].color[:] == (1, 0, 0, 1)
    bpy.ops.shapecore.clear_paint()
    assert not colors


def test_an_object_colour_chosen_over_our_tint_stays(addon, monkey):
    addon("scene.paint").tint(bpy.context, {monkey: (1, 0, 0)})
    monkey.color = (0, 0.5, 0, 1)
    bpy.ops.shapecore.clear_paint()
    assert monkey.color[:] == (0, 0.5, 0, 1)


def test_an_artists_layer_with_our_name_is_left_alone(monkey, paint):
    colors = monkey.data.color_attributes
    colors.new("Correspondence", "FLOAT_COLOR", "POINT").data[0].color = (1, 0, 1, 1)
    monkey.vertex_groups.new(name="Correspondence.001")
    paint(monkey)
    paint(monkey)
    assert colors.keys() == ["Correspondence", "Correspondence.002"]
    bpy.ops.shapecore.clear_paint()
    assert colors.keys() == ["Correspondence"]
    assert colors[0].data[0].color[:] == (1, 0, 1, 1)


def test_clearing_works_after_reopening_and_restores_object_colours(addon, monkey, paint, tmp_path):
    monkey.color = (0.25, 0.5, 0.75, 1)
    for color in ((1, 0, 0), (0, 1, 0)):
        addon("scene.paint").tint(bpy.context, {monkey: color})
    paint(monkey)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "painted.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "painted.blend"))
    bpy.ops.shapecore.clear_paint()
    assert bpy.context.object.color[:] == (0.25, 0.5, 0.75, 1)
    assert not bpy.context.object.data.color_attributes
    assert not bpy.context.object.data.shapecore_records


def test_clearing_in_edit_mode_stays_in_edit_mode(monkey, paint):
    paint(monkey)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.shapecore.clear_paint()
    assert monkey.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert not monkey.data.color_attributes


def test_the_shading_follows_the_paint_through_undo_and_redo(monkey, paint):
    bpy.ops.ed.undo_push()
    paint(monkey)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert shading().color_type == "MATERIAL"
    bpy.ops.ed.redo()
    assert shading().color_type == "VERTEX"

"""Transfer with its defaults and a real match, on artists' files."""

import bpy
import numpy as np
import pytest
from addon.characters import materials_of, offsets_of, seen, values_of, weights_of
from transfer.tubes import posed, shuffled

from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.surface.seams import wedges


def shape_of(addon, name):
    return addon("scene.shapes").read_shape(bpy.context, bpy.data.objects[name])


def islands_at(mesh, uvs, places):
    """The UV island of `mesh` that each of `places` is on, and how far off it is."""
    joints = wedges(mesh.corner_vertices, uvs)[mesh.triangle_corners]
    islands = geometry.components(geometry.half_edges(joints), joints.max() + 1)[1][joints[:, 0]]
    layout = SurfaceLocator(np.pad(uvs, ((0, 0), (0, 1))), mesh.triangle_corners)
    triangles, _, gaps = layout.closest(np.pad(places, ((0, 0), (0, 1))))
    return islands[triangles], gaps


@pytest.mark.parametrize("name", ["human", "man", "horse"])
def test_a_bare_posed_character_is_filled_in(addon, outside_data, name):
    bpy.ops.wm.open_mainfile(filepath=str(outside_data / f"scenes/{name}.blend"), use_scripts=False)
    source, target = bpy.data.objects["Source"], bpy.data.objects["Target"]
    bpy.ops.shapecore.transfer(source="Source", target="Target")

    assert target.vertex_groups.keys() == source.vertex_groups.keys()
    assert target.material_slots.keys() == source.material_slots.keys()
    assert set(target.data.color_attributes.keys()) == set(source.data.color_attributes.keys())
    assert target.data.shape_keys.key_blocks.keys() == source.data.shape_keys.key_blocks.keys()
    truth = np.load(outside_data / f"scenes/{name}_truth.npz")
    weights = weights_of(target, truth["names"].tolist())
    assert np.abs(weights - truth["weights"]).sum(axis=1).mean() / 2 <= 0.05

    evaluated = source.evaluated_get(bpy.context.evaluated_depsgraph_get())
    theirs, bare = values_of(evaluated, "UVMap"), shape_of(addon, "Target").mesh
    uvs = values_of(target, "UVMap")
    middles = np.add.reduceat(uvs, bare.face_starts) / bare.face_sizes[:, None]
    # Mirrored halves share their islands, and a corner on a border may touch the next island.
    nudged = uvs + 0.01 * (middles[bare.corner_faces] - uvs)
    islands, gaps = islands_at(shape_of(addon, "Source").mesh, theirs, nudged)
    assert gaps.max() < 1e-3
    if name != "horse":
        assert (islands == islands[bare.face_starts][bare.corner_faces]).all()


def test_a_shuffled_character_gets_back_every_layer(addon, add_object, outside_data):
    bpy.ops.wm.open_mainfile(filepath=str(outside_data / "scenes/man.blend"), use_scripts=False)
    source, mesh = bpy.data.objects["Source"], shape_of(addon, "Source").mesh
    copy, originals = shuffled(posed(mesh, np.array([one.co for one in source.data.vertices])))
    target = add_object("Copy", copy)
    bpy.ops.shapecore.transfer(source="Source", target="Copy")
    points, names = originals["point"], source.vertex_groups.keys()
    # This old file has weights above 1, which Blender no longer lets anyone write.
    expected = weights_of(source, names)[points].clip(max=1)
    np.testing.assert_array_equal(weights_of(target, names), expected)
    np.testing.assert_array_equal(materials_of(target), materials_of(source)[originals["face"]])
    for name in ("UVMap", "Color"):
        np.testing.assert_array_equal(
            values_of(target, name), values_of(source, name)[originals["corner"]]
        )
    np.testing.assert_allclose(
        offsets_of(target, "Belly"), offsets_of(source, "Belly")[points], atol=1e-6
    )


@pytest.mark.parametrize(
    "name, rig", [("Fox", "root"), ("Knight", "Rig"), ("RobotExpressive", "RobotArmature")]
)
def test_a_gltf_character_animates_a_joined_copy(addon, add_object, outside_data, name, rig):
    bpy.ops.import_scene.gltf(filepath=str(outside_data / f"assets/{name}.glb"))
    frames = {}
    for frame in (3, 12):
        bpy.context.scene.frame_set(frame)
        frames[frame] = shape_of(addon, rig).mesh
    copy, originals = shuffled(frames[12])
    target = add_object("Copy", copy)
    bpy.ops.shapecore.transfer(source=rig, target="Copy", bind=True)
    bpy.context.scene.frame_set(3)
    expected = frames[3].vertices[originals["point"]]
    np.testing.assert_allclose(seen(target), expected, atol=1e-3 * np.ptp(expected))

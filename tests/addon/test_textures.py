"""Materials on a target with its own UVs. What Cycles renders of the source is the oracle."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from addon.characters import add_attribute, store_match, values_of
from transfer.tubes import true_match, tube, tube_uvs

from shapecore import Mesh

SOURCE, TARGET = (Mesh(one.vertices, one.faces[:-2]) for one in (tube(32, 12), tube(41, 17, 0.3)))


def own_layout(mesh):
    """Two halves, each a quarter turned and one mirrored, with a seam where the source has none."""
    x, y, z = mesh.vertices[mesh.faces].transpose(2, 0, 1)
    turns = np.unwrap(np.arctan2(x, -y) % (2 * np.pi), axis=1) / (2 * np.pi)
    turns -= np.floor(turns.mean(axis=1, keepdims=True))
    across = np.where(z.mean(axis=1, keepdims=True) > 1.01, 1.38 - 0.4 * z, 0.02 + 0.4 * z)
    return np.c_[across.ravel(), 0.05 + 0.9 * turns.ravel()]


def waves(phase=0.0, size=64):
    v, u = 2 * np.pi * (np.indices((size, size)) + 0.5) / size
    return (
        np.dstack([np.sin(3 * u + phase), np.cos(5 * v + phase), np.sin(u + 2 * v), 1 + 0 * u]) / 2
        + 0.5
    )


def add_image(pixels, space="sRGB", **options):
    image = bpy.data.images.new("Picture", *pixels.shape[:2], **options)
    image.colorspace_settings.name = space
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    return image


def add_material(member, image=None, through=None):
    """It glows with the image, or with what the node `through` makes of it."""
    material = bpy.data.materials.new("Skin")
    if material.node_tree is None:
        material.use_nodes = True
    tree = material.node_tree
    texture = last = tree.nodes.new("ShaderNodeTexImage")
    texture.image = image
    if through:
        last = tree.nodes.new(through)
        tree.links.new(texture.outputs[0], last.inputs["Color"])
    tree.links.new(last.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    member.data.materials.append(material)
    return tree, texture


@pytest.fixture
def source(add_object):
    source = add_object("Source", SOURCE)
    uvs = tube_uvs(tube(32, 12))[: len(SOURCE.corner_vertices)]
    add_attribute(source, "UVMap", "FLOAT2", "CORNER", (uvs - uvs.min(0)) / np.ptp(uvs, axis=0))
    source.data.shade_smooth()
    return source


@pytest.fixture
def target(add_object):
    target = add_object("Target", TARGET)
    add_attribute(target, "UVMap", "FLOAT2", "CORNER", own_layout(TARGET))
    target.data.shade_smooth()
    return target


@pytest.fixture
def run(addon, source, target, result):
    def run(operator, **options):
        store_match(addon, source, target, true_match)
        getattr(bpy.ops.shapecore, operator)(source="Source", target="Target", **options)
        return result()["transfers"][0]

    return run


@pytest.fixture
def difference(tmp_path):
    """How far the target's picture is from the source's, at the 95th percentile."""

    def picture(name):
        scene = bpy.context.scene
        for member in scene.objects:
            member.hide_render = member.name != name
        if not scene.camera:
            scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
            scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 1.9
            scene.camera.location, scene.camera.rotation_euler = (
                (3, -3, 1),
                (np.pi / 2, 0, np.pi / 4),
            )
        scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
        scene.render.resolution_x, scene.render.resolution_y = 20, 100
        scene.render.image_settings.file_format = "OPEN_EXR"
        scene.render.filepath = str(tmp_path / "picture.exr")
        bpy.ops.render.render(write_still=True)
        image = bpy.data.images.load(scene.render.filepath)
        pixels = np.array(image.pixels).reshape(-1, 4)[:, :3]
        bpy.data.images.remove(image)
        return pixels

    def measure():
        expected = picture("Source")
        assert expected.std(axis=0).max() > 0.05
        return np.quantile(np.abs(picture("Target") - expected).max(axis=1), 0.95)

    return measure


def images_of(member):
    nodes = [node for material in member.data.materials for node in material.node_tree.nodes]
    return {node.image for node in nodes if node.type == "TEX_IMAGE"}


@pytest.mark.parametrize("name", ["UVMap", "map1"])
def test_transfer_renders_like_the_source_and_keeps_the_layout(
    source, target, run, difference, name
):
    tree, _ = add_material(source, add_image(waves()))
    count, target.data.uv_layers[0].name = len(tree.nodes), name
    (note,) = run("transfer")["notes"]
    assert "Bake Textures" in note
    assert difference() < 0.06
    maps = target.data.uv_layers
    assert (len(maps), maps.active.name, maps[name].active_render) == (2, name, True)
    np.testing.assert_allclose(values_of(target, name), own_layout(TARGET), atol=1e-6)
    assert not any(edge.use_seam for edge in target.data.edges)
    assert len(tree.nodes) == count

    run("bake_textures", texture_size=256)
    maps.remove(maps[1])
    assert difference() < 0.06
    with pytest.raises(RuntimeError, match="Replace Existing"):
        run("bake_textures")


def test_a_target_with_the_sources_layout_shares_its_material(source, target, run):
    add_material(source, add_image(waves()))
    assert not run("transfer", replace=True)["notes"]
    assert target.data.materials[:] == source.data.materials[:]


@pytest.mark.parametrize(
    "space, is_float", [("sRGB", False), ("Non-Color", False), ("Linear Rec.709", True)]
)
def test_each_image_keeps_its_meaning_and_is_saved(
    source, run, difference, space, is_float, tmp_path
):
    image = add_image(waves() * ([3, 3, 3, 1] if is_float else 1), space, float_buffer=is_float)
    add_material(source, image)
    image.pack()
    assert run("bake_textures", texture_size=256)["written"]["images"] == ["Target Surface"]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert difference() < (0.15 if is_float else 0.06)
    assert not images_of(bpy.data.objects["Source"]) & images_of(bpy.data.objects["Target"])


@pytest.mark.parametrize("operator", ["transfer", "bake_textures"])
def test_a_normal_map_leans_the_same_way(source, run, difference, operator):
    slopes = waves()[..., :2] - 0.5
    normals = np.dstack([slopes, np.sqrt(1 - (slopes**2).sum(axis=2)), np.ones((64, 64))])
    add_material(source, add_image(normals / 2 + 0.5, "Non-Color"), "ShaderNodeNormalMap")
    assert len(run(operator)["notes"]) == (operator == "transfer")
    assert difference() < 0.06


def test_materials_share_an_image_and_meet_where_they_did(source, target, run, difference):
    for phase in (0, 2):
        add_material(source, add_image(waves(phase)))
    for face in source.data.polygons:
        face.material_index = int(face.center.z * 6) % 2
    run("bake_textures", texture_size=512)
    assert (len(target.data.materials), len(images_of(target))) == (2, 1)
    assert difference() < 0.08


@pytest.mark.parametrize("is_packed", [False, True])
def test_udim_tiles_are_read_and_written(source, target, run, difference, is_packed, tmp_path):
    for number, size in ((1001, 64), (1002, 32)):
        add_image(waves(number, size)).save(filepath=str(tmp_path / f"skin.{number}.png"))
    bpy.ops.image.open(filepath=str(tmp_path / "skin.1001.png"), use_udim_detecting=True)
    (image,) = (one for one in bpy.data.images if one.source == "TILED")
    if is_packed:
        image.pack()
        for path in tmp_path.glob("*.png"):
            path.unlink()
    add_material(source, image)
    source.data.uv_layers[0].uv.foreach_set("vector", (values_of(source, "UVMap") * (2, 1)).ravel())
    uvs = own_layout(TARGET)
    is_upper = (TARGET.vertices[TARGET.faces, 2].mean(axis=1) > 1)[TARGET.corner_faces, None]
    target.data.uv_layers[0].uv.foreach_set("vector", (uvs + is_upper * (2, 1)).ravel())
    run("bake_textures", texture_size=256)
    (baked,) = images_of(target)
    assert [tile.number for tile in baked.tiles] == [1001, 1013]
    assert not Path(bpy.path.abspath(baked.filepath)).parent.exists()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "baked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert difference() < 0.1


def test_mappings_and_groups_are_baked_and_patterns_keep_their_uvs(source, target, run, difference):
    tree, _ = add_material(source)
    group = bpy.data.node_groups.new("Skin", "ShaderNodeTree")
    group.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    kinds = "TexCoord", "Mapping", "TexImage", "TexGradient", "MixRGB"
    uvs, mapping, texture, pattern, mix = (group.nodes.new(f"ShaderNode{kind}") for kind in kinds)
    texture.image = add_image(waves())
    mapping.inputs["Rotation"].default_value[2], mapping.inputs["Location"].default_value[0] = (
        0.5,
        0.3,
    )
    for start, end in (
        (uvs.outputs["UV"], mapping.inputs[0]),
        (uvs.outputs["UV"], pattern.inputs[0]),
        (mapping.outputs[0], texture.inputs[0]),
        (texture.outputs[0], mix.inputs[1]),
        (pattern.outputs[0], mix.inputs[2]),
        (mix.outputs[0], group.nodes.new("NodeGroupOutput").inputs[0]),
    ):
        group.links.new(start, end)
    holder = tree.nodes.new("ShaderNodeGroup")
    holder.node_tree = group
    tree.links.new(holder.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
    report = run("bake_textures", texture_size=256)
    assert "UVMap (source)" in report["notes"][0] and len(report["written"]["images"]) == 1
    assert difference() < 0.06
    assert (len(group.nodes), texture.image.name) == (6, "Picture")


@pytest.mark.parametrize("has_material", [False, True])
def test_a_scans_colours_become_an_image(source, target, run, difference, has_material):
    colors = np.c_[np.sin(9 * SOURCE.vertices) / 2 + 0.5, np.ones(len(SOURCE.vertices))]
    add_attribute(source, "Scan", "FLOAT_COLOR", "POINT", colors)

    def show_colors():
        tree, _ = add_material(source)
        reader = tree.nodes.new("ShaderNodeVertexColor")
        reader.layer_name = "Scan"
        tree.links.new(reader.outputs[0], tree.nodes["Material Output"].inputs["Surface"])

    if has_material:
        show_colors()
    run("bake_textures", texture_size=256)
    if not has_material:
        show_colors()
        tree = target.data.materials[0].node_tree
        shown = tree.nodes["Principled BSDF"].inputs["Base Color"].links[0].from_socket
        tree.links.new(shown, tree.nodes["Material Output"].inputs["Surface"])
    assert not target.data.color_attributes
    assert difference() < 0.05


def test_texture_sets_get_an_image_each(source, target, run, difference):
    add_material(source, add_image(waves()))
    is_upper = TARGET.vertices[TARGET.faces, 2].mean(axis=1) > 1.01
    uvs = own_layout(TARGET)
    uvs[is_upper[TARGET.corner_faces], 0] -= 0.45
    target.data.uv_layers[0].uv.foreach_set("vector", uvs.ravel())
    assert "overlaps" in run("bake_textures", texture_size=256)["notes"][0]
    target.data.materials.append(bpy.data.materials.new("Head"))
    target.data.polygons.foreach_set("material_index", is_upper.astype(np.int32))
    assert not run("bake_textures", texture_size=256, replace=True)["notes"]
    assert len(images_of(target)) == 2
    assert difference() < 0.06


@pytest.mark.parametrize("fault", ["no UVs", "flat UVs", "missing image"])
def test_what_cannot_be_baked_is_explained_and_changes_nothing(source, target, run, fault):
    image = add_image(waves())
    add_material(source, image)
    if fault == "no UVs":
        target.data.uv_layers.remove(target.data.uv_layers[0])
    elif fault == "flat UVs":
        target.data.uv_layers[0].uv.foreach_set("vector", 0 * own_layout(TARGET).ravel())
    else:
        image.source, image.filepath = "FILE", "//lost.png"
    with pytest.raises(RuntimeError, match="Missing" if fault == "missing image" else "Unwrap"):
        run("bake_textures")
    assert (len(bpy.data.images), len(bpy.data.materials), len(target.data.materials)) == (1, 1, 0)

"""`shapecore transfer` with textures. trimesh reads the results."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from transfer.squares import SOURCE, TARGET, flat_uvs
from transfer.tubes import true_match

from shapecore import load_mesh, save_mesh

v, u = (np.indices((32, 32)) + 0.5) / 32
RAMP = np.rint(255 * np.dstack([u, 1 - v, 0 * u])).astype(np.uint8)
OWN_UVS = 0.9 - 0.8 * flat_uvs(TARGET)[:, ::-1]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A square whose colour is its position, and a target with UVs of its own."""
    monkeypatch.chdir(tmp_path)
    save_mesh("source.obj", SOURCE, uvs=flat_uvs(SOURCE))
    path = tmp_path / "source.obj"
    path.write_bytes("mtllib the skin.mtl\nusemtl Haut #é\n".encode() + path.read_bytes())
    write_library("map_Kd -s 1 1 1 C:\\art\\maps\\the ramp.png")
    (tmp_path / "maps").mkdir()
    Image.fromarray(RAMP).save("maps/the ramp.png")
    save_mesh("target.obj", TARGET, uvs=OWN_UVS)
    save_mesh("bare.obj", TARGET)


def write_library(*lines):
    Path("the skin.mtl").write_text("\n".join(["newmtl Haut #é", *lines]), "utf-8")


@pytest.fixture
def transfer(run_command):
    def run(source, target, output, *words, status=0):
        true_match(load_mesh(source), load_mesh(target)).save("square.match")
        words = "transfer", source, target, "-o", output, "--map", "square.match", "--json", *words
        printed = run_command(*words, "--texture-size", 128, status=status)
        return printed.err if status else json.loads(printed.out)

    return run


def shown(path, role="baseColorTexture"):
    """Each triangle's centre, and the colour that the image has there."""
    places, colors = [], []
    for part in trimesh.load(path, force="scene", process=False).geometry.values():
        image = getattr(part.visual.material, role, None) or part.visual.material.image
        uvs = part.visual.uv[part.faces].mean(axis=1)
        places.append(part.triangles_center)
        colors.append(trimesh.visual.uv_to_color(uvs, image)[:, :3] / 255)
    return np.concatenate(places), np.concatenate(colors)


def assert_shows_its_position(path):
    places, colors = shown(path)
    assert len(places) >= 50
    np.testing.assert_allclose(colors, places, atol=0.04)


@pytest.mark.parametrize("output", ["out.glb", "out.gltf", "out.obj"])
@pytest.mark.parametrize("target, kept", [("target.obj", ["uvs"]), ("bare.obj", [])])
def test_the_output_shows_the_sources_texture(transfer, target, kept, output):
    report = transfer("source.obj", target, output)
    assert (report["carried"][-1], report["kept_from_target"]) == ("textures", kept)
    assert_shows_its_position(output)
    transfer(output, "target.obj", "again.obj")
    assert_shows_its_position("again.obj")


def test_images_are_copied_whole_where_the_layout_is_the_sources(transfer, tmp_path):
    for words in (["--replace"], ["--shape", "wrap"]):
        report = transfer("source.obj", "target.obj", "out.obj", *words)
        assert report["written"] == ["out.obj", "out_1.png", "out.mtl"]
        assert (tmp_path / "out_1.png").read_bytes() == (
            tmp_path / "maps/the ramp.png"
        ).read_bytes()


def test_the_targets_own_textures_stay_unless_replaced(transfer):
    transfer("source.obj", "target.obj", "own.glb")
    Image.fromarray(0 * RAMP).save("maps/the ramp.png")
    assert "Add --replace" in transfer("source.obj", "own.glb", "out.glb", status=1)
    transfer("source.obj", "own.glb", "out.glb", "--shape", "pose")
    assert_shows_its_position("out.glb")
    transfer("source.obj", "own.glb", "out.glb", "--only", "textures", "--replace")
    assert not shown("out.glb")[1].any()


def test_normals_turn_and_roughness_is_packed_and_the_rest_is_named(transfer):
    Image.new("RGB", (4, 4), (200, 128, 230)).save("normal.png")
    write_library(
        "bump -bm 0.5 normal.png",
        "map_Pr maps/the ramp.png",
        "map_Ks normal.png",
        "map_Ke lost.png",
    )
    report = transfer("source.obj", "target.obj", "out.glb")
    assert [one.split()[0] for one in report["images_left_out"]] == ["lost.png", "map_Ks"]
    np.testing.assert_allclose(
        255 * shown("out.glb", "normalTexture")[1], [[127, 55, 230]] * 50, atol=1
    )
    places, packed = shown("out.glb", "metallicRoughnessTexture")
    np.testing.assert_allclose(packed[:, 1], places[:, 0], atol=0.04)
    transfer("out.glb", "bare.obj", "out.obj")
    assert "map_Bump -bm 0.5" in Path("out.mtl").read_text("utf-8")


def test_a_placed_image_keeps_its_place_between_formats(transfer):
    Image.fromarray(np.roll(np.tile(RAMP, (2, 2, 1)), 16, axis=(0, 1))).save("tiled.png")
    write_library("map_Kd -s 0.5 0.5 -o 0.25 0.25 tiled.png")
    transfer("source.obj", "bare.obj", "placed.glb")
    transfer("placed.glb", "bare.obj", "placed.obj")
    transfer("placed.obj", "target.obj", "out.glb")
    assert_shows_its_position("out.glb")


@pytest.mark.parametrize("output", ["out.glb", "out.obj"])
def test_udim_tiles_become_a_material_each(transfer, output):
    Image.fromarray(RAMP).save("skin.1001.png")
    write_library("map_Kd skin.<UDIM>.png")
    save_mesh("target.obj", TARGET, uvs=OWN_UVS + (TARGET.corner_faces[:, None] > 9) * [1, 2])
    transfer("source.obj", "target.obj", output)
    assert len(trimesh.load(output).geometry) == 2
    assert_shows_its_position(output)


def test_a_scans_colours_are_baked_on_request(transfer):
    save_mesh("scan.ply", SOURCE, colors=SOURCE.vertices)
    assert transfer("scan.ply", "target.obj", "out.glb", "--bake-colors")["carried"] == ["textures"]
    places, colors = shown("out.glb")
    np.testing.assert_allclose(colors, places, atol=0.05)
    assert "UVs to bake into" in transfer(
        "scan.ply", "bare.obj", "out.glb", "--bake-colors", status=1
    )


def test_no_file_of_an_input_is_overwritten(transfer, tmp_path):
    Image.fromarray(RAMP).save("out_1.png")
    write_library("map_Kd out_1.png")
    before = (tmp_path / "out_1.png").read_bytes()
    assert "is also an input" in transfer("source.obj", "target.obj", "out.obj", status=1)
    assert (tmp_path / "out_1.png").read_bytes() == before
    assert not (tmp_path / "out.obj").exists()


def test_an_image_outside_the_folder_is_not_read(transfer, tmp_path):
    write_library("map_Kd ../secret.png", f"map_Ke {tmp_path / 'secret.png'}")
    for name in ("source.obj", "the skin.mtl"):
        (tmp_path / name).rename(tmp_path / "maps" / name)
    Image.fromarray(RAMP).save("secret.png")
    report = transfer("maps/source.obj", "bare.obj", "out.glb")
    assert (report["carried"], len(report["images_left_out"])) == (["uvs"], 2)


def test_what_cannot_be_baked_is_explained(transfer, tmp_path):
    assert ".glb" in transfer("source.obj", "target.obj", "out.ply", status=1)
    save_mesh("stacked.obj", TARGET, uvs=np.abs(flat_uvs(TARGET) - 0.5))
    assert "overlaps" in transfer("source.obj", "stacked.obj", "out.glb", status=1)
    (tmp_path / "maps/the ramp.png").write_bytes(b"\x89PNG and no more")
    assert "damaged" in transfer("source.obj", "target.obj", "out.glb", status=1)
    assert not list(tmp_path.glob("out.*"))

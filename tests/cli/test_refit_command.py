import json
from pathlib import Path

import numpy as np
import pytest
from transfer.wardrobe import PERSON, RIG, SHIRT, SKIRT, heights, shifted, stout

from shapecore import Rig, load_mesh, save_mesh
from shapecore.files.contents import MeshFile
from shapecore.files.meshes import load_mesh_file
from shapecore.rigging.characters import load_character, save_character

UVS = SHIRT.vertices[SHIRT.corner_vertices, :2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, mesh in {"body": PERSON, "stout": stout(), "aside": shifted(PERSON, 2)}.items():
        save_mesh(f"{name}.ply", mesh)
    save_mesh("skirt.ply", SKIRT)
    save_mesh("shirt.obj", SHIRT, uvs=UVS)


def test_an_outfit_goes_onto_many_bodies(run_command):
    words = "refit body.ply stout.ply aside.ply --garments shirt.obj skirt.ply -o out --json"
    assert len(json.loads(run_command(*words.split()).out)["written"]) == 4
    shirt = load_mesh_file("out/shirt_on_stout.obj")
    np.testing.assert_allclose(shirt.uvs, UVS, atol=1e-5)
    assert 0.01 < heights(stout(), shirt.mesh.vertices).min() < 0.025
    moved = load_mesh("out/skirt_on_aside.ply").vertices
    np.testing.assert_allclose(moved, SKIRT.vertices + 2, atol=0.002)


def test_it_is_skinned_to_a_rigged_body(run_command):
    rig = Rig(RIG.names, RIG.parents, RIG.heads + 2, RIG.tails + 2, RIG.weights)
    save_character("rigged.glb", MeshFile(shifted(PERSON, 2)), rig, [])
    run_command("refit", "body.ply", "rigged.glb", "--garments", "shirt.obj", "-o", "shirt.glb")
    shirt = load_character("shirt.glb")
    assert shirt.rig.names == RIG.names
    cuff = shirt.mesh.vertices[:, 0].argmax()
    assert shirt.rig.names[shirt.rig.weights[cuff].argmax()] in ("elbow.L", "wrist.L")


@pytest.mark.parametrize(
    "words, fault",
    [
        ("--garments shirt.obj skirt.ply -o both.ply", "Name a folder"),
        ("--garments skirt.ply -o skirt.ply", "also an input"),
        ("--garments aside.ply -o out", "'aside.ply' is nowhere near"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run_command, words, fault):
    before = set(Path().iterdir())
    assert fault in run_command("refit", "body.ply", "stout.ply", *words.split(), status=1).err
    assert set(Path().iterdir()) == before


def test_worn_clothes_take_values_and_the_placement_can_be_said(run_command):
    np.save("sides.npy", np.sign(PERSON.vertices[:, 0]))
    words = ["transfer", "body.ply", "skirt.ply", "--values", "sides.npy", "out.npy", "--json"]
    assert json.loads(run_command(*words).out)["worn"]
    sides = np.load("out.npy")
    assert np.abs(sides[SKIRT.triangles] - sides[SKIRT.triangles[:, :1]]).max() < 0.8
    assert sides.max() > 0.9
    words = ["match", "body.ply", "stout.ply", "-o", "out.ply", "--placement", "as-placed"]
    assert "worn where it stands" in run_command(*words).out

"""`shapecore rig`, and the glTF skins and animations under it."""

import json

import numpy as np
import pytest
from rigging.builds import PERSON, RIG
from scipy.spatial.transform import Rotation

from shapecore import FileError, Mesh, load_mesh, save_mesh
from shapecore.cli.main import main
from shapecore.files.contents import MeshFile
from shapecore.files.formats.gltf_animations import read_animations
from shapecore.files.formats.gltf_skins import with_skin
from shapecore.files.meshes import load_mesh_file
from shapecore.files.skinned import as_scene, opened_scene, save_built
from shapecore.rigging.characters import Clip, load_character, save_character
from shapecore.rigging.poses import posed_vertices
from shapecore.samples.rigs import sample_walk


@pytest.fixture(scope="module")
def extras(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extras")
    assert main(["demo", "--extras", str(folder)]) == 0
    return folder


def edited(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def walker(tmp_path):
    clip = Clip("Walk", np.arange(4) / 30, sample_walk("person")[30:34])
    save_character(tmp_path / "walker.gltf", MeshFile(PERSON), RIG, [clip])
    return tmp_path / "walker.gltf"


def test_a_character_comes_back_from_its_file(walker):
    back = load_character(walker)
    assert back.rig.names == RIG.names and back.rig.parents.tolist() == RIG.parents.tolist()
    np.testing.assert_allclose(back.mesh.vertices, PERSON.vertices, atol=1e-5)
    np.testing.assert_allclose(back.clips[0].poses, sample_walk("person")[30:34], atol=1e-5)
    knee = RIG.names.index("knee.L")
    np.testing.assert_allclose(back.rig.tails[knee], RIG.tails[knee], atol=1e-5)


def test_a_mesh_is_rigged_as_it_stands_and_keeps_its_uvs(extras, creatures, tmp_path, capsys):
    mesh = load_mesh(creatures / "cat/cat_walk.ply")
    uvs = mesh.vertices[mesh.corner_vertices, :2] + (mesh.corner_faces % 2)[:, None]
    save_mesh(tmp_path / "cat.obj", mesh, uvs=uvs)
    words = ["rig", extras / "cat.glb", tmp_path / "cat.obj", "-o", tmp_path / "out.glb", "--json"]
    capsys.readouterr()
    assert main(list(map(str, words))) == 0
    assert json.loads(capsys.readouterr().out)["animations"] == ["Walk"]
    back = load_character(tmp_path / "out.glb")
    corners = back.mesh.corner_vertices
    np.testing.assert_allclose(
        back.mesh.vertices[corners], mesh.vertices[mesh.corner_vertices], atol=1e-5
    )
    np.testing.assert_allclose(load_mesh_file(tmp_path / "out.glb").uvs, uvs, atol=1e-5)
    first = posed_vertices(back.rig, back.mesh.vertices, back.clips[0].poses[0])
    rest = load_character(extras / "cat.glb").mesh.vertices
    np.testing.assert_allclose(np.ptp(first, axis=0), np.ptp(rest, axis=0)[[0, 2, 1]], atol=0.08)


def test_a_gltf_target_keeps_its_placement_materials_and_morphs(tmp_path):
    def dress(document):
        primitive = document["meshes"][0]["primitives"][0]
        primitive |= {"material": 0, "targets": [dict(primitive["attributes"])]}
        document["materials"] = [{"name": "Felt"}]
        document["nodes"][0] |= {"scale": [-2, 1, 1], "translation": [1, 2, 3], "weights": [0.5]}

    save_mesh(tmp_path / "in.gltf", PERSON)
    contents = load_mesh_file(edited(tmp_path / "in.gltf", dress))
    save_character(tmp_path / "out.gltf", contents, RIG, [], tmp_path / "in.gltf")
    back = load_mesh(tmp_path / "out.gltf")
    np.testing.assert_allclose(back.vertices, contents.mesh.vertices, atol=1e-5)
    np.testing.assert_array_equal(back.triangles, contents.mesh.triangles)
    assert json.loads((tmp_path / "out.gltf").read_text())["materials"] == [{"name": "Felt"}]


@pytest.mark.parametrize("kind, share", [("STEP", 0), ("LINEAR", 0.3), ("CUBICSPLINE", 0.216)])
def test_keys_are_interpolated_as_gltf_says(tmp_path, kind, share):
    ends = np.array([[0, 0, 0], [1, 2, 3]])
    turns = Rotation.from_rotvec([[0, 0, 0], [0, 0, 2]]).as_quat()
    with as_scene(MeshFile(PERSON)) as scene:
        built = with_skin(scene, RIG.weights)
    built.add("skins", {"joints": [0] * len(RIG.names)})
    values = (
        np.stack([0 * ends, ends, 0 * ends], 1).reshape(-1, 3) if kind == "CUBICSPLINE" else ends
    )
    times = built.accessor(np.array([0, 1]))
    samplers = [
        {"input": times, "output": built.accessor(values), "interpolation": kind},
        {"input": times, "output": built.accessor(turns)},
    ]
    channels = [
        {"sampler": number, "target": {"node": 0, "path": path}}
        for number, path in enumerate(("translation", "rotation"))
    ]
    built.add("animations", {"samplers": samplers, "channels": channels})
    del built.document["scene"]
    save_built(tmp_path / "keys.glb", built, tmp_path)
    with opened_scene(tmp_path / "keys.glb") as scene:
        (animation,) = read_animations(scene)
    shifts, rotations, _ = animation.channels[0]
    np.testing.assert_allclose(shifts[9], share * ends[1], atol=1e-6)
    np.testing.assert_allclose(Rotation.from_quat(rotations[9]).as_rotvec(), [0, 0, 0.6], atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d["animations"][0]["channels"][0].update(sampler=999),
        lambda d: d["animations"][0]["samplers"][0].update(output=0),
        lambda d: d["animations"][0]["samplers"][0].update(input=0),
        lambda d: d["animations"][0].update(channels=None),
    ],
)
def test_a_damaged_animation_is_named(walker, change):
    with pytest.raises(FileError, match="damaged"):
        load_character(edited(walker, change))


@pytest.mark.parametrize(
    "template, output, words",
    [
        ("plain.glb", "out.glb", "no skin"),
        ("plain.obj", "out.glb", "cannot hold a rig"),
        ("plain.glb", "out.fbx", "cannot hold a rig"),
        ("plain.glb", "plain.glb", "also an input"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, monkeypatch, capsys, template, output, words):
    monkeypatch.chdir(tmp_path)
    save_mesh(template, Mesh(np.eye(3), [[0, 1, 2]]))
    assert main(["rig", template, template, "-o", output]) == 1
    assert words in capsys.readouterr().err

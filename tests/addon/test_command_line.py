"""`blender -b scene.blend -c shapecore ...`, from the words on."""

import json

import bpy
import pytest

MATCH = ["match", "--source", "Suzanne", "--target", "Suzanne.001"]


@pytest.fixture
def scene(tmp_path):
    for x in (0, 4):
        bpy.ops.mesh.primitive_monkey_add(location=(x, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    return tmp_path / "scene.blend"


@pytest.fixture
def run(addon, capsys):
    def run_words(*words, status=0):
        capsys.readouterr()
        assert addon("command_line").main([str(word) for word in words]) == status
        return capsys.readouterr()

    return run_words


def is_painted(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return "Correspondence" in bpy.data.objects["Suzanne.001"].data.color_attributes


def test_the_input_is_saved_over_only_when_told(scene, run):
    before, copy = scene.read_bytes(), scene.with_name("copy.blend")
    assert "not saved" in run(*MATCH).err
    assert "--in-place" in run(*MATCH, "--save-as", scene, status=1).err
    assert "--in-place" in run(*MATCH, "--save-as", scene.with_suffix(""), status=1).err
    run(*MATCH, "--save-as", copy)
    assert scene.read_bytes() == before
    assert is_painted(copy)
    assert not is_painted(scene)
    run(*MATCH, "--in-place")
    assert is_painted(scene)


def test_json_holds_the_report_or_the_error(scene, run):
    report = json.loads(run(*MATCH[:3], "--targets", "Suzanne.001", "--mirrored", "--json").out)
    assert [(m["target"], m["mirrored"]) for m in report["matches"]] == [("Suzanne.001", True)]
    report = json.loads(run("search", "--query", 'No "one"', "--json", status=1).out)
    assert 'No "one"' in report["error"]


def test_wrong_words_and_a_missing_folder_fail_before_any_work(scene, run):
    assert "invalid choice" in run(*MATCH, "--paint", "stripes", status=2).err
    assert "no folder" in run(*MATCH, "--save-as", scene.parent / "none/a.blend", status=1).err
    assert not bpy.data.objects["Suzanne"].data.color_attributes

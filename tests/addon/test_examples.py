"""The scripts in examples/, and those in the scripting page, on the sample scene."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import bpy
import pytest

from shapecore import save_mesh
from shapecore.samples import load_sample


@pytest.fixture(autouse=True)
def sample_scene(clean_scene, tmp_path, monkeypatch):
    bpy.ops.shapecore.add_sample_scene()
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_example(project_root, monkeypatch, capsys):
    def run(name, *words):
        monkeypatch.setattr(sys, "argv", ["blender", "--", *words])
        runpy.run_path(str(project_root / "examples" / name))
        return capsys.readouterr().out

    return run


@pytest.fixture
def blocks(project_root):
    """A function that gives the scripting page's code blocks in one language."""
    page = (project_root / "docs" / "scripting.md").read_text("utf-8")
    return lambda language: re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_a_folder_of_targets_is_rigged_and_a_bad_file_named(run_example, tmp_path):
    (tmp_path / "broken.obj").write_text("v 0 0 0\n")
    save_mesh(tmp_path / "cat.ply", load_sample("cat_wave"))
    with pytest.raises(RuntimeError, match=r"broken\.obj"):
        run_example("transfer_to_folder.py", "Finished Cat", ".", "rigged")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath="rigged/cat.ply.glb")
    assert "head" in bpy.data.objects["cat"].vertex_groups
    assert "Well Fed" in bpy.data.objects["cat"].data.shape_keys.key_blocks


def test_each_creature_looks_like_its_own_kind(run_example):
    pairs = re.findall(r"(.+) looks like (.+) \(", run_example("find_look_alikes.py"))
    assert len(pairs) == 22
    for names in pairs:
        assert len(set(re.findall("Cat|Person|Dinosaur|Frog|Head|irt", " ".join(names)))) == 1


def test_training_and_matching_are_saved(run_example):
    printed = run_example("train_and_match.py", "Finished Cat", "Bare Cat", "trained.blend")
    assert "Bare Cat is matched" in printed
    bpy.ops.wm.open_mainfile(filepath=str(Path("trained.blend").absolute()))
    assert "descriptor model" in bpy.context.scene.shapecore_records
    assert "Correspondence" in bpy.data.objects["Bare Cat"].data.color_attributes


def test_the_pages_scripts_run(blocks):
    namespace = {}
    for block in blocks("py"):
        exec(block, namespace)
    assert "head" in bpy.data.objects["Bare Cat"].vertex_groups


def test_the_pages_commands_run(addon, blocks):
    lines = [line for block in blocks("bash") for line in block.replace("\\\n", "").splitlines()]
    commands = [line.partition(" -c shapecore ") for line in lines if " -c shapecore " in line]
    assert len(commands) > 3
    for start, _, words in commands:
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        for path in shlex.split(start)[2:]:
            bpy.ops.wm.open_mainfile(filepath=str(Path(path).absolute()))
        assert addon("command_line").main(shlex.split(words)) == 0, words

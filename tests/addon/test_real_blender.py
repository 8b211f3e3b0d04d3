"""The zip in the Blender executable that SHAPECORE_BLENDER names, which has no scipy of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from runpy import run_path

import pytest

BLENDER = os.environ.get("SHAPECORE_BLENDER")
PAIR = ["--source", "Finished Cat", "--target", "Bare Cat"]

pytestmark = pytest.mark.skipif(not BLENDER, reason="SHAPECORE_BLENDER names no Blender")


@pytest.fixture(scope="module")
def blender(extension_zip, tmp_path_factory):
    """A function that runs Blender with the extension installed into an empty profile."""
    profile = str(tmp_path_factory.mktemp("profile"))

    def run(*words, status=0, **environment):
        environment = {**os.environ, "BLENDER_USER_RESOURCES": profile, **environment}
        ended = subprocess.run(
            [BLENDER, *words], env=environment, capture_output=True, text=True, timeout=900
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        assert "Traceback" not in ended.stdout + ended.stderr, ended.stdout + ended.stderr
        return ended.stdout

    run("-c", "extension", "install-file", "--repo", "user_default", "--enable", extension_zip)
    return run


@pytest.fixture
def display():
    """An X server of our own, on whichever display is free."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1000x700x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_enabling_loads_neither_numpy_nor_scipy(blender):
    check = (
        "import sys, bpy; assert 'match' in dir(bpy.ops.shapecore);"
        "assert not {'numpy', 'scipy'} & set(sys.modules)"
    )
    blender("-b", "--python-exit-code", "1", "--python-expr", check)


def test_a_rebuilt_zip_replaces_the_library(blender, extension_zip, project_root, tmp_path):
    for name in ("shapecore", "blender_addon", "build/wheels"):
        shutil.copytree(project_root / name, tmp_path / name)
    for name in ("build_addon.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(project_root / name, tmp_path)
    with (tmp_path / "shapecore/errors.py").open("a") as errors:
        errors.write("IS_REBUILT = True")
    script = run_path(str(tmp_path / "build_addon.py"))
    (rebuilt,) = script["build"]([script["this_platform"]()], tmp_path)
    session = (
        "import bpy, sys\n"
        f"for path, is_new in ({str(extension_zip)!r}, False), ({str(rebuilt)!r}, True):\n"
        "    bpy.ops.extensions.package_install_files(filepath=path, repo='user_default')\n"
        "    bpy.ops.shapecore.add_sample_scene()\n"
        "    assert hasattr(sys.modules['shapecore.errors'], 'IS_REBUILT') == is_new"
    )
    profile = tmp_path / "profile"
    profile.mkdir()
    blender(
        "-b", "--python-exit-code", "1", "--python-expr", session, BLENDER_USER_RESOURCES=profile
    )


def test_the_command_line_prints_only_json_and_says_when_it_fails(blender, tmp_path):
    scene, output = tmp_path / "scene.blend", tmp_path / "output.blend"
    blender("-b", "-c", "shapecore", "add-sample-scene", "--save-as", scene)
    before = scene.read_bytes()

    transfer = ["-c", "shapecore", "transfer", *PAIR, "--json"]
    assert json.loads(blender("-b", scene, *transfer, "--save-as", output))["trusted"]
    assert json.loads(blender("-b", output, *transfer))["transfers"][0]["reused"]
    failed = blender("-b", scene, *transfer, "--source", "Dog", status=1)
    assert "'Dog'" in json.loads(failed)["error"]
    assert scene.read_bytes() == before


def test_landmarks_and_a_model_outlive_the_process(blender, tmp_path):
    scene = tmp_path / "scene.blend"
    blender("-b", "-c", "shapecore", "add-sample-scene", "--save-as", scene)

    def run(*words):
        return json.loads(blender("-b", scene, "-c", "shapecore", *words, "--json", "--in-place"))

    marks = run("suggest-landmarks", "--object", "Finished Cat", "--count", "8")["landmarks"]
    run("carry-landmarks", *PAIR)
    trained = run("train", "--objects", "Finished Cat", "Bare Cat")
    assert (trained["poses"], trained["landmarks"]) == (2, len(marks))
    pair = ["--source", "Finished Cat", "--target", "Cat Wave"]
    assert run("match", *pair)["trusted"]
    assert run("paint-match", *pair)["matches"][0]["reused"]
    # The match was made with the model, so it does not hold without it.
    run("remove-descriptors")
    assert not run("paint-match", *pair)["matches"][0]["reused"]


def test_an_artist_picks_matches_cancels_transfers_and_undoes(blender, display):
    script = Path(__file__).with_name("window_session.py")
    window = ["-noaudio", "--window-geometry", "0", "0", "1000", "700", "--enable-event-simulate"]
    assert "done: open meanwhile" in blender(*window, "--python", script, DISPLAY=display)


@pytest.mark.parametrize("name", ["horse", "human", "man"])
def test_an_artists_scene_is_matched_and_painted(blender, outside_data, name, tmp_path):
    script = (
        "import bpy; bpy.ops.shapecore.match(source='Source', target='Target')\n"
        "assert bpy.context.window_manager.shapecore_result['trusted']\n"
        "for side in 'Source', 'Target':\n"
        "    layer = bpy.data.objects[side].data.color_attributes['Correspondence']\n"
        "    assert len({point.color[:] for point in layer.data}) > 100"
    )
    scene = shutil.copy(outside_data / "scenes" / f"{name}.blend", tmp_path)
    blender("-b", scene, "--python-exit-code", "1", "--python-expr", script)

"""Installs into an empty environment outside the checkout, with the newest dependencies."""

import os
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin


def run(*words, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_demo(requirement, folder):
    run(find_uv_bin(), "venv", "--python", sys.executable, "empty", folder=folder)
    run(find_uv_bin(), "pip", "install", "--python", "empty", requirement, folder=folder)
    command = folder / "empty" / ("Scripts" if os.name == "nt" else "bin") / "shapecore"
    printed = run(command, "demo", folder=folder)
    picture = folder / "shapecore-demo" / "match.png"
    assert "The match is trusted" in printed
    assert str(picture) in printed
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_demo_runs_from_a_built_wheel(project_root, tmp_path):
    run(find_uv_bin(), "build", "--wheel", "--out-dir", tmp_path, folder=project_root)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as contents:
        assert "shapecore/py.typed" in contents.namelist()
    check_demo(wheel, tmp_path)


def test_the_demo_runs_from_a_git_url(project_root, tmp_path):
    if not (project_root / ".git").exists():
        pytest.skip("this copy is not a git repository")
    check_demo(f"git+{project_root.as_uri()}", tmp_path)

import json
from pathlib import Path

import numpy as np
import pytest
from transfer.tubes import bent, posed, shuffled, tube, tube_uvs

from shapecore import save_mesh

SOURCE, ANGLES = tube(), {"8": 0.2, "9": 0.4, "10": 0.6}


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    save_mesh("scans/template.obj", SOURCE, uvs=tube_uvs(SOURCE))
    for number, angle in ANGLES.items():
        scan = tube(20 + int(number), 30, 0.3)
        save_mesh(f"scans/take_{number}.ply", shuffled(posed(scan, bent(scan.vertices, angle)))[0])


def test_a_folder_becomes_a_point_cache_in_the_order_of_its_numbers(run_command):
    printed = run_command("track", "scans/template.obj", "scans", "-o", "take.pc2", "--json")
    assert json.loads(printed.out)["frames"] == [f"take_{number}.ply" for number in ANGLES]
    frames = np.fromfile("take.pc2", "<f4", offset=32).reshape(3, -1, 3)
    truth = [bent(SOURCE.vertices, angle) for angle in ANGLES.values()]
    assert np.linalg.norm(frames - truth, axis=2).mean() < 0.04


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["scans", "-o", "take.obj"], ".pc2"),
        (["missing", "-o", "take.glb"], "Cannot list"),
        ([".", "-o", "take.glb"], "no mesh files"),
        (["scans", "-o", "take.glb", "--fps", "0"], "--fps"),
    ],
)
def test_mistakes_are_explained(run_command, words, cure):
    assert cure in run_command("track", "scans/template.obj", *words, status=1).err


def test_a_damaged_frame_is_named_and_nothing_is_written(run_command):
    Path("scans/take_1.ply").write_text("ply")
    printed = run_command("track", "scans/template.obj", "scans", "-o", "take.glb", status=1)
    assert "take_1.ply" in printed.err and not Path("take.glb").exists()

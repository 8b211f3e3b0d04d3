"""`shapecore train` and `shapecore landmarks`."""

import json
import shutil

import numpy as np
import pytest

from shapecore import DescriptorModel
from shapecore.files.tables import read_landmarks
from shapecore.samples import load_sample_with_truth


@pytest.fixture
def frogs(creatures):
    return [creatures / "frog" / f"frog_{pose}.ply" for pose in ("rest", "walk")]


def test_train_writes_the_model_that_it_reports(run_command, creatures, frogs, tmp_path):
    table, output = creatures / "landmarks.csv", tmp_path / "frog.npz"
    report = json.loads(
        run_command("train", *frogs, "--landmarks", table, "-o", output, "--json").out
    )
    assert (report["poses"], report["misplaced"], report["unmarked"]) == (2, [], [])
    assert report["error_after"] == DescriptorModel.load(output).report.error_after < 5


def test_landmarks_are_suggested_and_carried(run_command, frogs, tmp_path):
    run_command("landmarks", *frogs, "--count", "12", "-o", tmp_path / "marks.csv")
    table = read_landmarks(tmp_path / "marks.csv")
    assert list(table) == ["frog_rest", "frog_walk"]
    assert len(table["frog_rest"]) in (12, 13)
    rest, walk = (
        load_sample_with_truth(name).rest_positions[[marks[key] for key in table["frog_rest"]]]
        for name, marks in table.items()
    )
    assert np.linalg.norm(rest - walk, axis=1).max() < 0.05 * np.ptp(rest, axis=0).max()


def test_files_of_one_name_keep_their_own_rows(run_command, frogs, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        shutil.copy(frogs[0], tmp_path / folder)
    folders, given, output = (
        [tmp_path / "a", tmp_path / "b"],
        tmp_path / "given.csv",
        tmp_path / "out.csv",
    )
    given.write_text("mesh,name,vertex\nb/frog_rest,nose,5\n")
    run_command("landmarks", *folders, "--landmarks", given, "-o", output)
    assert list(read_landmarks(output).values()) == [{"nose": 5}] * 2

    given.write_text("mesh,name,vertex\nfrog_rest,nose,5\n")
    failed = run_command("landmarks", *folders, "--landmarks", given, "-o", output, status=1)
    assert "could be several meshes" in failed.err


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("toad,nose,5", "It lists toad"),
        ("frog_walk,nose,99999", "'nose' is on vertex 99999 of frog_walk"),
    ],
)
@pytest.mark.parametrize("command", ["train", "landmarks"])
def test_a_wrong_table_is_refused(run_command, frogs, tmp_path, command, rows, message):
    (table := tmp_path / "marks.csv").write_text(f"mesh,name,vertex\n{rows}\n")
    failed = run_command(command, *frogs, "--landmarks", table, "-o", tmp_path / "out", status=1)
    assert message in failed.err
    assert not (tmp_path / "out").exists()

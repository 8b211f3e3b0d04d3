"""Every command answers an odd mesh, or says in one line what is wrong with which file."""

import json
from pathlib import Path

import numpy as np
import pytest
from odd_meshes import ANSWERED, LEARNED, REFUSED
from scipy.spatial import KDTree
from surface.solids import potato, torus

from shapecore import DescriptorModel, load_mesh
from shapecore.files.meshes import load_mesh_file
from shapecore.files.tables import read_landmarks

GOOD, ODD = "shapes/good.obj", "shapes/odd.obj"
FAULTY = REFUSED | {"out of range": ((np.eye(3), np.array([[0, 1, 7]])), "uses vertex 8")}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def write_obj(path, vertices, faces):
    """Unlike `save_mesh`, it writes what is no mesh too."""
    lines = [["v", *row] for row in vertices.tolist()] + [["f", *row + 1] for row in faces]
    Path(path).write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shapes").mkdir()
    write_obj(GOOD, potato().vertices, potato().faces)


@pytest.mark.parametrize("name", LEARNED)
def test_an_odd_mesh_is_matched_marked_and_learned(run_command, name):
    vertices, faces = LEARNED[name]
    write_obj(ODD, vertices, faces)
    write_obj("double.obj", 2 * vertices, faces)
    used = np.unique(faces)

    run_command("match", ODD, "double.obj", "-o", "t.ply", "--source-output", "s.ply")
    source, target = (load_mesh_file(path).colors[used] for path in ("s.ply", "t.ply"))
    np.testing.assert_allclose(target, source, atol=0.01)
    assert np.ptp(source, axis=0).max() > 0.3

    run_command("transfer", ODD, GOOD, "-o", "wrapped.obj", "--shape", "wrap", "--insist")
    wrapped = load_mesh("wrapped.obj").vertices[used]
    assert KDTree(wrapped).query(potato().vertices)[0].min() < potato().vertices.max()

    run_command("landmarks", ODD, "double.obj", "--count", 3, "-o", "marks.csv")
    marks = read_landmarks("marks.csv")
    assert marks["odd"] == marks["double"]
    assert len(marks["odd"]) >= 3
    run_command("train", ODD, "double.obj", "--landmarks", "marks.csv", "-o", "model")
    assert np.isfinite(DescriptorModel.load("model").describe(load_mesh(ODD))).all()


@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_is_indexed_and_finds_itself(run_command, name):
    write_obj(ODD, *ANSWERED[name])
    assert "2 newly described" in run_command("index", "shapes", "-o", "index").out
    first, second = json.loads(run_command("search", "index", ODD, "--json").out)
    assert first["name"] == "odd.obj"
    assert first["distance"] == 0 < second["distance"] < 10


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_mesh_is_named_with_its_fault(run_command, name):
    arrays, fault = FAULTY[name]
    write_obj(ODD, *arrays)
    skipped = run_command("index", "shapes", "-o", "index").err
    assert skipped.startswith("Skipped odd.obj") and fault in skipped
    for words in [
        ("match", ODD, GOOD, "-o", "out.ply"),
        ("match", GOOD, ODD, "-o", "out.ply"),
        ("transfer", GOOD, ODD, "--shape", "pose", "-o", "out.ply"),
        ("landmarks", ODD, GOOD, "-o", "out.csv"),
        ("train", "shapes", "-o", "out"),
        ("search", "index", ODD),
    ]:
        (line,) = run_command(*words, status=1).err.splitlines()
        assert "odd" in line and "good" not in line and fault in line
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("source,target\n0,99999", "vertex 99999 of the target"),
        ("mesh,name,vertex\ngood,nose,642\nodd,nose,0", "'nose' is on vertex 642 of the source"),
        ("mesh,name,vertex\ngood,a,0\ngood,b,3\nodd,a,5\nodd,b,5", "'a' and 'b'"),
    ],
)
def test_landmarks_that_cannot_be_met_are_named(run_command, rows, message):
    write_obj(ODD, potato(2).vertices, potato(2).faces)
    Path("marks.csv").write_text(rows)
    failed = run_command("match", GOOD, ODD, "--landmarks", "marks.csv", "-o", "o.ply", status=1)
    assert message in failed.err


@pytest.mark.parametrize("labels", ["aa", "ab"], ids=["one class", "one shape a class"])
@pytest.mark.parametrize("words", [("train-retrieval", "-o", "model"), ("evaluate",)])
def test_too_few_labels_are_refused(run_command, words, labels):
    write_obj(ODD, torus().vertices, torus().faces)
    run_command("index", "shapes", "-o", "index")
    Path("labels.csv").write_text("file,label\ngood,{}\nodd,{}".format(*labels))
    assert "class" in run_command(*words, "index", "--labels", "labels.csv", status=1).err


def test_hidden_files_in_a_folder_of_poses_are_passed_over(run_command):
    Path("shapes/._good.obj").write_bytes(b"\0\5\26\7")
    run_command("landmarks", "shapes", "--count", 2, "-o", "marks.csv")
    assert list(read_landmarks("marks.csv")) == ["good"]

"""index, search, train-retrieval and evaluate."""

import json
import shutil

import pytest
from matplotlib.image import imread

from shapecore import Mesh, save_mesh
from shapecore.retrieval.folder import index_folder
from shapecore.samples import load_sample


@pytest.fixture(scope="module")
def index(creatures, tmp_path_factory):
    path = tmp_path_factory.mktemp("index") / "creatures.index"
    index_folder(creatures, path)
    return path


def test_index_reports_what_it_skipped_and_reused(run_command, creatures, tmp_path):
    folder = shutil.copytree(creatures / "cat", tmp_path / "cats")
    (folder / "empty.stl").touch()
    first, second = (run_command("index", folder, "-o", tmp_path / "index") for _ in range(2))
    assert "4 shapes: 4 newly described, 1 skipped" in first.out
    assert "4 shapes: 0 newly described, 1 skipped" in second.out
    assert first.err.startswith("Skipped empty.stl: ") and "is empty" in first.err


def test_search_gives_a_table_json_and_a_picture(run_command, creatures, index, tmp_path):
    search = "search", index, creatures / "frog/frog_walk.ply", "-n", 4
    hits = json.loads(run_command(*search, "--json").out)
    assert hits[0] == {"name": "frog/frog_walk.ply", "distance": 0, "similarity": 1}
    assert [hit["name"][:5] for hit in hits] == ["frog/"] * 4
    _, *rows = run_command(*search, "--picture", tmp_path / "hits.png").out.splitlines()
    assert [row.split()[-1] for row in rows] == [hit["name"] for hit in hits]
    red, _, blue, _ = imread(tmp_path / "hits.png").T
    query = len(red) // 5
    assert blue[:query].mean() > red[:query].mean() and red[query:].mean() > blue[query:].mean()


def test_a_trained_model_changes_what_is_similar(run_command, creatures, index, tmp_path):
    sides = {"cat": "a", "person": "a", "frog": "b", "dinosaur": "b"}
    rows = [f"{file.stem},{sides[file.parent.name]}" for file in creatures.glob("*/*.ply")]
    (table := tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows, "dog,a"]))
    printed = run_command("train-retrieval", index, "--labels", table, "-o", tmp_path / "model")
    assert "16 shapes in 2 classes" in printed.out and '"dog"' in printed.err
    search = "search", index, creatures / "cat/cat_rest.ply", "-n", 8, "--json"
    hits = json.loads(run_command(*search, "--model", tmp_path / "model").out)
    assert {hit["name"].split("/")[0] for hit in hits} == {"cat", "person"}


def test_evaluate_scores_the_methods_side_by_side(run_command, index, tmp_path):
    table = json.loads(run_command("evaluate", index, "--json", "--plot", tmp_path / "pr.png").out)
    assert {"ShapeDNA", "HKS", "siHKS", "WKS", "concatenated", "MFA", "MFAMML"} < table.keys()
    perfect = {"NN": 100, "FT": 100, "ST": 100, "E": 33.3, "DCG": 100, "mAP": 100}
    assert table["search, untrained"] == table["search, trained"] == perfect
    assert imread(tmp_path / "pr.png").std() > 0


def test_copies_are_listed_with_their_matrices(run_command, creatures, tmp_path):
    folder, cat = shutil.copytree(creatures / "cat", tmp_path / "cats"), load_sample("cat_rest")
    save_mesh(folder / "huge.obj", Mesh(2 * cat.vertices, cat.faces[::-1]))
    ((name, copy),) = json.loads(run_command("copies", folder, "--json").out).items()
    assert name.endswith("huge.obj") and copy["original"].endswith("cat_rest.ply")
    assert copy["matrix"][0] == pytest.approx([2, 0, 0, 0], abs=1e-5)


def test_an_index_is_not_taken_for_a_model_or_written_over(run_command, creatures, index):
    mesh = creatures / "cat/cat_rest.ply"
    assert (
        "holds a ShapeCore index"
        in run_command("search", index, mesh, "--model", index, status=1).err
    )
    assert "would be lost" in run_command("train-retrieval", index, "-o", index, status=1).err

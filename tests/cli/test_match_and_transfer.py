import json

import numpy as np
import pytest
import trimesh
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from shapecore import Correspondence, Mesh, load_mesh, save_mesh
from shapecore.files.meshes import load_mesh_file
from shapecore.samples import load_sample_with_truth, match_errors

SOURCE, TARGET = map(load_sample_with_truth, ("cat_rest", "cat_walk"))
TRUE_PARTNERS = KDTree(SOURCE.rest_positions).query(TARGET.rest_positions)[1]
TRUTH = Correspondence.from_vertices(SOURCE.mesh, TARGET.mesh, TRUE_PARTNERS)
FILES = "cat_rest.ply", "cat_walk.obj"
TRANSFER = "transfer", *FILES, "--map", "true.match"


def colors_of(sample):
    return sample.rest_positions / 3 + 0.5


def uvs_of(sample):
    return colors_of(sample)[sample.mesh.corner_vertices, 1:]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_mesh(FILES[0], SOURCE.mesh, colors_of(SOURCE), uvs_of(SOURCE))
    save_mesh(FILES[1], TARGET.mesh)
    TRUTH.save("true.match")


def test_match_writes_meshes_whose_colours_correspond(run_command):
    extras = "--source-output", "source.glb", "--map", "m.match", "--picture", "p.png", "--json"
    result = json.loads(run_command("match", *FILES, "-o", "out/target.ply", *extras).out)
    assert result["trusted"]
    assert len(result["written"]) == 4
    source, target = load_mesh_file("source.glb"), load_mesh_file("out/target.ply")
    assert target.mesh.fingerprint == TARGET.mesh.fingerprint
    assert np.abs(source.colors[TRUE_PARTNERS, :3] - target.colors).mean() < 0.03
    assert target.colors.std(axis=0).min() > 0.1
    found = Correspondence.load("m.match", SOURCE.mesh, TARGET.mesh)
    assert match_errors(SOURCE, TARGET, found.transfer(SOURCE.rest_positions)).mean() < 2
    left, right = (half.mean(axis=(0, 1)) for half in np.split(imread("p.png"), 2, axis=1))
    assert_allclose(left, right, atol=0.03)


def test_the_table_of_a_match_honours_the_landmarks(run_command, creatures):
    landmarks = creatures / "landmarks.csv"
    run_command("match", *FILES, "-o", "t.ply", "--landmarks", landmarks, "--map", "m.csv")
    rows = np.loadtxt("m.csv", delimiter=",", skiprows=1)
    for name, vertex in TARGET.landmarks.items():
        row = rows[vertex]
        assert row[4:7] @ (row[1:4] == SOURCE.landmarks[name]) == pytest.approx(1)


def test_unlike_shapes_are_shown_but_not_applied(run_command, tmp_path):
    pair = FILES[0], "ring.stl"
    trimesh.creation.torus(1, 0.3).export("ring.stl")
    assert "NOT TRUSTED" in run_command("match", *pair, "-o", "shown.ply", "--map", "m").out
    refusal = run_command("transfer", *pair, "--map", "m", "-o", "out.ply", status=1).err
    assert "NOT TRUSTED" in refusal
    assert not (tmp_path / "out.ply").exists()
    forced = run_command("transfer", *pair, "--map", "m", "-o", "out.ply", "--insist").out
    assert "NOT TRUSTED" in forced
    assert load_mesh_file("out.ply").uvs is not None


def test_transfer_carries_colours_and_uvs(run_command):
    assert "Carried: colors, uvs" in run_command("transfer", *FILES, "-o", "out.obj").out
    made = load_mesh_file("out.obj")
    assert made.mesh.fingerprint == TARGET.mesh.fingerprint
    assert np.abs(made.colors - colors_of(TARGET)).mean() < 0.01
    assert np.abs(made.uvs - uvs_of(TARGET)).mean() < 0.01


def test_the_targets_own_layers_stay_unless_replaced(run_command):
    save_mesh(FILES[1], TARGET.mesh, np.zeros_like(TARGET.mesh.vertices))
    assert "Kept from target: colors" in run_command(*TRANSFER, "-o", "kept.ply").out
    assert not load_mesh_file("kept.ply").colors.any()
    assert "--replace" in run_command(*TRANSFER, "-o", "no.ply", "--only", "colors", status=1).err
    run_command(*TRANSFER, "-o", "replaced.ply", "--only", "colors", "--replace")
    replaced = load_mesh_file("replaced.ply")
    assert replaced.uvs is None
    assert np.abs(replaced.colors - colors_of(TARGET)).mean() < 0.01


def test_values_go_across_and_labels_are_not_blended(run_command, tmp_path):
    np.save("heights.npy", SOURCE.rest_positions[:, 2])
    sides = np.where(SOURCE.rest_positions[:, 0] > 0, 7, 3)
    (tmp_path / "sides.csv").write_text("side\n" + "\n".join(map(str, sides)))
    run_command(*TRANSFER, "--values", "heights.npy", "h.npy", "--values", "sides.csv", "s.csv")
    assert np.abs(np.load("h.npy") - TARGET.rest_positions[:, 2]).mean() < 0.02
    assert (tmp_path / "s.csv").read_text().split() == ["side", *map(str, sides[TRUE_PARTNERS])]


def test_shape_goes_both_ways(run_command):
    run_command("match", *FILES, "-o", "shown.ply", "--map", "true.match")
    assert "Not held by format" in run_command(*TRANSFER, "-o", "p.off", "--shape", "pose").out
    run_command(*TRANSFER, "-o", "wrapped.ply", "--shape", "wrap")
    posed, wrapped = load_mesh("p.off"), load_mesh("wrapped.ply")
    assert np.abs(posed.vertices - TARGET.rest_positions).mean() < 0.02
    assert wrapped.topology_fingerprint == SOURCE.mesh.topology_fingerprint
    assert np.abs(wrapped.vertices[TRUE_PARTNERS] - TARGET.mesh.vertices).mean() < 0.02


def test_a_restored_order_keeps_the_targets_own_layers(run_command):
    order = np.random.default_rng(0).permutation(len(SOURCE.mesh.vertices))
    shuffled = Mesh(2 * SOURCE.mesh.vertices[order], np.argsort(order)[SOURCE.mesh.faces[::-1]])
    save_mesh("shuffled.obj", shuffled, uvs=3 * uvs_of(SOURCE).reshape(-1, 6)[::-1].reshape(-1, 2))
    Correspondence.from_vertices(SOURCE.mesh, shuffled, order).save("m")
    run_command(
        "transfer", FILES[0], "shuffled.obj", "--map", "m", "--shape", "order", "-o", "o.obj"
    )
    made = load_mesh_file("o.obj")
    assert_array_equal(made.mesh.vertices, 2 * SOURCE.mesh.vertices)
    assert_array_equal(made.uvs, 3 * uvs_of(SOURCE))


@pytest.mark.parametrize(("size", "offset"), [(1e-6, 0), (1e6, 1e13)])
def test_any_size_and_place_gives_the_same_colours_and_picture(run_command, size, offset):
    """The mesh also has an unused vertex, a duplicate face and a face without area."""
    vertices = np.r_[TARGET.mesh.vertices, [[50, 50, 50]]] * size + offset
    save_mesh("odd.obj", Mesh(vertices, [*TARGET.mesh.faces, TARGET.mesh.faces[0], [0, 0, 1]]))
    run_command(
        "match",
        FILES[0],
        "odd.obj",
        "-o",
        "t.ply",
        "--source-output",
        "s.ply",
        "--picture",
        "p.png",
    )
    source, target = load_mesh_file("s.ply"), load_mesh_file("t.ply")
    assert_array_equal(target.mesh.vertices, vertices)
    assert np.abs(source.colors[TRUE_PARTNERS] - target.colors[:-1]).mean() < 0.03
    left, right = (half.mean(axis=(0, 1)) for half in np.split(imread("p.png"), 2, axis=1))
    assert_allclose(left, right, atol=0.03)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("match", *FILES, "-o", "sub/../cat_walk.obj"), "also an input"),
        (("match", *FILES, "-o", "a.ply", "--source-output", "a.ply"), "also another output"),
        (("match", *FILES, "-o", "a.ply", "--landmarks", "l.csv", "--map", "l.csv"), "an input"),
        (("match", *FILES, "-o", "a.stl"), "cannot hold colors"),
        (("match", *FILES, "-o", "a.ply", "--picture", "p.jpg"), "PNG"),
        (("match", *FILES, "-o", "a.ply", "--model", "true.match"), "not the descriptor model"),
        ((*TRANSFER, "-o", FILES[0]), "also an input"),
        ((*TRANSFER, "--values", "v.npy", "v.npy"), "also an input"),
        ((*TRANSFER, "-o", "a.stl"), "cannot hold colors"),
        ((*TRANSFER, "-o", "a.ply", "--shape", "order"), "same faces"),
        ((*TRANSFER, "-o", "a.ply", "--mirrored"), "finished match"),
        (TRANSFER, "-o"),
        (("transfer", *FILES[::-1], "-o", "a.ply"), "no colours or UVs"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(run_command, tmp_path, words, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in run_command(*words, status=1).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

import numpy as np
import pytest

from shapecore import save_mesh
from shapecore.files.meshes import load_mesh_file
from shapecore.files.values import load_values
from shapecore.samples import load_sample


@pytest.fixture
def cat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mesh = load_sample("cat_rest")
    save_mesh("cat.ply", mesh, np.outer(mesh.vertices[:, 0] > 0, [1, 0, 0]))
    return mesh


def test_colours_weights_and_offsets_are_mirrored(cat, run_command):
    x = cat.vertices[:, 0]
    # The names say that the left is towards -X here.
    np.savetxt("in.csv", np.c_[x < -0.05, x == 0], "%d", ",", header="paw.L,back", comments="")
    np.save("key.npy", np.outer(x < 0, [1.0, 2, 0]))
    tables = "--weights", "in.csv", "out.csv", "--offsets", "key.npy", "out.npy"
    run_command("mirror", "cat.ply", *tables)
    weights = load_values("out.csv")
    assert weights.heading == "paw.L,back,paw.R"
    np.testing.assert_array_equal(weights.rows, np.c_[x < -0.05, x == 0, x > 0.05])
    np.testing.assert_allclose(np.load("out.npy")[x > 0] - [-1, 2, 0], 0, atol=1e-6)
    run_command("mirror", "cat.ply", "-o", "red.ply")
    np.testing.assert_array_equal(load_mesh_file("red.ply").colors[:, 0], x != 0)


def test_what_cannot_be_done_is_said(cat, run_command):
    save_mesh("bare.ply", cat)
    np.save("weights.npy", np.zeros((len(cat.vertices), 2)))
    for words, message in [
        (["cat.ply"], "Say what to write"),
        (["cat.ply", "-o", "cat.ply"], "also an input"),
        (["bare.ply", "-o", "out.ply"], "no colours"),
        (["cat.ply", "--weights", "weights.npy", "out.csv"], "needs a heading"),
    ]:
        assert message in run_command("mirror", *words, status=1).err

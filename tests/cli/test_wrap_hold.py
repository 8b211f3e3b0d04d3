import numpy as np
import pytest
from transfer.wardrobe import PERSON, RIG, heights, shifted

from shapecore import Correspondence, load_mesh, save_mesh
from shapecore.files.contents import MeshFile
from shapecore.rigging.characters import save_character

WRAP = "transfer", "body.glb", "bumped.ply", "--map", "same.match", "-o", "wrapped.ply"
CROWN = PERSON.vertices[:, 2].argmax()


@pytest.fixture(autouse=True)
def bumped(tmp_path, monkeypatch):
    """The person with a bump on the crown."""
    monkeypatch.chdir(tmp_path)
    save_character("body.glb", MeshFile(PERSON), RIG, [])
    body = load_mesh("body.glb")
    apart = np.linalg.norm(body.vertices - PERSON.vertices[CROWN], axis=1)[:, None]
    save_mesh("bumped.ply", shifted(body, np.exp(-((apart / 0.06) ** 2)) * [0, 0, 0.05]))
    np.save("top.npy", apart < 0.2)
    target = load_mesh("bumped.ply")
    Correspondence.from_vertices(body, target, np.arange(len(apart))).save("same.match")
    return target


@pytest.mark.parametrize("held", ["--hold head --hold nose", "--hold top.npy"])
def test_what_is_held_keeps_its_shape_and_the_rest_is_wrapped(run_command, bumped, held):
    run_command(*WRAP, "--shape", "wrap", *held.split())
    wrapped = load_mesh("wrapped.ply").vertices
    assert wrapped[:, 2].max() == pytest.approx(PERSON.vertices[CROWN, 2], abs=0.01)
    assert np.abs(heights(bumped, wrapped[wrapped[:, 2] < 1.2])).max() < 0.002


@pytest.mark.parametrize(
    "words, fault",
    [("--shape wrap --hold hat", "no bone 'hat'"), ("--shape pose --hold top.npy", "--shape wrap")],
)
def test_a_wrong_hold_is_explained(run_command, words, fault):
    assert fault in run_command(*WRAP, *words.split(), status=1).err

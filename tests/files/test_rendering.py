import numpy as np
import pytest
import trimesh
from matplotlib.image import imread

from shapecore import Mesh
from shapecore.files.colors import to_linear, to_srgb
from shapecore.files.pictures import Panel, save_picture
from shapecore.files.rendering import natural_view, render
from shapecore.samples import KINDS, load_sample

RED, BLUE = [1, 0, 0], [0, 0, 1]


@pytest.mark.parametrize("subdivisions", [3, 6])
def test_a_sphere_fills_a_disc_without_holes(subdivisions):
    sphere = trimesh.creation.icosphere(subdivisions)
    covered = render(Mesh(sphere.vertices, sphere.faces), RED, size=100)[:, :, 2] < 0.5
    assert covered.mean() == pytest.approx(np.pi / 4 * 0.94**2, rel=0.015)
    assert covered[20:80, 20:80].all()


@pytest.mark.parametrize("faces", [[[0, 1, 2], [3, 4, 5]], [[5, 4, 3], [0, 1, 2]]])
def test_the_nearer_face_hides_the_farther_whichever_way_it_faces(faces):
    vertices = [[0, 0, 0], [4, 0, 0], [0, 4, 0], [0, 0, 1], [2, 0, 1], [0, 2, 1]]
    image = render(Mesh(vertices, faces), [RED] * 3 + [BLUE] * 3, np.eye(3), size=40)
    assert image[35, 5].argmax() == 2
    assert image[12, 5].argmax() == 0
    assert image[5, 35].tolist() == [1, 1, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_creature_is_upright_whether_z_or_y_is_up(kind):
    mesh = load_sample(f"{kind}_walk")
    assert natural_view(mesh)[1, 2] > 0.9
    assert natural_view(Mesh(mesh.vertices[:, [0, 2, 1]] * [1, 1, -1], mesh.faces))[1, 1] > 0.9


def test_panels_are_in_order_and_titles_are_not_formulas(tmp_path):
    cat, collapsed = load_sample("cat_rest"), Mesh(np.zeros((3, 3)), [[0, 1, 2]])
    panels = [Panel(cat, RED, r"$\oops{$"), Panel(collapsed), Panel(cat, BLUE)]
    save_picture(tmp_path / "p.png", panels)
    left, middle, right = np.split(imread(tmp_path / "p.png")[:, :, :3], 3, axis=1)
    assert left.mean(axis=(0, 1)).argmax() == 0
    assert middle.min() == 1
    assert right.mean(axis=(0, 1)).argmax() == 2


def test_middle_grey_is_a_fifth_of_the_light_and_alpha_is_kept():
    colors = np.array([[0.5, 0.02, 1, 0.5]])
    np.testing.assert_allclose(to_linear(colors), [[0.214041, 0.001548, 1, 0.5]], atol=1e-6)
    np.testing.assert_allclose(to_srgb(to_linear(colors)), colors)

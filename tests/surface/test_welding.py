import numpy as np
import pytest
from surface.solids import TURN, placed, potato, sheet, soup, sphere, triangle_areas

from shapecore import Mesh, ShapeCoreError
from shapecore.surface import geometry
from shapecore.surface.welding import weld

CLEAN = potato(2)
POINTS, FACES = CLEAN.vertices, CLEAN.triangles
SOME = np.random.default_rng(0).random((len(FACES), 1)) < 0.4
UNTIDY = {
    "clean": CLEAN,
    "split seams": soup(CLEAN),
    "seams rounded apart": Mesh(
        soup(CLEAN).vertices + np.random.default_rng(0).normal(0, 1e-7, (FACES.size, 3)),
        soup(CLEAN).faces,
    ),
    "duplicate faces": Mesh(POINTS, np.r_[FACES, FACES[::3]]),
    "double-sided": Mesh(POINTS, np.r_[FACES, FACES[:, ::-1]]),
    "zero-area faces": Mesh(POINTS, np.r_[[[5, 5, 5]], FACES, FACES[:9, [0, 0, 1]]]),
    "inside out": Mesh(POINTS, FACES[:, ::-1]),
    "some faces flipped": Mesh(POINTS, np.where(SOME, FACES[:, ::-1], FACES)),
    "split and flipped": soup(Mesh(POINTS, np.where(SOME, FACES, FACES[:, ::-1]))),
}


def volume(welded):
    return np.linalg.det(welded.points[welded.triangles]).sum() / 6


@pytest.mark.parametrize("name", UNTIDY)
def test_however_it_is_stored_the_surface_is_the_same(name):
    mesh, welded = UNTIDY[name], weld(UNTIDY[name])
    assert (len(welded.points), len(welded.triangles)) == (len(POINTS), len(FACES))
    assert not welded.is_open
    assert not welded.parts.any()
    true_volume = np.linalg.det(POINTS[FACES]).sum() / 6
    assert volume(welded) * welded.scale**3 == pytest.approx(true_volume, rel=1e-5)
    restored = welded.points * welded.scale + welded.centre
    np.testing.assert_allclose(restored[welded.point_of_vertex], mesh.vertices, atol=1e-5)
    own = welded.point_of_vertex[mesh.triangles[welded.mesh_triangles]]
    np.testing.assert_array_equal(np.sort(own), np.sort(welded.triangles))


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7), (1e-6, 1)])
@pytest.mark.parametrize("name", ["clean", "split seams"])
def test_size_and_place_do_not_matter(name, scale, shift):
    home, away = weld(UNTIDY[name]), weld(placed(UNTIDY[name], scale, shift, TURN))
    assert len(away.points) == len(POINTS)
    assert triangle_areas(away.points, away.triangles).sum() == pytest.approx(1)
    np.testing.assert_allclose(away.areas @ away.points, 0, atol=1e-9)
    np.testing.assert_allclose(
        away.points[away.point_of_vertex], home.points[home.point_of_vertex] @ TURN, atol=1e-7
    )


def test_a_vertex_without_a_face_takes_the_nearest_point():
    ball = sphere(1)
    welded = weld(Mesh(np.r_[ball.vertices[[7, 30]] * 50, ball.vertices], ball.triangles + 2))
    assert welded.point_of_vertex.tolist() == [7, 30, *range(42)]
    np.testing.assert_allclose(welded.centre, 0, atol=1e-12)


def test_each_solid_part_is_turned_outward_by_itself():
    ball = sphere(2)
    inside_out = Mesh(ball.vertices * 0.5 + [3, 0, 0], ball.triangles[:, ::-1])
    welded = weld(Mesh.join([ball, inside_out]))
    assert geometry.dot(welded.normals, np.tile(ball.vertices, (2, 1))).min() > 0.99


def test_closed_parts_that_touch_stay_apart_beside_an_open_one():
    ball = sphere(1)
    touching = placed(ball, shift=2 * ball.vertices[0])
    welded = weld(Mesh.join([ball, touching, placed(sheet(2), shift=5)]))
    assert np.bincount(welded.parts).tolist() == [42, 42, 9]


@pytest.mark.parametrize(("gap", "parts"), [(0, 1), (1e-7, 1), (1e-4, 2)])
def test_a_seam_closes_and_a_modelled_gap_does_not(gap, parts):
    welded = weld(Mesh.join([sheet(3), placed(sheet(3), shift=[1 + gap, 0, 0])]))
    assert welded.is_open
    assert welded.parts.max() + 1 == parts


@pytest.mark.parametrize("squash", [[0, 0, 0], [1, 0, 0]], ids=["point", "line"])
def test_a_collapsed_mesh_is_refused(squash):
    with pytest.raises(ShapeCoreError, match="no area"):
        weld(Mesh(POINTS * squash @ TURN, FACES))

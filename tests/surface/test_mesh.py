import numpy as np
import pytest
from surface.solids import TURN, placed, sheet, sphere

from shapecore import Mesh, ShapeCoreError, prepare
from shapecore.surface import geometry
from shapecore.surface import mesh as mesh_module

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
OUTLINES = {
    "dart": [(0, 0), (2, 1), (0, 2), (1, 1)],
    "ell": [(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)],
    "comb": [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (0, 3)],
    "straight sides": [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 1.5), (0, 2), (0, 1)],
    "keyhole": [(0, 0), (4, 0), (4, 4), (0, 4), (0, 0), (1, 1), (1, 3), (3, 3), (3, 1), (1, 1)],
}


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (SQUARE, [], "no faces"),
        (SQUARE, np.empty((0, 3), int), "no faces"),
        (SQUARE, [[0, 1, 2], [0, 1]], "Face 1 has fewer than 3"),
        (SQUARE, [[0, 1, 4]], "uses vertex 4"),
        (SQUARE, [[0, 1, -1]], "uses vertex -1"),
        (SQUARE, [[0, 1, 2.5]], "whole vertex numbers"),
        (SQUARE, [[0, 1, np.nan]], "whole vertex numbers"),
        (SQUARE, [[0, 1, 10**30]], "whole vertex numbers"),
        (SQUARE, ["abc"], "whole vertex numbers"),
        (SQUARE, [0, 1, 2], "rows of vertex numbers"),
        (SQUARE, None, "rows of vertex numbers"),
        ([*SQUARE, [0, np.nan, 0]], [[0, 1, 2]], "Vertex 4 .* not a finite place"),
        ([*SQUARE, [np.inf, 0, 0]], [[0, 1, 2]], "Vertex 4 .* not a finite place"),
        ([*SQUARE, [1e200, 0, 0]], [[0, 1, 4]], "Vertex 4"),
        ([*SQUARE, [0, 0]], [[0, 1, 2]], "rows of three numbers"),
        (np.zeros((4, 2)), [[0, 1, 2]], "rows of three numbers"),
    ],
)
def test_what_is_no_mesh_is_refused_with_the_cause(vertices, faces, cause):
    with pytest.raises(ShapeCoreError, match=cause):
        Mesh(vertices, faces)


@pytest.mark.parametrize("corners", [3, 4])
def test_too_many_triangles_are_refused(corners):
    faces = np.broadcast_to(np.arange(corners, dtype=np.int8), (10, corners))
    with pytest.raises(ShapeCoreError, match="more than 20,000,000 triangles"):
        Mesh.from_corners(SQUARE, faces.ravel(), [20_000_003 - 9 * (corners - 2), *[corners] * 9])


def test_a_mesh_may_reach_the_limits_but_not_pass_them(monkeypatch):
    monkeypatch.setattr(mesh_module, "MAX_TRIANGLES", 2)
    monkeypatch.setattr(mesh_module, "MAX_VERTICES", 4)
    assert len(Mesh(SQUARE, [[0, 1, 2, 3]]).triangles) == 2
    with pytest.raises(ShapeCoreError, match="more than 2 triangles"):
        Mesh(SQUARE, [[0, 1, 2, 3], [0, 1, 2]])
    with pytest.raises(ShapeCoreError, match="more than 4 vertices"):
        Mesh([*SQUARE, [2, 2, 2]], [[0, 1, 2]])


def test_flat_arrays_must_agree():
    with pytest.raises(ShapeCoreError, match="do not add up"):
        Mesh.from_corners(SQUARE, [0, 1, 2, 3], [3])
    with pytest.raises(ShapeCoreError, match="do not fit the faces"):
        Mesh.from_corners(SQUARE, [0, 1, 2, 3], [4], [[0, 1, 2], [0, 2, 4]])


def test_arrays_in_place_of_a_mesh_are_told_how_to_make_one():
    with pytest.raises(ShapeCoreError, match=r"shapecore\.Mesh\(vertices, faces\)"):
        prepare((SQUARE, [[0, 1, 2]]))


def test_a_mesh_keeps_read_only_copies():
    vertices, faces = np.array(SQUARE, float), np.array([[0, 1, 2]])
    mesh = Mesh(vertices, faces)
    vertices[:], faces[:] = 9, 0
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (SQUARE, [[0, 1, 2]])
    with pytest.raises(ValueError, match="read-only"):
        mesh.vertices[0] = 1


def test_triangles_name_their_faces_and_corners():
    mesh = Mesh([*SQUARE, [2, 0.5, 0]], [[1, 4, 2], [0, 1, 2, 3]])
    assert [face.tolist() for face in mesh.faces] == [[1, 4, 2], [0, 1, 2, 3]]
    assert mesh.triangles.tolist() == [[1, 4, 2], [0, 1, 2], [0, 2, 3]]
    assert mesh.triangle_corners.tolist() == [[0, 1, 2], [3, 4, 5], [3, 5, 6]]
    assert mesh.triangle_faces.tolist() == [0, 1, 1]


def test_joined_meshes_keep_their_order_and_their_own_triangulation():
    quad = Mesh.from_corners(SQUARE, [0, 1, 2, 3], [4], [[1, 2, 3], [1, 3, 0]])
    ball = sphere(0)
    both = Mesh.join([ball, quad])
    np.testing.assert_array_equal(both.vertices, np.r_[ball.vertices, SQUARE])
    np.testing.assert_array_equal(both.triangles, np.r_[ball.triangles, quad.triangles + 12])
    assert quad.triangles.tolist() == [[1, 2, 3], [1, 3, 0]]


def test_posing_changes_the_fingerprint_but_not_that_of_the_topology():
    mesh, moved = sheet(3), placed(sheet(3), 2)
    assert mesh.fingerprint == sheet(3).fingerprint != moved.fingerprint
    assert mesh.topology_fingerprint == moved.topology_fingerprint
    assert mesh.topology_fingerprint != Mesh(mesh.vertices, mesh.faces[::-1]).topology_fingerprint


@pytest.mark.parametrize("name", OUTLINES)
@pytest.mark.parametrize("turn", [np.eye(3), TURN, -TURN], ids=["flat", "turned", "over"])
def test_a_concave_polygon_is_covered_once_from_any_first_corner(name, turn):
    x, y = np.array(OUTLINES[name], float).T
    area = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    for first in range(len(x)):
        mesh = Mesh(np.c_[x, y, 0 * x] @ turn, [np.roll(np.arange(len(x)), first)])
        areas = geometry.area_vectors(np.c_[x, y, 0 * x], mesh.triangles)[:, 2]
        assert len(areas) == len(x) - 2
        assert areas.min() >= 0
        assert areas.sum() == pytest.approx(area)


def test_a_polygon_that_crosses_itself_still_gets_triangles_on_all_its_corners():
    mesh = Mesh(np.random.default_rng(0).random((40, 3)), [range(40)])
    assert mesh.triangles.shape == (38, 3)
    assert set(mesh.triangles.ravel()) == set(range(40))

import numpy as np
import pytest
import trimesh
from surface.solids import hull, sphere, triangle_areas

from shapecore.surface import geometry, subdivision
from shapecore.surface.subdivision import split_long_edges
from shapecore.surface.welding import weld


@pytest.mark.parametrize("stretch", [1, 20], ids=["plump", "slivers"])
def test_pieces_are_short_fill_their_parents_and_leave_no_crack(stretch):
    solid = weld(hull(12))
    given = solid.points * [stretch, 1, 1]
    points, triangles, parents = split_long_edges(given, solid.triangles, 0.15)

    np.testing.assert_array_equal(points[: len(given)], given)
    pieces = trimesh.Trimesh(points, triangles, process=False)
    assert pieces.edges_unique_length.max() <= 0.15
    assert pieces.is_watertight
    assert pieces.is_winding_consistent
    np.testing.assert_allclose(
        np.bincount(parents, pieces.area_faces), triangle_areas(given, solid.triangles)
    )
    normals = geometry.unit(geometry.area_vectors(given, solid.triangles))
    np.testing.assert_allclose(pieces.face_normals, normals[parents], atol=1e-7)


def test_short_edges_are_left_alone():
    ball = sphere(1)
    points, triangles, parents = split_long_edges(ball.vertices, ball.triangles, 1)
    np.testing.assert_array_equal(points, ball.vertices)
    np.testing.assert_array_equal(triangles, ball.triangles)
    np.testing.assert_array_equal(parents, np.arange(80))


def test_splitting_stops_at_its_limit_with_the_surface_whole(monkeypatch):
    monkeypatch.setattr(subdivision, "MOST_NEW_TRIANGLES", 1000)
    ball = sphere(0)
    points, triangles, _ = split_long_edges(ball.vertices, ball.triangles, 1e-9)
    assert 1000 < len(triangles) <= 4 * 1020
    assert trimesh.Trimesh(points, triangles, process=False).is_watertight

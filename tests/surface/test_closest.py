import numpy as np
import pytest
import trimesh
from surface.solids import hull, placed, potato, sheet, soup

from shapecore import Mesh
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, Walker, closest_on_triangles

UNEVEN = Mesh.join([placed(potato(2), 0.3), placed(sheet(1), 6, [-3, -3, -0.4])])


def points_at(mesh, triangles, barycentric):
    return np.einsum("ij,ijk->ik", barycentric, mesh.vertices[mesh.triangles[triangles]])


def test_each_region_round_a_triangle_agrees_with_trimesh():
    random = np.random.default_rng(0)
    corners, queries = random.normal(size=(3000, 3, 3)), random.normal(size=(3000, 3))
    barycentric, apart = closest_on_triangles(corners, queries)
    expected = trimesh.triangles.closest_point(corners, queries)
    np.testing.assert_allclose(np.einsum("ij,ijk->ik", barycentric, corners), expected, atol=1e-7)
    np.testing.assert_allclose(apart, geometry.length(expected - queries), atol=1e-9)


def test_a_collapsed_triangle_acts_as_its_line_or_point():
    corners = np.array([[[0.0, 0, 0], [1, 0, 0], [4, 0, 0]], [[3, 0, 0]] * 3])
    barycentric, apart = closest_on_triangles(corners, np.array([3.0, 2, 0]))
    np.testing.assert_allclose(np.einsum("ij,ijk->ik", barycentric, corners), [[3, 0, 0]] * 2)
    np.testing.assert_allclose(apart, 2)


@pytest.mark.parametrize(
    "mesh",
    [potato(2), soup(hull(30)), sheet(1), UNEVEN],
    ids=["even", "soup", "one quad", "uneven"],
)
def test_the_closest_point_agrees_with_trying_every_triangle(mesh):
    random = np.random.default_rng(1)
    queries = mesh.vertices[random.integers(len(mesh.vertices), size=150)]
    queries = queries + random.normal(size=(150, 3)) * np.geomspace(1e-3, 0.3, 150)[:, None]
    triangles, barycentric, apart = SurfaceLocator(mesh.vertices, mesh.triangles).closest(queries)
    oracle = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False)
    expected = trimesh.proximity.closest_point_naive(oracle, queries)[1]
    np.testing.assert_allclose(apart, expected, atol=1e-7)
    reached = points_at(mesh, triangles, barycentric)
    np.testing.assert_allclose(geometry.length(reached - queries), expected, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_point_on_the_surface_is_found_again_at_any_size(scale):
    mesh, random = placed(potato(2), scale, 100 * scale), np.random.default_rng(2)
    triangles, barycentric = np.arange(320), random.dirichlet([2, 2, 2], 320)
    queries = points_at(mesh, triangles, barycentric)
    found = SurfaceLocator(mesh.vertices, mesh.triangles).closest(queries)
    np.testing.assert_array_equal(found[0], triangles)
    np.testing.assert_allclose(found[1], barycentric, atol=1e-9)


def test_walking_stays_on_its_own_layer_though_another_is_closer():
    layers = Mesh.join([sheet(6), placed(sheet(6), shift=[0, 0, 0.1])])
    queries = np.c_[np.random.default_rng(3).random((50, 2)), np.full(50, 0.09)]
    found = Walker(layers.vertices, layers.triangles).towards(queries, np.full(50, 24))[0]
    np.testing.assert_allclose(
        found.read(layers.triangles, layers.vertices), queries * [1, 1, 0], atol=0.005
    )

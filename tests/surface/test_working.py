import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, dijkstra
from surface.solids import TURN, crumbs, hull, placed, potato, sheet, soup, sphere

from shapecore import Mesh
from shapecore.surface import geometry
from shapecore.surface.welding import weld
from shapecore.surface.working import working_surface

BUDGET = 400
SHAPES = {
    "one triangle": Mesh(np.eye(3), [[0, 1, 2]]),
    "tetrahedron": hull(4),
    "sheet": sheet(60),
    "dense": potato(5),
    "soup": soup(potato(3)),
    "two parts": Mesh.join([sphere(4), placed(sphere(1), 0.5, [5, 0, 0])]),
}


def surface_of(mesh):
    return working_surface(weld(mesh), BUDGET)


def part_count(surface):
    return connected_components(surface.graph)[0]


@pytest.fixture(scope="module", params=SHAPES)
def surface(request):
    return surface_of(SHAPES[request.param])


def test_any_mesh_becomes_one_even_surface_of_about_the_budget(surface):
    assert 0.7 * BUDGET < len(surface.points) < 1.5 * BUDGET
    assert part_count(surface) == 1
    assert surface.areas.sum() == pytest.approx(1)
    assert surface.areas.max() < 3 / BUDGET
    np.testing.assert_allclose(geometry.length(surface.normals), 1)


def test_values_lift_to_every_vertex(surface):
    vertices = surface.welded.points[surface.welded.point_of_vertex]
    np.testing.assert_allclose(surface.lift(np.ones(len(surface.points))), 1)
    assert geometry.length(surface.lift(surface.points) - vertices).max() < 2 * surface.spacing
    own = surface.points[surface.cell_of_vertex]
    assert geometry.length(own - vertices).max() < 2 * surface.spacing


def test_each_point_names_a_vertex_beside_it():
    surface = surface_of(SHAPES["dense"])
    np.testing.assert_array_equal(
        surface.cell_of_vertex[surface.vertex_of_cell], np.arange(len(surface.points))
    )


def test_an_even_mesh_within_the_budget_is_kept():
    surface = surface_of(sphere(2))
    np.testing.assert_allclose(surface.points, surface.welded.points, atol=1e-12)
    np.testing.assert_array_equal(surface.lift(np.arange(162.0)), np.arange(162))


def test_distances_over_a_sphere_are_about_its_arcs():
    surface = surface_of(sphere(5))
    directions, radius = geometry.unit(surface.points), (4 * np.pi) ** -0.5
    arcs = radius * np.arccos(np.clip(directions @ directions[0], -1, 1))
    np.testing.assert_allclose(dijkstra(surface.graph, indices=0), arcs, rtol=0.15, atol=0.02)
    assert geometry.dot(surface.normals, directions).min() > 0.99


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_placement_does_not_change_the_cells(scale):
    home, away = surface_of(potato(4)), surface_of(placed(potato(4), scale, 40 * scale, TURN))
    np.testing.assert_array_equal(away.cell_of_vertex, home.cell_of_vertex)


def test_layers_that_nearly_touch_share_no_cell():
    surface = surface_of(Mesh.join([sheet(40), placed(sheet(40), shift=[0, 0, 1e-3])]))
    np.testing.assert_array_equal(surface.parts[surface.cell_of_vertex], surface.welded.parts)
    assert len(surface.bridges) > BUDGET / 4


def test_distant_parts_are_bridged_where_they_are_nearest():
    surface = surface_of(SHAPES["two parts"])
    spans = geometry.length(geometry.edge_vectors(surface.points, surface.bridges))
    np.testing.assert_allclose(spans * surface.welded.scale, [3.5], atol=0.1)


def test_more_parts_than_the_budget_are_all_kept_and_joined():
    surface = surface_of(crumbs(1000))
    assert surface.parts.max() + 1 == 1000
    assert len(surface.points) < 2000
    assert part_count(surface) == 1


def test_only_what_another_part_encloses_is_buried():
    surface = surface_of(Mesh.join([sphere(4), placed(sphere(4), 0.7, [1, 0, 0])]))
    places = surface.points * surface.welded.scale + surface.welded.centre
    depths = [0.7 - geometry.length(places - [1, 0, 0]), 1 - geometry.length(places)]
    depth = np.choose(surface.parts, depths)
    assert surface.exposure[depth > 0.15].max() < 0.05
    assert surface.exposure[depth < -0.15].min() > 0.95

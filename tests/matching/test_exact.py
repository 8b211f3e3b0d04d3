"""Equal connectivity and overlapping meshes, which have exact answers."""

from dataclasses import replace

import fast_simplification
import numpy as np
import pytest
import trimesh
from matching.cases import cut, near, sample, scrambled
from odd_meshes import ANSWERED
from surface.solids import TURN, placed, potato, soup, sphere

from shapecore import Mesh, match


def bent(one):
    points = one.mesh.vertices.copy()
    points[:, 1] += 0.3 * np.sin(2 * points[:, 2])
    return replace(one, mesh=Mesh(points, one.mesh.faces))


def simplified(mesh, count):
    arrays = mesh.vertices.copy(), mesh.triangles.copy()
    return Mesh(*fast_simplification.simplify(*arrays, target_count=count))


def closest_points(mesh, queries):
    corners = mesh.vertices[mesh.triangles]
    options = (trimesh.triangles.closest_point(corners, [q] * len(corners)) for q in queries)
    return [one[((one - q) ** 2).sum(1).argmin()] for one, q in zip(options, queries, strict=True)]


@pytest.mark.parametrize("name", ["person_rest", "cat_walk"])
def test_a_bent_and_shuffled_copy_gets_its_own_vertices(name):
    source = sample(name)
    target = scrambled(bent(source))
    found = match(source.mesh, target.mesh)
    np.testing.assert_array_equal(found.transfer(source.rest_positions), target.rest_positions)
    assert found.trusted and (found.confidence == 1).all()


def test_equal_loose_parts_are_told_apart_by_where_they_are():
    lumps = [placed(potato(1), 0.2, 1.1 * potato().vertices[at]) for at in (0, 3, 7)]
    mesh = Mesh.join([potato(), *lumps])
    source = replace(sample("cat_rest"), mesh=mesh, rest_positions=mesh.vertices, landmarks={})
    target = scrambled(source)
    carried = match(mesh, target.mesh).transfer(mesh.vertices)
    np.testing.assert_array_equal(carried, target.rest_positions)


def test_soups_of_one_size_are_not_taken_to_be_numbered_alike():
    mesh = sample("cat_rest").mesh
    source, target = soup(mesh), soup(Mesh(mesh.vertices, mesh.triangles[::-1]))
    np.testing.assert_allclose(match(source, target).transfer(source.vertices), target.vertices)


@pytest.mark.parametrize("count", [600, 2500])
def test_a_retopology_in_place_gets_the_closest_points(count):
    sculpt = sample("person_walk").mesh
    target = simplified(sculpt, count)
    carried = match(sculpt, target).transfer(sculpt.vertices)
    np.testing.assert_allclose(
        carried[::30], closest_points(sculpt, target.vertices[::30]), atol=1e-6
    )


def test_a_moved_retopology_is_put_back_first():
    sculpt = sample("cat_walk").mesh
    target = simplified(sculpt, 2500)
    carried = match(sculpt, placed(target, 7, (1, 2, 3), TURN)).transfer(sculpt.vertices)
    misses = np.linalg.norm(carried[::30] - closest_points(sculpt, target.vertices[::30]), axis=1)
    assert misses.max() < 2e-3 * np.ptp(sculpt.vertices)


def test_a_part_in_place_stays_where_it_is():
    source = sample("person_rest")
    head = cut(source, near(source, "head", 0.2)).mesh
    carried = match(source.mesh, head).transfer(source.mesh.vertices)
    np.testing.assert_allclose(carried, head.vertices, atol=1e-6)


@pytest.mark.parametrize("name", ANSWERED)
def test_an_odd_mesh_gets_a_valid_map_from_anything(name):
    odd, ball = Mesh(*ANSWERED[name]), sphere(1)
    for found in (match(odd, ball), match(ball, odd)):
        assert 0 <= found.faces.min() <= found.faces.max() < len(found.source.triangles)
        assert found.barycentric.min() >= 0
        np.testing.assert_allclose(found.barycentric.sum(axis=1), 1, atol=1e-6)
        assert 0 <= found.confidence.min() <= found.confidence.max() <= 1

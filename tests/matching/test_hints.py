"""Landmarks given to a match."""

import numpy as np
import pytest
from matching.cases import cut, matched, near, pairs, sample, scrambled
from scipy.spatial import KDTree
from surface.solids import sheet

from shapecore import FacePoint, Mesh, match, prepare, train_descriptors
from shapecore.errors import LandmarkError
from shapecore.surface import geometry

TIPS = ["nose", "hand.L", "hand.R", "toe.L", "toe.R"]


def true_pairs(source, target, vertices):
    return np.c_[KDTree(source.rest_positions).query(target.rest_positions[vertices])[1], vertices]


@pytest.mark.parametrize("count", [1, 5, 300])
def test_landmarks_are_met_exactly(count):
    source, target = sample("cat_rest"), sample("cat_walk")
    chosen = np.random.default_rng(count).choice(len(target.rest_positions), count, replace=False)
    rows = true_pairs(source, target, chosen)
    found, error = matched(source, target, rows)
    carried = found.transfer(source.mesh.vertices)
    np.testing.assert_array_equal(carried[chosen], source.mesh.vertices[rows[:, 0]])
    assert found.trusted and error < 1


def test_a_landmark_that_is_off_takes_its_neighbours_along():
    source, target = sample("person_rest"), sample("person_walk")
    edges = geometry.half_edges(target.mesh.triangles)
    step = np.median(geometry.length(geometry.edge_vectors(target.rest_positions, edges)))
    vertex = target.landmarks["belly"]
    wanted = KDTree(source.rest_positions).query(target.rest_positions[vertex] + [0, 0, 3 * step])
    found = match(source.mesh, target.mesh, [(wanted[1], vertex)])
    shifts = found.transfer(source.rest_positions) - target.rest_positions
    neighbours = edges[edges[:, 0] == vertex, 1]
    assert geometry.length(shifts[vertex]) > 2 * step
    spokes = geometry.length(target.rest_positions[neighbours] - target.rest_positions[vertex])
    assert (geometry.length(shifts[neighbours] - shifts[vertex]) < spokes).all()


def test_a_landmark_on_a_face_is_not_rounded_to_a_vertex():
    coarse = Mesh([[0, 0, 0], [3, 0, 0], [3, 2, 0], [0, 1, 0]], [[0, 1, 2, 3]])
    grid = sheet(12)
    x, y = (grid.vertices[:, :2] / np.ptp(grid.vertices[:, :2], axis=0)).T
    fine = Mesh(np.c_[3 * x, y * (1 + x), 0.2 * x**2], grid.faces)
    vertex = int(np.hypot(x - 0.5, y - 0.5).argmin())
    # Either way of cutting the quad names the same place.
    for corners, shares in (((0, 1, 2), (0.45, 0.15, 0.4)), ((1, 2, 3), (0.2, 0.35, 0.45))):
        point, place = FacePoint(corners, shares), shares @ coarse.vertices[list(corners)]
        found = match(coarse, fine, [(point, vertex)])
        np.testing.assert_allclose(found.transfer(coarse.vertices)[vertex], place, atol=1e-9)


def test_a_landmark_between_the_targets_vertices_is_met_there():
    source, target = sample("person_rest"), sample("person_walk")
    triangles = target.mesh.triangles
    corners = triangles[(triangles == target.landmarks["belly"]).any(axis=1).argmax()]
    place = target.rest_positions[corners].mean(axis=0) + np.array([0, 0, 0.04])
    wanted = int(KDTree(source.rest_positions).query(place)[1])
    found = match(source.mesh, target.mesh, {"navel": (wanted, FacePoint(corners, [1 / 3] * 3))})
    reached = found.transfer(source.rest_positions)[corners].mean(axis=0)
    assert np.linalg.norm(reached - source.rest_positions[wanted]) < 0.04 / 4


def test_five_landmarks_match_another_species():
    source, target = sample("dinosaur_rest"), scrambled(sample("cat_walk"))
    found = match(source.mesh, target.mesh, pairs(source, target, TIPS))
    carried, size = found.transfer(source.rest_positions), prepare(source.mesh).welded.scale
    for here, there in pairs(source, target, ["tail", "knee.L", "knee.R", "elbow.L"]).values():
        assert np.linalg.norm(carried[there] - source.rest_positions[here]) < 0.1 * size


@pytest.mark.parametrize("place, share", [("head", 0.2), ("chest", 0.3)])
def test_a_part_is_placed_with_landmarks_or_without(place, share):
    source, whole = sample("person_rest"), scrambled(sample("person_walk"))
    part, spread = cut(whole, near(whole, place, share)), [0]
    for _ in range(4):
        spread.append(KDTree(part.rest_positions[spread]).query(part.rest_positions)[0].argmax())
    found, error = matched(source, part, true_pairs(source, part, spread[1:]))
    assert found.trusted and error < 1.5
    found, error = matched(source, part)
    assert found.trusted and error < 1.5


def test_landmarks_on_the_wrong_sides_are_named():
    source, target = sample("person_rest"), sample("person_walk")
    given = pairs(source, target, TIPS)
    (left, on_left), (right, on_right) = given["hand.L"], given["hand.R"]
    given |= {"hand.L": (left, on_right), "hand.R": (right, on_left)}
    found = match(source.mesh, target.mesh, given)
    assert not found.trusted
    assert "'hand.L'" in found.reason and "'hand.R'" in found.reason and "toe" not in found.reason


def test_a_model_of_another_character_is_left_out():
    model = train_descriptors([sample("cat_rest").mesh, sample("cat_walk").mesh])
    assert model.knows(prepare(sample("cat_wave").mesh))
    meshes = sample("person_rest").mesh, sample("person_walk").mesh
    np.testing.assert_array_equal(match(*meshes, model=model).faces, match(*meshes).faces)


@pytest.mark.parametrize(
    "given, words",
    [
        ([(0, 10**6)], "vertex 1000000 of the target"),
        ([(FacePoint([0, 1, 10**6], [1, 0, 0]), 0)], "vertex 1000000 of the source"),
        ([(-1, 0)], "vertex -1 of the source"),
        ([(0.5, 1)], "whole numbers"),
        ([1, 2, 3], "whole numbers"),
        ({"a": (0, 7), "b": (900, 7)}, "'a' and 'b'"),
    ],
)
def test_impossible_landmarks_are_refused(given, words):
    with pytest.raises(LandmarkError, match=words):
        match(sample("cat_rest").mesh, sample("cat_walk").mesh, given)


def test_landmarks_that_would_tear_the_surface_are_refused_by_name():
    source, target = sample("person_rest"), sample("person_walk")
    given = pairs(source, target, ["hand.L"])
    given["thumb"] = source.landmarks["hand.L"], target.landmarks["toe.R"]
    with pytest.raises(LandmarkError, match=r"'hand\.L' and 'thumb'"):
        match(source.mesh, target.mesh, given)

"""Matches that need a search. Errors are in hundredths of the root of the area."""

import pickle
from dataclasses import replace

import fast_simplification
import numpy as np
import pytest
from matching.cases import cut, errors, matched, near, sample, scrambled
from scipy.spatial import KDTree
from surface.solids import placed, soup, sphere

from shapecore import Mesh, match, prepare
from shapecore.samples import KINDS
from shapecore.surface import geometry


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed, pose", [(1, "walk"), (2, "crouch")])
def test_a_pose_is_found_in_any_placement_and_order(kind, pose, seed):
    found, error = matched(sample(f"{kind}_rest"), scrambled(sample(f"{kind}_{pose}"), seed))
    assert found.trusted and found.confidence.mean() > 0.8
    assert error < (2.5 if kind == "frog" else 1)  # a round body may slide


def test_the_map_has_no_steps_or_folds():
    source, target = sample("cat_rest"), sample("cat_crouch")
    carried = match(source.mesh, target.mesh).transfer(source.rest_positions)
    got, true = (
        geometry.area_vectors(points, target.mesh.triangles)
        for points in (carried, target.rest_positions)
    )
    assert np.mean(geometry.dot(got, true) < 0) < 0.005
    edges = geometry.half_edges(target.mesh.triangles)
    slips = geometry.length(geometry.edge_vectors(carried - target.rest_positions, edges))
    lengths = geometry.length(geometry.edge_vectors(target.rest_positions, edges))
    assert np.quantile(slips, 0.99) < np.median(lengths)


@pytest.mark.parametrize("flipped", [slice(None), slice(None, None, 3)])
def test_wrong_normals_do_not_swap_left_and_right(flipped):
    target = sample("person_walk")
    triangles = target.mesh.triangles.copy()
    triangles[flipped] = triangles[flipped, ::-1]
    target = replace(target, mesh=Mesh(target.mesh.vertices, triangles))
    assert matched(sample("person_rest"), target)[1] < 1


def test_a_soup_far_from_the_origin_matches_as_the_clean_mesh_does():
    source, target = sample("cat_rest"), sample("cat_walk")
    corners = target.rest_positions[target.mesh.triangles.ravel()]
    loose = replace(target, mesh=placed(soup(target.mesh), 1e-3, 50), rest_positions=corners)
    assert matched(source, loose)[1] < 1


def test_holes_and_a_missing_hand_do_no_harm():
    target = sample("person_walk")
    to_holes = KDTree(target.rest_positions[::150]).query(target.rest_positions)[0]
    kept = (to_holes > 0.025 * np.ptp(target.rest_positions)) & ~near(target, "hand.L", 0.1)
    assert matched(sample("person_rest"), cut(target, kept))[1] < 1.5


def test_a_cage_matches_a_dense_mesh():
    source, target = sample("dinosaur_rest"), scrambled(sample("dinosaur_walk"))
    arrays = source.rest_positions.copy(), source.mesh.triangles.copy()
    points, triangles = fast_simplification.simplify(*arrays, target_count=500)
    cage = replace(source, mesh=Mesh(points, triangles), rest_positions=points)
    assert matched(cage, target)[1] < 1.5


def test_other_proportions_match():
    target = sample("person_walk")
    squat = replace(target, mesh=Mesh(target.mesh.vertices * [1.2, 1.2, 0.75], target.mesh.faces))
    assert matched(sample("person_rest"), squat)[1] < 2.5


def test_loose_and_buried_parts_go_to_their_own():
    def dressed(one, level):
        head = one.mesh.vertices[near(one, "head", 0.1)].mean(axis=0)
        size = np.ptp(one.rest_positions[:, 2])
        balls = [placed(sphere(level), radius * size, head) for radius in (0.03, 0.12)]
        meshes = [one.mesh, *balls]
        return Mesh.join(meshes), np.repeat([0, 1, 2], [len(mesh.vertices) for mesh in meshes])

    (source, parts), (target, own) = (
        dressed(sample("person_rest"), 2),
        dressed(sample("person_walk"), 3),
    )
    assert np.mean(match(source, target).transfer(parts) == own) > 0.995


def test_mirrored_swaps_the_sides():
    target = sample("person_walk")
    twin = replace(target, rest_positions=target.rest_positions * [-1, 1, 1])
    assert matched(sample("person_rest"), twin, mirrored=True)[1] < 1


def test_runners_up_are_other_poses_and_doubted():
    source, target = sample("person_rest"), sample("person_wave")
    found = match(source.mesh, target.mesh)
    second = found.alternatives[0]
    assert errors(source, target, second).mean() > 3 and not second.trusted
    assert found.alternatives[0] is second
    assert pickle.loads(pickle.dumps(found)).alternatives == ()


def test_the_same_input_gives_the_same_answer():
    source, target = sample("cat_rest").mesh, sample("cat_wave").mesh
    first, second = match(source, target), match(prepare(source), prepare(target))
    np.testing.assert_array_equal(first.faces, second.faces)
    np.testing.assert_array_equal(first.barycentric, second.barycentric)


def test_progress_rises_and_can_cancel():
    meshes, shares = (sample("cat_rest").mesh, sample("frog_wave").mesh), []
    match(*meshes, [(0, 0)], progress=lambda done, doing: shares.append(done))
    assert shares == sorted(shares) and shares[-1] == 1

    def cancel(done, doing):
        if done > 0.3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        match(*meshes, progress=cancel)

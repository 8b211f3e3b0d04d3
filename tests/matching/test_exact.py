"""Equal connectivity and overlapping meshes, which have exact answers."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from matching.cases import cut, near, sample, scrambled
from odd_meshes import ANSWERED
from scipy.spatial.transform import Rotation
from surface.solids import TURN, crumbs, placed, potato, sheet, soup, sphere
from transfer import tubes

from shapecore import Mesh, match, prepare
from shapecore.matching.exact import numbered_alike, same_vertices
from shapecore.matching.region_growing import may_share_faces
from shapecore.samples import load_sample


def bent(one):
    points = one.mesh.vertices.copy()
    points[:, 1] += 0.3 * np.sin(2 * points[:, 2])
    return replace(one, mesh=Mesh(points, one.mesh.faces))


def simplified(mesh, count):
    arrays = mesh.vertices.copy(), mesh.triangles.copy()
    return Mesh(*pytest.importorskip("fast_simplification").simplify(*arrays, target_count=count))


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


def shared(source, target, mirrored=False):
    """The exact part of the match, found with no rough one to ask."""
    return same_vertices(prepare(source), prepare(target), pytest.fail, mirrored)


def moved_and_shuffled(mesh, seed=0):
    copy, originals = tubes.shuffled(placed(mesh, 3, (1, 2, 3), TURN), seed)
    return copy, originals["point"]


def robot(seed=None):
    """A trunk with four equal limbs of three equal boxes. A seed bends every joint."""
    rng, box = np.random.default_rng(seed), trimesh.creation.box([1, 0.3, 0.2])
    parts = [potato(2)]
    for joint in np.array([[1.5, 0.5, 0], [1.5, -0.5, 0], [-1.5, 0.5, 0], [-1.5, -0.5, 0]]):
        turn = Rotation.from_rotvec([0, 0, np.arctan2(joint[1], joint[0] / 3)])
        for _ in range(3):
            turn = turn * Rotation.from_rotvec(rng.uniform(-0.6, 0.6, 3) * (seed is not None))
            parts.append(Mesh(turn.apply(np.add(box.vertices, [0.5, 0, 0])) + joint, box.faces))
            joint = joint + turn.apply([1.02, 0, 0])
    return Mesh.join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_like_limbs_are_told_apart_by_their_neighbours_in_any_pose(seed):
    target, originals = moved_and_shuffled(robot(seed), seed)
    np.testing.assert_array_equal(shared(robot(), target), originals)


def test_many_equal_parts_find_their_own():
    source = Mesh.join([placed(potato(), 30), crumbs(300)])
    target, originals = moved_and_shuffled(source)
    np.testing.assert_array_equal(shared(source, target), originals)


def test_a_mesh_against_its_own_mirror_image_gives_its_symmetry():
    mesh = sample("cat_rest").mesh
    partners = shared(mesh, mesh, mirrored=True)
    np.testing.assert_allclose(mesh.vertices[partners] * [-1, 1, 1], mesh.vertices, atol=1e-3)


def quads():
    """The potato with each triangle made three quads."""
    mesh = potato(2)
    finer, triangles = trimesh.remesh.subdivide(mesh.vertices, mesh.triangles)
    corners = triangles[np.argsort((triangles < len(mesh.vertices)).sum(axis=1), kind="stable")]
    middles = corners[: len(mesh.triangles)]
    centre_of = {
        (b, a): len(finer) + row
        for row, middle in enumerate(middles.tolist())
        for a, b in zip(middle, np.roll(middle, -1), strict=True)
    }
    tips = [np.roll(one, -one.argmin()) for one in corners[len(middles) :]]
    faces = [[tip, a, centre_of[a, b], b] for tip, a, b in tips]
    return Mesh(np.r_[finer, finer[middles].mean(axis=1)], faces)


EDITS = {
    "one quad split": lambda faces: [faces[0][:3], faces[0][[0, 2, 3]], *faces[1:]],
    "triangulated": lambda faces: [
        np.roll(face, number)[half]
        for number, face in enumerate(faces)
        for half in ([0, 1, 2], [0, 2, 3])
    ],
    "holed": lambda faces: np.delete(faces, np.s_[::97], axis=0),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_exact_wherever_its_faces_agree(edit):
    source = quads()
    bends = Rotation.from_rotvec(source.vertices[:, :1].clip(0, 1.2) * [0, 0.5, 0])
    points = bends.apply(source.vertices.copy())
    target, originals = moved_and_shuffled(Mesh(points, EDITS[edit](source.faces)))
    # In the bend, sheared quads can hide which way they were cut.
    assert np.mean(shared(source, target) != originals) <= 0.02 * (edit != "one quad split")


def test_a_triangulated_copy_of_another_build_keeps_its_numbers():
    source = sample("cat_rest").mesh
    assert numbered_alike(
        prepare(source), prepare(Mesh(source.vertices * [3, 1, 0.5], source.faces))
    )
    source = quads()
    assert numbered_alike(prepare(source), prepare(Mesh(source.vertices, source.triangles)))


def test_growth_crosses_a_loop_cut():
    source, rows = tubes.tube(), 16
    points = source.vertices * (
        1 + 0.1 * np.random.default_rng(0).random((len(source.vertices), 1)) * [1, 1, 0]
    )
    ring = (points[10 * rows : 11 * rows] + points[11 * rows : 12 * rows]) / 2
    cut = Mesh(np.insert(points, 11 * rows, ring, axis=0), tubes.tube(along=21).faces)
    target, originals = moved_and_shuffled(cut)
    right = np.insert(np.arange(len(points)), 11 * rows, np.full(rows, -1))
    np.testing.assert_array_equal(shared(Mesh(points, source.faces), target), right[originals])


def test_only_an_added_part_is_left_to_the_fit():
    body = sample("cat_rest").mesh
    count, hat = len(body.vertices), placed(potato(2), 0.04, (0, -0.48, 0.92))
    target, originals = moved_and_shuffled(Mesh.join([body, hat]))
    np.testing.assert_array_equal(shared(body, target), np.where(originals < count, originals, -1))
    np.testing.assert_array_equal(shared(target, body), np.argsort(originals)[:count])
    found = match(body, target)
    carried = found.transfer(body.vertices)[np.argsort(originals)]
    np.testing.assert_array_equal(carried[:count], body.vertices)
    assert found.trusted and np.linalg.norm(carried[count:] - hat.vertices, axis=1).max() < 0.2


def sculpted(seed):
    ball = sphere()
    waves = np.sin(ball.vertices @ np.random.default_rng(seed).normal(size=(3, 3)) * 2.5)
    return Mesh(ball.vertices * np.exp(0.35 * waves.sum(axis=1, keepdims=True)), ball.faces)


STRANGERS = {
    "soups": lambda: [
        soup(Mesh(one.vertices, one.triangles[:760]))
        for one in (simplified(sample(name).mesh, 800) for name in ("cat_rest", "frog_crouch"))
    ],
    "loose triangles": lambda: [
        Mesh(np.random.default_rng(seed).random((600, 3)), np.arange(600).reshape(-1, 3))
        for seed in (0, 1)
    ],
    "sculpted spheres": lambda: (sculpted(0), sculpted(1)),
    "renumbered spheres": lambda: (sculpted(0), tubes.shuffled(sculpted(1))[0]),
    "grids": lambda: (sheet(19), sheet(20)),
    "tubes": lambda: (tubes.tube(16, 20), tubes.tube(16, 21)),
    "shared eyeballs": lambda: [
        Mesh.join([sample(name).mesh, placed(potato(2), 0.03)])
        for name in ("cat_rest", "frog_rest")
    ],
}


@pytest.mark.parametrize("name", STRANGERS)
def test_different_shapes_do_not_agree_for_having_like_faces(name):
    source, target = map(prepare, STRANGERS[name]())
    assert (
        same_vertices(source, target, lambda: tubes.true_match(source.mesh, target.mesh), False) < 0
    ).all()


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


def test_two_subdivided_retopologies_are_spared_the_search_for_shared_faces():
    def subdivided(name):
        mesh = load_sample(name)
        fine = trimesh.Trimesh(mesh.vertices, mesh.triangles).subdivide().subdivide()
        return prepare(Mesh(fine.vertices, fine.faces))

    rest, walk = subdivided("cat_rest"), subdivided("cat_walk")
    assert not may_share_faces(rest, walk)
    assert not may_share_faces(walk, walk)

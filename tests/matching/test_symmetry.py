"""Left and right on one mesh."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from fast_simplification import simplify
from matching.cases import sample, scrambled
from scipy.spatial.transform import Rotation
from surface.solids import sphere

from shapecore import Mesh, MirrorTransfer, match, prepare, symmetry
from shapecore.matching.hints import checked_landmarks
from shapecore.matching.match import mirror_image
from shapecore.matching.problem import Problem
from shapecore.matching.search import search
from shapecore.matching.twin_limbs import with_twins_swapped
from shapecore.progress import stage
from shapecore.rigging.poses import posed_vertices
from shapecore.samples.rigs import load_sample_rig, sample_walk

FLIP = np.array([-1, 1, 1])


def misses(found, rest):
    """How far each twin is from the true one, in hundredths of the root of the area."""
    size = prepare(Mesh(rest, found.target.triangles)).welded.scale
    return 100 * np.linalg.norm(found.transfer(rest) * FLIP - rest, axis=1) / size


def runner(angle):
    """The sample person with one leg forward and one back, triangulated unevenly."""
    rig, rest = load_sample_rig("person"), sample("person_rest").mesh
    pose = sample_walk("person")[24].copy()
    for side, sign in (("L", 1), ("R", -1)):
        bone = rig.names.index(f"knee.{side}")
        turn = Rotation.from_euler("yx", [7 * sign, angle * sign], degrees=True).as_matrix()
        pose[bone, :3, :3] = rig.frames[bone] @ turn @ rig.frames[bone].T
    posed = Mesh(posed_vertices(rig, rest.vertices, pose), rest.triangles)
    vertices, triangles = simplify(posed.vertices.copy(), posed.triangles.copy(), 0.3)
    light = Mesh(vertices, triangles)
    return light, match(posed, light).transfer(rest.vertices)


def test_symmetric_faces_give_exact_twins_in_any_pose_and_sculpt():
    person = sample("person_rest")
    vertices = posed_vertices(
        load_sample_rig("person"), person.mesh.vertices, sample_walk("person")[24]
    )
    vertices += 0.02 * np.sin(9 * vertices[:, ::-1])
    posed = scrambled(replace(person, mesh=Mesh(vertices, person.mesh.triangles)))
    found = symmetry(posed.mesh)
    assert found.trusted and misses(found, posed.rest_positions).max() < 1e-6
    twins = found.transfer(np.arange(len(vertices)))
    np.testing.assert_array_equal(twins[twins], np.arange(len(vertices)))


def test_an_uneven_triangulation_is_reflected_in_its_own_plane():
    rest = sample("cat_rest").mesh
    vertices, triangles = simplify(rest.vertices.copy(), rest.triangles.copy(), 0.4)
    found = symmetry(Mesh(Rotation.random(random_state=2).apply(vertices) + 3, triangles))
    assert found.trusted and misses(found, vertices).mean() < 0.1


def test_a_box_is_mirrored_in_x():
    box = trimesh.creation.box((1, 2, 3)).subdivide()
    found = symmetry(Mesh(box.vertices, box.faces))
    np.testing.assert_allclose(found.transfer(box.vertices), box.vertices * FLIP)


@pytest.mark.parametrize("name", ["cat_walk", "person_wave"])
def test_a_pose_is_mirrored_and_twice_comes_home(name):
    posed = scrambled(sample(name))
    found = symmetry(posed.mesh)
    assert found.trusted and misses(found, posed.rest_positions).mean() < 1
    vertices = posed.mesh.vertices
    gaps = np.linalg.norm(found.then(found).transfer(vertices) - vertices, axis=1)
    assert np.quantile(gaps, 0.95) < 0.003 * prepare(posed.mesh).welded.scale
    distances, x = (
        MirrorTransfer(found, posed.rest_positions[:, 0]).distances,
        posed.rest_positions[:, 0],
    )
    assert np.mean((distances * x > 0)[np.abs(x) > 0.02]) > 0.99


def test_a_runners_legs_are_swapped_too():
    mesh, rest = runner(50)
    copy = Mesh(mesh.vertices + 1, mesh.triangles)
    for found in (symmetry(mesh), match(mesh, copy, mirrored=True)):
        assert found.trusted and misses(found, rest).mean() < 2


def test_a_fit_that_leaves_each_leg_on_itself_is_replaced():
    mesh, rest = runner(70)
    ready = prepare(mesh)
    image, toes = (
        mirror_image(ready),
        [(rest[:, 2] + side * rest[:, 0]).argmin() for side in (1, -1)],
    )
    forced, free = (
        Problem(image, ready, checked_landmarks(pins, image, ready), unmirrored=ready)
        for pins in (np.c_[toes, toes], None)
    )
    stuck = search(forced.pair, stage(None))[0]
    [swapped] = with_twins_swapped(free, [stuck])
    before, after = (misses(free.correspondence(fit, [fit]), rest) for fit in (stuck, swapped))
    assert before.mean() > 3 and after.mean() < 2


@pytest.mark.parametrize("kind", ["person", "cat"])
def test_a_turned_head_is_mirrored_in_its_own_plane(kind):
    rig, rest = load_sample_rig(kind), sample(f"{kind}_rest").mesh
    neck, head = (rig.heads[rig.names.index(name)] for name in ("neck", "head"))
    shares = rig.weights @ np.isin(rig.names, ["head", "nose", "ear.L", "ear.R"]).astype(float)
    turns = Rotation.from_rotvec(np.outer(shares, head - neck) / np.linalg.norm(head - neck))
    posed = Mesh(head + turns.apply(rest.vertices - head), rest.triangles)
    light = Mesh(*simplify(posed.vertices.copy(), posed.triangles.copy(), 0.3))
    found = symmetry(light)
    errors = misses(found, match(posed, light).transfer(rest.vertices))
    assert found.trusted and np.quantile(errors, 0.98) < 3


def test_the_legs_of_a_creature_with_many_longer_limbs_are_swapped():
    mesh, rest = runner(70)
    # Five spines on the back, each of another length, are further out than the feet.
    vertices, back = mesh.vertices.copy(), np.where(np.abs(rest[:, 0]) < 0.03, rest[:, 1], -1)
    for height, length in ((0.5, 2.0), (0.58, 2.4), (0.66, 2.8), (0.74, 3.2), (0.82, 3.6)):
        root = rest[(back - 3 * np.abs(rest[:, 2] - height * rest[:, 2].max())).argmax()]
        vertices[:, 1] += length * np.exp(-(((rest - root) / 0.04) ** 2).sum(axis=1))
    ready = prepare(Mesh(vertices, mesh.triangles))
    toes = [(rest[:, 2] + side * rest[:, 0]).argmin() for side in (1, -1)]
    image = mirror_image(ready)
    forced, free = (
        Problem(image, ready, checked_landmarks(pins, image, ready), unmirrored=ready)
        for pins in (np.c_[toes, toes], None)
    )
    [swapped] = with_twins_swapped(free, search(forced.pair, stage(None))[:1])
    assert misses(free.correspondence(swapped, [swapped]), rest)[toes].max() < 5


def test_a_sword_has_no_twin_and_spoils_nothing():
    person = sample("person_rest")
    sword = trimesh.creation.box((0.03, 0.6, 0.06)).subdivide().subdivide()
    place = person.mesh.vertices[person.landmarks["hand.R"]] + [0, -0.3, 0]
    armed = Mesh.join([person.mesh, Mesh(sword.vertices + place, sword.faces)])
    found, count = symmetry(armed), len(person.mesh.vertices)
    np.testing.assert_allclose(found.transfer(armed.vertices)[:count], person.mesh.vertices * FLIP)
    has_twin = MirrorTransfer(found).has_twin
    assert found.trusted and has_twin[:count].all() and not has_twin[count:].any()


def test_a_shape_without_two_sides_is_not_trusted():
    ball = sphere(4)
    # Three unlike limbs at right angles are left-handed or right-handed.
    limbs = np.exp((ball.vertices - 1) / [0.01, 0.15, 0.04]) @ [3, 1.5, 2]
    points = ball.vertices * (1 + limbs[:, None])
    found = symmetry(Mesh(*simplify(points, ball.triangles.copy(), 0.3)))
    assert not found.trusted and "hand.L and hand.R" in found.reason

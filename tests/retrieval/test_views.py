"""What a description ignores, and what it tells apart."""

import itertools

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from shapecore import Mesh, ShapeCoreError, build_index
from shapecore.retrieval import normal_grid
from shapecore.retrieval.alignment import Placeable
from shapecore.retrieval.embedding import Embedding
from shapecore.retrieval.frames import PointCloud, principal_frame, sample_surface
from shapecore.retrieval.groups import look_alikes
from shapecore.retrieval.persistence import prominences
from shapecore.retrieval.survey import survey
from shapecore.retrieval.views import SIZE, describe
from shapecore.samples import load_sample
from shapecore.surface.geometry import unit
from shapecore.surface.welding import weld

# Under the distance between two poses of one creature.
SAME = 0.06
# Corners, and joints between loose parts, are sampled differently each time.
SAME_PROP = 0.1
CAT = load_sample("cat_walk")


def mesh_of(*parts):
    return Mesh.join([Mesh(part.vertices, part.faces) for part in parts])


def box(size, at=(0, 0, 0)):
    return trimesh.creation.box(size).apply_translation(at)


def table(width, depth, height, back=0):
    corners = [(x * width * 0.45, y * depth * 0.45, -height / 2) for x in (-1, 1) for y in (-1, 1)]
    parts = [box((width, depth, 0.1)), *(box((0.1, 0.1, height), at) for at in corners)]
    return mesh_of(
        *parts, *([box((width, 0.1, back), (0, depth * 0.45, back / 2))] if back else [])
    )


def apart(first, second):
    rows = np.array([describe(first), describe(second)])
    both = Embedding.of(rows, rows[0])
    return both.distances(both)[0, 1]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("mesh", "near"), [(CAT, SAME), (mesh_of(box((1, 1, 1))), SAME), (table(2, 1, 1), SAME_PROP)]
)
def test_placement_scale_mirroring_and_order_do_not_matter(mesh, near, seed):
    rng = np.random.default_rng(seed)
    order, scale = rng.permutation(len(mesh.vertices)), 10.0 ** (4 * seed - 6)
    turned = Rotation.random(random_state=rng).apply(mesh.vertices * [(-1) ** seed, 1, 1])
    placed = (turned + 1e4 * rng.normal(size=3)) * scale
    assert apart(mesh, Mesh(placed[order], rng.permutation(order.argsort()[mesh.faces]))) < near


def test_resolution_does_not_matter():
    assert apart(CAT, Mesh(*trimesh.remesh.subdivide(CAT.vertices, CAT.triangles))) < SAME
    cube = box((1, 1, 1))
    assert apart(mesh_of(cube), mesh_of(cube.subdivide(iterations=5))) < 2 * SAME


def test_a_messy_file_gives_what_a_clean_one_does():
    corners = CAT.vertices[CAT.triangles].reshape(-1, 3)
    faces = np.arange(len(corners)).reshape(-1, 3)
    faces[::3] = faces[::3, ::-1]
    messy = Mesh(np.r_[corners, [[50, 50, 50]]], np.r_[faces, faces[:100], [[0, 0, 1]]])
    assert apart(CAT, messy) < SAME


def test_buried_parts_hardly_matter():
    ball = trimesh.creation.icosphere(3).apply_scale((1, 1.3, 2))
    assert apart(mesh_of(ball), mesh_of(ball, box((0.6, 0.6, 0.6)))) < 2 * SAME


def test_each_prop_finds_the_other_of_its_kind():
    pairs = {
        "crate": [mesh_of(box(size)) for size in ((1, 1, 1), (1, 1.2, 0.9))],
        "plank": [mesh_of(box(size)) for size in ((4, 0.8, 0.1), (5, 0.8, 0.13))],
        "ball": [mesh_of(trimesh.creation.icosphere(level)) for level in (1, 4)],
        "can": [
            mesh_of(trimesh.creation.cylinder(0.5, h, sections=n))
            for h, n in ((1.3, 12), (1.5, 40))
        ],
        "table": [table(2, 1.2, 1), table(2.3, 1.2, 0.9)],
        "chair": [table(1, 1, 1, back=1.1), table(0.9, 1, 0.9, back=1.2)],
    }
    index = build_index({f"{kind}{i}": pairs[kind][i] for kind in pairs for i in (0, 1)})
    assert index.distances().argsort(axis=1)[:, 1].tolist() == [row ^ 1 for row in range(12)]


def shelves(width, height, count):
    boards = (box((width, 0.4, 0.04), (0, 0, z)) for z in np.linspace(0, height, count))
    sides = (box((0.04, 0.4, height), (x * width / 2, 0, height / 2)) for x in (-1, 1))
    return mesh_of(*boards, *sides, box((width, 0.02, height), (0, 0.2, height / 2)))


def test_props_of_a_kind_are_similar_however_they_are_built():
    solid = mesh_of(table_part := box((2, 1, 0.1)), box((0.3, 0.3, 1), (0, 0, -0.5)))
    trestle = mesh_of(table_part, *(box((0.08, 0.3, 1), (x, 0, -0.5)) for x in (-0.8, 0.8)))
    boat = mesh_of(trimesh.creation.icosphere(2).apply_scale((3, 1, 0.6)))
    meshes = {"table 1": table(2, 1, 1), "table 2": trestle, "pedestal": solid, "boat": boat}
    meshes |= {"shelves 1": shelves(1, 2, 4), "shelves 2": shelves(1.1, 1.9, 5)}
    index = build_index(meshes)
    assert index.search(meshes["table 1"])[1].name == "table 2"
    assert index.search(meshes["pedestal"])[1].name.startswith("table")
    _, other, *rest = index.search(meshes["shelves 1"])
    assert other.name == "shelves 2" and other.similarity > 0.55
    assert max(hit.similarity for hit in rest) < 0.2
    assert not any("boat" in group for group in look_alikes(index))


def test_grids_are_compared_under_the_best_of_all_48_symmetries():
    rng = np.random.default_rng(0)
    clouds = [
        PointCloud(rng.normal(size=(30, 3)), unit(rng.normal(size=(30, 3))), np.full(30, 1 / 30))
        for _ in range(3)
    ]
    turns = [
        np.eye(3)[list(order)] * signs
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]

    def grid(cloud, turn):
        turned = PointCloud(cloud.points @ turn, cloud.normals @ turn, cloud.weights)
        return normal_grid.normal_grid(turned, np.ones(3))

    images = np.array([[grid(cloud, turn) for turn in turns] for cloud in clouds])
    parts = normal_grid.by_parity(images[:, 0])
    expected = (images @ images[:, 0].T).max(axis=1)
    np.testing.assert_allclose(normal_grid.best_overlaps(parts, parts), expected, atol=1e-5)


def test_a_square_tables_frame_follows_its_faces():
    turn, square = Rotation.random(random_state=1), table(1, 1, 0.7)
    welded = weld(Mesh(turn.apply(square.vertices.copy()), square.faces))
    axes = principal_frame(sample_surface(welded.points, welded.triangles, welded.area_vectors))[1]
    assert np.abs(axes.T @ turn.as_matrix()).max(axis=1).min() > 0.9999


@pytest.mark.parametrize("is_applied", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_another_chair_is_laid_where_one_lies(seed, is_applied):
    new, old = table(0.9, 1, 0.9, back=1.2), table(1, 1, 1, back=1.1)
    matrix = np.eye(4)
    matrix[:3] = np.c_[3 * Rotation.random(random_state=seed).as_matrix(), [5, 6, 7]]
    lying = Mesh(old.vertices @ matrix[:3, :3].T + matrix[:3, 3], old.faces)
    found = Placeable(new).placement_on(Placeable(lying, None if is_applied else matrix))
    relative = np.linalg.inv(matrix) @ found
    np.testing.assert_allclose(relative[:3, :3], np.eye(3), atol=0.06)
    feet = (new.vertices @ relative[:3, :3].T + relative[:3, 3])[:, 2].min()
    assert feet == pytest.approx(-1, abs=0.03)


def crumbs(count):
    places = np.random.default_rng(0).random((count, 1, 3)) * 100
    return Mesh((places + np.eye(3)).reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


def soup(vertices, faces):
    rng = np.random.default_rng(vertices)
    return Mesh(rng.random((vertices, 3)), rng.integers(vertices, size=(faces, 3)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "mesh",
    [
        crumbs(1),
        Mesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2, 3]]),
        mesh_of(box((1000, 1, 1))),
        mesh_of(box((1, 1, 1)), box((1, 1, 1))),
        soup(18, 3000),
        soup(200, 300),
        crumbs(10_000),
    ],
    ids=["triangle", "sheet", "rod", "doubled", "thick soup", "thin soup", "10,000 parts"],
)
def test_odd_meshes_get_a_description_unlike_a_cats(mesh):
    description = describe(mesh)
    assert description.shape == (SIZE,) and np.isfinite(description).all()
    both = Embedding.of(np.array([description, describe(CAT)]), description)
    assert both.distances(both)[0, 1] > 0.4


def test_a_mesh_without_area_is_refused():
    with pytest.raises(ShapeCoreError, match="no area"):
        describe(Mesh([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]]))


def test_thickness_is_the_radius_of_a_ball_and_of_a_tube():
    for solid, radius in (
        (trimesh.creation.icosphere(4), 1),
        (trimesh.creation.torus(3, 0.5), 0.5),
    ):
        radii = np.exp(survey(weld(mesh_of(solid))).thickness) * np.sqrt(solid.area)
        np.testing.assert_allclose(np.median(radii), radius, rtol=0.05)


def test_prominences_of_a_ridge():
    heights = np.array([0.0, 5, 1, 3, 2, 9, 8, 8.5])
    path = np.c_[np.arange(7), np.arange(1, 8)]
    assert prominences(heights, path).tolist() == [9, 4, 1, 0.5]
    # Closing the path at a lower place opens no better way.
    assert prominences(heights, np.r_[path, [[7, 0]]]).tolist() == [9, 4, 1, 0.5]
    assert prominences(heights, np.r_[path, [[1, 6]]]).tolist() == [9, 1, 0.5]

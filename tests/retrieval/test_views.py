"""What a description ignores, and what it tells apart."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from shapecore import Mesh, ShapeCoreError, build_index
from shapecore.retrieval.persistence import prominences
from shapecore.retrieval.ranking import plain_distances
from shapecore.retrieval.survey import survey
from shapecore.retrieval.views import SIZE, describe, weighted_views
from shapecore.samples import load_sample
from shapecore.surface.welding import weld

# Under the distance between two poses of one creature.
SAME = 0.06
# Corners, and joints between loose parts, are sampled differently each time.
SAME_PROP = 0.18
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
    return plain_distances(*(weighted_views(describe(m)[None]) for m in (first, second))).item()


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
    views = weighted_views(np.array([description, describe(CAT)]))
    assert plain_distances(views, views)[0, 1] > 0.4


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

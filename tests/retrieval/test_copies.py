"""True copies, however they are placed and numbered."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from shapecore import Mesh
from shapecore.files.contents import MeshFile
from shapecore.retrieval.copies import Freedom, Instance, LayeredMesh, find_copies
from shapecore.samples import load_sample


def mesh_of(solid):
    return Mesh(solid.vertices, solid.faces)


CUBE = mesh_of(trimesh.creation.box())
MESHES = {
    "cat": load_sample("cat_rest"),
    "cube": CUBE,
    "ball": mesh_of(trimesh.creation.icosphere(3)),
    "can": mesh_of(trimesh.creation.cylinder(1, 3)),
    "sheet": Mesh([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]], [[0, 1, 2, 3]]),
    "soup": Mesh(CUBE.vertices[CUBE.corner_vertices], np.arange(36).reshape(-1, 3)),
}


def painted(mesh):
    rng = np.random.default_rng(0)
    colors, uvs = rng.random((len(mesh.vertices), 3)), rng.random((len(mesh.corner_vertices), 2))
    return MeshFile(mesh, colors, uvs)


def disguised(file, scale, seed=0):
    """Scaled, turned, moved, rounded to single precision and renumbered. It still faces out."""
    mesh, rng = file.mesh, np.random.default_rng(seed)
    placed = Rotation.random(random_state=seed).apply(mesh.vertices * scale) + 20
    order, size = rng.permutation(len(placed)), mesh.face_sizes[0]
    corners = rng.permutation(np.arange(len(mesh.corner_vertices)).reshape(-1, size))
    corners = np.roll(corners, 1, axis=1)[:, :: 1 if np.prod(scale) > 0 else -1]
    copy = Mesh(placed[order].astype("f4"), order.argsort()[mesh.corner_vertices[corners]])
    return MeshFile(copy, file.colors[order], file.uvs[corners.ravel()])


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 2, 2), (3, 0.5, 1)])
@pytest.mark.parametrize("name", MESHES)
def test_a_copy_is_found_with_the_matrix_that_puts_its_paint_in_place(name, scale):
    files = {"a": (file := painted(MESHES[name])), "b": disguised(file, scale)}
    ((key, copy),) = find_copies(files).items()
    original, matrix = files[copy.original], copy.matrix
    placed = original.mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
    tree = KDTree(np.c_[files[key].mesh.vertices, files[key].colors])
    assert tree.query(np.c_[placed, original.colors])[0].max() < 1e-4


@pytest.mark.parametrize("name", ["cat", "ball", "soup"])
def test_a_small_difference_makes_no_copy(name):
    file = painted(MESHES[name])
    copy = disguised(file, (1, 1, 1))
    dented, uvs = copy.mesh.vertices.copy(), copy.uvs.copy()
    dented[0] += 0.003
    uvs[[0, 1]] = uvs[[1, 0]]
    others = {
        "dented": replace(copy, mesh=Mesh(dented, copy.mesh.faces)),
        "other UVs": replace(copy, uvs=uvs),
        "other colours": replace(copy, colors=copy.colors[::-1]),
    }
    assert find_copies({"a": file, **others}) == {}


def test_doubled_faces_do_not_hide_a_copy():
    file = painted(Mesh.join([MESHES["cat"], CUBE, CUBE]))
    assert len(find_copies({"a": file.mesh, "b": disguised(file, (-1, 1, 1)).mesh})) == 1


def test_a_mesh_that_is_inside_out_is_no_copy():
    cat = load_sample("cat_wave")
    assert find_copies({"a": cat, "b": Mesh(cat.vertices, cat.faces[:, ::-1])}) == {}


@pytest.mark.parametrize(
    ("scale", "needed"),
    [((2, 2, 2), Freedom.SIMILAR), ((1, 2, 1), Freedom.AFFINE)],
)
def test_an_object_takes_only_a_matrix_that_it_is_free_to(scale, needed):
    cat = painted(MESHES["cat"])
    shapes = [LayeredMesh(cat.mesh), LayeredMesh(disguised(cat, scale).mesh)]
    for freedom in Freedom:
        objects = {str(n): Instance(shape, freedom, np.eye(4)) for n, shape in enumerate(shapes)}
        assert bool(find_copies(objects)) == (freedom >= needed)


def test_the_original_is_the_one_that_others_can_follow_without_shear():
    cat = painted(MESHES["cat"])
    meshes = [disguised(cat, (1, 2, 3), 1).mesh, disguised(cat, (2, 1, 1), 2).mesh, cat.mesh]
    objects = {str(n): Instance(LayeredMesh(m), matrix=np.eye(4)) for n, m in enumerate(meshes)}
    assert [copy.original for copy in find_copies(objects).values()] == ["2", "2"]
    del objects["2"]
    assert find_copies(objects) == {}

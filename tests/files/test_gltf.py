import json

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from shapecore import Mesh, ShapeCoreError, load_mesh, save_mesh
from shapecore.files.meshes import load_mesh_file

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "f4")
QUARTER_TURN_ABOUT_Z = [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.fixture
def load_scene(tmp_path):
    """Loads a document whose accessors are the square and then `arrays`, in a file beside it."""

    def load(primitives, *arrays, uri="the%20numbers.bin", **fields):
        arrays, views, accessors = (SQUARE, *arrays), [], []
        for number, rows in enumerate(arrays):
            start = sum(earlier.nbytes for earlier in arrays[:number])
            views.append({"buffer": 0, "byteOffset": start, "byteLength": rows.nbytes})
            kind = {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[rows[0].size]
            component = {"f": 5126, "u": 5123}[rows.dtype.kind]
            accessors.append(
                {"bufferView": number, "componentType": component, "count": len(rows), "type": kind}
            )
        (tmp_path / "the numbers.bin").write_bytes(b"".join(rows.tobytes() for rows in arrays))
        meshes = [{"primitives": [{"attributes": {"POSITION": 0}, **p} for p in primitives]}]
        document = {"meshes": meshes, "accessors": accessors, "bufferViews": views}
        path = tmp_path / "scene.gltf"
        path.write_text(json.dumps(document | {"buffers": [{"uri": uri}]} | fields))
        return load_mesh(path)

    return load


def test_strips_and_fans_share_their_vertices_and_lines_are_skipped(load_scene):
    mesh = load_scene([{"mode": 5}, {"mode": 6}, {"mode": 1}])
    assert_array_equal(mesh.vertices, SQUARE)
    assert mesh.triangles.tolist() == [[0, 1, 2], [1, 3, 2], [1, 2, 0], [2, 3, 0]]


def test_nodes_place_their_copies_and_a_mirrored_one_still_faces_out(load_scene):
    nodes = [
        {"translation": [5, 0, 0], "rotation": QUARTER_TURN_ABOUT_Z, "children": [1]},
        {"mesh": 0.0, "scale": [2, 1, 1]},
        {"mesh": 0, "matrix": [-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 7, 1]},
        {"mesh": 0},
    ]
    mesh = load_scene([{"mode": 5}], nodes=nodes, scenes=[{"nodes": [2, 0]}])
    assert_allclose(mesh.vertices[[3, 7]], [[4, 2, 0], [-1, 1, 7]], atol=1e-12)
    assert len(mesh.vertices) == 8
    assert_allclose(trimesh.Trimesh(mesh.vertices, mesh.triangles).face_normals[:, 2], 1)


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(load_scene):
    joints = np.tile(np.array([0, 1, 0, 0], "u2"), (4, 1))
    weights = np.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 1, 0, 0], [0, 1, 0, 0]], "f4")
    inverse_binds = np.tile(np.eye(4, dtype="f4").ravel(), (2, 1))
    inverse_binds[1, 14] = -1
    mesh = load_scene(
        [{"mode": 5, "attributes": {"POSITION": 0, "JOINTS_0": 1, "WEIGHTS_0": 2}}],
        *(joints, weights, inverse_binds),
        nodes=[{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {}, {"translation": [0, 0, 3]}],
        skins=[{"joints": [1, 2], "inverseBindMatrices": 3}],
    )
    assert_allclose(mesh.vertices, np.c_[SQUARE[:, :2], [0, 1, 2, 2]])


def test_instances_are_placed_inside_their_node(load_scene):
    shifts, scales = np.array([[0, 0, 1], [5, 0, 0]], "f4"), np.array([[1, 1, 1], [-2, 1, 1]], "f4")
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1, "SCALE": 2}}}
    nodes = [{"mesh": 0, "rotation": QUARTER_TURN_ABOUT_Z, "extensions": instances}]
    mesh = load_scene([{"mode": 5}], shifts, scales, nodes=nodes, extensionsRequired=[*instances])
    assert_allclose(mesh.vertices[[3, 7]], [[-1, 1, 1], [-1, 3, 0]], atol=1e-12)
    assert_allclose(trimesh.Trimesh(mesh.vertices, mesh.triangles).face_normals[:, 2], [1] * 4)


def test_morph_targets_have_the_nodes_weights_or_else_the_meshs(load_scene):
    primitive = {"mode": 5, "attributes": {"POSITION": 0}, "targets": [{"POSITION": 1}]}
    mesh = load_scene(
        [],
        np.tile(np.array([0, 0, 2], "f4"), (4, 1)),
        meshes=[{"primitives": [primitive], "weights": [0.5]}],
        nodes=[{"mesh": 0}, {"mesh": 0, "weights": [-1]}],
        extensionsRequired=["KHR_materials_unlit"],
    )
    assert mesh.vertices[:, 2].tolist() == [1] * 4 + [-2] * 4


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"extensionsRequired": ["KHR_draco_mesh_compression"]}, "without compression"),
        ({"extensionsRequired": ["ACME_bent_space"]}, "needs the extension ACME_bent_space"),
        ({"nodes": [{"mesh": -1}]}, r"nodes\[0\].mesh is missing or wrong"),
        ({"uri": "absent.bin"}, "absent.bin, which is not in its folder"),
        ({"uri": "../the numbers.bin"}, "not in its folder"),
        ({"nodes": [{"children": [1]}, {"children": [1]}]}, "two parents"),
        ({"accessors": [{"componentType": 5126, "count": 10**7, "type": "VEC3"}]}, "claims"),
    ],
)
def test_a_fault_is_named(load_scene, fields, cause):
    with pytest.raises(ShapeCoreError, match=cause):
        load_scene([{"mode": 5}], **fields)


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_a_seam_adds_vertices_after_the_originals(tmp_path, suffix):
    mesh, path = Mesh(SQUARE, [[0, 1, 2], [1, 3, 2]]), tmp_path / f"seam{suffix}"
    uvs, colors = np.arange(12).reshape(6, 2) / 16, np.linspace(0, 1, 12).reshape(4, 3)
    save_mesh(path, mesh, colors, uvs)
    loaded = load_mesh_file(path)
    assert_array_equal(loaded.mesh.vertices, SQUARE[[0, 1, 2, 3, 1, 2]])
    assert_array_equal(loaded.uvs, uvs)
    assert_allclose(loaded.colors[:4, :3], colors, atol=1e-6)
    theirs = trimesh.load_mesh(path, process=False)
    assert_allclose(theirs.triangles, SQUARE[mesh.triangles])


def test_a_mesh_far_from_the_origin_keeps_its_shape(tmp_path):
    vertices = SQUARE.astype(float) / 4 + [1e8, 0, -1e7]
    save_mesh(tmp_path / "far.glb", Mesh(vertices, [[0, 1, 3, 2]]))
    assert_array_equal(load_mesh(tmp_path / "far.glb").vertices, vertices)


@pytest.mark.parametrize("name", ["Fox", "Knight", "RobotExpressive"])
def test_artists_files_have_the_size_that_trimesh_finds(outside_data, name):
    path = outside_data / "assets" / f"{name}.glb"
    mesh, theirs = load_mesh(path), trimesh.load_mesh(path, process=False)
    assert len(mesh.triangles) == len(theirs.faces)
    area = trimesh.Trimesh(mesh.vertices, mesh.triangles, process=False).area
    assert area == pytest.approx(theirs.area, rel=0.01)

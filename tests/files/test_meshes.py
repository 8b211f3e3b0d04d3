import struct
from unittest.mock import Mock

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from shapecore import Mesh, ShapeCoreError, load_mesh, save_mesh
from shapecore.files.meshes import MESH_SUFFIXES, layers_held, load_mesh_file

# A quad and a triangle, with an unused vertex first.
VERTICES = [[9, 9, 9], [0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 2, 0]]
FACES = [[1, 2, 3, 4], [4, 3, 5]]
ROWS = "".join(f"{x} {y} {z}\n" for x, y, z in VERTICES)
V = "".join(f"v {row}\n" for row in ROWS.splitlines())
PLY_VERTEX = "element vertex 6\nproperty float x\nproperty float y\nproperty float z\n"
PLY_FACE = "element face 2\nproperty list uchar int vertex_indices\n"


def binary(order, face_layout, *after_face):
    faces = [struct.pack(order + face_layout % len(f), len(f), *f, *after_face) for f in FACES]
    return np.array(VERTICES, order + "f4").tobytes() + b"".join(faces)


def ply_header(encoding, elements=PLY_VERTEX + PLY_FACE):
    return f"ply\nformat {encoding} 1.0\ncomment end_header é\n{elements}end_header\n"


SPELLINGS = {
    "plain.obj": V + "f 2 3 4 5\nf 5 4 6",
    "Upper case é.OBJ": V + "f 2 3 4 5\nf 5 4 6\n",
    "windows.obj": "\ufeff" + (V + "f 2 3 4 5\nf 5 4 6\n").replace("\n", "\r\n"),
    "old mac.obj": (V + "f 2 3 4 5\nf 5 4 6\n").replace("\n", "\r"),
    "utf16.obj": (V + "f 2 3 4 5\nf 5 4 6\n").encode("utf-16"),
    "latin1.obj": ("o Bär\n" + V + "f 2 3 4 5\nf 5 4 6\n").encode("latin-1"),
    "untidy.obj": V.replace("v ", "  v\t") + "f 2 3 \\\n 4 5 # top\n\nl 1 2\nf 1 2\nf  5 4 6 \n",
    "path.obj": "mtllib C:\\maps\\\n" + V + "g top\\ \nf 2 3 4 \\ \n5\nf 5 4 6 \\",
    "old normals.obj": V + "vn -1.#IND00 0 0\nf 2 3 4 5\nf 5 4 6",
    "mixed.obj": V + "vn 0 0 1\nvt 0 0\nf 2//1 3//1 4// 5\nf 5/1/1 4/1 6/1/\n",
    "backwards.obj": V.replace("v 0.5", "f -4 -3 -2 -1\nv 0.5") + "f -2 -3 -1\n",
    "plain.off": "OFF\n6 2 0\n" + ROWS + "4 1 2 3 4\n3 4 3 5\n",
    "glued.off": "OFF6 2 0\n" + ROWS + "4 1 2 3 4 255 0 0\n3 4 3 5\n",
    "bare.off": "# no keyword\n\n6 2\n" + ROWS + "4 1 2 3 4\n3 4 3 5",
    "geomview.off": b"OFF BINARY\n" + struct.pack(">3i", 6, 2, 0) + binary(">", "i%dii", 0),
    "little.off": b"OFF BINARY\n" + struct.pack("<3i", 6, 2, 0) + binary("<", "i%di"),
    "text.ply": ply_header("ascii") + ROWS + "4 1 2 3 4\n3 4 3 5\n",
    "faces first.ply": ply_header("ascii", PLY_FACE + PLY_VERTEX) + "4 1 2 3 4\n3 4 3 5\n" + ROWS,
    "nan.ply": ply_header("ascii", PLY_VERTEX + "property float nx\nproperty float ny\n" + PLY_FACE)
    + ROWS.replace("\n", " -1.#IND00 -nan(ind)\n")
    + "4 1 2 3 4\n3 4 3 5\n",
    "nan.off": "NOFF\n6 2 0\n"
    + ROWS.replace("\n", " 1.#QNAN nan(snan) 0\n")
    + "4 1 2 3 4\n3 4 3 5",
    "big.ply": ply_header("binary_big_endian").encode() + binary(">", "B%di"),
    "windows.ply": ply_header("binary_little_endian").replace("\n", "\r\n").encode()
    + binary("<", "B%di"),
}

FAULTS = {
    "empty.obj": ("", "is empty"),
    "points.obj": (V, "no faces"),
    "nan.obj": (V + "v nan 0 0\nf 1 2 3", "Vertex 6 .* not a finite place"),
    "range.obj": (V + "f 1 2 7", "vertex 7.* 1 to 6"),
    "zero.obj": (V + "f 0 1 2", "vertex 0.* 1 to 6"),
    "commas.obj": ("v 0,5 0 0\n" + V + "f 1 2 3", "'0,5' stands where a number should"),
    "short.obj": ("v 0 0\n" + V + "f 1 2 3", "fewer than 3 coordinates"),
    "pointer.obj": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "cut.off": ("OFF\n6 2 0\n" + ROWS, "less than its header claims"),
    "huge.off": ("OFF\n6 2000000000 0\n" + ROWS, "limits are"),
    "cloud.ply": (ply_header("ascii", PLY_VERTEX) + ROWS, "no faces"),
    "range.ply": (ply_header("ascii") + ROWS + "3 1 2 6\n3 4 3 5", "vertex 6"),
    "long.ply": (ply_header("ascii") + ROWS * 2 + "3 1 2 3\n3 4 3 5", "more numbers"),
    "claims.ply": (
        ply_header("binary_big_endian").replace("vertex 6", "vertex 50000000"),
        "less than its header claims",
    ),
    "claims.stl": (bytes(80) + struct.pack("<I", 10**7) + bytes(50), "less than its header"),
    "scene.fbx": ("Kaydara", r"Use \.obj, \.ply"),
}


def written(folder, name, contents):
    path = folder / name
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_files_own_vertices_and_polygons(tmp_path, name):
    mesh = load_mesh(written(tmp_path, name, SPELLINGS[name]))
    assert mesh.vertices.tolist() == VERTICES
    assert [face.tolist() for face in mesh.faces] == FACES


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_with_its_file(tmp_path, name):
    contents, cause = FAULTS[name]
    with pytest.raises(ShapeCoreError, match=f"{name}.*{cause}"):
        load_mesh(written(tmp_path, name, contents))


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
def test_triangle_strips_are_read_facing_one_way(tmp_path, encoding):
    strips = [9, 1, 2, 4, 3, 3, -1, 4, 3, 5, 3, 0, 1, 4]
    body = (ROWS + " ".join(map(str, strips))).encode()
    if encoding != "ascii":
        body = np.array(VERTICES, "<f4").tobytes() + np.array(strips, "<i4").tobytes()
    elements = PLY_VERTEX + "element tristrips 2\nproperty list int int vertex_indices\n"
    mesh = load_mesh(written(tmp_path, "s.ply", ply_header(encoding, elements).encode() + body))
    assert mesh.faces.tolist() == [[1, 2, 4], [2, 3, 4], [4, 3, 5], [0, 1, 4]]


@pytest.mark.parametrize("bug", [TypeError, AttributeError, IndexError, ValueError])
def test_our_own_bug_is_not_blamed_on_the_file(tmp_path, monkeypatch, bug):
    monkeypatch.setattr("shapecore.files.formats.obj._corners", Mock(side_effect=bug))
    with pytest.raises(bug):
        load_mesh(written(tmp_path, "plain.obj", SPELLINGS["plain.obj"]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ShapeCoreError, match=r"absent\.obj: No such file"):
        load_mesh(tmp_path / "absent.obj")


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".off"])
@pytest.mark.parametrize("has_seams", [False, True])
def test_saving_keeps_every_digit_polygon_and_layer(tmp_path, suffix, has_seams):
    random = np.random.default_rng(0)
    faces = [random.permutation(300)[:size] for size in [*random.integers(3, 6, 50), 200]]
    mesh = Mesh(random.normal(1e6, 1, (300, 3)), faces)
    uvs = random.random((len(mesh.corner_vertices), 2))
    layers = {
        "colors": random.random((300, 3)),
        "uvs": uvs if has_seams else uvs[mesh.corner_vertices],
        "face_colors": random.random((51, 4)),
    }
    path = tmp_path / f"mesh{suffix}"
    layers = {name: layers[name] for name in layers_held(path)}
    save_mesh(path, mesh, **layers)
    loaded = load_mesh_file(path)
    assert loaded.mesh.fingerprint == mesh.fingerprint
    for name, rows in layers.items():
        tolerance = 1e-7 if name == "uvs" else 0.51 / 255
        assert_allclose(getattr(loaded, name)[:, : rows.shape[1]], rows, atol=tolerance)


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_trimesh_reads_what_we_write(tmp_path, suffix):
    sphere, path = trimesh.creation.icosphere(2), tmp_path / f"mesh{suffix}"
    colors = (sphere.vertices + 1) / 2 if layers_held(path) else None
    save_mesh(path, Mesh(sphere.vertices, sphere.faces), colors)
    assert_allclose(trimesh.load_mesh(path, process=False).triangles, sphere.triangles, atol=1e-7)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *((suffix, {}) for suffix in (".obj", ".ply", ".off", ".stl", ".glb")),
        (".ply", {"encoding": "ascii"}),
        (".stl", {"file_type": "stl_ascii"}),
    ],
)
def test_we_read_what_trimesh_writes(tmp_path, suffix, options):
    sphere = trimesh.creation.icosphere(4)  # enough for several blocks of text
    data = sphere.export(**{"file_type": suffix[1:], **options})
    mesh = load_mesh(written(tmp_path, f"mesh{suffix}", data))
    assert_allclose(mesh.vertices[mesh.triangles], sphere.triangles, atol=1e-7)
    assert len(mesh.vertices) == (sphere.faces.size if suffix == ".stl" else len(sphere.vertices))


def test_obj_uvs_are_on_corners(tmp_path):
    text = V + "vt 0.25 0.5\nvt 0.75\nf 2/2 3/1 4/-1 5/-2\nf 5//1 4//1 6//1\n"
    uvs = load_mesh_file(written(tmp_path, "uvs.obj", text)).uvs
    assert_array_equal(uvs, [[0.75, 0], [0.25, 0.5]] * 2 + [[0, 0]] * 3)


@pytest.mark.parametrize(
    ("name", "layers", "cause"),
    [
        ("mesh.stl", {"colors": np.ones((6, 3))}, "cannot hold colors"),
        ("mesh.ply", {"uvs": np.ones((6, 2))}, "a row for each corner"),
        ("mesh.ply", {"colors": np.full((6, 3), np.nan)}, "NaN"),
        ("mesh.png", {}, "not named as a mesh file"),
    ],
)
def test_a_layer_is_never_dropped_or_garbled(tmp_path, name, layers, cause):
    with pytest.raises(ShapeCoreError, match=cause):
        save_mesh(tmp_path / name, Mesh(VERTICES, FACES), **layers)
    assert not any(tmp_path.iterdir())


def test_other_programs_files_load_with_their_own_counts(outside_data):
    paths = [*outside_data.glob("formats/*/*"), *outside_data.glob("poses/*-01.obj")]
    paths = [p for p in paths if p.suffix.lower() in MESH_SUFFIXES and "points" not in p.name]
    meshes = {path.name: load_mesh(path) for path in paths}
    assert len(meshes["assimp_spider.obj"].vertices) == 762
    assert len(meshes["pmp-library_beetle.off"].vertices) == 5105
    assert len(meshes["cat-01.obj"].vertices) == 7207
    text, big = (meshes[f"happly_platonic_shelf_{kind}.ply"] for kind in ("ascii", "big_endian"))
    assert text.topology_fingerprint == big.topology_fingerprint

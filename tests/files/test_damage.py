"""Randomly damaged files either load as something sound or raise ShapeCoreError.

Each case runs this file as a child with capped memory and processor time, so that a reader which
believes a damaged count is killed, rather than the test run.
"""

import io
import json
import os
import re
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

import shapecore
from shapecore.files import meshes, tables, values

TRIALS = int(os.environ.get("SHAPECORE_DAMAGE_TRIALS", 250))
MEMORY_CAP = 2 << 30
SECONDS_CAP = 30 + TRIALS // 5
ODD_NUMBERS = [b"-1", b"0", b"0.5", b"19999999", b"4294967295", b"9" * 30, b"1e999", b"nan", b""]
ODD_JSON = [None, -1, 0, 0.5, 10**7, 10**30, "", "x", [], [[]], {}, True]

PYRAMID = shapecore.Mesh(
    [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 0.5, 1]],
    [[3, 2, 1, 0], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
)
TEXT_PLY = """ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y
property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header
0 0 0\n1 0 0\n1 1 0\n0 1 1\n3 0 1 2\n4 0 1 2 3\n"""
TEXT_STL = """solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0
endloop\nendfacet\nendsolid\n"""


def damaged_bytes(data, random):
    start = random.integers(len(data))
    end = start + random.integers(1, 20)
    match random.integers(6):
        case 0:
            return data[:start]
        case 1:
            return data[:start] + data[end:]
        case 2:
            return data[:end] + data[start:]
        case 3:
            return data[:start] + random.bytes(1) + data[start + 1 :]
        case 4:
            return data[:start] + random.choice([b"\xff" * 4, b"\x7f" * 4]) + data[start + 4 :]
    numbers = [found.span() for found in re.finditer(rb"\d+", data[:5000])] or [(start, end)]
    start, end = numbers[random.integers(len(numbers))]
    return data[:start] + ODD_NUMBERS[random.integers(len(ODD_NUMBERS))] + data[end:]


def damaged_json(value, random):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return ODD_JSON[random.integers(len(ODD_JSON))]
    key = list(value if isinstance(value, dict) else range(len(value)))[random.integers(len(value))]
    value[key] = damaged_json(value[key], random)
    return value


def damaged_array(array, random):
    with np.errstate(all="ignore"):
        odd = [array.ravel()[1:], array[None], array.T, array.astype(bool), array * np.nan]
        odd += [array * 0, array.astype(int) - 1, array.astype(int) + 10**6, array.ravel()[:0]]
    return odd[random.integers(len(odd))]


def repacked(data, random):
    """An archive with one member changed and right checksums, as a faulty writer would make."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        chosen = random.choice([*old.namelist(), "header.json", "header.json"])
        for name in old.namelist():
            with new.open(name, "w") as member:
                if name != chosen:
                    member.write(old.read(name))
                elif random.random() < 0.3:
                    member.write(damaged_bytes(old.read(name), random))
                elif name == "header.json":
                    header = damaged_json(json.loads(old.read(name)), random)
                    member.write(json.dumps(header).encode())
                else:
                    np.save(member, damaged_array(np.load(old.open(name)), random))
    return file.getvalue()


def damaged(path, data, random):
    if data.startswith(b"PK") and random.random() < 0.7:
        return repacked(data, random)
    if path.suffix == ".gltf" and random.random() < 0.7:
        return json.dumps(damaged_json(json.loads(data), random)).encode()
    return damaged_bytes(data, random)


def load_and_use_mesh(path):
    contents = meshes.load_mesh_file(path)
    assert np.isfinite(contents.mesh.vertices[contents.mesh.triangles]).all()
    for layer in (contents.colors, contents.uvs, contents.face_colors):
        assert layer is None or np.isfinite(layer).all()


def mesh_files(folder):
    layers = {"colors": np.eye(5, 3), "uvs": np.eye(16, 2), "face_colors": np.eye(5, 4)}
    for path in (folder / f"pyramid{suffix}" for suffix in meshes.MESH_SUFFIXES):
        meshes.save_mesh(path, PYRAMID, **{name: layers[name] for name in meshes.layers_held(path)})
    (folder / "text.ply").write_text(TEXT_PLY)
    (folder / "text.stl").write_text(TEXT_STL)
    (folder / "strips.ply").write_text(TEXT_PLY.replace("face", "tristrips"))
    scene = json.loads((folder / "pyramid.gltf").read_text())
    scene["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 0}]
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}
    scene["nodes"][0] |= {"weights": [0.5], "rotation": [0, 0, 0, 1], "extensions": instances}
    (folder / "instances.gltf").write_text(json.dumps(scene))
    numbers = np.array([3, 1, 0, *np.eye(3, dtype="f4").view("i4").ravel(), 3, 0, 1, 2, 0], ">i4")
    (folder / "binary.off").write_bytes(b"OFF BINARY\n" + numbers.tobytes())
    return dict.fromkeys(sorted(folder.iterdir()), load_and_use_mesh)


def table_files(folder):
    tables.write_landmarks(folder / "landmarks.csv", {"cat": {"nose": 1, "tail": 2030}})
    (folder / "labels.cla").write_text("PSB 1\n2 3\n\nant 0 2\n8\n3\n\nvase 0 1\n5\n")
    for name in ("values.npy", "values.csv"):
        values.save_values(folder / name, values.Values(np.eye(3)))
    readers = [tables.read_labels, tables.read_landmarks, values.load_values, values.load_values]
    return dict(zip(sorted(folder.iterdir()), readers, strict=True))


def stored_files(folder):
    """A fresh correspondence, and the frozen file of each other format."""

    def use_correspondence(path):
        found = shapecore.Correspondence.load(path, PYRAMID, PYRAMID)
        assert np.isfinite(found.transfer(PYRAMID.vertices)).all()

    def use_index(path):
        assert np.isfinite(shapecore.Index.load(path).distances()).all()

    shapecore.Correspondence.from_vertices(PYRAMID, PYRAMID, np.arange(5)).save(folder / "match")
    cases = {folder / "match": use_correspondence}
    readers = {
        "index": use_index,
        "retrieval model": shapecore.RetrievalModel.load,
        "descriptor model": shapecore.DescriptorModel.load,
    }
    for frozen in filter(zipfile.is_zipfile, sorted(Path(__file__).parents[1].glob("stored/*.*"))):
        with zipfile.ZipFile(frozen) as bundle:
            kind = json.loads(bundle.read("header.json"))["kind"]
        if kind in readers:
            (folder / frozen.name).write_bytes(frozen.read_bytes())
            cases[folder / frozen.name] = readers.pop(kind)
    assert not readers, f"tests/stored has no {list(readers)}"
    return cases


def damage_all(cases):
    for path, read in cases.items():
        read(path)
        sound, refused = path.read_bytes(), 0
        for seed in range(TRIALS):
            path.write_bytes(damaged(path, sound, np.random.default_rng(seed)))
            try:
                read(path)
            except shapecore.ShapeCoreError as problem:
                assert not isinstance(problem.__cause__, MemoryError), (path.name, seed)
                refused += 1
            except Exception as problem:
                raise AssertionError(f"{path.name} with seed {seed}") from problem
        assert refused > TRIALS / 10, path.name


@pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")
@pytest.mark.parametrize("files", ["mesh_files", "table_files", "stored_files"])
def test_damage_never_gets_past_our_error(tmp_path, files):
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    child = [sys.executable, __file__, files, tmp_path]
    done = subprocess.run(child, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
    warnings.simplefilter("error", RuntimeWarning)
    damage_all(globals()[sys.argv[1]](Path(sys.argv[2])))

"""Meshes that move: a folder with a file for each frame, point caches, and glTF morph targets."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shapecore.errors import FileError
from shapecore.files.contents import MeshFile
from shapecore.files.disk import PathLike, atomic_write, explained
from shapecore.files.formats.gltf_schema import Json
from shapecore.files.formats.gltf_skins import with_skin
from shapecore.files.formats.gltf_writing import FLOAT, VERTEX_BUFFER
from shapecore.files.meshes import MESH_SUFFIXES
from shapecore.files.skinned import as_scene, original_vertices, save_built
from shapecore.surface import geometry
from shapecore.surface.welding import weld

POINT_CACHE = ".pc2"


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "frame_9" before "frame_10"."""
    pieces = re.split(r"([0-9]+)", name.casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def frame_files(folder: Path) -> list[Path]:
    """The mesh files in a folder, in the order of the numbers in their names. Raises FileError."""
    try:
        files = [one for one in folder.iterdir() if one.suffix.lower() in MESH_SUFFIXES]
    except OSError as problem:
        raise FileError(f"Cannot list the folder {folder}: {explained(problem)}") from problem
    shown = (one for one in files if not one.name.startswith("."))
    return sorted(shown, key=lambda one: natural_order(one.name))


def save_point_cache(path: PathLike, frames: np.ndarray) -> None:
    """Writes (frames, vertices, 3) as PC2, for a Mesh Cache modifier. Raises FileError."""
    header = struct.pack("<12siiffi", b"POINTCACHE2", 1, frames.shape[1], 0, 1, len(frames))
    with atomic_write(path) as file:
        file.write(header)
        for frame in frames:
            file.write(frame.astype("<f4").tobytes())


def save_morphing(
    path: Path, contents: MeshFile, frames: np.ndarray, rate: float, origin: Path | None = None
) -> None:
    """Writes glTF in which the mesh plays (frames, vertices, 3), at `rate` frames a second.

    `origin` is the file that it was loaded from, whose materials are kept. Raises FileError.
    """
    mesh, points = contents.mesh, weld(contents.mesh).point_of_vertex

    def layers(vertices: np.ndarray) -> dict[str, np.ndarray]:
        areas = geometry.area_vectors(vertices.astype(float), mesh.triangles)
        normals = geometry.sum_at_vertices(points[mesh.triangles], areas, points.max() + 1)
        return {"POSITION": vertices, "NORMAL": geometry.unit(normals + 1e-30)[points]}

    with as_scene(contents, origin) as scene:
        built, rows = with_skin(scene, None), original_vertices(scene, len(mesh.vertices))
        counts = [scene.accessors.count(part.attributes["POSITION"]) for part, _ in scene.copies()]
        pieces, rest = np.split(rows, np.cumsum(counts)[:-1]), layers(frames[0])

        def added(values: dict[str, np.ndarray]) -> list[dict[str, int]]:
            return [
                {
                    name: built.accessor(one[at], FLOAT, VERTEX_BUFFER)
                    for name, one in values.items()
                }
                for at in pieces
            ]

        offsets = ({name: one - rest[name] for name, one in layers(at).items()} for at in frames)
        stored = zip(added(rest), *map(added, offsets), strict=True)
        meshes = built.document["meshes"]
        unfilled: dict[int, Iterator[Json]] = {}
        for (part, _), (attributes, *targets) in zip(scene.copies(), stored, strict=True):
            if part.node not in unfilled:
                unfilled[part.node] = iter(meshes[len(unfilled)]["primitives"])
            for _ in part.primitives:
                primitive = next(unfilled[part.node])
                kept = {k: v for k, v in primitive["attributes"].items() if k != "TANGENT"}
                primitive.update(attributes=kept | attributes, targets=targets)
        for one in (*meshes, *built.document["nodes"]):
            one.pop("weights", None)
            one.pop("extras", None)  # they name the morph targets that it had

        nodes, weights = list(range(len(meshes))), np.eye(len(frames), dtype="f4").ravel()
        times = np.arange(len(frames)) / rate
        animation = {
            "name": path.stem,
            "samplers": [{"input": built.accessor(times), "output": built.accessor(weights)}],
            "channels": [{"sampler": 0, "target": {"node": n, "path": "weights"}} for n in nodes],
        }
        built.add("animations", animation)
        built.document["scene"] = built.add("scenes", {"nodes": nodes})
        save_built(path, built, scene.folder)

"""The meshes that cases work on: a few poses of one character, at a chosen vertex count."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import shapecore

MOST_POSES = 4
SAMPLE_KIND = "cat"


@dataclass(frozen=True)
class Workload:
    folder: Path

    @property
    def poses(self) -> list[Path]:
        """Two to four PLY files. The first is the source and the second the target."""
        return sorted(self.folder.glob("pose*.ply"))

    @property
    def landmarks(self) -> Path:
        """A landmark table for the poses, which is empty if the user's folder had none."""
        return self.folder / "landmarks.csv"

    def pair(self) -> tuple[shapecore.Mesh, shapecore.Mesh]:
        """The source and the target, freshly loaded."""
        return shapecore.load_mesh(self.poses[0]), shapecore.load_mesh(self.poses[1])

    def output(self, name: str) -> Path:
        """A place to write to."""
        (self.folder / "output").mkdir(exist_ok=True)
        return self.folder / "output" / name


def resized(mesh: shapecore.Mesh, count: int) -> shapecore.Mesh:
    """About `count` vertices: decimated to that over a power of 4, and then subdivided."""
    from fast_simplification import simplify
    from trimesh import Trimesh

    welded = Trimesh(mesh.vertices, mesh.triangles)
    splits = max(math.ceil(math.log(2 * count / len(welded.faces), 4)), 0)
    light = simplify(welded.vertices, welded.faces, target_count=2 * count // 4**splits)
    surface = Trimesh(*light, validate=True)
    for _ in range(splits):
        surface = surface.subdivide()
    return shapecore.Mesh(surface.vertices, surface.faces)


def make_workload(folder: Path, count: int, given: Path | None) -> None:
    """From the first meshes in the folder `given`, or from samples. A count of 0 keeps sizes."""
    from scipy.spatial import KDTree

    from shapecore.files.meshes import MESH_SUFFIXES
    from shapecore.files.tables import read_landmarks, write_landmarks
    from shapecore.samples.export import export_samples

    table = (given or folder / "samples") / "landmarks.csv"
    if given is None:
        export_samples(table.parent)
        given = table.parent / SAMPLE_KIND
    paths = sorted(path for path in given.glob("*") if path.suffix.lower() in MESH_SUFFIXES)
    if len(paths) < 2:
        sys.exit(f"{given} needs two mesh files of one character.")
    marked, carried = read_landmarks(table) if table.exists() else {}, {}
    for number, path in enumerate(paths[:MOST_POSES]):
        mesh = shapecore.load_mesh(path)
        made = resized(mesh, count) if count else mesh
        shapecore.save_mesh(folder / f"pose{number}.ply", made)
        if named := marked.get(path.stem) or marked.get(path.name):
            nearest = KDTree(made.vertices).query(mesh.vertices[list(named.values())])[1]
            carried[f"pose{number}"] = dict(zip(named, nearest, strict=True))
    write_landmarks(Workload(folder).landmarks, carried)


if __name__ == "__main__":
    make_workload(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]) if sys.argv[3] else None)

"""A head matched beside trimesh's non-rigid ICP: `python -m benchmarks.heads [SOURCE TARGET]`.

By default the heads are the two samples, subdivided to a production head's size. They must overlap
and face one way, which only trimesh needs. It gets its quickest setting, closest vertices.
"""

import sys
import time

import numpy as np
import trimesh
from scipy.spatial import KDTree

from shapecore import Mesh, load_mesh, match
from shapecore.samples import load_sample_with_truth
from shapecore.surface import geometry


def finer(name: str) -> tuple[Mesh, np.ndarray]:
    """A sample with four times the faces, and where each of its vertices lies on "head"."""
    sample = load_sample_with_truth(name)
    (vertices, faces), (truth, _) = (
        trimesh.remesh.subdivide(one, sample.mesh.triangles)
        for one in (sample.mesh.vertices, sample.rest_positions)
    )
    return Mesh(vertices, faces), truth


def with_shapecore(source: Mesh, target: Mesh) -> np.ndarray:
    return match(source, target).transfer(source.vertices)


def with_trimesh(source: Mesh, target: Mesh) -> np.ndarray:
    meshes = (
        trimesh.Trimesh(one.vertices, one.triangles, process=False) for one in (source, target)
    )
    laid = trimesh.registration.nricp_amberg(*meshes, use_faces=False)
    return source.vertices[KDTree(laid).query(target.vertices)[1]]


def main() -> None:
    if sys.argv[1:]:
        (source, target), truth = map(load_mesh, sys.argv[1:]), None
    else:
        (source, _), (target, truth) = finer("head"), finer("other_head")
    size = np.sqrt(geometry.length(geometry.area_vectors(source.vertices, source.triangles)).sum())
    print(f"{len(source.vertices):,} and {len(target.vertices):,} vertices")
    for name, method in (("ShapeCore", with_shapecore), ("nricp_amberg", with_trimesh)):
        times = []
        for _ in range(3):
            start = time.perf_counter()
            places = method(source, target)
            times.append(time.perf_counter() - start)
        error = np.nan if truth is None else 100 * geometry.length(places - truth).mean() / size
        print(f"{name}: {np.median(times):.2f} s, error {error:.2f}")


if __name__ == "__main__":
    main()

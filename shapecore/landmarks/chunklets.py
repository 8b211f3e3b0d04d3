"""Chunklets all over the surface, where the paper has them only at landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shapecore.errors import LandmarkError
from shapecore.landmarks.carrying import share_vertices
from shapecore.landmarks.poses import MarkedPoses, named_pairs
from shapecore.matching.match import match
from shapecore.matching.side_names import twin_pairs
from shapecore.matching.symmetry import symmetry
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import PreparedMesh

# More places make the atlas finer, and the stored model larger.
PLACES = 1200
# The length that a unit normal counts for, which keeps surfaces apart where they touch.
NORMAL_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Chunklets:
    cells: np.ndarray  # (poses, places) the working point of each place in each pose
    twin_cells: np.ndarray | None  # the same for each place's mirror twin, if there are two sides


def dense_chunklets(poses: MarkedPoses, progress: Progress | None = None) -> Chunklets:
    """Places spread over the reference pose, and found on the others by matches with landmarks."""
    reference, marks = poses.meshes[poses.reference], poses.landmarks[poses.reference]
    steps = len(poses.meshes) + 1
    cells = []
    for pose, ready in enumerate(poses.meshes):
        stage(progress)(pose / steps, "Matching the poses")
        pairs, oriented = named_pairs(marks, poses.landmarks[pose]), _oriented_vertices(ready)
        if not share_vertices(reference, ready, pairs):
            try:
                oriented = match(reference, ready, pairs or None).inverse().transfer(oriented)
            except LandmarkError as problem:
                both = f"{poses.pose_names[pose]} and {poses.pose_names[poses.reference]}"
                raise LandmarkError(f"On {both}: {problem}") from problem
        cells.append(_cells_reached(reference, ready, oriented))

    stage(progress)(1 - 1 / steps, "Finding left and right")
    mirror = symmetry(reference, marks)
    # Drawn by mass, so that surface buried under other parts is left out.
    mass = reference.laplacian[1]
    places = np.unique(np.searchsorted(np.cumsum(mass), (np.arange(PLACES) + 0.5) / PLACES))
    everywhere = np.array(cells)
    if not (mirror.trusted or twin_pairs(list(marks))):
        return Chunklets(everywhere[:, places], None)
    twins = _cells_reached(reference, reference, mirror.transfer(_oriented_vertices(reference)))
    return Chunklets(everywhere[:, places], everywhere[:, twins[places]])


def _oriented_vertices(ready: PreparedMesh) -> np.ndarray:
    """(vertices, 6) places and weighted normals."""
    welded = ready.welded
    return np.c_[welded.points, NORMAL_WEIGHT * welded.normals][welded.point_of_vertex]


def _cells_reached(start: PreparedMesh, end: PreparedMesh, oriented: np.ndarray) -> np.ndarray:
    """For each working point of `start`, that of `end`, given where the vertices go."""
    faces, barycentric = places_on_mesh(start)
    arrivals = np.einsum("ij,ijk->ik", barycentric, oriented[start.mesh.triangles[faces]])
    options = np.c_[end.surface.points, NORMAL_WEIGHT * end.surface.normals]
    return KDTree(options).query(arrivals)[1]


def places_on_mesh(ready: PreparedMesh) -> tuple[np.ndarray, np.ndarray]:
    """For each working point, a row of the mesh's triangles and barycentric coordinates."""
    fine = ready.surface.fine
    points = fine.on_mesh(ready.mesh, fine.at(ready.surface.samples))
    return points.triangles, points.barycentric

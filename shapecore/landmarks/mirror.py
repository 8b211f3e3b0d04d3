"""Each vertex's twin on the other side of a character."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import KDTree

from shapecore.landmarks.names import twin_name
from shapecore.landmarks.poses import Landmarks, require_on_mesh
from shapecore.landmarks.raw import Untrained
from shapecore.matching.match import match
from shapecore.progress import Progress
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.welding import WeldedSurface

# A plane is a mirror if it takes this share of the vertices to within SAME_PLACE of others.
SYMMETRIC_SHARE = 0.9
SAME_PLACE = 1e-3
PROBES = 500
# How far, at unit area, the artist's twins may lie from each other's reflection.
TWIN_SLACK = 0.1


@dataclass(frozen=True, eq=False)
class Mirror:
    twins: np.ndarray  # (n,) for each vertex, the vertex opposite
    trusted: bool  # False if the shape may have no two sides


def find_mirror(
    mesh: AnyMesh, landmarks: Landmarks | None = None, progress: Progress | None = None
) -> Mirror:
    """By reflection if the mesh is symmetric in space, and in any other pose by a mirrored match.

    Twins among `landmarks`, such as "ear.L" and "ear.R", guide it.
    """
    ready, landmarks = as_prepared(mesh), landmarks or {}
    require_on_mesh(landmarks, ready.mesh, "the mesh")
    pairs = {
        name: (at, landmarks[twin])
        for name, at in landmarks.items()
        if (twin := twin_name(name)) and twin in landmarks
    }
    reflected = _reflection(ready.welded, np.array([*pairs.values()], np.intp).reshape(-1, 2))
    if reflected is not None:
        return Mirror(reflected, trusted=True)
    # In a stride, the mirror image fits best with each leg on itself. Handedness says otherwise.
    found = match(ready, ready, pairs or None, Untrained(), mirrored=True, progress=progress)
    return Mirror(found.transfer(np.arange(len(ready.mesh.vertices))), found.trusted)


def _reflection(welded: WeldedSurface, twins: np.ndarray) -> np.ndarray | None:
    points, point_of_vertex = welded.points, welded.point_of_vertex
    tree = KDTree(points, balanced_tree=False)
    probes = points[:: max(len(points) // PROBES, 1)]
    one, other = points[point_of_vertex[twins.T]]
    for plane in _planes(welded):
        images = _reflected(probes, *plane)
        gaps = tree.query(images, distance_upper_bound=2 * SAME_PLACE)[0]
        is_sheet = np.median(geometry.length(images - probes)) < SAME_PLACE
        fits_twins = (geometry.length(_reflected(one, *plane) - other) < TWIN_SLACK).all()
        if np.mean(gaps < SAME_PLACE) >= SYMMETRIC_SHARE and fits_twins and not is_sheet:
            vertex_of_point = np.unique(point_of_vertex, return_index=True)[1]
            return vertex_of_point[tree.query(_reflected(points, *plane))[1]][point_of_vertex]
    return None


def _planes(welded: WeldedSurface) -> Iterator[tuple[np.ndarray, float]]:
    """Normals and offsets of likely mirrors. Artists model about x = 0, so that comes first."""
    yield np.array([1.0, 0, 0]), -welded.centre[0] / welded.scale
    axes = eigh(welded.points.T @ (welded.points * welded.areas[:, None]))[1]
    for normal in (*np.eye(3), *axes.T):
        yield normal, 0.0


def _reflected(points: np.ndarray, normal: np.ndarray, offset: float) -> np.ndarray:
    return points - 2 * np.outer(points @ normal - offset, normal)

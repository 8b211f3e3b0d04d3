"""Poses of one character with their landmarks, checked and in one table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.errors import LandmarkError, MeshError
from shapecore.files.error_context import naming_the_faulty
from shapecore.landmarks.proxy import proxies
from shapecore.maps.face_points import Landmark, located, nearest_vertex, on_fine_surface
from shapecore.matching.hints import Landmarks, require_on
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geodesics
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints

MOST_POSES = 200
MOST_LANDMARKS = 1000


@dataclass(frozen=True, eq=False)
class MarkedPoses:
    meshes: Sequence[PreparedMesh]
    pose_names: Sequence[str]
    landmarks: Sequence[Landmarks]
    misplaced: tuple[tuple[str, str], ...] = ()  # (pose name, landmark name) taken out

    @cached_property
    def names(self) -> list[str]:
        """Of all landmarks, misplaced ones included."""
        given = {name for marks in self.landmarks for name in marks}
        return sorted(given | {name for _, name in self.misplaced})

    @cached_property
    def present(self) -> np.ndarray:
        """(poses, names) whether the pose has the landmark."""
        return np.array([[name in marks for name in self.names] for marks in self.landmarks], bool)

    @property
    def reference(self) -> int:
        """The first pose with the most landmarks."""
        return int(self.present.sum(axis=1).argmax())

    @cached_property
    def cells(self) -> np.ndarray:
        """(poses, names) each landmark's working point. That of a missing one means nothing."""
        return np.array(
            [
                working_points(ready, located(ready, [marks.get(name, 0) for name in self.names]))
                for ready, marks in zip(self.meshes, self.landmarks, strict=True)
            ]
        )

    def distances(self, pose: int) -> np.ndarray:
        """(names, working points) along the surface, at unit area."""
        return geodesics.distances(self.meshes[pose].surface.graph, self.cells[pose])


def marked_poses(
    meshes: Sequence[AnyMesh],
    landmarks: Sequence[Landmarks] | None,
    pose_names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> MarkedPoses:
    """The table, with every mesh's spectrum computed. Messages call a pose by its name."""
    if isinstance(meshes, AnyMesh | Mapping) or not 0 < len(meshes) <= MOST_POSES:
        raise MeshError(f"Give a list of 1 to {MOST_POSES} meshes, each a pose of one character.")
    landmarks = [{}] * len(meshes) if landmarks is None else landmarks
    pose_names = [f"mesh {at}" for at in range(len(meshes))] if pose_names is None else pose_names
    if not len(meshes) == len(landmarks) == len(pose_names):
        raise LandmarkError(f"Give one dict of landmarks for each of the {len(meshes)} meshes.")
    ready = [as_prepared(mesh) for mesh in meshes]
    for mesh, marks, pose_name in zip(ready, landmarks, pose_names, strict=True):
        require_on_mesh(marks, mesh.mesh, pose_name)
    if len({name for marks in landmarks for name in marks}) > MOST_LANDMARKS:
        raise LandmarkError(f"There are over {MOST_LANDMARKS} landmarks. About 40 are enough.")

    stage(progress)(0, "Preparing the poses")
    with naming_the_faulty(zip(pose_names, (one.mesh for one in ready), strict=True)):
        light = proxies(ready)
        for done, proxy in enumerate(light):
            stage(progress)(done / len(ready), "Preparing the poses")
            proxy.ready.basis()
    restricted = [proxy.restricted(own) for proxy, own in zip(light, landmarks, strict=True)]
    return MarkedPoses([proxy.ready for proxy in light], pose_names, restricted)


def require_on_mesh(landmarks: Landmarks, mesh: Mesh, mesh_name: str) -> None:
    """Raises LandmarkError unless these are named landmarks that the mesh can have."""
    if not isinstance(landmarks, Mapping) or not all(isinstance(name, str) for name in landmarks):
        raise LandmarkError(f'The landmarks of {mesh_name} must be a dict like {{"nose": 12}}.')
    for name, landmark in landmarks.items():
        require_on(mesh, landmark, f"The landmark '{name}'", mesh_name)


def named_pairs(on_source: Landmarks, on_target: Landmarks) -> dict[str, tuple[Landmark, Landmark]]:
    """The landmarks that both meshes have, as `match` takes them."""
    return {name: (at, on_target[name]) for name, at in on_source.items() if name in on_target}


def nearest_vertices(landmarks: Landmarks) -> dict[str, int]:
    """The landmarks, rounded to vertices."""
    return {name: nearest_vertex(landmark) for name, landmark in landmarks.items()}


def working_points(ready: PreparedMesh, points: SurfacePoints) -> np.ndarray:
    """For points on the mesh's triangles, the working points whose cells they are in."""
    fine = ready.surface.fine
    return ready.surface.cells[on_fine_surface(fine, ready.mesh, points).nearest(fine.triangles)]

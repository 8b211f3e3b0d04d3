"""Poses of one character with their landmarks, checked and in one table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shapecore.errors import LandmarkError, MeshError
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geodesics
from shapecore.surface.mesh import Mesh

Landmarks = Mapping[str, int]
"""One mesh's landmarks: {name: vertex}."""

MOST_POSES = 200
MOST_LANDMARKS = 1000
MISSING = -1


@dataclass(frozen=True, eq=False)
class MarkedPoses:
    meshes: Sequence[PreparedMesh]
    pose_names: Sequence[str]
    names: Sequence[str]
    vertices: np.ndarray  # (poses, names), or MISSING
    misplaced: tuple[tuple[str, str], ...] = ()  # (pose name, landmark name) taken out

    @property
    def present(self) -> np.ndarray:
        """(poses, names) whether the pose has the landmark."""
        return self.vertices != MISSING

    @property
    def fullest(self) -> int:
        """The first pose with the most landmarks."""
        return int(self.present.sum(axis=1).argmax())

    def cells(self, pose: int) -> np.ndarray:
        """(names,) each landmark's working point. That of a missing one means nothing."""
        return self.meshes[pose].surface.cell_of_vertex[self.vertices[pose]]

    def distances(self, pose: int) -> np.ndarray:
        """(names, working points) along the surface, at unit area."""
        return geodesics.distances(self.meshes[pose].surface.graph, self.cells(pose))

    def landmarks(self, pose: int) -> dict[str, int]:
        marked = np.flatnonzero(self.present[pose])
        return {self.names[at]: int(self.vertices[pose, at]) for at in marked}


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
    names = sorted({name for marks in landmarks for name in marks})
    if len(names) > MOST_LANDMARKS:
        raise LandmarkError(f"There are over {MOST_LANDMARKS} landmarks. About 40 are enough.")

    for done, (mesh, pose_name) in enumerate(zip(ready, pose_names, strict=True)):
        stage(progress)(done / len(ready), "Preparing the poses")
        try:
            mesh.basis()
        except MeshError as problem:
            raise MeshError(f"Cannot train on {pose_name}. {problem}") from problem
    rows = [[marks.get(name, MISSING) for name in names] for marks in landmarks]
    return MarkedPoses(ready, pose_names, names, np.array(rows, np.intp))


def require_on_mesh(landmarks: Landmarks, mesh: Mesh, mesh_name: str) -> None:
    if not isinstance(landmarks, Mapping) or not all(isinstance(name, str) for name in landmarks):
        raise LandmarkError(f'The landmarks of {mesh_name} must be a dict like {{"nose": 12}}.')
    count = len(mesh.vertices)
    for name, vertex in landmarks.items():
        if not isinstance(vertex, int | np.integer) or not 0 <= vertex < count:
            raise LandmarkError(
                f"The landmark '{name}' is at vertex {vertex} of {mesh_name}, which has the "
                f"vertices 0 to {count - 1}. Place it again."
            )


def named_pairs(on_source: Landmarks, on_target: Landmarks) -> dict[str, tuple[int, int]]:
    """The landmarks that both meshes have, as `match` takes them."""
    return {name: (at, on_target[name]) for name, at in on_source.items() if name in on_target}

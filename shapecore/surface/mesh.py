"""The user's mesh: its own vertices and polygons, and the triangles made of them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import MeshError
from shapecore.surface.polygons import triangulate

MAX_TRIANGLES = 20_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES


class Mesh:
    """Vertices, (n, 3), and faces: rows of three or more 0-based vertex numbers.

    A *corner* is one vertex of one face; corners are numbered face after face. A mesh holds
    read-only copies of its arrays, so what is computed from it stays valid.
    """

    vertices: np.ndarray  # (n, 3)
    corner_vertices: np.ndarray  # (corners,)
    face_sizes: np.ndarray  # (faces,)

    def __init__(self, vertices: ArrayLike, faces: ArrayLike | Sequence[Sequence[int]]) -> None:
        self._fill(vertices, *_flattened(faces))

    @classmethod
    def from_corners(
        cls,
        vertices: ArrayLike,
        corner_vertices: ArrayLike,
        face_sizes: ArrayLike,
        triangle_corners: ArrayLike | None = None,
    ) -> Mesh:
        """A mesh from flat arrays. `triangle_corners` keeps a triangulation made elsewhere."""
        mesh = cls.__new__(cls)
        mesh._fill(vertices, corner_vertices, face_sizes)
        if triangle_corners is not None:
            corners = _indices(triangle_corners)
            count = len(mesh.corner_vertices)
            if corners.shape != (count - 2 * len(mesh.face_sizes), 3) or not (
                corners.min() >= 0 and corners.max() < count
            ):
                raise MeshError("The triangles do not fit the faces. Triangulate the mesh again.")
            mesh.triangle_corners = corners
        return mesh

    @classmethod
    def join(cls, meshes: Sequence[Mesh]) -> Mesh:
        """One mesh with the vertices, faces and corners of all, in the order given."""
        if len(meshes) == 1:
            return meshes[0]
        if not meshes:
            raise MeshError("There are no meshes to join. Give at least one.")
        first_vertex = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
        first_corner = np.cumsum([0] + [len(mesh.corner_vertices) for mesh in meshes])
        return cls.from_corners(
            np.concatenate([mesh.vertices for mesh in meshes]),
            np.concatenate([m.corner_vertices + first_vertex[i] for i, m in enumerate(meshes)]),
            np.concatenate([mesh.face_sizes for mesh in meshes]),
            np.concatenate([m.triangle_corners + first_corner[i] for i, m in enumerate(meshes)]),
        )

    def _fill(self, vertices: ArrayLike, corner_vertices: ArrayLike, face_sizes: ArrayLike) -> None:
        self.face_sizes = _indices(face_sizes)
        if not self.face_sizes.size:
            raise MeshError("The mesh has no faces. Points and edges alone are not a surface.")
        if self.face_sizes.min() < 3:
            face = self.face_sizes.argmin()
            raise MeshError(f"Face {face} has fewer than 3 vertices. Remove it.")
        corner_count = self.face_sizes.sum()
        if corner_count - 2 * len(self.face_sizes) > MAX_TRIANGLES:
            raise MeshError(f"The mesh has more than {MAX_TRIANGLES:,} triangles. Decimate it.")
        self.vertices = _coordinates(vertices)
        self.corner_vertices = _indices(corner_vertices)
        if self.corner_vertices.shape != (corner_count,):
            raise MeshError("The faces' sizes do not add up to the number of corners.")
        for vertex in (self.corner_vertices.min(), self.corner_vertices.max()):
            if not 0 <= vertex < len(self.vertices):
                raise MeshError(
                    f"A face uses vertex {vertex}, but the mesh has {len(self.vertices)} "
                    "vertices. Number them from 0."
                )

    @cached_property
    def face_starts(self) -> np.ndarray:
        """(faces,) the first corner of each face."""
        return np.cumsum(self.face_sizes) - self.face_sizes

    @cached_property
    def corner_faces(self) -> np.ndarray:
        """(corners,) the face of each corner."""
        return np.repeat(np.arange(len(self.face_sizes)), self.face_sizes)

    @cached_property
    def next_corners(self) -> np.ndarray:
        """(corners,) the next corner round each corner's face."""
        following = np.arange(1, len(self.corner_vertices) + 1)
        following[self.face_starts + self.face_sizes - 1] = self.face_starts
        return following

    @cached_property
    def faces(self) -> np.ndarray | list[np.ndarray]:
        """The faces as given: one array if they are all of a size, or else a list."""
        if self.face_sizes.min() == self.face_sizes.max():
            return self.corner_vertices.reshape(len(self.face_sizes), -1)
        return np.split(self.corner_vertices, self.face_starts[1:])

    @cached_property
    def triangle_corners(self) -> np.ndarray:
        """(triangles, 3) corner numbers. A face of k corners gives k - 2 triangles, in order."""
        return triangulate(self.vertices, self.corner_vertices, self.face_sizes)

    @cached_property
    def triangles(self) -> np.ndarray:
        """(triangles, 3) vertex numbers."""
        if self.face_sizes.max() == 3 and "triangle_corners" not in vars(self):
            return self.corner_vertices.reshape(-1, 3)
        return self.corner_vertices[self.triangle_corners]

    @cached_property
    def triangle_faces(self) -> np.ndarray:
        """(triangles,) the face that each triangle is part of."""
        return self.corner_faces[self.triangle_corners[:, 0]]

    @cached_property
    def topology_fingerprint(self) -> str:
        """Equal for meshes with the same vertex count and faces, whatever their pose."""
        counts = np.array([len(self.vertices), len(self.face_sizes)])
        digest = hashlib.sha256()
        for numbers in (counts, self.face_sizes, self.corner_vertices):
            digest.update(numbers.astype("<i4").data)
        return digest.hexdigest()[:32]

    @cached_property
    def fingerprint(self) -> str:
        """Equal for meshes with the same faces and the same coordinates."""
        digest = hashlib.sha256(self.topology_fingerprint.encode())
        digest.update(np.ascontiguousarray(self.vertices, "<f8").data)
        return digest.hexdigest()[:32]

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.face_sizes)} faces)"


def _flattened(faces: ArrayLike | Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The corners' vertices and the faces' sizes."""
    if isinstance(faces, np.ndarray) and faces.ndim == 2:
        return faces.ravel(), np.broadcast_to(faces.shape[1], len(faces))
    try:
        rows = [list(face) for face in faces]  # type: ignore[arg-type, union-attr]
        corners = np.array([vertex for row in rows for vertex in row])
    except (TypeError, ValueError) as problem:
        raise MeshError("Faces must be rows of vertex numbers.") from problem
    return corners, np.array([len(row) for row in rows])


def _indices(numbers: ArrayLike) -> np.ndarray:
    given = np.asarray(numbers)
    if given.dtype.kind not in "iu" and not (
        given.dtype.kind == "f" and (np.abs(given) < 2**53).all() and (given % 1 == 0).all()
    ):
        raise MeshError("Faces must be rows of whole vertex numbers.")
    indices = given.astype(np.intp, order="C")
    indices.flags.writeable = False
    return indices


def _coordinates(vertices: ArrayLike) -> np.ndarray:
    try:
        with np.errstate(invalid="ignore"):
            points = np.array(vertices, dtype=np.float64, order="C")
    except (TypeError, ValueError) as problem:
        raise MeshError("Vertices must be rows of three numbers.") from problem
    if points.ndim != 2 or points.shape[1] != 3:
        raise MeshError(f"Vertices must be rows of three numbers, not of shape {points.shape}.")
    if len(points) > MAX_VERTICES:
        raise MeshError(f"The mesh has more than {MAX_VERTICES:,} vertices. Decimate it.")
    # Beyond this, squared areas overflow.
    usable = np.abs(points) < 1e60
    if not usable.all():
        vertex = np.flatnonzero(~usable.all(axis=1))[0]
        raise MeshError(
            f"Vertex {vertex} is at {points[vertex].tolist()}, which is not a finite place. "
            "Move or delete it."
        )
    points.flags.writeable = False
    return points

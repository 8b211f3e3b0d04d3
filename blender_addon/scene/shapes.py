"""Reads what the artist sees: the evaluated mesh of one object or several, in world space."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import bpy
import numpy as np
from bpy.types import Context, Object

from shapecore import Mesh, MeshError

from ..jobs.prepared import prepared
from .arrays import read_faces, read_positions, transformed
from .choice import Holder, mesh_objects
from .evaluation import evaluated
from .layers.mirrors import has_mirror
from .origins import Origins, recent_origins


@dataclass(frozen=True, eq=False)
class Part:
    """One object. *Base* vertices are those of Edit Mode, on which results are stored."""

    object: Object
    mesh: Mesh  # evaluated, in world space, numbered as Blender numbers it
    matrix: np.ndarray  # (4, 4) from the object's space to the world
    is_plain: bool  # the modifiers only move vertices, so evaluated and base ones are the same
    base_fingerprint: str
    users: int
    without: tuple[str, ...] = ()  # the modifiers that `mesh` was evaluated without

    @cached_property
    def origins(self) -> Origins:
        if self.is_plain:
            same = np.arange(len(self.mesh.vertices))
            return Origins(same, same, same)
        if not self.object.data.vertices:
            none = np.empty(0, np.intp)
            return Origins(none, np.full(len(self.mesh.vertices), -1), none)
        key = self.base_fingerprint + self.mesh.topology_fingerprint
        return recent_origins(self.object, key, self.without)

    @cached_property
    def base(self) -> Mesh:
        """The base mesh's faces, with each vertex where the artist sees it."""
        if self.is_plain:
            return self.mesh
        if not self.object.data.polygons:
            raise MeshError(f"'{self.object.name}' has no faces of its own. Apply its modifiers.")
        places = self.mesh.vertices[self.origins.vertex_of_base]
        return Mesh.from_corners(places, *read_faces(self.object.data))

    def is_unedited(self) -> bool:
        # A deleted object lives on while a field points at it. Asking for its collections is slow.
        is_deleted = self.object.users < self.users and not self.object.users_collection
        if is_deleted or base_fingerprint(self.object) != self.base_fingerprint:
            return False
        if self.is_plain:
            return True
        with evaluated(bpy.context, self.object, self.without) as result:
            return len(result.data.vertices) == len(self.mesh.vertices)


@dataclass(frozen=True, eq=False)
class Shape:
    """The parts under one holder, as one mesh."""

    holder: Holder
    name: str
    parts: tuple[Part, ...]

    @cached_property
    def mesh(self) -> Mesh:
        """The parts' evaluated meshes, one after another."""
        return Mesh.join([part.mesh for part in self.parts])

    @cached_property
    def base(self) -> Mesh:
        """The parts' base meshes, one after another."""
        return Mesh.join([part.base for part in self.parts])

    @cached_property
    def vertex_of_base(self) -> np.ndarray:
        """For each vertex of `base`, its vertex of `mesh`."""
        return np.concatenate([first + part.origins.vertex_of_base for part, first in self.spans()])

    @cached_property
    def mirror_image_of_base(self) -> np.ndarray:
        """Like `vertex_of_base`, but the far side's vertex in a part with a Mirror modifier."""
        return np.concatenate(
            [
                first
                + (
                    part.origins.last_copy
                    if has_mirror(part.object)
                    else part.origins.vertex_of_base
                )
                for part, first in self.spans()
            ]
        )

    def spans(self) -> Iterator[tuple[Part, int]]:
        """Each part, with the number that its first vertex has in `mesh`."""
        first = 0
        for part in self.parts:
            yield part, first
            first += len(part.mesh.vertices)

    def is_unedited(self) -> bool:
        """Whether the objects still exist with the same base meshes. Posing is no edit."""
        try:
            return bool(self.holder.name) and all(part.is_unedited() for part in self.parts)
        except ReferenceError:
            return False


def read_shape(context: Context, holder: Holder) -> Shape:
    """The shape of a mesh, of the meshes under an armature or empty, or of a collection."""
    parts = tuple(filter(None, (read_part(context, member) for member in mesh_objects(holder))))
    if not parts:
        raise MeshError(f"'{holder.name}' has no faces. Points and edges alone are not a surface.")
    return Shape(holder, holder.name, parts)


def base_fingerprint(member: Object) -> str:
    """Changes with any edit to the base mesh's vertices or faces, and with nothing else."""
    digest = hashlib.sha256()
    for values in (read_positions(member.data), *read_faces(member.data)):
        digest.update(values.astype(np.float32 if values.ndim == 2 else np.int32).tobytes())
    return digest.hexdigest()[:32]


def read_part(context: Context, member: Object, without: tuple[str, ...] = ()) -> Part | None:
    """The object `without` the modifiers named, or None if it then has no faces."""
    with evaluated(context, member, without) as result:
        matrix = np.array(result.matrix_world)
        positions = read_positions(result.data)
        corner_vertices, face_sizes = read_faces(result.data)
    if not len(face_sizes):
        return None
    try:
        with np.errstate(invalid="ignore"):
            mesh = Mesh.from_corners(transformed(positions, matrix), corner_vertices, face_sizes)
    except MeshError as problem:
        raise MeshError(f"'{member.name}': {problem}") from problem
    is_plain = len(positions) == len(member.data.vertices) and np.array_equal(
        corner_vertices, read_faces(member.data)[0]
    )
    # The same mesh as the last operator's, if it has not changed, so that it is held only once.
    mesh = prepared(mesh).mesh
    return Part(member, mesh, matrix, is_plain, base_fingerprint(member), member.users, without)

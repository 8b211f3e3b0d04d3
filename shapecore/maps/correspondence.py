"""Where each target vertex lies on the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.files.disk import PathLike
from shapecore.maps import stored
from shapecore.maps.cloth import Cloth
from shapecore.maps.corner_values import corner_values, face_values
from shapecore.maps.inverse import inverted
from shapecore.maps.overlay import Overlay
from shapecore.maps.slits import reading_points
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface.filling import Filler
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints

Domain = Literal["point", "corner", "face"]

# Below this confidence a vertex starts to take after its neighbours. Higher smooths away detail.
SURE = 0.3
UNMATCHED = 0.01


@dataclass(frozen=True, eq=False)
class Correspondence:
    """For each of the target's m vertices, a point on a triangle of the source."""

    source: Mesh
    target: Mesh
    faces: np.ndarray  # (m,) rows of source.triangles
    barycentric: np.ndarray  # (m, 3)
    confidence: np.ndarray  # (m,) from 0 to 1
    trusted: bool = True
    reason: str = ""  # why it is not trusted
    doubtful_vertex: int | None = None  # the target vertex where a landmark would help most
    alternatives: Sequence[Correspondence] = field(default=(), repr=False)
    # Work already done on the meshes, which transfers use again.
    prepared: tuple[PreparedMesh, ...] = field(default=(), repr=False)
    # (m,) if the target is worn: how far it stands off, over the root of the source's area.
    gaps: np.ndarray | None = field(default=None, repr=False)
    # If the target is some vertices of a worn mesh: the whole one's correspondence, and those.
    part_of: tuple[Correspondence, np.ndarray] | None = field(default=None, repr=False)

    @classmethod
    def from_vertices(cls, source: Mesh, target: Mesh, vertices: np.ndarray) -> Correspondence:
        """The correspondence that puts each target vertex on the source vertex given for it."""
        corners = np.zeros(len(source.vertices), np.intp)
        corners[source.triangles.ravel()] = np.arange(source.triangles.size)
        faces, places = np.divmod(corners[vertices], 3)
        return cls(source, target, faces, np.eye(3)[places], np.ones(len(faces)))

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, which is large and holds a solver that does not pickle."""
        return {one.name: getattr(self, one.name) for one in fields(self)} | {"prepared": ()}

    def transfer(
        self, values: ArrayLike, domain: Domain = "point", *, fill_doubtful: bool = False
    ) -> np.ndarray:
        """Values on the source's vertices, corners or faces, carried to the target's.

        Floats are interpolated, though never across a seam between corners; anything else is
        taken from the nearest element. With `fill_doubtful`, vertices whose match is doubtful
        take after the sure ones around them.
        """
        rows, overlay = self.source_values(values, domain), self.overlay
        if domain == "face":
            return face_values(overlay, rows)
        if domain == "corner":
            if overlay.exact:
                return rows[overlay.twin_corners]
            carried, is_twin = corner_values(overlay, rows), overlay.twin_corners >= 0
            carried[is_twin] = rows[overlay.twin_corners[is_twin]]
            return carried
        if not fill_doubtful:
            return overlay.matched.read(self.source.triangles, rows)
        if rows.dtype.kind != "f":
            return overlay.vertices.read(self.source.triangles, rows)
        return self.filler.fill(reading_points(overlay, rows).read(self.source.triangles, rows))

    def at(self, points: SurfacePoints) -> SurfacePoints:
        """The points of the source that correspond to these points of the target's triangles."""
        return self.overlay.at(points)

    def source_values(self, values: ArrayLike, domain: Domain) -> np.ndarray:
        """`values` as an array, if they have a row for each element of the source."""
        elements = {
            "point": ("vertices", self.source.vertices),
            "corner": ("corners", self.source.corner_vertices),
            "face": ("faces", self.source.face_sizes),
        }
        if domain not in elements:
            raise TransferError(f"The domain is 'point', 'corner' or 'face', not {domain!r}.")
        try:
            rows = np.asarray(values)
        except ValueError as problem:
            raise TransferError("The values' rows must all be of one length.") from problem
        name, count = elements[domain][0], len(elements[domain][1])
        if rows.shape[:1] != (count,) or not rows.size:
            raise TransferError(
                f"The source has {count} {name}, but the values have the shape {rows.shape}. "
                "Give one row for each."
            )
        if domain == "corner" and rows.dtype.kind not in "biuf":
            raise TransferError("Values on corners must be numbers. Number the labels first.")
        return rows

    @property
    def exact(self) -> bool:
        """Whether the target has the source's own faces, so that nothing is interpolated."""
        return self.overlay.exact

    @cached_property
    def overlay(self) -> Overlay:
        """What all layers share, computed once."""
        points = SurfacePoints(self.faces, np.asarray(self.barycentric, float))
        known = {id(ready.mesh): ready for ready in self.prepared}
        source, target = (
            known.get(id(one)) or PreparedMesh(one) for one in (self.source, self.target)
        )
        return Overlay(source, target, points)

    @cached_property
    def filler(self) -> Filler | Cloth:
        """Fills in the doubtful vertices, or blends as a worn target does."""
        if self.gaps is not None:
            body = self.overlay.source_surface
            normals = self.transfer(body.normals[body.point_of_vertex])
            return Cloth(self.overlay.target_surface, self.gaps, normals, body.scale)
        return Filler(self.overlay.target_surface, np.minimum(self.confidence / SURE, 1))

    @property
    def unmatched(self) -> np.ndarray:
        """(m,) whether the vertex has no partner, as a floor or a prop has none."""
        return self.confidence < UNMATCHED

    def inverse(self) -> Correspondence:
        """The source's vertices on the target. Those that no part of it lies on are unmatched."""
        points, confidence = inverted(self.overlay, self.confidence)
        rows = points.triangles, points.barycentric, confidence
        return Correspondence(
            self.target,
            self.source,
            *rows,
            self.trusted,
            self.reason,
            prepared=self.overlay.prepared,
        )

    def then(self, other: Correspondence) -> Correspondence:
        """From this source to the target of `other`, whose source is this target in any pose.

        Raises TransferError if it is not.
        """
        if other.source.topology_fingerprint != self.target.topology_fingerprint:
            raise TransferError("The second match does not start from the first one's target.")
        middle = stored.on_triangles_of(self.target, other)
        points = self.at(middle)
        confidence = other.confidence * middle.read(self.target.triangles, self.confidence)
        verdict = self.trusted and other.trusted, self.reason or other.reason
        return Correspondence(
            self.source, other.target, points.triangles, points.barycentric, confidence, *verdict
        )

    def in_pose(
        self, source: ArrayLike | None = None, target: ArrayLike | None = None
    ) -> Correspondence:
        """The same correspondence, with other coordinates for either mesh's vertices."""
        first, second = (
            mesh if pose is None or np.array_equal(pose, mesh.vertices) else moved(mesh, pose)
            for mesh, pose in ((self.source, source), (self.target, target))
        )
        prepared = self.overlay.prepared
        posed = replace(self, source=first, target=second, alternatives=(), prepared=prepared)
        if first is self.source and second is self.target:
            vars(posed)["overlay"] = self.overlay
        return posed

    def onto(self, target: Mesh, vertices: np.ndarray) -> Correspondence:
        """The correspondence of a mesh made of the target's `vertices`: a part, or its cage."""
        rows = self.faces[vertices], self.barycentric[vertices], self.confidence[vertices]
        part = Correspondence(
            self.source, target, *rows, self.trusted, self.reason, prepared=self.overlay.prepared
        )
        if self.gaps is None:
            return part
        return replace(part, gaps=self.gaps[vertices], part_of=(self, vertices))

    def save(self, path: PathLike) -> None:
        """Store it without the meshes, for `load`."""
        stored.FORMAT.save(path, *stored.contents(self))

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return stored.FORMAT.to_bytes(*stored.contents(self))

    @classmethod
    def load(cls, saved: PathLike | bytes, source: Mesh, target: Mesh) -> Correspondence:
        """A stored correspondence, on its two meshes in any pose.

        Raises StaleMatchError if either has other vertices or faces than it had.
        """
        return cls(source, target, **stored.read_fields(saved, source, target))


def moved(mesh: Mesh, vertices: ArrayLike) -> Mesh:
    """`mesh` with other coordinates, and its faces cut into the same triangles."""
    if np.shape(vertices) != mesh.vertices.shape:
        raise TransferError(
            f"A pose of this mesh has the shape {mesh.vertices.shape}, not {np.shape(vertices)}."
        )
    return Mesh.from_corners(vertices, mesh.corner_vertices, mesh.face_sizes, mesh.triangle_corners)

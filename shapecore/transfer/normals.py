"""Custom normals. Each points to the side of its face from which the corners run anticlockwise."""

from dataclasses import dataclass

import numpy as np

from shapecore.linear import cofactors
from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import turned
from shapecore.surface.seams import wedges
from shapecore.transfer.offsets import OffsetTransfer

# Unit normals closer than this, about a degree, look the same.
SAME_NORMAL = 0.02
# The target has the source's surface if this share of its area faces its way, within 5 degrees.
SAME_SURFACE, SAME_FACING = 0.9, 0.996


@dataclass(frozen=True, eq=False)
class CarriedNormals:
    """On the source's own surface, its normals. On another, how they lean from the plain ones.

    The normals themselves would shade a detailed target like its coarse source.
    """

    vectors: np.ndarray  # (corners, 3)
    is_relative: bool

    def applied_to(self, own: np.ndarray) -> np.ndarray:
        """The new unit normals of corners whose normals are now `own`."""
        return geometry.unit(own + self.vectors if self.is_relative else self.vectors)

    @property
    def is_plain(self) -> bool:
        """Whether they would change nothing that can be seen."""
        return self.is_relative and geometry.length(self.vectors).max() < SAME_NORMAL


def transfer_normals(found: Correspondence, normals: np.ndarray) -> CarriedNormals:
    """The unit normals of the source's corners, turned into the target's pose."""
    source, target = found.source, found.target
    turns = cofactors(OffsetTransfer(found).frames)[target.corner_vertices]

    areas = _face_areas(target)
    theirs = turned(found.transfer(_face_areas(source), "face"), turns[target.face_starts])
    cosines = geometry.dot(geometry.unit(theirs), geometry.unit(areas))
    turns *= np.where(cosines < 0, -1, 1)[target.corner_faces, None, None]
    sizes = geometry.length(areas)
    if sizes[np.abs(cosines) > SAME_FACING].sum() >= SAME_SURFACE * sizes.sum():
        return CarriedNormals(
            geometry.unit(turned(found.transfer(normals, "corner"), turns)), False
        )

    places = found.overlay.source_surface.point_of_vertex[source.corner_vertices]
    plain = smooth_normals(source, wedges(places, normals, SAME_NORMAL / 2))
    both = found.transfer(np.stack([normals, plain], axis=1), "corner")
    both = geometry.unit(turned(both, turns[:, None]))
    # One lean for each vertex, or the source's hard edges would zigzag across the target's faces.
    points = found.overlay.target_surface.point_of_vertex[target.corner_vertices]
    leans = geometry.sum_by(points, both[:, 0] - both[:, 1], points.max() + 1)
    return CarriedNormals(leans[points] / np.bincount(points)[points, None], True)


def turned_normals(normals: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """The unit normals of a mesh after the (3, 3) matrix `linear` has acted on its columns."""
    return geometry.unit(turned(normals, cofactors(np.asarray(linear, float).T)))


def smooth_normals(mesh: Mesh, fans: np.ndarray) -> np.ndarray:
    """(corners, 3) the faces' normals, averaged by angle over the corners numbered alike."""
    normals = geometry.unit(_face_areas(mesh))[mesh.corner_faces] * corner_angles(mesh)[:, None]
    return geometry.unit(geometry.sum_by(fans, normals, fans.max() + 1))[fans]


def corner_angles(mesh: Mesh) -> np.ndarray:
    """(corners,) in radians."""
    places = mesh.vertices[mesh.corner_vertices]
    leaving = geometry.unit(places[mesh.next_corners] - places)
    arriving = np.empty_like(leaving)
    arriving[mesh.next_corners] = leaving
    return np.arccos(np.clip(-geometry.dot(leaving, arriving), -1, 1))


def _face_areas(mesh: Mesh) -> np.ndarray:
    areas = geometry.area_vectors(mesh.vertices, mesh.triangles)
    return geometry.sum_by(mesh.triangle_faces, areas, len(mesh.face_sizes))

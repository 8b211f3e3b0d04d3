"""Carrying a body's shape keys to what it wears."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.maps.cloth import Cloth
from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.points import SurfacePoints
from shapecore.threads import one_blas_thread
from shapecore.transfer.clearance import Body, Clearance
from shapecore.transfer.offsets import OffsetTransfer, checked_offsets

# Of a key's longest offset: cloth that would move less than this stays exactly still.
STILL = 1e-3


class GarmentOffsets:
    """As `OffsetTransfer`, for a target that is worn: it moves with the skin, and keeps off it.

    The offsets belong to the source's vertices `rest`, if it was matched in another pose.
    Raises TransferError if the match is not of something worn.
    """

    @one_blas_thread()
    def __init__(self, found: Correspondence, rest: ArrayLike | None = None) -> None:
        if not isinstance(cloth := found.filler, Cloth):
            raise TransferError(
                'The target is not worn. Use OffsetTransfer, or match with placement="as_placed".'
            )
        welded, source = found.overlay.source_surface, found.source
        self._found, self._cloth, self._scale = found, cloth, welded.scale
        self._leaders = welded.leaders(source)
        vertices = found.in_pose(rest).source.vertices[self._leaders]
        self._body = Body((vertices - welded.centre) / welded.scale, welded.triangles)
        anchors = SurfacePoints(found.faces, found.barycentric)[cloth.leaders]
        self._anchors = anchors.interpolation(
            welded.point_of_vertex[source.triangles], len(welded.points)
        )
        # A face that welding dropped has a twin, or no area. Any face at its corner will do.
        self._starts = np.empty(len(welded.points), np.intp)
        self._starts[welded.triangles] = np.arange(len(welded.triangles))[:, None]
        self._starts = self._starts[welded.point_of_vertex[anchors.nearest(source.triangles)]]
        self._places = self._over(self._body)
        self._clearance = Clearance(cloth, self._body, self._places, self._starts)

    @one_blas_thread()
    def __call__(self, offsets: ArrayLike) -> np.ndarray:
        """(target vertices, 3) from (source vertices, 3)."""
        given, cloth = checked_offsets(self._found, offsets), self._cloth
        rows, moves = cloth.surface.point_of_vertex, given[self._leaders] / self._scale
        if not (self._anchors @ moves).any():
            return np.zeros((len(rows), 3))
        body = Body(self._body.points + moves, self._body.triangles)
        shifts = cloth.fill((self._over(body) - self._places)[rows])[cloth.leaders]
        least = STILL * geometry.length(moves).max()
        is_free = (geometry.length(shifts) > least) & ~cloth.is_hard
        ups = geometry.unit(self._anchors @ body.normals)
        places = self._clearance.restored(body, self._places + shifts, self._starts, ups, is_free)
        shifts = places - self._places
        shifts[geometry.length(shifts) < least] = 0
        return self._scale * shifts[rows]

    def _over(self, body: Body) -> np.ndarray:
        """Each point of the cloth at its own height over the skin, whatever its pose."""
        normals = geometry.unit(self._anchors @ body.normals)
        return self._anchors @ body.points + self._cloth.gaps[:, None] * normals


def worn_offsets(
    found: Correspondence, source_rest: np.ndarray, rest: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """What carries offsets from the source's vertices `source_rest` to the target's `rest`."""
    whole, rows = found.part_of or (found, np.arange(len(rest)))
    posed, resting = (
        geometry.length(found.transfer(one) - rest).mean()
        for one in (found.source.vertices, source_rest)
    )
    if resting < 1.2 * posed:
        carry = GarmentOffsets(whole, source_rest)
        return lambda offsets: carry(offsets)[rows]
    # The garment was made on the posed body, and is not bound to it.
    same = Correspondence.from_vertices(found.source, found.source, np.arange(len(source_rest)))
    turn, carry = OffsetTransfer(same.in_pose(source_rest)), GarmentOffsets(whole)
    return lambda offsets: carry(turn(offsets))[rows]

"""Carrying offsets, such as a shape key's, into the target's pose."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.linear import inverses
from shapecore.maps.correspondence import SURE, Correspondence
from shapecore.maps.overlay import Overlay
from shapecore.maps.slits import across_slits
from shapecore.registration.from_map import PointPairs
from shapecore.registration.solver import Elasticity
from shapecore.surface import geometry
from shapecore.surface.motions import turned
from shapecore.surface.points import SurfacePoints
from shapecore.threads import one_blas_thread
from shapecore.transfer.contacts import Contacts
from shapecore.transfer.packing import moving
from shapecore.transfer.placement import copy_placement
from shapecore.transfer.rigid_parts import RigidParts
from shapecore.transfer.strands import Strands

# Damps a slope across a nearly flat ring of edges, which the ring cannot measure.
SLOPE_DAMPING = 1e-3
# A source triangle shows no facets on the target if its perimeter is below this share of the root
# of the area, and fewer than this many vertices lie on it.
FINE_PERIMETER, CROWDED = 0.03, 4
# Stiff, so that only a pose turns an offset, and a difference of shape does not.
TURNING = Elasticity(0.05, 0.1, 0.003, 0.15)


class OffsetTransfer:
    """Turns and scales offsets from the source's vertices to the target's.

    Make it once, and call it for each shape key. What a key closes, such as an eye, closes on the
    target too, and loose parts that it moves rigidly stay rigid.
    """

    def __init__(self, found: Correspondence, *, fill_doubtful: bool = True) -> None:
        self._found, self._fill = found, fill_doubtful and not found.exact
        copied = copy_placement(found)
        self.is_copy = copied is not None
        overlay, source = found.overlay, found.source
        # (target vertices, 3, 3) what turns a vector on the source into one on the target.
        shape = len(found.target.vertices), 3, 3
        self.frames = _frames(found) if copied is None else np.broadcast_to(copied[:3], shape)
        linear = overlay.vertices.interpolation(source.triangles, len(source.vertices))
        self._reads = linear.astype(bool)
        self._curved = linear if found.exact else _cubic_interpolation(overlay, linear)

    def __call__(self, offsets: ArrayLike) -> np.ndarray:
        """(target vertices, 3) from (source vertices, 3). Raises TransferError for other rows."""
        found, given = self._found, checked_offsets(self._found, offsets)
        # What the key leaves still stays exactly still, and costs nothing.
        rows = np.flatnonzero(self._reads @ moving(given))
        read, carried = np.zeros((len(self.frames), 3)), np.zeros((len(self.frames), 3))
        read[rows] = moves = (
            self._curved[rows] @ given
            if len(rows) < len(read) / 4
            else (self._curved @ given)[rows]
        )
        carried[rows] = turned(moves, self.frames[rows])
        carried = found.filler.fill(carried) if self._fill else carried
        if slits := across_slits(found.overlay, given):
            rows, points = slits
            read[rows] = points.read(found.source.triangles, given.astype(float))
            carried[rows] = turned(read[rows], self.frames[rows])
        if not self.is_copy:
            contacts, strands, rigid_parts = self._corrections
            contacts.keep(read, carried)
            strands.relax(given, carried)
            rigid_parts.keep(read, carried)
        return carried

    @cached_property
    def _corrections(self) -> tuple[Contacts, Strands, RigidParts]:
        found, overlay = self._found, self._found.overlay
        origins, surface = overlay.positions(overlay.vertices), overlay.target_surface
        # A vertex with no sure partner touches nothing.
        parts = np.where(
            found.confidence > SURE,
            surface.parts[surface.point_of_vertex],
            -1 - np.arange(len(origins)),
        )
        size = min(overlay.source_surface.scale, surface.scale * overlay.scale)
        contacts = Contacts(origins, found.target.vertices, self.frames, parts, size)
        return contacts, Strands(overlay, origins, size), RigidParts(found, origins, self.frames)


def checked_offsets(found: Correspondence, offsets: ArrayLike) -> np.ndarray:
    """(source vertices, 3) `offsets` as an array. Raises TransferError for other rows."""
    given = found.source_values(offsets, "point")
    if given.shape[1:] != (3,) or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
        raise TransferError("Offsets must be three finite numbers for each source vertex.")
    return given


@one_blas_thread()
def _frames(found: Correspondence) -> np.ndarray:
    fine = found.overlay.prepared[0].detailed.fine
    frames = PointPairs(found).fitted(TURNING).outer_motions(fine)[:, :3]
    return found.overlay.vertices.read(fine.welded.point_of_vertex[found.source.triangles], frames)


def _cubic_interpolation(
    overlay: Overlay, linear: scipy.sparse.csr_matrix
) -> scipy.sparse.csr_matrix:
    """(target vertices, source vertices) weights that follow each vertex's slope.

    Linear weights would print a coarse source's edges on a fine target. These are the cubic
    Hermite triangle's: they pass through the source's values and keep an affine field affine.
    """
    source, on = overlay.source, overlay.vertices.triangles
    is_coarse = overlay.source_perimeters[on] > FINE_PERIMETER * overlay.source_surface.scale
    is_coarse |= np.bincount(on)[on] >= CROWDED
    if not is_coarse.any():
        return linear
    points = overlay.vertices[is_coarse]
    corners, shares = source.triangles[points.triangles], points.barycentric
    middle = shares.prod(axis=1, keepdims=True)
    of_values = SurfacePoints(points.triangles, shares**2 * (3 - 2 * shares) + 2 * middle)
    weights = of_values.interpolation(source.triangles, len(source.vertices))
    needed, places = np.unique(overlay.source_surface.point_of_vertex[corners], return_inverse=True)
    for along, slopes in zip(source.vertices.T, _slopes(overlay, needed), strict=True):
        here = along[corners]
        of_slopes = sum(
            (shares**2 * np.roll(shares, turn, axis=1) + middle / 2)
            * (np.roll(here, turn, axis=1) - here)
            for turn in (1, 2)
        )
        blend = SurfacePoints(np.arange(len(corners)), np.asarray(of_slopes))
        weights += blend.interpolation(places.reshape(-1, 3), len(needed)) @ slopes
    rows = np.where(is_coarse, len(on) - 1 + np.cumsum(is_coarse), np.arange(len(on)))
    return scipy.sparse.vstack([linear, weights], format="csr")[rows]


def _slopes(overlay: Overlay, needed: np.ndarray) -> Iterator[scipy.sparse.csr_matrix]:
    """For X, Y and Z, (needed, vertices) the least-squares slope at those welded points."""
    source, surface = overlay.source, overlay.source_surface
    is_needed = np.bincount(needed, minlength=len(surface.points))[surface.point_of_vertex] > 0
    around = source.triangles[is_needed[source.triangles.T].any(axis=0)]
    edges = geometry.unique_edges(geometry.half_edges(around))
    sides, count = geometry.edge_vectors(source.vertices, edges), len(surface.points)
    touching = _incidence(surface.point_of_vertex[edges], (1, 1), count).T.tocsr()[needed]
    differences = _incidence(edges, (-1, 1), len(source.vertices))
    spreads = np.stack([touching @ (sides * part[:, None]) for part in sides.T], axis=1)
    sizes = np.einsum("ijj->i", spreads)
    spreads += np.where(sizes > 0, SLOPE_DAMPING * sizes, 1)[:, None, None] * np.eye(3)
    moments = [(touching @ scipy.sparse.diags(part)).tocsr() @ differences for part in sides.T]
    for row in inverses(spreads).transpose(1, 2, 0):
        yield sum(scipy.sparse.diags(part) @ one for part, one in zip(row, moments, strict=True))


def _incidence(edges: np.ndarray, signs: tuple[int, int], count: int) -> scipy.sparse.csr_matrix:
    """(edges, count) with `signs` at each edge's two ends."""
    entries = np.tile(np.array(signs, float), len(edges))
    starts = 2 * np.arange(len(edges) + 1)
    return scipy.sparse.csr_matrix((entries, edges.ravel(), starts), (len(edges), count))

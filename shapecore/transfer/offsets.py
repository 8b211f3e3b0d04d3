"""Carrying offsets, such as a shape key's, into the target's pose."""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from shapecore.surface import geometry
from shapecore.surface.motions import turned
from shapecore.transfer.correspondence import Correspondence
from shapecore.transfer.deformation import Deformation
from shapecore.transfer.errors import TransferError
from shapecore.transfer.overlay import Overlay
from shapecore.transfer.placing import copy_placement

# Damps a slope across a nearly flat ring of edges, which the ring cannot measure.
SLOPE_DAMPING = 1e-3


class OffsetTransfer:
    """Turns and scales offsets from the source's vertices to the target's.

    Make it once, and call it for each shape key.
    """

    def __init__(self, found: Correspondence, *, fill_doubtful: bool = True) -> None:
        self._found, self._fill = found, fill_doubtful and not found.exact
        copied = copy_placement(found)
        self.is_copy = copied is not None
        self._frames = Deformation(found).frames if copied is None else copied.linear
        overlay, source = found.overlay, found.source
        self._linear = overlay.vertices.interpolation(source.triangles, len(source.vertices))
        self._curved = self._linear if found.exact else _cubic_interpolation(overlay)

    def __call__(self, offsets: ArrayLike) -> np.ndarray:
        """(target vertices, 3) from (source vertices, 3)."""
        given = self._found.source_values(offsets, "point")
        if given.shape[1:] != (3,) or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
            raise TransferError("Offsets must be three finite numbers for each source vertex.")
        carried = self._curved @ given
        # What the key leaves still stays exactly still.
        carried[self._linear @ geometry.dot(given, given) == 0] = 0
        carried = turned(carried, self._frames)
        return self._found.filler.fill(carried) if self._fill else carried


def _cubic_interpolation(overlay: Overlay) -> scipy.sparse.csr_matrix:
    """(target vertices, source vertices) weights that follow each vertex's slope.

    Linear weights would print a coarse source's edges on a fine target. These are the cubic
    Hermite triangle's: they pass through the source's values and keep an affine field affine.
    """
    source, points = overlay.source, overlay.vertices
    corners, shares = source.triangles[points.triangles], points.barycentric
    middle = shares.prod(axis=1, keepdims=True)
    of_values = shares**2 * (3 - 2 * shares) + 2 * middle
    positions, of_slopes = source.vertices[corners], np.zeros((len(corners), 3, 3))
    for turn in (1, 2):
        weights = shares**2 * np.roll(shares, turn, axis=1) + middle / 2
        of_slopes += weights[..., None] * (np.roll(positions, turn, axis=1) - positions)
    surface, count = overlay.source_surface, len(corners)
    columns = 3 * surface.point_of_vertex[corners][..., None] + np.arange(3)
    from_slopes = scipy.sparse.csr_matrix(
        (of_slopes.ravel(), columns.ravel(), 9 * np.arange(count + 1)),
        (count, 3 * len(surface.points)),
    )
    from_values = scipy.sparse.csr_matrix(
        (of_values.ravel(), corners.ravel(), 3 * np.arange(count + 1)),
        (count, len(source.vertices)),
    )
    return from_values + from_slopes @ _slopes(overlay)


def _slopes(overlay: Overlay) -> scipy.sparse.csr_matrix:
    """(3 points, vertices) the least-squares gradient at each point of the welded source."""
    source, surface = overlay.source, overlay.source_surface
    edges = geometry.unique_edges(geometry.half_edges(source.triangles))
    edges = np.r_[edges, edges[:, ::-1]]
    sides, places = (
        geometry.edge_vectors(source.vertices, edges),
        surface.point_of_vertex[edges[:, 0]],
    )
    count = len(surface.points)
    spreads = np.stack(
        [geometry.sum_by(places, sides * part[:, None], count) for part in sides.T], axis=1
    )
    sizes = np.einsum("ijj->i", spreads)
    spreads += np.where(sizes > 0, SLOPE_DAMPING * sizes, 1)[:, None, None] * np.eye(3)
    weights = np.einsum("ijk,ik->ij", np.linalg.inv(spreads)[places], sides).ravel()
    rows = (3 * places[:, None] + np.arange(3)).ravel()
    shape = 3 * count, len(source.vertices)
    starts, ends = (
        scipy.sparse.csr_matrix((weights, (rows, np.repeat(end, 3))), shape) for end in edges.T
    )
    return ends - starts

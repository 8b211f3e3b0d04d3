"""Taking what one side of a mesh has to the other: weights, shape keys, colours and selections."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.maps.correspondence import Correspondence, Domain
from shapecore.matching.hints import Landmarks
from shapecore.matching.side_names import side_of, twin_name
from shapecore.matching.symmetry import symmetry
from shapecore.progress import Progress
from shapecore.spectral.prepared import AnyMesh
from shapecore.surface import geometry
from shapecore.surface.points import SurfacePoints
from shapecore.threads import one_blas_thread
from shapecore.transfer.mixing import mixed
from shapecore.transfer.offsets import OffsetTransfer
from shapecore.transfer.sides import sides
from shapecore.transfer.weights import FAINTEST, Weights

Side = Literal["left", "right", "both"]
"""The side that is copied over the other. With "both" the two change places."""

# A vertex has no twin below this confidence, nor has a loose part below this mean.
LONE_VERTEX, LONE_PART = 0.03, 0.15
# At unit area: a vertex this near to the midline is on it.
MIDLINE = 1e-4


class MirrorTransfer:
    """Mirrors layers through a `symmetry`. What has no twin, such as a sword, keeps its own.

    The left half is the one where `leftness`, a number for each vertex, is higher; or else the one
    that lies further along X. Every call raises TransferError for a wrong side or count of rows.
    """

    def __init__(self, mirror: Correspondence, leftness: ArrayLike | None = None) -> None:
        self.mirror, welded = mirror, mirror.overlay.target_surface
        distances = sides(mirror)
        # (vertices,) about how far each is from the midline, and above 0 on the left.
        self.distances = distances * (np.abs(distances) > MIDLINE * welded.scale)
        points = welded.point_of_vertex
        parts, areas = welded.parts[points], welded.areas[points] + 1e-30
        means = np.bincount(parts, mirror.confidence * areas) / np.bincount(parts, areas)
        self._is_paired_part = (means > LONE_PART)[parts]
        self.has_twin = (mirror.confidence > LONE_VERTEX) & self._is_paired_part
        self._twins = mirror.overlay.vertices
        if leftness is not None:
            self.distances = self.with_left(leftness).distances

    def with_left(self, leftness: ArrayLike) -> MirrorTransfer:
        """The same, with its left where `leftness` is higher, if it is on either side."""
        turned = copy(self)
        if self.mirror.source_values(leftness, "point") @ np.sign(self.distances) < 0:
            turned.distances = -self.distances
        return turned

    def values(
        self, values: ArrayLike, side: Side = "left", domain: Domain = "point"
    ) -> np.ndarray:
        """Colours or the like, on the vertices, corners or faces, with `side` mirrored."""
        mesh, rows = self.mirror.target, self.mirror.source_values(values, domain)
        if domain == "point":
            images = self._reading(side).read(mesh.triangles, rows)
            return mixed(rows, images, self._shares(side) * self.has_twin)
        shares, has_twin = (
            np.add.reduceat(one[mesh.corner_vertices], mesh.face_starts) / mesh.face_sizes
            for one in (self._shares(side), 1.0 * self.has_twin)
        )
        shares = (np.sign(shares - 0.5) + 1) / 2 * (has_twin > 0.5)
        shares = shares if domain == "face" else shares[mesh.corner_faces]
        return mixed(rows, self.mirror.transfer(rows, domain), shares)

    def weights(
        self, weights: Any, names: Sequence[str], side: Side = "left"
    ) -> tuple[Weights, list[str]]:
        """Sparse (vertices, groups) and their names, in which hand.L gives hand.R its weights.

        `weights` are dense or sparse, with a column for each of `names`. Missing twins are added.
        """
        own, count = Weights(weights, dtype=float), len(self.distances)
        if own.shape != (count, len(names)) or len(set(names)) < len(names):
            raise TransferError(
                f"The weights have the shape {own.shape}. Give a row for each of the {count} "
                "vertices, and a name of its own for each column."
            )
        every = list(dict.fromkeys([*names, *filter(None, map(twin_name, names))]))
        own = Weights((own.data, own.indices, own.indptr), (count, len(every)))
        images = self._reading(side).interpolation(self.mirror.target.triangles, count) @ own
        images = images[:, [every.index(twin_name(name) or name) for name in every]]
        images.data[images.data < FAINTEST] = 0
        # A doubtful twin is better than a hole in the skin.
        is_hole = self._is_paired_part & (own @ np.ones(len(every)) == 0)
        shares = self._shares(side) * (self.has_twin | is_hole)
        result = Weights(scipy.sparse.diags(1 - shares) @ own + scipy.sparse.diags(shares) @ images)
        result.eliminate_zeros()
        return result, every

    def offsets(self, offsets: ArrayLike, side: Side = "both") -> np.ndarray:
        """(vertices, 3) a shape key's offsets, mirrored and turned into the other side's pose."""
        shares, images = self._shares(side) * self.has_twin, self._turning(offsets)
        return mixed(np.asarray(offsets, float), images, shares)

    def split(self, offsets: ArrayLike, blend: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
        """The left and the right part of a shape key's offsets, which add up to them.

        They fade into each other over `blend` of the width of what the key moves.
        """
        rows = np.asarray(self.mirror.source_values(offsets, "point"), float)
        if rows.shape[1:] != (3,) or not 0 <= blend <= 1:
            raise TransferError("Give three offsets for each vertex, and a blend from 0 to 1.")
        lengths = geometry.length(rows)
        reach = blend * np.abs(self.distances[lengths > 0.1 * lengths.max()]).max(initial=0)
        places = np.clip(self.distances / reach, -1, 1) if reach else np.sign(self.distances)
        left = rows * (0.5 + places * (3 - places**2) / 4)[:, None]
        return left, rows - left

    def selection(self, is_selected: ArrayLike) -> np.ndarray:
        """(vertices,) the mirror image of a selection."""
        chosen = self.mirror.source_values(is_selected, "point").astype(bool) & self.has_twin
        triangles = self.mirror.target.triangles
        images = (self._twins.read(triangles, 1.0 * chosen) >= 0.5) & self.has_twin
        # One vertex alone may be too small for any other to fall on it.
        lost = self._twins[chosen & (self._twins.read(triangles, 1.0 * images) == 0)]
        images[lost.nearest(triangles)] = True
        return images

    @cached_property
    def _turning(self) -> OffsetTransfer:
        with one_blas_thread():
            return OffsetTransfer(self.mirror, fill_doubtful=False)

    def _shares(self, side: Side) -> np.ndarray:
        """(vertices,) how much each takes from its twin."""
        if side not in ("left", "right", "both"):
            raise TransferError(f"The side is 'left', 'right' or 'both', not {side!r}.")
        if side == "both":
            return np.ones(len(self.distances))
        return (1 - np.sign(self.distances) * (1 if side == "left" else -1)) / 2

    def _reading(self, side: Side) -> SurfacePoints:
        """The twins, without the corners beyond the midline, which are to be overwritten."""
        twins, corners = self._twins, self.mirror.target.triangles[self._twins.triangles]
        kept = twins.barycentric * (self._shares(side)[corners] < 1)
        totals = kept.sum(axis=1, keepdims=True)
        shares = np.divide(kept, totals, out=twins.barycentric.copy(), where=totals > 0)
        return SurfacePoints(twins.triangles, shares)


def leftness_of(weights: Any, names: Sequence[str]) -> np.ndarray:
    """(vertices,) the weight of the groups named left, less that of those named right."""
    return Weights(weights) @ np.array([side_of(name) for name in names], float)


def mirror_transfer(
    mesh: AnyMesh,
    landmarks: Landmarks,
    progress: Progress | None = None,
) -> MirrorTransfer:
    """The mesh's symmetry and its sides, as one call whose result pickles."""
    return MirrorTransfer(symmetry(mesh, landmarks, progress))

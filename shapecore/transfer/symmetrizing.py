"""Taking what one side of a mesh has to the other: weights, shape keys, colours and selections."""

from __future__ import annotations

import re
from collections import Counter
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
# The cosine from which one group's weights are the mirror image of another's.
ALIKE = 0.5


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
        twins = self.twin_groups(own, names)
        every = list(dict.fromkeys([*names, *twins.values()]))
        own = Weights((own.data, own.indices, own.indptr), (count, len(every)))
        images = self._reading(side).interpolation(self.mirror.target.triangles, count) @ own
        images = images[:, [every.index(twins.get(name, name)) for name in every]]
        images.data[images.data < FAINTEST] = 0
        # A doubtful twin is better than a hole in the skin.
        is_hole = self._is_paired_part & (own @ np.ones(len(every)) == 0)
        shares = self._shares(side) * (self.has_twin | is_hole)
        result = Weights(scipy.sparse.diags(1 - shares) @ own + scipy.sparse.diags(shares) @ images)
        result.eliminate_zeros()
        return result, every

    def twin_groups(self, weights: Any, names: Sequence[str]) -> dict[str, str]:
        """The twin of each group that has one, and back. One that is named by a side always has.

        Names may differ in their numbers, as LeftArm_09 and RightArm_06 or Bone.001 and Bone.002.
        """
        own, count = Weights(weights, dtype=float), len(self.distances)
        if own.shape != (count, len(names)) or len(set(names)) < len(names):
            raise TransferError(
                f"The weights have the shape {own.shape}. Give a row for each of the {count} "
                "vertices, and a name of its own for each column."
            )
        twins = _twins_by_name(names)
        columns = [column for column, name in enumerate(names) if name not in twins]
        if columns:
            own, rest = own[:, columns], [names[column] for column in columns]
            images = self._twins.interpolation(self.mirror.target.triangles, count) @ own
            twins |= _twins_by_overlap((own.T @ images).toarray(), own.power(2).sum(axis=0), rest)
        for name in names:
            if name not in twins and (twin := twin_name(name)) and twin not in twins:
                twins |= {name: twin, twin: name}
        return twins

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


def _twins_by_name(names: Sequence[str]) -> dict[str, str]:
    """Exporters append a serial number to every bone, which is then no part of its name."""
    twins = {name: twin for name in names if (twin := twin_name(name)) and twin in names}
    stems = {name: re.sub(r"_\d+$", "", name) for name in names if name not in twins}
    counts = Counter(stems.values())
    owners: dict[str | None, str] = {s: name for name, s in stems.items() if counts[s] == 1}
    return twins | {
        name: owners[twin_name(stem)]
        for stem, name in owners.items()
        if stem and twin_name(stem) in owners
    }


def _twins_by_overlap(
    products: np.ndarray, squares: np.ndarray, names: Sequence[str]
) -> dict[str, str]:
    """Among names that are alike but for their numbers, those that mirror each other best."""
    stems = [re.sub(r"[._]?\d+", "", name) for name in names]
    is_kin = np.array([twin_name(stem) or stem for stem in stems])[:, None] == np.array(stems)
    cosines = is_kin * (products + products.T) / (2 * np.sqrt(np.outer(squares, squares)) + 1e-30)
    best = cosines.argmax(axis=1)
    return {
        names[one]: names[other]
        for one, other in enumerate(best)
        if one != other and best[other] == one and cosines[one, other] > ALIKE
    }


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

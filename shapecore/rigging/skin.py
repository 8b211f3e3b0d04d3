"""A welded surface with weights on it, and what can be measured of a bone from its skin."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse

from shapecore.surface import geometry
from shapecore.surface.welding import WeldedSurface
from shapecore.transfer.weights import Weights


@dataclass(frozen=True, eq=False)
class Section:
    """The segments in which a plane cuts the skin of some bones."""

    middles: np.ndarray  # (s, 3)
    weights: np.ndarray  # (s,) their lengths, times those bones' share of them

    @cached_property
    def centre(self) -> np.ndarray:
        return self.weights @ self.middles / self.weights.sum()

    @cached_property
    def radius(self) -> float:
        return float(np.average(geometry.length(self.middles - self.centre), weights=self.weights))

    def within(self, centre: np.ndarray, reach: float) -> Section:
        """The section with what lies beyond `reach` faded out."""
        apart = geometry.length(self.middles - centre) / (reach + 1e-30)
        return Section(self.middles, self.weights / (1 + apart.clip(max=1e3) ** 6))


@dataclass(frozen=True, eq=False)
class Skin:
    """Everything is by welded point, in the mesh's own space."""

    surface: WeldedSurface
    weights: Weights  # (points, bones), each row summing to 1 or empty

    @classmethod
    def of(cls, surface: WeldedSurface, weights: Weights) -> Skin:
        """From weights by vertex."""
        count = len(surface.point_of_vertex)
        places = surface.point_of_vertex, np.arange(count)
        return cls(surface, normalised(scipy.sparse.csr_matrix((np.ones(count), places)) @ weights))

    def with_weights(self, weights: Weights) -> Skin:
        return replace(self, weights=normalised(weights))

    @cached_property
    def points(self) -> np.ndarray:
        return self.surface.points * self.surface.scale + self.surface.centre

    @cached_property
    def masses(self) -> np.ndarray:
        """(bones,) each bone's share of the area."""
        return self.weights.T @ self.surface.areas

    @cached_property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The point, the bone and the value of every weight."""
        table = self.weights.tocoo()
        return table.row, table.col, table.data

    def distances(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """For each of the `entries`, how far its point is from its bone."""
        points, bones, _ = self.entries
        return segment_distances(self.points[points], heads[bones], tails[bones])

    def radii(self, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """(bones,) how far each bone's skin is from it, or 0 if it has none."""
        points, bones, values = self.entries
        shares = values**2 * self.surface.areas[points]
        sums = np.bincount(bones, shares * self.distances(heads, tails), len(heads))
        return sums / (np.bincount(bones, shares, len(heads)) + 1e-300)

    def patch(self, bones: np.ndarray) -> Patch:
        """The triangles that these bones move."""
        shares = np.zeros(len(self.points))
        is_moved = np.zeros(len(self.surface.triangles), bool)
        for bone in bones:
            span = slice(*self._by_bone.indptr[bone : bone + 2])
            shares[self._by_bone.indices[span]] += self._by_bone.data[span]
            is_moved[self._triangles.indices[slice(*self._triangles.indptr[bone : bone + 2])]] = (
                True
            )
        return Patch(self.points, self.surface.triangles[is_moved], shares)

    @cached_property
    def _by_bone(self) -> scipy.sparse.csc_matrix:
        return self.weights.tocsc()

    @cached_property
    def _triangles(self) -> scipy.sparse.csc_matrix:
        a, b, c = (self.weights[corner] for corner in self.surface.triangles.T)
        return (a + b + c).tocsc()


@dataclass(frozen=True, eq=False)
class Patch:
    points: np.ndarray
    triangles: np.ndarray
    shares: np.ndarray  # (points,) how much of each belongs to the patch

    def section(
        self, origin: np.ndarray, normal: np.ndarray, places: np.ndarray | None = None
    ) -> Section | None:
        """Its cut by a plane, or None if that misses it. With `places` for its points, the plane
        cuts those, and the section is given where the points really are.
        """
        heights = ((self.points if places is None else places)[self.triangles] - origin) @ normal
        is_cut = (heights.min(axis=1) < 0) & (heights.max(axis=1) >= 0)
        triangles, heights = self.triangles[is_cut], heights[is_cut]
        rows, starts = np.nonzero((heights < 0) != (heights[:, [1, 2, 0]] < 0))
        ends = (starts + 1) % 3
        along = heights[rows, starts] / (heights[rows, starts] - heights[rows, ends])
        first, second = triangles[rows, starts], triangles[rows, ends]
        hits = self.points[first] + along[:, None] * (self.points[second] - self.points[first])
        shares = self.shares[first] + along * (self.shares[second] - self.shares[first])
        weights = geometry.length(hits[::2] - hits[1::2]) * (shares[::2] + shares[1::2])
        return Section((hits[::2] + hits[1::2]) / 2, weights) if weights.sum() > 0 else None


def segment_distances(points: np.ndarray, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """From points to segments, all (..., 3)."""
    return geometry.length(segment_offsets(points, heads, tails))


def segment_offsets(points: np.ndarray, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """To points from the nearest places on segments, all (..., 3)."""
    offsets, spans = points - heads, tails - heads
    along = (geometry.dot(offsets, spans) / (geometry.dot(spans, spans) + 1e-300)).clip(0, 1)
    return offsets - along[..., None] * spans


def normalised(weights: Weights) -> Weights:
    """Each row that has any weight, scaled to sum to 1."""
    weights = Weights(weights, copy=True)
    weights.eliminate_zeros()
    weights.data /= np.repeat(np.asarray(weights.sum(axis=1)).ravel(), np.diff(weights.indptr))
    return weights

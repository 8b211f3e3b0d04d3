"""Keeping cloth off a body that has changed its shape.

Lengths are shares of the root of the body's area.
"""

from functools import cached_property

import numpy as np

from shapecore.maps.cloth import Cloth
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, Walker
from shapecore.surface.points import SurfacePoints

# Cloth keeps at least this share of its gap, up to this height.
KEPT_SHARE, HIGHEST_KEPT = 0.35, 0.015
# A hard piece this near to the skin is set in it, as an eyeball is, and is not pushed out.
SET_IN = 0.001
# A push goes this much further than it must, so that few rounds are needed.
OVERSHOOT = 1.3
# Only skin that faces the cloth within this cosine pushes it, and from no deeper than this.
FACING, DEEPEST = 0.3, 0.05
MOST_ROUNDS, PROGRESS = 8, 0.8
# No more of the body's points than this are tried against the middles of the cloth's faces.
MOST_PEAKS = 8000


class Body:
    """A surface whose triangles face outward."""

    def __init__(self, points: np.ndarray, triangles: np.ndarray) -> None:
        self.points, self.triangles = points, triangles

    @cached_property
    def normals(self) -> np.ndarray:
        return geometry.vertex_normals(self.points, self.triangles)

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self.points, self.triangles)

    def beneath(
        self, places: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Walking from the triangles `starts`: each place's height, triangle and normal."""
        points, gaps = self._walker.towards(places, starts)
        normals = geometry.unit(points.read(self.triangles, self.normals))
        heights = geometry.dot(places - points.read(self.triangles, self.points), normals)
        # What lies beyond a rim is beside the skin, and not under it.
        return np.where(gaps > 1.5 * np.abs(heights), gaps, heights), points.triangles, normals


def own_points(triangles: np.ndarray, count: int) -> SurfacePoints:
    """Each of a surface's points, as a corner of one of its triangles."""
    corners = np.empty(count, np.intp)
    corners[triangles.ravel()] = np.arange(triangles.size)
    return SurfacePoints(corners // 3, np.eye(3)[corners % 3])


class Clearance:
    """How far a garment must stand off, judged by how it does on `body`.

    `places` are the cloth's welded points there, and `starts` the triangle beneath each.
    """

    def __init__(self, cloth: Cloth, body: Body, places: np.ndarray, starts: np.ndarray) -> None:
        self._cloth, self._body, self._places, self._starts = cloth, body, places, starts
        self._own = own_points(cloth.surface.triangles, len(places))

    def restored(
        self,
        body: Body,
        places: np.ndarray,
        starts: np.ndarray,
        ups: np.ndarray,
        is_free: np.ndarray,
    ) -> np.ndarray:
        """`places`, pushed smoothly off another `body` where the points `is_free` are too low.

        `ups` are the directions in which the cloth is meant to stand off.
        """
        if not is_free.any():
            return places
        triangles, own = self._cloth.surface.triangles, self._own
        peaks, last = self._peaks(body, places, is_free), np.inf
        probes = SurfacePoints(
            np.r_[own.triangles, peaks.triangles], np.r_[own.barycentric, peaks.barycentric]
        )
        probes = probes[is_free[probes.nearest(triangles)]]
        least, nearest = self._least_heights(probes), probes.nearest(triangles)
        starts, ups = starts[nearest], ups[nearest]
        for _ in range(MOST_ROUNDS):
            heights, starts, normals = body.beneath(probes.read(triangles, places), starts)
            is_low = heights < least - 0.2 * np.abs(least) - 1e-5
            # The underside of a strap or a hat that the body wears would pull the cloth in.
            is_low &= (geometry.dot(normals, ups) > FACING) & (heights > least - DEEPEST)
            # Cloth that is pinched between two limbs gains nothing from more rounds.
            if not 0 < (depth := (least - heights)[is_low].sum()) < PROGRESS * last:
                break
            last = depth
            pushes = OVERSHOOT * (least - heights)[is_low, None] * normals[is_low]
            places = places + self._cloth.pushed(probes[is_low], pushes)
        return places

    def _least_heights(self, probes: SurfacePoints) -> np.ndarray:
        cloth, triangles = self._cloth, self._cloth.surface.triangles
        nearest = probes.nearest(triangles)
        heights = self._body.beneath(probes.read(triangles, self._places), self._starts[nearest])[0]
        least = np.where(heights < 0, 2 * heights - SET_IN, KEPT_SHARE * heights)
        pieces = cloth.pieces[nearest]
        is_set_in = (np.bincount(pieces, heights < SET_IN) > 0)[pieces] & cloth.is_hard[nearest]
        return np.where(is_set_in, -np.inf, np.minimum(least, HIGHEST_KEPT))

    def _peaks(self, body: Body, places: np.ndarray, is_free: np.ndarray) -> SurfacePoints:
        """The cloth's points over the body's own, which could poke through a large face."""
        triangles = self._cloth.surface.triangles
        sides = geometry.length(geometry.edge_vectors(places, geometry.half_edges(triangles)))
        is_large = sides.reshape(-1, 3).max(axis=1) > HIGHEST_KEPT
        if not (large := np.flatnonzero(is_large & is_free[triangles].any(axis=1))).size:
            return self._own[:0]
        corners = places[triangles[large].ravel()]
        low, high = corners.min(axis=0) - HIGHEST_KEPT, corners.max(axis=0) + HIGHEST_KEPT
        peaks = body.points[((body.points > low) & (body.points < high)).all(axis=1)]
        peaks = peaks[:: len(peaks) // MOST_PEAKS + 1]
        found, barycentric, gaps = SurfaceLocator(places, triangles[large]).closest(peaks)
        is_between = (gaps < 3 * HIGHEST_KEPT) & (barycentric.max(axis=1) < 0.9)
        return SurfacePoints(large[found], barycentric)[is_between]

"""Keeping the garments of an outfit in their order, where one has faces wider than their gap.

Lengths are shares of the root of the body's area.
"""

import numpy as np

from shapecore.maps.cloth import THICKEST, Cloth
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, Walker
from shapecore.surface.points import SurfacePoints
from shapecore.transfer.clearance import (
    FACING,
    HIGHEST_KEPT,
    KEPT_SHARE,
    MOST_PEAKS,
    MOST_ROUNDS,
    OVERSHOOT,
    PROGRESS,
    own_points,
)

# A point lies over or under another garment, and not beside it, within this cosine.
STRAIGHT_ABOVE = 0.5


class Layering:
    """Which points of each garment lie over or under another, with the cloth at `places`.

    `garments` numbers the garment of each of the cloth's welded points.
    """

    def __init__(self, cloth: Cloth, places: np.ndarray, garments: np.ndarray) -> None:
        self._cloth, triangles = cloth.untied(garments), cloth.surface.triangles
        pairs = [_near(places, triangles, garments == one) for one in np.unique(garments)]
        rows, faces = np.concatenate(pairs, axis=1)
        ups = cloth.skin_normals
        heights, others = self._heights(places, ups, rows, faces)
        is_layered = np.abs(heights) > 1e-5
        is_layered &= geometry.dot(ups[rows], ups[others.nearest(triangles)]) > FACING
        self._rows, self._faces = rows[is_layered], others.triangles[is_layered]
        self._sides = np.sign(heights[is_layered])
        self._least = KEPT_SHARE * np.abs(heights[is_layered]).clip(max=HIGHEST_KEPT)

    def restored(self, places: np.ndarray, ups: np.ndarray) -> np.ndarray:
        """`places`, with each outer garment pushed along `ups` where an inner one comes through."""
        rows, least, last = self._rows, self._least, np.inf
        own = own_points(self._cloth.surface.triangles, len(places))[rows]
        for _ in range(MOST_ROUNDS):
            heights, outer = self._heights(places, ups, rows, self._faces)
            is_low = self._sides * heights < least / 2
            lacks = (least - self._sides * heights)[is_low]
            if not 0 < lacks.sum() < PROGRESS * last:
                break
            last, outer[self._sides > 0] = lacks.sum(), own[self._sides > 0]
            pushes = OVERSHOOT * lacks[:, None] * ups[rows[is_low]]
            places = places + self._cloth.pushed(outer[is_low], pushes)
        return places

    def _heights(
        self, places: np.ndarray, ups: np.ndarray, rows: np.ndarray, faces: np.ndarray
    ) -> tuple[np.ndarray, SurfacePoints]:
        """Of the points `rows` over the garments of `faces`, or NaN if beside; and over what."""
        triangles = self._cloth.surface.triangles
        others, gaps = Walker(places, triangles).towards(places[rows], faces)
        heights = geometry.dot(places[rows] - others.read(triangles, places), ups[rows])
        return np.where(np.abs(heights) > STRAIGHT_ABOVE * gaps, heights, np.nan), others


def _near(places: np.ndarray, triangles: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    """(2, pairs) the other garments' points that are near to one, and its face nearest to each."""
    low, high = places[is_own].min(axis=0) - THICKEST, places[is_own].max(axis=0) + THICKEST
    rows = np.flatnonzero(((places > low) & (places < high)).all(axis=1) & ~is_own)
    faces = np.flatnonzero(is_own[triangles].all(axis=1))
    if not (len(rows) and len(faces)):
        return np.empty((2, 0), np.intp)
    rows = rows[:: len(rows) // MOST_PEAKS + 1]
    nearest, _, gaps = SurfaceLocator(places, triangles[faces]).closest(places[rows])
    return np.stack([rows, faces[nearest]])[:, gaps < THICKEST]

"""What touches in the source's shape key must touch in the target's (after Saito 2013).

A blink that is only scaled leaves a larger eye ajar, and pushes a smaller one's lids through.
"""

import numpy as np
from scipy.spatial import KDTree

from shapecore.surface import geometry
from shapecore.surface.motions import outer, turned

# Two points close on each other if a key leaves less than this share of the gap between them.
CLOSED = 0.2
# A gap below this share of the root of the area is only the map's noise.
LEAST_GAP = 0.002
# Points that are searched for contacts, and the neighbours in the key that each one tries.
MOST_POINTS, TRIED = 6000, 6
# A correction is blended from this many contacts, and reaches these multiples of their gaps.
BLENDED, REACHES = 24, (1.0, 0.5)


class Contacts:
    """The target's vertices: where each is on the source and on the target, and on which part."""

    def __init__(
        self,
        origins: np.ndarray,
        places: np.ndarray,
        frames: np.ndarray,
        parts: np.ndarray,
        size: float,
    ) -> None:
        self._origins, self._places, self._frames, self._parts = origins, places, frames, parts
        self._least = LEAST_GAP * size

    def keep(self, given: np.ndarray, carried: np.ndarray) -> None:
        """Corrects `carried` in place. Both it and `given`, the source's, are on the target."""
        moving = np.flatnonzero(geometry.dot(given, given) > (self._least / 8) ** 2)
        first, second = self._closing(given, moving)
        if len(first) < 3:
            return
        origins, places = self._origins, self._places
        gaps = geometry.length(origins[second] - origins[first])
        wanted = turned(
            origins[second] + given[second] - origins[first] - given[first], self._frames[first]
        )
        own, other = geometry.length(given[first]), geometry.length(given[second])
        count = min(BLENDED, len(first) - 1)
        apart, near = KDTree(origins[first]).query(
            origins[moving], count + 1, distance_upper_bound=3 * gaps.max()
        )
        is_near = np.isfinite(apart[:, 0])
        moving, apart, near = moving[is_near], apart[is_near, :-1], near[is_near, :-1] % len(first)
        for reach in REACHES:
            left = places[second] + carried[second] - places[first] - carried[first] - wanted
            # Each side closes its share, by a linear map of its own motion, so nothing still moves.
            products = outer(given[first], left * (own / (own + other))[:, None])
            weights = np.exp(-((apart / (reach * gaps[near])) ** 2))
            maps = np.einsum("ij,ijkl->ikl", weights, products[near])
            totals = geometry.dot(weights, own[near] ** 2) + 0.1 * np.median(own) ** 2
            carried[moving] += turned(given[moving], maps) / totals[:, None]

    def _closing(self, given: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Moving vertices, and for each a vertex of its own part that it comes to touch."""
        origins = self._origins
        moving = moving[geometry.length(given[moving]) > self._least / 2]
        if not len(moving):
            return moving, moving
        moving = moving[:: -(-len(moving) // MOST_POINTS)]
        ends = origins[moving] + given[moving]
        low, high = ends.min(axis=0) - self._least, ends.max(axis=0) + self._least
        others = np.flatnonzero(((origins + given > low) & (origins + given < high)).all(axis=1))
        others = others[:: -(-len(others) // (2 * MOST_POINTS))]
        tree = KDTree(origins[others] + given[others], balanced_tree=False)
        after, near = tree.query(ends, np.arange(min(TRIED, tree.n)) + 1)
        near = others[near]
        before = geometry.length(origins[near] - origins[moving, None])
        is_own = (self._parts[near] == self._parts[moving, None]) & (before > self._least)
        ratios = np.where(is_own, after / (before + 1e-300), np.inf)
        rows = np.flatnonzero(ratios.min(axis=1) < CLOSED)
        return moving[rows], near[rows, ratios[rows].argmin(axis=1)]

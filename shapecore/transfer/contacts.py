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
# Contacts are looked for only if one of this many points keeps less than this share of a gap.
GLANCE, NARROWED = 600, 0.6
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
        step = max(len(moving) // (2 * MOST_POINTS), 1)
        moving, shifted = moving[:: -(-len(moving) // MOST_POINTS)], origins[::step] + given[::step]
        ends, is_around = origins[moving] + given[moving], np.ones(len(shifted), bool)
        for own, along in zip(ends.T, shifted.T, strict=True):
            is_around &= (along > own.min() - self._least) & (along < own.max() + self._least)
        if not len(others := step * np.flatnonzero(is_around)):
            return others, others
        others = others[:: -(-len(others) // (2 * MOST_POINTS))]
        tree = KDTree(origins[others] + given[others], balanced_tree=False, compact_nodes=False)

        def gaps_left(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The least share of its gap that each keeps to a neighbour, and that neighbour."""
            after, near = tree.query(origins[rows] + given[rows], np.arange(min(TRIED, tree.n)) + 1)
            near = others[near]
            before = geometry.length(origins[near] - origins[rows, None])
            is_own = (self._parts[near] == self._parts[rows, None]) & (before > self._least)
            ratios = np.where(is_own, after / (before + 1e-300), np.inf)
            return ratios.min(axis=1), near[np.arange(len(rows)), ratios.argmin(axis=1)]

        # Most keys close nothing, which a few of their points show.
        if gaps_left(moving[:: -(-len(moving) // GLANCE)])[0].min() > NARROWED:
            return moving[:0], moving[:0]
        ratios, near = gaps_left(moving)
        return moving[ratios < CLOSED], near[ratios < CLOSED]

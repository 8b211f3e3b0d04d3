"""Eyeballs, teeth and buttons: a loose part moves rigidly where its partner does."""

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.motions import outer, turned

# A part with less than this share of the area may be rigid.
SMALL = 0.1
# Its partner moves rigidly if no more than this share of the motion is left over.
RIGID = 0.05


class RigidParts:
    """The small loose parts of a target, each with the source's part that most of it lies on."""

    def __init__(self, found: Correspondence, origins: np.ndarray, frames: np.ndarray) -> None:
        overlay = found.overlay
        source, target = overlay.source_surface, overlay.target_surface
        parts = target.parts[target.point_of_vertex]
        self._rows = np.flatnonzero((np.bincount(target.parts, target.areas) < SMALL)[parts])
        self._parts = np.unique(parts[self._rows], return_inverse=True)[1]
        if not len(self._rows):
            return
        corners = found.source.triangles[overlay.vertices.triangles[self._rows], 0]
        keys = geometry.pair_keys(self._parts, source.parts[source.point_of_vertex[corners]])
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        usual = kinds[geometry.least_by(self._parts, -1.0 * counts[kinds], self._parts.max() + 1)]
        self._is_on_partner = 1.0 * (kinds == usual[self._parts])
        self._arms = self._centred(origins[self._rows])
        self._own_arms = self._centred(found.target.vertices[self._rows])
        self._frames = self._means(frames[self._rows].reshape(-1, 9)).reshape(-1, 3, 3)
        hands = np.sign(
            geometry.dot(geometry.cross(self._frames[:, 0], self._frames[:, 1]), self._frames[:, 2])
        )
        self._turns = nearest_rotations(self._frames * hands[:, None, None])

    def keep(self, given: np.ndarray, carried: np.ndarray) -> None:
        """Corrects `carried` in place. Both it and `given`, the source's, are on the target."""
        given, parts = given[self._rows], self._parts
        if not given.any():
            return
        shifts, ends = self._means(given), self._arms + self._centred(given)
        # A little of the identity settles a part that lies on a line or a point.
        spreads = self._means(geometry.dot(self._arms, self._arms)[:, None])[:, :, None]
        covariances = self._means(outer(self._arms, ends).reshape(-1, 9)).reshape(-1, 3, 3)
        rotations = nearest_rotations(covariances + (1e-6 * spreads + 1e-300) * np.eye(3))
        errors = geometry.length(turned(self._arms, rotations[parts]) - ends)
        errors, motion = self._means(np.c_[errors, geometry.length(given)]).T
        rotations = self._turns.swapaxes(1, 2) @ rotations @ self._turns - np.eye(3)
        rigid = turned(shifts, self._frames)[parts] + turned(self._own_arms, rotations[parts])
        rows = (errors <= RIGID * motion + 1e-6 * np.sqrt(spreads[:, 0, 0]))[parts]
        carried[self._rows[rows]] = (rigid * (motion > 0)[parts, None])[rows]

    def _means(self, values: np.ndarray) -> np.ndarray:
        weights, count = self._is_on_partner, self._parts.max() + 1
        return (
            geometry.sum_by(self._parts, values * weights[:, None], count)
            / np.bincount(self._parts, weights)[:, None]
        )

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - self._means(values)[self._parts]

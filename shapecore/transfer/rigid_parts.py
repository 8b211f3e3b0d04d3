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
# A part has no twin if it lies on one with this many times its area. A key tears it if what is
# left over exceeds this share of its radius.
LARGER, TORN = 4, 0.3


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
        partners = source.parts[source.point_of_vertex[corners]]
        self._voters = voters = self._majority(partners, np.ones(len(partners), bool))
        self._origins, self._places = origins[self._rows], found.target.vertices[self._rows]
        arms = self._centred(self._origins, voters)
        self._radii = np.sqrt(self._means(geometry.dot(arms, arms), voters))
        own = np.bincount(target.parts, target.areas)[parts[self._rows]]
        ratios = np.bincount(source.parts, source.areas)[partners] / (own + 1e-300)
        ratios *= (source.scale / (target.scale * overlay.scale)) ** 2
        self._is_single = self._means(ratios, voters) > LARGER
        self._frames = self._means(frames[self._rows], voters)
        first, second, third = self._frames.swapaxes(0, 1)
        hands = np.sign(geometry.dot(geometry.cross(first, second), third))
        self._turns = nearest_rotations(self._frames * hands[:, None, None])

    def keep(self, given: np.ndarray, carried: np.ndarray) -> None:
        """Corrects `carried` in place. Both it and `given`, the source's, are on the target."""
        given, parts = given[self._rows], self._parts
        if not given.any():
            return
        voters = self._voters
        rotations, errors = self._fitted(given, voters)
        if (is_torn := self._is_single & (errors > TORN * self._radii)).any():
            # A tooth with no twin may lie on both jaws. It goes with the one that has more of it.
            spread = self._centred(given, voters)
            furthest = geometry.least_by(parts, -geometry.length(spread) * voters, len(errors))
            sides = is_torn[parts] & (geometry.dot(spread, spread[furthest][parts]) > 0)
            voters = self._majority(sides, voters)
            rotations, errors = self._fitted(given, voters)
        motion = self._means(geometry.length(given), voters)
        rotations = self._turns.swapaxes(1, 2) @ rotations @ self._turns - np.eye(3)
        rigid = turned(self._means(given, voters), self._frames)[parts]
        rigid += turned(self._centred(self._places, voters), rotations[parts])
        rows = (is_torn | (errors <= RIGID * motion + 1e-6 * self._radii))[parts]
        carried[self._rows[rows]] = (rigid * (motion > 0)[parts, None])[rows]

    def _fitted(self, given: np.ndarray, voters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each part, the rotation that is nearest to the key, and the mean length left over."""
        arms = self._centred(self._origins, voters)
        ends = arms + self._centred(given, voters)
        # A little of the identity settles a part that lies on a line or a point.
        ridge = (1e-6 * self._radii**2 + 1e-300)[:, None, None] * np.eye(3)
        rotations = nearest_rotations(self._means(outer(arms, ends), voters) + ridge)
        errors = geometry.length(turned(arms, rotations[self._parts]) - ends)
        return rotations, self._means(errors, voters)

    def _majority(self, labels: np.ndarray, voters: np.ndarray) -> np.ndarray:
        """Which of the `voters` have the label that most of them have in their part."""
        parts = self._parts
        kinds = np.unique(geometry.pair_keys(parts, labels), return_inverse=True)[1]
        usual = kinds[geometry.least_by(parts, -np.bincount(kinds, voters)[kinds], parts.max() + 1)]
        return voters & (kinds == usual[parts])

    def _means(self, values: np.ndarray, voters: np.ndarray) -> np.ndarray:
        counts = np.bincount(self._parts, voters)
        rows = values.reshape(len(values), -1) * (voters / counts[self._parts])[:, None]
        return geometry.sum_by(self._parts, rows, len(counts)).reshape(-1, *values.shape[1:])

    def _centred(self, values: np.ndarray, voters: np.ndarray) -> np.ndarray:
        return values - self._means(values, voters)[self._parts]

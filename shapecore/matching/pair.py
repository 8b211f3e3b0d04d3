"""Two shapes to be registered, and all that is known of their match beforehand."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from shapecore.matching.gromov_wasserstein import GromovWasserstein, nearness
from shapecore.matching.patches import patch_costs
from shapecore.matching.shape import Shape
from shapecore.registration.constraints import Anchors
from shapecore.surface.level import Level
from shapecore.surface.motions import moved

# How much five or more landmarks, a model and the look of the surface count in the guesses.
LANDMARK_WEIGHT, MODEL_WEIGHT, LOOK_WEIGHT = 15.0, 3.0, 2.0


@dataclass(frozen=True, eq=False)
class Pair:
    """`moving` is deformed onto `fixed`. Hints are given for the points of their detail levels."""

    moving: Shape
    fixed: Shape
    # (p, 2) the detail point that each landmark is at on either, and (p, 2, 3) its welded place.
    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))
    places: np.ndarray = field(default_factory=lambda: np.empty((0, 2, 3)))
    descriptors: tuple[np.ndarray, np.ndarray] | None = None
    has_more: tuple[bool, bool] = (False, False)  # true for a whole of which the other is a part
    left_out: float = 0.0  # the share of a shape, other than flat clutter, that is in neither
    unlikeness: float = 0.0  # of the builds, as `fits.unlikeness` measures it; it allows stretch

    @property
    def is_partial(self) -> bool:
        """Whether one is taken for a part of the other."""
        return any(self.has_more)

    @property
    def is_open(self) -> bool:
        """Whether either has much of a rim, as a head or a part has."""
        return self.moving.is_open or self.fixed.is_open

    def swapped(self) -> Pair:
        return replace(
            self,
            moving=self.fixed,
            fixed=self.moving,
            landmarks=self.landmarks[:, ::-1],
            places=self.places[:, ::-1],
            descriptors=self.descriptors and self.descriptors[::-1],
            has_more=self.has_more[::-1],
        )

    def with_builds(self, unlikeness: float) -> Pair:
        """The same pair, and what was computed from it, for builds of this unlikeness."""
        pair = copy(self)
        vars(pair)["unlikeness"] = unlikeness
        return pair

    def landmarks_on(self, moving: Level, fixed: Level) -> tuple[np.ndarray, np.ndarray]:
        """Each landmark's point on a level of either shape."""
        here, there = self.landmarks.T
        return (
            moving.cells_of(self.moving.surface.detail)[here],
            fixed.cells_of(self.fixed.surface.detail)[there],
        )

    def anchors(self, level: Level, weight: float) -> Anchors:
        """The landmarks, on a moving level. Many share their pull, so the surface keeps a say."""
        points = level.cells_of(self.moving.surface.detail)[self.landmarks[:, 0]]
        starts = moved(self.places[:, 0], self.moving.region.frame)
        goals = moved(self.places[:, 1], self.fixed.region.frame)
        weights = np.full(len(points), weight * min(1, 10 / max(len(points), 1)))
        return Anchors(points, starts, goals, weights, are_sure=True)

    @cached_property
    def prior(self) -> np.ndarray:
        """For each pair of medium points, how much the hints speak against it: 1 is clearly."""
        if not len(self.landmarks):
            return self.unfamiliarity
        levels = self.moving.medium, self.fixed.medium
        apart = cdist(*map(nearness, levels, self.landmarks_on(*levels)), "sqeuclidean")
        return self.unfamiliarity + (LANDMARK_WEIGHT / max(len(self.landmarks), 5) * apart).astype(
            np.float32
        )

    @cached_property
    def unfamiliarity(self) -> np.ndarray:
        """The model's part of that."""
        if not self.descriptors:
            return np.zeros((len(self.moving.medium), len(self.fixed.medium)), np.float32)
        samples = (one.surface.detail.cells_of(one.medium) for one in (self.moving, self.fixed))
        apart = cdist(*(rows[at] for rows, at in zip(self.descriptors, samples, strict=True)))
        # Even the right partner is a little off, which must not make a good pose look doubtful.
        apart -= (apart.min(axis=1, keepdims=True) + apart.min(axis=0)) / 2
        return (MODEL_WEIGHT * apart / max(np.median(apart), 1e-12)).astype(np.float32)

    @cached_property
    def looks(self) -> np.ndarray:
        """(moving medium points, turns, fixed ones) how unlike the surface round them is."""
        return patch_costs(self.moving.patches, self.fixed.patches)

    @cached_property
    def transport(self) -> GromovWasserstein:
        prior = self.prior + LOOK_WEIGHT * self.looks.min(axis=1)
        return GromovWasserstein(self.moving, self.fixed, prior)

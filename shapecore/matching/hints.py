"""What the user knows of a match: landmarks, and a trained model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from shapecore.errors import LandmarkError
from shapecore.matching.levels import Shape
from shapecore.matching.spreading import nearness
from shapecore.spectral.prepared import PreparedMesh

LandmarkPairs = ArrayLike | Mapping[str, tuple[int, int]]

MOST_LANDMARKS = 5000
# How much five or more landmarks, and a model, count beside the look of the surface.
LANDMARK_WEIGHT = 15.0
MODEL_WEIGHT = 3.0
# Two landmarks clash if this much further apart, at unit area, than a multiple of their twins.
CLASH_GAP = 0.25
CLASH_RATIO = 4.0


class Describer(Protocol):
    """A trained model, as matching sees it."""

    def describe_surface(self, ready: PreparedMesh) -> np.ndarray:
        """(working points, d) values that are near for corresponding points."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Named pairs of vertices."""

    names: list[str]
    pairs: np.ndarray  # (p, 2)

    def __len__(self) -> int:
        return len(self.pairs)

    def swapped(self) -> Landmarks:
        return Landmarks(self.names, self.pairs[:, ::-1])

    def working_points(self, first: Shape, second: Shape) -> tuple[np.ndarray, np.ndarray]:
        here, there = self.pairs.T
        return first.ready.surface.cell_of_vertex[here], second.ready.surface.cell_of_vertex[there]

    def medium_points(self, first: Shape, second: Shape) -> tuple[np.ndarray, np.ndarray]:
        here, there = self.working_points(first, second)
        return first.to_medium.cells[here], second.to_medium.cells[there]

    def geodesics(self, first: Shape, second: Shape) -> tuple[np.ndarray, np.ndarray]:
        """(p, p) the distances between the landmarks on each shape."""
        here, there = self.medium_points(first, second)
        return first.medium.geodesics[here][:, here], second.medium.geodesics[there][:, there]


NO_LANDMARKS = Landmarks([], np.empty((0, 2), np.intp))


def checked_landmarks(
    given: LandmarkPairs | None, source: PreparedMesh, target: PreparedMesh
) -> Landmarks:
    """`given` without repeats, if every vertex exists and none is sent to two places."""
    rows = list(given.values()) if isinstance(given, Mapping) else () if given is None else given
    expected = "Landmarks must be rows of two whole numbers: a source vertex and a target vertex."
    try:
        pairs = np.asarray(rows)
    except ValueError as problem:
        raise LandmarkError(expected) from problem
    if not pairs.size:
        return NO_LANDMARKS
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iuf":
        raise LandmarkError(expected)
    if not np.isfinite(pairs).all() or (pairs % 1).any():
        raise LandmarkError(expected)
    if len(pairs) > MOST_LANDMARKS:
        raise LandmarkError(f"There are more than {MOST_LANDMARKS:,} landmarks. Give fewer.")
    numbered = [f"{row} ({here:.0f}, {there:.0f})" for row, (here, there) in enumerate(pairs)]
    names = [f"'{name}'" for name in given] if isinstance(given, Mapping) else numbered
    for side, ready, vertices in zip(("source", "target"), (source, target), pairs.T, strict=True):
        count = len(ready.mesh.vertices)
        for row in np.flatnonzero((vertices < 0) | (vertices >= count))[:1]:
            raise LandmarkError(
                f"Landmark {names[row]} is on vertex {vertices[row]:.0f} of the {side}, whose "
                f"vertices are 0 to {count - 1}. Place it again."
            )
    pairs = pairs.astype(np.intp)
    here, there = (
        source.welded.point_of_vertex[pairs[:, 0]],
        target.welded.point_of_vertex[pairs[:, 1]],
    )
    _, first, same = np.unique(there, return_index=True, return_inverse=True)
    for row in np.flatnonzero(here != here[first[same]])[:1]:
        raise LandmarkError(
            f"Landmarks {names[first[same[row]]]} and {names[row]} are on one vertex of the "
            "target but on two of the source. Move or remove one."
        )
    kept = np.sort(np.unique(pairs[:, 1], return_index=True)[1])
    return Landmarks([names[row] for row in kept], pairs[kept])


def require_agreement(landmarks: Landmarks, moving: Shape, fixed: Shape) -> None:
    """Refuses landmarks that would tear the surface."""
    here, there = landmarks.geodesics(moving, fixed)
    # Fused limbs bring far points close on the fixed shape, but never to one spot.
    torn = (there > CLASH_RATIO * here + CLASH_GAP) | ((there == 0) & (here > 2 * CLASH_GAP))
    # Which loose parts are neighbours changes with the pose.
    for shape, points in zip((moving, fixed), landmarks.working_points(moving, fixed), strict=True):
        parts = shape.ready.surface.parts[points]
        torn &= parts[:, None] == parts
    if torn.any():
        worst = torn.sum(axis=1).argmax()
        other = np.where(torn[worst], np.abs(there - here)[worst], 0).argmax()
        raise LandmarkError(
            f"Landmarks {landmarks.names[worst]} and {landmarks.names[other]} are close together "
            "on one mesh but far apart on the other. Move or remove the wrong one."
        )


def prior_costs(
    moving: Shape, fixed: Shape, landmarks: Landmarks, model: Describer | None
) -> np.ndarray:
    """For each pair of medium points, how much the hints speak against it: 1 is clearly."""
    costs = np.zeros((len(moving.medium), len(fixed.medium)))
    if len(landmarks):
        here, there = landmarks.medium_points(moving, fixed)
        apart = cdist(nearness(moving.medium, here), nearness(fixed.medium, there), "sqeuclidean")
        costs += LANDMARK_WEIGHT / max(len(landmarks), 5) * apart
    if model is not None:
        described = (model.describe_surface(s.ready)[s.to_medium.samples] for s in (moving, fixed))
        apart = cdist(*described)
        # Even the right partner is a little off, which must not make a good pose look doubtful.
        apart -= (apart.min(axis=1, keepdims=True) + apart.min(axis=0)) / 2
        costs += MODEL_WEIGHT * apart / max(np.median(apart), 1e-12)
    return costs.astype(np.float32)

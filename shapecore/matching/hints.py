"""What the user knows of a match: landmarks, and a trained model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import LandmarkError
from shapecore.matching.pair import Pair
from shapecore.spectral.prepared import PreparedMesh

LandmarkPairs = ArrayLike | Mapping[str, tuple[int, int]]

MOST_LANDMARKS = 5000
# Two landmarks clash if this much further apart, at unit area, than a multiple of their twins.
CLASH_GAP = 0.25
CLASH_RATIO = 4.0


class Skeleton(Protocol):
    """A rig, as matching sees it."""

    parents: np.ndarray
    heads: np.ndarray
    weights: Any


class Describer(Protocol):
    """A trained model, as matching sees it."""

    def knows(self, ready: PreparedMesh) -> bool:
        """Whether the mesh is the character that it describes."""

    def describe_surface(self, ready: PreparedMesh) -> np.ndarray:
        """(working points, d) values that are near for corresponding points."""


@dataclass(frozen=True, eq=False)
class Pins:
    """Named pairs of vertices."""

    names: list[str]
    pairs: np.ndarray  # (p, 2)

    def __len__(self) -> int:
        return len(self.pairs)


NO_PINS = Pins([], np.empty((0, 2), np.intp))


def checked_landmarks(
    given: LandmarkPairs | None, source: PreparedMesh, target: PreparedMesh
) -> Pins:
    """`given` without repeats, if every vertex exists and none is sent to two places."""
    rows = list(given.values()) if isinstance(given, Mapping) else () if given is None else given
    expected = "Landmarks must be rows of two whole numbers: a source vertex and a target vertex."
    try:
        pairs = np.asarray(rows)
    except ValueError as problem:
        raise LandmarkError(expected) from problem
    if not pairs.size:
        return NO_PINS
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
    return Pins([names[row] for row in kept], pairs[kept])


def require_agreement(names: list[str], pair: Pair) -> None:
    """Raises LandmarkError for landmarks that would tear the surface."""
    levels = pair.moving.medium, pair.fixed.medium
    here, there = (
        level.geodesics[np.ix_(points, points)]
        for level, points in zip(levels, pair.landmarks_on(*levels), strict=True)
    )
    # Fused limbs bring far points close on the fixed shape, but never to one spot.
    torn = (there > CLASH_RATIO * here + CLASH_GAP) | ((there == 0) & (here > 2 * CLASH_GAP))
    # Which loose parts are neighbours changes with the pose.
    for shape, points in zip((pair.moving, pair.fixed), pair.landmarks.T, strict=True):
        parts = shape.surface.detail.parts[points]
        torn &= parts[:, None] == parts
    if torn.any():
        worst = torn.sum(axis=1).argmax()
        other = np.where(torn[worst], np.abs(there - here)[worst], 0).argmax()
        raise LandmarkError(
            f"Landmarks {names[worst]} and {names[other]} are close together "
            "on one mesh but far apart on the other. Move or remove the wrong one."
        )

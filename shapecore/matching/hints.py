"""What the user knows of a match: landmarks, and a trained model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import LandmarkError
from shapecore.maps.face_points import (
    FacePoint,
    Landmark,
    located,
    nearest_vertex,
    rounded,
)
from shapecore.matching.pair import Pair
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import SurfacePoints

Landmarks = Mapping[str, Landmark]
"""One mesh's landmarks, by name."""
LandmarkPairs = ArrayLike | Sequence[Sequence[Landmark]] | Mapping[str, tuple[Landmark, Landmark]]

MOST_LANDMARKS = 5000
# Two landmarks clash if this much further apart, at unit area, than a multiple of their twins.
CLASH_GAP = 0.25
CLASH_RATIO = 4.0


class Describer(Protocol):
    """A trained model, as matching sees it."""

    def knows(self, ready: PreparedMesh) -> bool:
        """Whether the mesh is the character that it describes."""

    def describe_surface(self, ready: PreparedMesh) -> np.ndarray:
        """(working points, d) values that are near for corresponding points."""


@dataclass(frozen=True, eq=False)
class Pins:
    """Named pairs of landmarks."""

    names: list[str]
    pairs: np.ndarray  # (p, 2) the vertices nearest to them
    source: SurfacePoints
    target: SurfacePoints

    def __len__(self) -> int:
        return len(self.pairs)


def checked_landmarks(
    given: LandmarkPairs | None, source: PreparedMesh, target: PreparedMesh
) -> Pins:
    """`given` without repeats, if every vertex exists and none is sent to two places."""
    rows = _rows(list(given.values()) if isinstance(given, Mapping) else given)
    numbered = [f"{number} {tuple(map(nearest_vertex, row))}" for number, row in enumerate(rows)]
    names = [f"'{name}'" for name in given] if isinstance(given, Mapping) else numbered
    for name, (here, there) in zip(names, rows, strict=True):
        require_on(source.mesh, here, f"Landmark {name}", "the source")
        require_on(target.mesh, there, f"Landmark {name}", "the target")

    def place(ready: PreparedMesh, one: Landmark) -> object:
        return one if isinstance(one, FacePoint) else ready.welded.point_of_vertex[one]

    earlier: dict[object, tuple[str, object]] = {}
    kept: dict[Landmark, int] = {}
    for row, (here, there) in enumerate(rows):
        other, goal = earlier.setdefault(place(target, there), (names[row], place(source, here)))
        if goal != place(source, here):
            raise LandmarkError(
                f"Landmarks {other} and {names[row]} are on one vertex of the "
                "target but on two of the source. Move or remove one."
            )
        kept.setdefault(there, row)
    ends = [rows[row][0] for row in kept.values()], list(kept)
    return Pins(
        [names[row] for row in kept.values()],
        np.array([*map(rounded, (source, target), ends)], np.intp).T,
        *map(located, (source, target), ends),
    )


def require_on(mesh: Mesh, landmark: Landmark, name: str, mesh_name: str) -> None:
    """Raises LandmarkError unless the mesh has the landmark's vertices."""
    count = len(mesh.vertices)
    for vertex in landmark.vertices if isinstance(landmark, FacePoint) else [landmark]:
        if not isinstance(vertex, int | np.integer) or not 0 <= vertex < count:
            raise LandmarkError(
                f"{name} is on vertex {vertex} of {mesh_name}, whose vertices are 0 to "
                f"{count - 1}. Place it again."
            )


def _rows(given: Any) -> list[list[Landmark]]:
    expected = LandmarkError(
        "Landmarks must be rows of two whole numbers, a source vertex and a target vertex. "
        "Either may be a FacePoint instead."
    )
    try:
        rows = np.asarray(() if given is None else given, object)
    except ValueError as problem:
        raise expected from problem
    if not rows.size:
        return []
    if len(np.atleast_1d(rows)) > MOST_LANDMARKS:
        raise LandmarkError(f"There are more than {MOST_LANDMARKS:,} landmarks. Give fewer.")
    if rows.shape[1:] != (2,) or not all(
        isinstance(one, FacePoint) or (isinstance(one, Real) and float(one).is_integer())
        for one in rows.flat
    ):
        raise expected
    return [[one if isinstance(one, FacePoint) else int(one) for one in row] for row in rows]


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

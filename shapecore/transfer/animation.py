"""The source's motion, performed by the target.

The target is first given the source's pose. What then still differs is its build. In each frame
its edges are turned and strained as the source is there, and one Poisson solve joins them up: a
deformation transfer (Sumner and Popović 2004) that is exact where both are of one shape.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.linear import nearest_rotations
from shapecore.maps.correspondence import SURE, Correspondence
from shapecore.progress import Progress, stage
from shapecore.surface import geometry
from shapecore.surface.motions import inverted, moved, similarities, turned
from shapecore.threads import one_blas_thread
from shapecore.transfer.offsets import OffsetTransfer
from shapecore.transfer.poisson import Poisson
from shapecore.transfer.stance import in_source_pose

# Lengths are shares of the root of the area. A point is drawn to its place over the source: this
# closely where that stays still, more loosely the further it travels, and at most as the last.
HELD, HELD_PER_TRAVEL, FREE = 0.002, 30.0, 3.0
# A source that departs less than this from a rigid motion has no limbs to swing: it is a face.
EXPRESSION = 0.12
PROBES = 2000


def transfer_animation(
    found: Correspondence,
    frames: ArrayLike,
    up: ArrayLike | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """(frames, target vertices, 3) float32, from (frames, source vertices, 3).

    The target takes each pose of the source, whatever its own, and keeps its proportions, size and
    place. With `up`, it stays on the floor that it stood on. Raises TransferError for other frames.
    """
    frames, report = np.asarray(frames), stage(progress)
    shape = found.source.vertices.shape
    if frames.shape[1:] != shape or frames.dtype.kind not in "iuf" or not len(frames):
        raise TransferError(f"Give frames of shape (count, {shape[0]}, 3), not {frames.shape}.")
    if not all(np.isfinite(frame).all() for frame in frames):
        raise TransferError("The frames hold NaN or infinity. Replace those values.")
    result = np.empty((len(frames), *found.target.vertices.shape), np.float32)
    with one_blas_thread():
        report(0, "Posing the target")
        rest, placement = in_source_pose(found, up)
        is_face = found.gaps is None and all(_is_expression(found, frame) for frame in frames)
        performer = _expressing(found, rest) if is_face else _Performer(found, rest, frames)
        for number, frame in enumerate(frames):
            report(0.2 + 0.8 * number / len(frames), f"Frame {number + 1} of {len(frames)}")
            result[number] = moved(performer(frame), placement)
    report(1, "Animated")
    return result


def animate_each(
    matches: Sequence[Correspondence],
    frames: np.ndarray,
    up: ArrayLike | None = None,
    progress: Progress | None = None,
) -> list[np.ndarray]:
    """`transfer_animation` for each of the matches of one source."""
    count = len(matches)
    return [
        transfer_animation(found, frames, up, stage(progress, done / count, (done + 1) / count))
        for done, found in enumerate(matches)
    ]


def _as_a_whole(found: Correspondence, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The similarity that most of the source makes in `frame`, and its offsets before that."""
    vertices, surface = found.source.vertices, found.overlay.source_surface
    if np.mean((frame == vertices.astype(frame.dtype)).all(axis=1)) > 0.2:
        return np.eye(4, 3), frame - vertices.astype(frame.dtype)
    probes = slice(None, None, len(frame) // PROBES + 1)
    starts, ends = (one[probes] / surface.scale for one in (vertices, frame.astype(float)))
    weights = areas = surface.areas[surface.point_of_vertex[probes]] + 1e-12
    for _ in range(8):
        (motion,) = similarities(starts, ends[None], weights[None])
        weights = areas / (geometry.length(moved(starts, motion) - ends) + 1e-5) ** 2
    motion[3] *= surface.scale
    return motion, moved(frame, inverted(motion)) - vertices


def _is_expression(found: Correspondence, frame: np.ndarray) -> bool:
    offsets = _as_a_whole(found, frame)[1]
    return bool(geometry.length(offsets).max() < EXPRESSION * found.overlay.source_surface.scale)


def _expressing(found: Correspondence, rest: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Carries each frame as a shape key, so that eyes and lips close and teeth stay rigid."""
    carry = OffsetTransfer(found.in_pose(target=rest))

    def performed(frame: np.ndarray) -> np.ndarray:
        motion, offsets = _as_a_whole(found, frame)
        return moved(rest + carry(offsets), motion)

    return performed


class _Performer:
    """Gives the target's vertices for those of the source, both in the source's space."""

    def __init__(self, found: Correspondence, rest: np.ndarray, frames: np.ndarray) -> None:
        overlay, source = found.overlay, found.source
        self._found, self._rest, self._points = found, rest, rest[overlay.leaders]
        self._reading = overlay.vertices.interpolation(source.triangles, len(source.vertices))
        self._partners, self._triangles = self._reading[overlay.leaders], _Triangles(found)
        self._starts, size = self._partners @ source.vertices, overlay.source_surface.scale
        trust = np.minimum(found.confidence / SURE, 1)[overlay.leaders]
        travel = np.zeros(len(source.vertices))
        for frame in frames:
            travel = np.maximum(travel, geometry.length(frame - source.vertices))
        reaches = np.minimum(HELD + HELD_PER_TRAVEL * (self._partners @ travel) / size, FREE)
        self._solve = solve = Poisson(overlay.target_surface, reaches / (trust + 0.03))

        # An edge shares the source's strain, unless the match is doubtful or torn there.
        sides, spans = (solve.differences @ one for one in (self._points, self._starts))
        intact = (2 * geometry.length(sides) + HELD * size) / (geometry.length(spans) + 1e-9 * size)
        self._strained = (trust[solve.edges].min(axis=1) * np.minimum(intact, 1) ** 2)[:, None]
        self._own_sides = sides - self._strained * spans

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        frame, overlay = frame.astype(float), self._found.overlay
        turns = self._found.filler.fill(self._reading @ self._triangles.turns(frame))
        own, ends = turns[overlay.leaders], self._partners @ frame
        sides = turned(self._own_sides, (self._solve.means @ own).reshape(-1, 3, 3))
        sides += self._strained * (self._solve.differences @ ends)
        goals = ends + turned(self._points - self._starts, own.reshape(-1, 3, 3))
        points = self._solve(sides, goals)
        # Vertices without faces go with the nearest point.
        rows = overlay.target_surface.point_of_vertex
        return points[rows] + turned(self._rest - self._points[rows], own[rows].reshape(-1, 3, 3))


class _Triangles:
    """The source's triangles in the pose that was matched."""

    def __init__(self, found: Correspondence) -> None:
        surface, source = found.overlay.source_surface, found.source
        self._corners, self._rows = source.triangles, surface.point_of_vertex
        self._rest, self._areas = self._axes(source.vertices)

    def turns(self, frame: np.ndarray) -> np.ndarray:
        """(vertices, 9) the similarity that best takes the triangles round each to `frame`."""
        axes, areas = self._axes(frame)
        rows = np.c_[(self._rest.swapaxes(1, 2) @ axes).reshape(-1, 9), self._areas, areas]
        sums = geometry.sum_at_vertices(self._rows[self._corners], rows, self._rows.max() + 1)
        sizes = np.sqrt((sums[:, 10:] + 1e-300) / (sums[:, 9:10] + 1e-300))
        return (sizes * nearest_rotations(sums[:, :9].reshape(-1, 3, 3)).reshape(-1, 9))[self._rows]

    def _axes(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(triangles, 4, 3) their sides, and a normal of about that length; and their areas."""
        corners, normals = vertices[self._corners], geometry.area_vectors(vertices, self._corners)
        areas = geometry.length(normals)
        normals *= 2 / np.sqrt(areas[:, None] + 1e-300)
        return np.concatenate([corners - np.roll(corners, 1, axis=1), normals[:, None]], 1), areas

"""Points on the triangles of a mesh, and values read there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from shapecore.surface import geometry
from shapecore.surface.closest import PAIRS_AT_ONCE, closest_on_triangles

# A barycentric coordinate below this is rounding: the point is on the opposite edge.
ON_EDGE = 1e-6


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Each point's triangle, (p,), and barycentric coordinates, (p, 3)."""

    triangles: np.ndarray
    barycentric: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> SurfacePoints:
        return SurfacePoints(self.triangles[rows], self.barycentric[rows])

    def __setitem__(self, rows: np.ndarray | slice, points: SurfacePoints) -> None:
        self.triangles[rows], self.barycentric[rows] = points.triangles, points.barycentric

    def copy(self) -> SurfacePoints:
        return SurfacePoints(self.triangles.copy(), self.barycentric.copy())

    def nearest(self, table: np.ndarray) -> np.ndarray:
        """(p,) the entry of `table`, (triangles, 3), at the corner nearest to each point."""
        return table[self.triangles, self.barycentric.argmax(axis=1)]

    def interpolation(self, table: np.ndarray, count: int) -> scipy.sparse.csr_matrix:
        """(p, count) the weights that blend the rows which `table` names for each triangle."""
        columns = table.take(self.triangles, axis=0).ravel()
        starts = np.arange(0, len(columns) + 1, 3)
        matrix = scipy.sparse.csr_matrix(
            (self.barycentric.flatten(), columns, starts), (len(self.triangles), count)
        )
        matrix.eliminate_zeros()
        return matrix

    def read(self, table: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(p, ...) floats blended, and anything else taken from the nearest corner."""
        if values.dtype.kind not in "fc":
            return values[self.nearest(table)]
        blended = self.interpolation(table, len(values)) @ values.reshape(len(values), -1)
        return blended.astype(values.dtype, copy=False).reshape(len(blended), *values.shape[1:])


def rows_of(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of `counts` rows from `starts`: which run each row is in, and the row."""
    runs = np.repeat(np.arange(len(starts)), counts)
    return runs, np.arange(len(runs)) + (starts - np.cumsum(counts) + counts)[runs]


class Walker:
    """Slides points over a surface. Triangles are joined where they share `joints`, (t, 3)."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray, joints: np.ndarray) -> None:
        self._vertices, self._triangles, self._joints = vertices, triangles, joints
        self._fans = np.argsort(joints, axis=None, kind="stable") // 3
        self._fan_sizes = np.bincount(joints.ravel())
        self._fan_starts = np.cumsum(self._fan_sizes) - self._fan_sizes

    def towards(self, goals: np.ndarray, starts: np.ndarray) -> tuple[SurfacePoints, np.ndarray]:
        """From the triangles `starts`, as near to `goals` as steps lead; and the gaps left."""
        ends = SurfacePoints(starts.copy(), np.empty((len(goals), 3)))
        gaps = np.empty(len(goals))
        for first in range(0, len(goals), PAIRS_AT_ONCE):
            rows = np.arange(first, min(first + PAIRS_AT_ONCE, len(goals)))
            ends[rows], gaps[rows] = self._closest(starts[rows], goals[rows])
            while len(rows):
                walkers, options = self._next_triangles(ends[rows])
                steps, apart = self._closest(options, goals[rows[walkers]])
                best = geometry.least_by(walkers, apart, len(rows))
                rows, best = rows[best >= 0], best[best >= 0]
                nearer = apart[best] < gaps[rows] * (1 - 1e-9)
                rows, best = rows[nearer], best[nearer]
                ends[rows], gaps[rows] = steps[best], apart[best]
        return ends, gaps

    def _closest(
        self, triangles: np.ndarray, goals: np.ndarray
    ) -> tuple[SurfacePoints, np.ndarray]:
        corners = self._vertices.take(self._triangles.take(triangles, axis=0), axis=0)
        barycentric, apart = closest_on_triangles(corners, goals)
        return SurfacePoints(triangles, barycentric), apart

    def _next_triangles(self, points: SurfacePoints) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a point and another triangle that has the edge or the vertex it is on."""
        rows = np.flatnonzero(points.barycentric.min(axis=1) < ON_EDGE)
        here = points[rows]
        touched = here.barycentric >= ON_EDGE
        first = self._joints[here.triangles, touched.argmax(axis=1)]
        last = self._joints[here.triangles, 2 - touched[:, ::-1].argmax(axis=1)]
        pivots = np.where(self._fan_sizes[first] < self._fan_sizes[last], first, last)
        walkers, places = rows_of(self._fan_starts[pivots], self._fan_sizes[pivots])
        options = self._fans[places]
        joined = (self._joints[options] == (first + last - pivots)[walkers, None]).any(axis=1)
        joined &= options != here.triangles[walkers]
        return rows[walkers[joined]], options[joined]

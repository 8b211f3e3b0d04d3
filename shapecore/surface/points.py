"""Points on the triangles of a mesh, and values read there."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse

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

"""Points on triangles by the million. Each quantity is a row of float32, for speed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from shapecore.surface.points import SurfacePoints


@dataclass(frozen=True, eq=False)
class Texels:
    """Each point's triangle, (p,), and the shares of its second and third corner, (2, p)."""

    triangles: np.ndarray
    shares: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Texels:
        return Texels(self.triangles.take(rows), self.shares.take(rows, axis=1))

    def __setitem__(self, rows: np.ndarray, texels: Texels) -> None:
        self.triangles[rows], self.shares[:, rows] = texels.triangles, texels.shares

    def as_points(self) -> SurfacePoints:
        second, third = self.shares.astype(float)
        return SurfacePoints(self.triangles, np.c_[1 - second - third, second, third])


class CornerTable:
    """Values at the corners of triangles, (t, 3, d), laid out to be read at texels."""

    def __init__(self, values: np.ndarray) -> None:
        steps = np.concatenate([values[:, :1], values[:, 1:] - values[:, :1]], axis=1)
        self._steps = np.ascontiguousarray(steps.transpose(1, 2, 0), np.float32)

    def steps(self, triangles: np.ndarray) -> np.ndarray:
        """(3, d, p) the first corner's values, and the steps from it to the other two."""
        return self._steps.take(triangles, axis=2, mode="clip")

    def read(self, texels: Texels) -> np.ndarray:
        """(d, p) the blended values."""
        first, second, third = self.steps(texels.triangles)
        second *= texels.shares[0]
        third *= texels.shares[1]
        return first + second + third


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot products of vectors held as (3, p)."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

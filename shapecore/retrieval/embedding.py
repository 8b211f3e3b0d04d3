"""The plain distance between descriptions: the nearer of a pose-free one and one in space."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapecore.linear import product
from shapecore.retrieval import normal_grid
from shapecore.retrieval.views import GRID, View, hardness, split_views
from shapecore.surface.geometry import dot

# Distances computed at once, which bounds the memory that a large table takes on the way.
PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Embedding:
    """Shapes laid out for comparing. Two that are compared have the same views and origin."""

    views: dict[View, np.ndarray]  # (n, size) each
    grid: list[np.ndarray]  # by parity; empty for shapes that ShapeCore 0.1 described
    hardness: np.ndarray  # (n,)
    learned: np.ndarray | None = None  # (n, d)
    retained: float = 1.0  # the share of the untrained distance, beside the learned one

    @classmethod
    def of(cls, descriptions: np.ndarray, origin: np.ndarray) -> Embedding:
        """An `origin` near the descriptions, such as one of them, keeps float32 accurate."""
        views, centres = split_views(descriptions), split_views(origin[None])
        grid = normal_grid.by_parity(views.pop(GRID)) if GRID in views else []
        centred = {view: rows - centres[view] for view, rows in views.items()}
        return cls(centred, grid, hardness(descriptions))

    def __len__(self) -> int:
        return len(self.hardness)

    def take(self, rows: np.ndarray | slice, precision: type = np.float64) -> Embedding:
        """Some of the shapes. Only in double precision do copies lie at distance 0."""
        return replace(
            self,
            views={view: values[rows].astype(precision) for view, values in self.views.items()},
            grid=[part[rows] for part in self.grid],
            hardness=self.hardness[rows],
            learned=None if self.learned is None else self.learned[rows].astype(precision),
        )

    def distances(self, other: Embedding) -> np.ndarray:
        """(n, m) float32, in the precision of `other` until the end."""
        table, step = np.empty((len(self), len(other)), np.float32), PAIRS_AT_ONCE // len(other) + 1
        precision = next(iter(other.views.values())).dtype.type
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            table[rows] = self.take(rows, precision)._distances(other)
        return table

    def _distances(self, other: Embedding) -> np.ndarray:
        pose_free, spatial = np.zeros((2, len(self), len(other)), np.float32)
        for view, rows in self.views.items():
            apart = euclidean(rows, other.views[view], other._squares[view]).astype(np.float32)
            pose_free += view.pose_free * apart
            spatial += view.spatial * apart
        if self.grid:
            squares = self._squares[GRID][:, None] + other._squares[GRID]
            squares -= 2 * normal_grid.best_overlaps(self.grid, other.grid)
            spatial += GRID.spatial * np.sqrt(np.abs(squares))
            # A hard-surface shape is unlikely to be another pose of anything.
            pose_free *= 1 + np.maximum(self.hardness[:, None], other.hardness)
            np.minimum(pose_free, spatial, out=pose_free)
        if self.learned is None or other.learned is None:
            return pose_free
        return self.retained * pose_free + euclidean(self.learned, other.learned)

    @cached_property
    def _squares(self) -> dict[View, np.ndarray]:
        squares = {view: dot(rows, rows) for view, rows in self.views.items()}
        return squares | {GRID: np.sum([dot(part, part) for part in self.grid], axis=0)}


def euclidean(
    rows: np.ndarray, columns: np.ndarray, column_squares: np.ndarray | None = None
) -> np.ndarray:
    """(n, m) the distances between the rows of two arrays."""
    squares = product(-2 * rows, columns.T)
    squares += dot(rows, rows)[:, None]
    squares += dot(columns, columns) if column_squares is None else column_squares
    return np.sqrt(np.abs(squares, out=squares), out=squares)

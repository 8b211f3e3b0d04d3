"""A skeleton, and the skin weights that tie a mesh to it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from shapecore.errors import RigError
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import tangent_frames


class Rig:
    """The b bones of a mesh of n vertices, in the mesh's own space.

    `parents` has -1 for a root. `weights`, dense or sparse, is empty for a bone that moves no skin.
    `frames` has each bone's three axes as rows; by default the second runs along the bone. Two rigs
    of one skeleton are in the same pose when their frames are parallel. `facing` has the axes
    of the character as a whole, likewise.

    Raises RigError if the parts do not fit together.
    """

    names: tuple[str, ...]
    parents: np.ndarray  # (b,)
    heads: np.ndarray  # (b, 3)
    tails: np.ndarray  # (b, 3)
    weights: scipy.sparse.csr_matrix  # (n, b)
    frames: np.ndarray  # (b, 3, 3)
    facing: np.ndarray  # (3, 3)

    def __init__(
        self,
        names: Sequence[str],
        parents: ArrayLike,
        heads: ArrayLike,
        tails: ArrayLike,
        weights: Any,
        frames: ArrayLike | None = None,
        facing: ArrayLike | None = None,
    ) -> None:
        self.names = tuple(map(str, names))
        count = len(self.names)
        numbers = _checked("parents", parents, (count,))
        if not np.isin(numbers, np.arange(-1, count)).all():
            raise RigError(f"A parent is a bone's number, from 0 to {count - 1}, or -1 for none.")
        self.parents = numbers.astype(np.intp)
        self.heads = _checked("heads", heads, (count, 3))
        self.tails = _checked("tails", tails, (count, 3))
        if frames is None:
            frames = tangent_frames(self.tails - self.heads)[:, [1, 2, 0]]
        self.frames = _checked("frames", frames, (count, 3, 3))
        self.facing = _checked("facing", np.eye(3) if facing is None else facing, (3, 3))
        try:
            self.weights = scipy.sparse.csr_matrix(weights, dtype=float, copy=True)
        except (TypeError, ValueError) as problem:
            raise RigError("The weights must be a table of vertices by bones.") from problem
        self.weights.eliminate_zeros()
        if self.weights.shape[1] != count:
            raise RigError(f"There are {count} bones, but weights for {self.weights.shape[1]}.")
        if not (np.isfinite(self.weights.data) & (self.weights.data > 0)).all():
            raise RigError("Some weights are negative or not finite. Paint over them.")
        if len(self.order) < count:
            raise RigError("A bone is its own ancestor. Give the root the parent -1.")

    @cached_property
    def order(self) -> np.ndarray:
        """The bones' numbers, parents first."""
        levels = [np.flatnonzero(self.parents < 0)]
        while len(levels[-1]):
            levels.append(np.flatnonzero(np.isin(self.parents, levels[-1])))
        return np.concatenate(levels)

    @cached_property
    def lineage(self) -> np.ndarray:
        """(b, b) whether the column is the row's bone, or an ancestor of it."""
        return lineage_of(self.order, self.parents)

    @cached_property
    def is_skinned(self) -> np.ndarray:
        """(b,) whether the bone moves any vertex."""
        return self.weights.getnnz(axis=0) > 0

    @property
    def lengths(self) -> np.ndarray:
        """(b,) from head to tail."""
        return geometry.length(self.tails - self.heads)

    @cached_property
    def matrices(self) -> np.ndarray:
        """(b, 4, 4) from each bone's own space to the mesh's, at rest. They act on columns."""
        matrices = np.tile(np.eye(4), (len(self.names), 1, 1))
        matrices[:, :3, :3], matrices[:, :3, 3] = self.frames.swapaxes(1, 2), self.heads
        return matrices

    def require_for(self, mesh: Mesh) -> None:
        """Raises RigError unless the weights are for `mesh`, and move some of its faces."""
        if self.weights.shape[0] != len(mesh.vertices):
            raise RigError(
                f"The rig has weights for {self.weights.shape[0]} vertices, and its mesh has "
                f"{len(mesh.vertices)}. Give one row for each."
            )
        if not self.weights.getnnz(axis=1)[mesh.corner_vertices].any():
            raise RigError("No bone has any weight on the mesh. Bind the mesh to them first.")

    def __repr__(self) -> str:
        return f"Rig({len(self.names)} bones, {self.weights.shape[0]} vertices)"


def lineage_of(order: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """(b, b) whether the column is the row or its ancestor. `order` lists parents first."""
    lineage = np.eye(len(parents), dtype=bool)
    for bone in order[parents[order] >= 0]:
        lineage[bone] |= lineage[parents[bone]]
    return lineage


def _checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    try:
        rows = np.array(values, float)
    except (TypeError, ValueError) as problem:
        raise RigError(f"The {name} must be numbers, in the shape {shape}.") from problem
    if rows.shape != shape or not np.isfinite(rows).all():
        raise RigError(f"The {name} must be finite, in the shape {shape}, not {rows.shape}.")
    return rows

"""Where each target vertex lies on the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from shapecore.surface.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Correspondence:
    """For each of the target's m vertices, a point on a triangle of the source."""

    source: Mesh
    target: Mesh
    faces: np.ndarray  # (m,) rows of source.triangles
    barycentric: np.ndarray  # (m, 3)
    confidence: np.ndarray  # (m,) from 0 to 1
    trusted: bool = True
    reason: str = ""  # why it is not trusted
    doubtful_vertex: int | None = None  # the target vertex where a landmark would help most
    alternatives: Sequence[Correspondence] = field(default=(), repr=False)

    def transfer(self, values: ArrayLike) -> np.ndarray:
        """Values on the source's vertices, interpolated at the target's."""
        corners = np.asarray(values)[self.source.triangles[self.faces]]
        return np.einsum("ij,ij...->i...", self.barycentric, corners)

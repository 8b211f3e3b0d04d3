"""Where the target stands, as a whole, relative to the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import inv, lstsq

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry

# A placement that the artist made is kept if it fits within this factor of the best one.
NEARLY_BEST = 1.5
# As a share of the root of the area: above float32 rounding, below any sculpted change.
SAME_SHAPE = 2e-5


@dataclass(frozen=True, eq=False)
class Placement:
    """Moves rows of points: `points @ linear + shift`. By default, not at all."""

    linear: np.ndarray = field(default_factory=lambda: np.eye(3))
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Placement:
        """From a (4, 4) matrix that acts on columns, as an object's does."""
        return cls(matrix[:3, :3].T, matrix[:3, 3])

    @property
    def matrix(self) -> np.ndarray:
        return np.block([[self.linear.T, self.shift[:, None]], [np.zeros(3), 1]])

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.linear + self.shift

    def inverse(self) -> Placement:
        return Placement.from_matrix(inv(self.matrix))


def misfits(found: Correspondence, placement: Placement) -> np.ndarray:
    """How far each point of the target is from its placed match, over the root of the area."""
    overlay = found.overlay
    there = overlay.positions(overlay.vertices[overlay.leaders])
    apart = geometry.length(placement(there) - found.target.vertices[overlay.leaders])
    return apart / overlay.target_surface.scale


def plainest(found: Correspondence, usual: Sequence[Placement], best: Placement) -> Placement:
    """The first of `usual` that fits about as well as `best`, so that what is still stays still."""
    enough = NEARLY_BEST * np.median(misfits(found, best)) + SAME_SHAPE
    return next((one for one in usual if np.median(misfits(found, one)) <= enough), best)


def copy_placement(found: Correspondence) -> Placement | None:
    """The affine map that makes the target of the source, if it is such a copy and not flat."""
    if not found.exact:
        return None
    leaders = found.overlay.leaders
    there = found.source.vertices[found.overlay.twin_vertices[leaders]]
    here = found.target.vertices[leaders]
    start, end = there.mean(axis=0), here.mean(axis=0)
    linear, _, rank, _ = lstsq(there - start, here - end, cond=1e-3)
    placement = Placement(linear, end - start @ linear)
    return placement if rank == 3 and misfits(found, placement).max() < SAME_SHAPE else None

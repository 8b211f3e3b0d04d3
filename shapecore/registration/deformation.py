"""Embedded deformation (Sumner, Schmid and Pauly 2007): nodes that carry the space round them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from shapecore.linear import cofactors, nearest_rotations
from shapecore.surface import geodesics, geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import composed, motions_between, moved, outer, turned

# A stretch is the logarithm of a symmetric matrix, in this basis: a size, and five shears.
STRETCH_BASIS = np.array(
    [
        np.eye(3),
        np.diag([1, -1, 0]),
        np.diag([1, 1, -2]) / np.sqrt(3),
        [[0, 1, 0], [1, 0, 0], [0, 0, 0]],
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
        [[0, 0, 0], [0, 0, 1], [0, 1, 0]],
    ]
)
# A point in space is carried by this many of the surface's.
NEAREST_POINTS = 16


class Pose(NamedTuple):
    """The points of a level under a deformation."""

    places: np.ndarray  # (m, 3)
    normals: np.ndarray  # (m, 3)
    motions: np.ndarray  # (m, 4, 3)


@dataclass(frozen=True, eq=False)
class Deformation:
    """Each node stretches what is round it, turns it, and takes it to a new place."""

    nodes: Level
    places: np.ndarray  # (n, 3)
    rotations: np.ndarray  # (n, 3, 3) of row vectors
    stretches: np.ndarray  # (n, 6) in STRETCH_BASIS
    # From the moving mesh's own space to the nodes', and from that of the places to the other's.
    before: np.ndarray = field(default_factory=lambda: np.eye(4, 3))
    after: np.ndarray = field(default_factory=lambda: np.eye(4, 3))

    @classmethod
    def uniform(cls, nodes: Level, motion: np.ndarray) -> Deformation:
        """Every node moved by one similarity, (4, 3)."""
        size = geometry.length(motion[0])
        rotations = np.broadcast_to(motion[:3] / size, (len(nodes), 3, 3))
        stretches = np.tile(np.log(size) * np.eye(6)[0], (len(nodes), 1))
        return cls(nodes, moved(nodes.points, motion), rotations, stretches)

    @classmethod
    def following(
        cls,
        nodes: Level,
        cells: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
        weights: np.ndarray,
        rings: int,
    ) -> Deformation:
        """Each node moved rigidly, as best takes the `starts` in the cells round it to `ends`."""
        before, after, covariances = local_covariances(nodes, cells, starts, ends, weights, rings)
        rotations = nearest_rotations(covariances)
        places = after + turned(nodes.points - before, rotations)
        return cls(nodes, places, rotations, np.zeros((len(nodes), 6)))

    def move(self, points: np.ndarray) -> np.ndarray:
        """(m, 3) where it takes any points of space."""
        return moved(points, self._motions_at(points))

    def frames(self, points: np.ndarray) -> np.ndarray:
        """(m, 3, 3) how it turns and stretches row vectors at any points of space."""
        return self._motions_at(points)[:, :3]

    def _motions_at(self, points: np.ndarray) -> np.ndarray:
        level, places = self.nodes.parent, moved(np.asarray(points, float), self.before)
        count = min(NEAREST_POINTS, len(level))
        apart, near = KDTree(level.points).query(places, np.arange(count + 1) + 1)
        # The weights fade to nothing at the first point left out, so the blend has no steps.
        weights = (1 - (apart[:, :-1] / (apart[:, -1:] + 1e-30)) ** 2) ** 2 + 1e-12
        layout = weights.ravel(), near[:, :-1].ravel(), count * np.arange(len(places) + 1)
        blend = geometry.rows_summing_to_one(csr_matrix(layout, (len(places), len(level))))
        return (blend @ self.outer_motions(level).reshape(-1, 12)).reshape(-1, 4, 3)

    def outer_motions(self, level: Level) -> np.ndarray:
        """(m, 4, 3) as `motions_on` gives them, but between the meshes' own spaces."""
        motions = composed(self.before, self.motions, self.after).reshape(-1, 12)
        return self.nodes.prolong(motions, level).reshape(-1, 4, 3)

    @cached_property
    def motions(self) -> np.ndarray:
        """(n, 4, 3) each node's affine motion."""
        linear = np.exp(self.stretches[:, :1, None]) * self.rotations
        if self.stretches[:, 1:].any():
            shear, one = np.tensordot(self.stretches[:, 1:], STRETCH_BASIS[1:], 1), np.eye(3)
            linear = (one + shear @ (one + shear @ (one + shear / 3) / 2)) @ linear
        return motions_between(self.nodes.points, self.places, linear)

    @property
    def size(self) -> float:
        """How much it enlarges on the whole."""
        return float(np.exp(np.average(self.stretches[:, 0], weights=self.nodes.weights)))

    def motions_on(self, level: Level) -> np.ndarray:
        """(m, 4, 3) the blended motion of each point of a finer level."""
        return self.nodes.prolong(self.motions.reshape(-1, 12), level).reshape(-1, 4, 3)

    def posed(self, level: Level) -> Pose:
        """Where it puts a finer level."""
        motions = self.motions_on(level)
        frames = cofactors(motions[:, :3]) if self.stretches[:, 1:].any() else motions
        normals = geometry.unit(turned(level.normals, frames))
        normals *= geometry.length(level.normals)[:, None]
        return Pose(moved(level.points, motions), normals, motions)

    def resampled(self, nodes: Level) -> Deformation:
        """About the same deformation on other nodes: the cells of a level that this one carries."""
        rows = np.c_[self.motions.reshape(-1, 12), self.rotations.reshape(-1, 9), self.stretches]
        means = nodes.parent.cell_means(nodes.cells, self.nodes.prolong(rows, nodes.parent))
        motions, rotations, stretches = np.split(means, [12, 21], axis=1)
        places = moved(nodes.points, motions.reshape(-1, 4, 3))
        rotations = nearest_rotations(rotations.reshape(-1, 3, 3))
        return Deformation(nodes, places, rotations, stretches, self.before, self.after)

    def smoothed(self, rings: int) -> Deformation:
        """Each node turned as its surroundings are, so that a joint in the wrong place can heal."""
        nodes = self.nodes
        rotations = nodes.blurred(self.rotations.reshape(-1, 9), rings).reshape(-1, 3, 3)
        rough = replace(self, rotations=nearest_rotations(rotations))
        before, after = (nodes.blurred(one, rings) for one in (nodes.points, self.places))
        return replace(rough, places=after + turned(nodes.points - before, rough.motions))

    def where(self, taken: np.ndarray, other: Deformation) -> Deformation:
        """This deformation, with the nodes marked `taken` moved as in `other`."""
        return Deformation(
            self.nodes,
            np.where(taken[:, None], other.places, self.places),
            np.where(taken[:, None, None], other.rotations, self.rotations),
            np.where(taken[:, None], other.stretches, self.stretches),
        )


def local_covariances(
    level: Level,
    cells: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    rings: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means and the covariance of the pairs within `rings` of each point, or of the nearest."""
    rows = np.c_[np.ones(len(cells)), starts, ends, outer(starts, ends).reshape(-1, 9)]
    sums = geometry.sum_by(cells, weights[:, None] * rows, len(level))
    sums = level.blurred(sums / level.weights[:, None], rings)
    is_known = sums[:, 0] > 0.2 * np.median(sums[cells, 0])
    if not is_known.all():
        nearest = geodesics.nearest_seeds(level.graph, np.flatnonzero(is_known))[1]
        sums = np.where(
            is_known[:, None], sums, level.blurred(sums * is_known[:, None], 2)[nearest.clip(0)]
        )
    before, after, second = np.split(sums[:, 1:] / (sums[:, :1] + 1e-300), [3, 6], axis=1)
    return before, after, second.reshape(-1, 3, 3) - outer(before, after)

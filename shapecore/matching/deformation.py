"""Posing a shape by a graph of rigid motions that stays stiff, except where it must bend.

This is embedded deformation (Sumner, Schmid and Pauly 2007) with a Cauchy penalty on each edge:
bending gathers at a few joints, as it does in a character, and the rest moves as one. The whole
may also grow or shrink.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.linalg import solveh_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee

from shapecore.linear import nearest_rotations
from shapecore.matching.levels import Grouping, Level
from shapecore.surface import geometry
from shapecore.surface.motions import (
    motions_between,
    moved,
    outer,
    sizes,
    turned,
    twisted,
)

# The cost of turning one node against the next, beside that of pulling them apart.
BENDING = 0.4
# Loose parts hold on to each other less firmly than a surface holds together.
BRIDGE_FIRMNESS = 0.1
# Equal areas are only a first guess at equal size: a scan has lost what its limbs hide.
SIZES = (0.7, 1.4)

_UPPER = np.triu_indices(6)
_SYMMETRIC = np.zeros((6, 6), int)
_SYMMETRIC[_UPPER] = _SYMMETRIC.T[_UPPER] = np.arange(21)


def _spring_terms() -> np.ndarray:
    """(10, 21) how a spring's Hessian depends on 1, x, y, z and their products."""
    jacobians = np.zeros((4, 3, 6))
    jacobians[0, :, 3:] = np.eye(3)
    jacobians[1:, :, :3] = -np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1)
    products = np.einsum("aki,bkj->abij", jacobians, jacobians)[..., *_UPPER]
    a, b = np.triu_indices(4)
    return products[a, b] + (a != b)[:, None] * products[b, a]


_SPRING_TERMS = _spring_terms()
_MONOMIALS = np.triu_indices(4)
_TURNING = np.diag([1.0, 1, 1, 0, 0, 0])[_UPPER]


def spring_hessians(points: np.ndarray) -> np.ndarray:
    """(n, 21) the upper half of J'J, where J turns a twist into the shift of each point."""
    lifted = np.r_[np.ones((1, len(points))), points.T]
    return (lifted[_MONOMIALS[0]] * lifted[_MONOMIALS[1]]).T @ _SPRING_TERMS


def plane_hessians(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(n, 21) the same for the shift along `normals` alone."""
    rows = wrenches(points, normals).T.copy()
    return (rows[_UPPER[0]] * rows[_UPPER[1]]).T


def wrenches(points: np.ndarray, forces: np.ndarray) -> np.ndarray:
    """(n, 6) the torque about the origin, and the force."""
    return np.concatenate([geometry.cross(points, forces), forces], axis=1)


@dataclass(frozen=True)
class Elasticity:
    """`length` is how far stiffness reaches; an edge strained past `yield_point` gives way."""

    length: float
    yield_point: float
    # Keeps a step short where nothing else decides it, such as round the axis of a tube.
    damping: float = 0.003


@dataclass(frozen=True)
class BendCosts:
    """What bending adds to a score. Strain counts logarithmically beyond its unit."""

    strain_unit: float
    strain_weight: float
    turn_weight: float


def local_motions(
    level: Level, places: np.ndarray, normals: np.ndarray, rings: int, size: float = 1.0
) -> np.ndarray:
    """For each point, the motion that best takes those round it to these places and normals."""
    products = outer(level.points, places) + level.spacing**2 * outer(level.normals, normals)
    means = level.blurred(np.c_[level.points, places, products.reshape(-1, 9)], rings)
    before, after, second = np.split(means, [3, 6], axis=1)
    rotations = nearest_rotations(second.reshape(-1, 3, 3) - outer(before, after))
    return motions_between(before, after, size * rotations)


class DeformationGraph:
    """The coarse points of a grouping as nodes, which carry its fine points with them."""

    def __init__(self, grouping: Grouping) -> None:
        self.level, self.nodes = grouping.fine, grouping.coarse
        self._grouping, self.skin = grouping, grouping.blend
        self.gather = self.skin.T.tocsr()
        self.edges = self.nodes.net.edges
        count, edge_count = len(self.nodes), len(self.edges)
        self._firmness = np.where(np.arange(edge_count) < len(self.nodes.edges), 1, BRIDGE_FIRMNESS)
        self._hinges = self.nodes.points[self.edges].mean(axis=1)
        layout = np.tile([-1.0, 1.0], edge_count), self.edges.ravel(), 2 * np.arange(edge_count + 1)
        self._signed_ends = scipy.sparse.csc_matrix(layout, (count, edge_count)).tocsr()
        self._ends = abs(self._signed_ends)

        # In this order the Hessian is a narrow band, which LAPACK factors quickly.
        self._order = reverse_cuthill_mckee(self.nodes.net.lengths, symmetric_mode=True)
        self._rank = np.argsort(self._order)
        low, high = np.sort(self._rank[self.edges], axis=1).T
        self._band = 6 * (high - low).max(initial=0) + 6
        row, column = np.indices((6, 6)).reshape(2, -1)
        self._edge_slots = self._slots(6 * high[:, None] + row, 6 * low[:, None] + column)
        self._node_slots = self._slots(*(6 * self._rank[:, None] + i for i in _UPPER[::-1]))

    def _slots(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return columns * self._band + rows - columns

    def carried(self, motions: np.ndarray) -> np.ndarray:
        """The blended motion of each fine point."""
        return (self.skin @ motions.reshape(-1, 12)).reshape(-1, 4, 3)

    def motions_like(self, carried: np.ndarray) -> np.ndarray:
        """Motions of the nodes that give the fine points about these, (n, 12)."""
        means, points = self._grouping.means(carried).reshape(-1, 4, 3), self.nodes.points
        turns = np.median(sizes(means)) * nearest_rotations(means[:, :3])
        return motions_between(points, moved(points, means), turns)

    def eased(self, motions: np.ndarray, rings: int) -> np.ndarray:
        """Each node moved as its surroundings are. An edge that gave way wrongly can then heal."""
        nodes, size = self.nodes, np.median(sizes(motions))
        places, normals = moved(nodes.points, motions), turned(nodes.normals, motions) / size
        return local_motions(nodes, places, normals, rings, size)

    def _hinge_states(self, motions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each edge: where its hinge is, how far it has opened, and its turn as a vector."""
        first, second = (motions.take(end, axis=0) for end in self.edges.T)
        start, end = moved(self._hinges, first), moved(self._hinges, second)
        relative = first[:, :3].transpose(0, 2, 1) @ second[:, :3]
        relative /= (sizes(first) * sizes(second))[:, None, None]
        sines = (relative[:, [1, 2, 0], [2, 0, 1]] - relative[:, [2, 0, 1], [1, 2, 0]]) / 2
        angles = np.arctan2(geometry.length(sines), (np.einsum("ijj->i", relative) - 1) / 2)
        return (start + end) / 2, end - start, geometry.unit(sines) * angles[:, None]

    def _squared_strains(self, gaps: np.ndarray, turns: np.ndarray) -> np.ndarray:
        stretches = geometry.dot(gaps, gaps) / self.nodes.spacing**2
        return stretches + BENDING * geometry.dot(turns, turns)

    def bend_faults(self, motions: np.ndarray, costs: BendCosts) -> np.ndarray:
        """Each node's share of the mean cost of the edges' strains and turns."""
        _, gaps, turns = self._hinge_states(motions)
        firmness = np.sqrt(self._firmness)
        strains = firmness * np.sqrt(self._squared_strains(gaps, turns))
        bends = costs.strain_weight * np.log1p((strains / costs.strain_unit) ** 2)
        bends += costs.turn_weight * (firmness * geometry.length(turns)) ** 2
        return self._ends @ bends / 2 / max(len(bends), 1)

    def step(
        self, motions: np.ndarray, hessians: np.ndarray, pulls: np.ndarray, elasticity: Elasticity
    ) -> np.ndarray:
        """One Gauss-Newton step, under the fine points' `hessians` (n, 21) and wrenches (n, 6)."""
        hinges, gaps, turns = self._hinge_states(motions)
        strains = self._squared_strains(gaps, turns) / elasticity.yield_point**2
        springs = (elasticity.length**2 * self._firmness / (1 + strains))[:, None]
        spacing = self.nodes.spacing
        couplings = springs * (spring_hessians(hinges) + BENDING * spacing**2 * _TURNING)
        resistance = wrenches(hinges, gaps)
        resistance[:, :3] += BENDING * spacing**2 * turns

        # Each node takes its share of a point's Hessian alone, which bounds the true one.
        own = self.gather @ hessians + self._ends @ couplings
        places = moved(self.nodes.points, motions)
        own += elasticity.damping * spacing**2 * (spring_hessians(places) + spacing**2 * _TURNING)
        forces = self.gather @ pulls - self._signed_ends @ (springs * resistance)

        band = np.zeros(6 * len(own) * self._band)
        band[self._node_slots] = own
        band[self._edge_slots] = -couplings[:, _SYMMETRIC.ravel()]
        twists = solveh_banded(
            band.reshape(-1, self._band).T,
            forces[self._order].ravel(),
            overwrite_ab=True,
            lower=True,
            check_finite=False,
        )
        motions = twisted(motions, twists.reshape(-1, 6)[self._rank], self.nodes.points)
        return self._resized(motions, springs[:, 0])

    def _resized(self, motions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`motions` with the one size that best closes the hinges, and the nodes where they are."""
        points = self.nodes.points
        places, rotations = moved(points, motions), motions[:, :3] / sizes(motions)[:, None, None]
        start, end = self.edges.T
        spans = turned(points[end] - points[start], rotations[start] + rotations[end]) / 2
        reached = weights @ geometry.dot(spans, places[end] - places[start])
        size = (reached + 1e-12) / (weights @ geometry.dot(spans, spans) + 1e-12)
        return motions_between(points, places, np.clip(size, *SIZES) * rotations)

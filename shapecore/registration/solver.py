"""The elastic energy of a deformation, and the Gauss-Newton step that lowers it.

Each link between two nodes is a hinge, with a Cauchy penalty on how far it opens and turns. So
bending gathers at a few joints, as it does in a character, and the rest moves as one.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import scipy.sparse
from scipy.linalg.lapack import spbsv
from scipy.sparse.csgraph import breadth_first_order, reverse_cuthill_mckee
from scipy.spatial.transform import Rotation

from shapecore.linear import product
from shapecore.registration.deformation import STRETCH_BASIS, Deformation
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import moved, outer

# The cost of turning one node against the next, beside that of pulling them apart.
BENDING = 0.4
# Loose parts hold on to each other less firmly than a surface holds together.
BRIDGE_STIFFNESS = 0.1
# No step changes a stretch by more than this, since the step is only linear.
LONGEST_STRETCH_STEP = 0.35
# Single precision solves twice as fast. This much more diagonal covers its rounding.
ROUNDING = 1e-6
# Nodes from which a breadth-first order is tried.
ROOTS = 24

# What a step can do to a node, as (4, 3) motions: 3 turns, 3 shifts, a size and 5 shears.
_MODES = np.zeros((12, 4, 3))
_MODES[:3, :3] = np.cross(np.eye(3)[:, None], np.eye(3))
_MODES[3:6, 3] = np.eye(3)
_MODES[6:, :3] = STRETCH_BASIS
_UPPER3, _UPPER4 = np.triu_indices(3), np.triu_indices(4)
IDENTITY = np.eye(3)[_UPPER3]


@dataclass(frozen=True)
class Elasticity:
    """How the shape resists. Its lengths are to be compared with gaps, on a shape of unit area."""

    stiffness: float  # how far a pull is felt
    yield_strain: float  # a hinge that is strained past this gives way
    # The gap that a stretch by a factor of e is worth, and how far a stretch spreads.
    stretch_cost: float = 0.005
    stretch_reach: float = 20.0
    shears: bool = False  # whether a node may stretch more in one direction than in another
    # Keeps a step short where nothing else decides it, such as round the axis of a tube.
    damping: float = 3e-4


class DeformationGraph:
    """Nodes, the finer level that they carry, and the `stiffness` of each link between them."""

    def __init__(self, nodes: Level, stiffness: np.ndarray | float = 1.0) -> None:
        self.nodes, self.level, self.links = nodes, nodes.parent, nodes.links
        count = len(self.links)
        self.stiffness = stiffness * np.where(
            np.arange(count) < len(nodes.edges), 1, BRIDGE_STIFFNESS
        )
        self._gather = nodes.blend.T.tocsr()
        self._hinges = nodes.points[self.links].mean(axis=1)
        self._sides = nodes.widths
        self._spans = self._sides[self.links].mean(axis=1)
        layout = np.tile([-1.0, 1.0], count), self.links.ravel(), 2 * np.arange(count + 1)
        self._signed_ends = scipy.sparse.csc_matrix(layout, (len(nodes), count)).tocsr()
        self.ends = abs(self._signed_ends)
        self._order = _band_order(nodes)
        self._rank = np.argsort(self._order)
        self._layouts: dict[int, tuple[int, np.ndarray, np.ndarray]] = {}

    def hinges(self, deformation: Deformation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each link: where its hinge is, how far it has opened, and its turn as a vector."""
        start, end = (moved(self._hinges, deformation.motions[one]) for one in self.links.T)
        first, second = (deformation.rotations.take(one, axis=0) for one in self.links.T)
        sines = geometry.cross(first, second).sum(axis=1) / 2
        cosines = (np.einsum("ijk,ijk->i", first, second) - 1) / 2
        angles = np.arctan2(geometry.length(sines), cosines)
        return (start + end) / 2, end - start, geometry.unit(sines) * angles[:, None]

    def squared_strains(self, gaps: np.ndarray, turns: np.ndarray) -> np.ndarray:
        return geometry.dot(gaps, gaps) / self._spans**2 + BENDING * geometry.dot(turns, turns)

    def energy(self, deformation: Deformation, elasticity: Elasticity) -> float:
        """The elastic energy, which `step` lowers together with that of the springs."""
        strains = self.squared_strains(*self.hinges(deformation)[1:]) / elasticity.yield_strain**2
        scales = elasticity.stiffness * elasticity.yield_strain * self._spans
        stretches = deformation.stretches
        uneven = geometry.edge_vectors(stretches, self.links) * elasticity.stretch_reach
        stretching = self.nodes.areas @ geometry.dot(stretches, stretches)
        stretching += self.stiffness @ geometry.dot(uneven, uneven)
        bending = self.stiffness @ (scales**2 * np.log1p(strains))
        return float(bending + elasticity.stretch_cost**2 * stretching) / 2

    def step(
        self,
        deformation: Deformation,
        elasticity: Elasticity,
        places: np.ndarray,
        forces: np.ndarray,
        tensors: np.ndarray,
    ) -> Deformation:
        """One step under springs on the level's points, which are now at `places`.

        `forces`, (m, 3), are their pulls, and `tensors`, (m, 6), their Hessians' upper halves.
        """
        modes = 12 if elasticity.shears else 7
        hinges, gaps, turns = self.hinges(deformation)
        strains = self.squared_strains(gaps, turns) / elasticity.yield_strain**2
        springs = elasticity.stiffness**2 * self.stiffness / (1 + strains)
        torsion = BENDING * springs * self._spans**2
        couplings = _hessians(springs[:, None] * _monomials(hinges), modes)
        couplings[:, [0, 1, 2], [0, 1, 2]] += torsion[:, None]
        resistance = _mode_forces(_force_moments(hinges, springs[:, None] * gaps), modes)
        resistance[:, :3] += torsion[:, None] * turns

        # Each node takes its share of a point's Hessian alone, which bounds the true one.
        moments = self._gather @ outer(_monomials(places), tensors).reshape(len(places), -1)
        damping = elasticity.damping * self.nodes.areas
        moments.reshape(-1, 10, 6)[...] += (
            outer(_monomials(deformation.places), IDENTITY) * damping[:, None, None]
        )
        own = _hessians(moments, modes)
        own += (self.ends @ couplings.reshape(-1, modes**2)).reshape(own.shape)
        pulls = _mode_forces(self._gather @ _force_moments(places, forces), modes)
        pulls -= self._signed_ends @ resistance
        if elasticity.shears:
            # Shears are solved for as the node at rest sees them.
            bases = _shear_bases(deformation.rotations)
            first, second = bases[self.links.T]
            own, pulls = bases @ own @ bases.swapaxes(1, 2), np.einsum("ijk,ik->ij", bases, pulls)
            couplings = first @ couplings @ second.swapaxes(1, 2)

        stretch, stretches = np.arange(6, modes), deformation.stretches[:, : modes - 6]
        holding = elasticity.stretch_cost**2 * self.nodes.areas[:, None]
        evening = (elasticity.stretch_cost * elasticity.stretch_reach) ** 2 * self.stiffness[
            :, None
        ]
        couplings[:, stretch, stretch] += evening
        own[:, stretch, stretch] += holding + self.ends @ evening
        pulls[:, 6:] -= holding * stretches
        pulls[:, 6:] -= self._signed_ends @ (evening * geometry.edge_vectors(stretches, self.links))
        turning = np.r_[0:3, stretch]
        own[:, turning, turning] += (damping * self._sides**2)[:, None]
        return _advanced(deformation, self._solved(own, couplings, pulls))

    def _solved(self, own: np.ndarray, couplings: np.ndarray, pulls: np.ndarray) -> np.ndarray:
        modes = pulls.shape[1]
        if modes not in self._layouts:
            self._layouts[modes] = self._band_layout(modes)
        width, node_slots, link_slots = self._layouts[modes]
        band = np.zeros(pulls.size * width, np.float32)
        band[node_slots], band[link_slots] = own[:, *np.tril_indices(modes)], -couplings
        band[::width] *= 1 + ROUNDING
        arrays = band.reshape(-1, width).T, pulls[self._order].ravel()
        _, amounts, failed = spbsv(*arrays, lower=True, overwrite_ab=True)
        return 0 * pulls if failed else amounts.reshape(-1, modes)[self._rank].astype(float)

    def _band_layout(self, modes: int) -> tuple[int, np.ndarray, np.ndarray]:
        """The band's width, and where in it each node's and each link's block goes."""
        first, second = modes * self._rank[self.links].T[..., None, None]
        width = int(np.abs(first - second).max(initial=0)) + modes

        def slots(one: np.ndarray, other: np.ndarray) -> np.ndarray:
            return np.minimum(one, other) * width + np.abs(one - other)

        row, column = np.indices((modes, modes))
        diagonal = (modes * self._rank[:, None] + one for one in np.tril_indices(modes))
        return width, slots(*diagonal), slots(first + row, second + column)


def _band_order(nodes: Level) -> np.ndarray:
    """An order of the nodes in which the Hessian is a narrow band, which LAPACK factors quickly."""
    orders = [reverse_cuthill_mckee(nodes.graph, symmetric_mode=True)] + [
        breadth_first_order(nodes.graph, root, return_predecessors=False)
        for root in range(0, len(nodes), -(-len(nodes) // ROOTS))
    ]
    return min(
        (order for order in orders if len(order) == len(nodes)),
        key=lambda order: np.abs(np.diff(np.argsort(order)[nodes.links])).max(initial=0),
    )


def spring_tensors(normals: np.ndarray) -> np.ndarray:
    """(m, 6) the upper half of each normal's outer product."""
    return normals[:, _UPPER3[0]] * normals[:, _UPPER3[1]]


def _monomials(points: np.ndarray) -> np.ndarray:
    lifted = np.concatenate([points.T, np.ones((1, len(points)))])
    return (lifted[_UPPER4[0]] * lifted[_UPPER4[1]]).T


def _force_moments(points: np.ndarray, forces: np.ndarray) -> np.ndarray:
    return np.concatenate([outer(points, forces).reshape(-1, 9), forces], axis=1)


def _mode_forces(moments: np.ndarray, modes: int) -> np.ndarray:
    return product(moments, _MODES[:modes].reshape(modes, 12).T)


def _hessians(moments: np.ndarray, modes: int) -> np.ndarray:
    """From monomials times spring tensors, (n, 60), or times plain stiffnesses, (n, 10)."""
    return product(moments, _hessian_terms(modes, moments.shape[1] == 10)).reshape(-1, modes, modes)


@cache
def _hessian_terms(modes: int, is_isotropic: bool) -> np.ndarray:
    terms = np.einsum("mai,nbj->abijmn", _MODES[:modes], _MODES[:modes])
    for upper in (_UPPER4, _UPPER3):
        is_mixed = (upper[0] != upper[1]).reshape(-1, *[1] * (terms.ndim - 2))
        terms = np.moveaxis(terms[upper] + is_mixed * terms[upper[::-1]], 0, -1)
    terms = terms.transpose(2, 3, 0, 1)
    return (np.tensordot(IDENTITY, terms, (0, 1)) if is_isotropic else terms).reshape(-1, modes**2)


def _shear_bases(rotations: np.ndarray) -> np.ndarray:
    """(n, 12, 12) each node's modes, with its shears turned along with it, in the plain modes."""
    turned = rotations.swapaxes(1, 2)[:, None] @ STRETCH_BASIS[1:] @ rotations[:, None]
    bases = np.tile(np.eye(12), (len(rotations), 1, 1))
    bases[:, 7:, 7:] = np.einsum("naij,bij->nab", turned, STRETCH_BASIS[1:]) / 2
    return bases


def _advanced(deformation: Deformation, amounts: np.ndarray) -> Deformation:
    """`deformation` after these amounts of each mode, with the turns made exact."""
    modes, rotations = amounts.shape[1], deformation.rotations
    plain = np.einsum("ijk,ij->ik", _shear_bases(rotations), amounts) if modes == 12 else amounts
    velocities = product(plain, _MODES[:modes].reshape(modes, 12)).reshape(-1, 4, 3)
    stretches = deformation.stretches.copy()
    stretches[:, : modes - 6] += amounts[:, 6:].clip(-LONGEST_STRETCH_STEP, LONGEST_STRETCH_STEP)
    return replace(
        deformation,
        places=deformation.places + moved(deformation.places, velocities),
        rotations=rotations @ Rotation.from_rotvec(-amounts[:, :3]).as_matrix(),
        stretches=stretches,
    )

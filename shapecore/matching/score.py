"""The one score by which fits are compared. docs/matching.md states it as a formula."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.matching.gromov_wasserstein import PointMaps
from shapecore.matching.pair import Pair
from shapecore.registration.constraints import ClosestPoints, Partners
from shapecore.registration.deformation import Deformation
from shapecore.registration.solver import DeformationGraph
from shapecore.surface import geometry
from shapecore.surface.hierarchy import Surface
from shapecore.surface.level import Level

# What each term weighs. The first four are means over the points of both shapes, and the next
# three over the nodes.
WEIGHTS = {
    "misfit": 1.0,  # how far and how differently the surfaces lie
    "tear": 0.7,  # how far apart the partners of neighbours are
    "cut": 1.0,  # the length of the overlap's border, where no rim accounts for it
    "model": 1.0,  # how much a trained model speaks against it
    "strain": 0.5,
    "turn": 0.25,
    "stretch": 1.0,
}
# What it costs if even the smaller shape lies wholly beyond the other, and to be a part at all.
MISSING, PARTIAL = 3.0, 0.1
# What it costs to miss every landmark by this much.
STRAY, STRAY_MISS = 1.0, 0.3
# The share of the score that is forgiven if the shapes stand alike, to within about this angle.
UPRIGHT, UPRIGHT_ANGLE = 0.15, 0.4
# Misfits, in widths of a cell, and strains count logarithmically beyond these.
MISFIT_UNIT, STRAIN_UNIT = 0.4, 0.1
# In widths of a cell: what sampling explains of a tear, and the most that one counts.
TEAR_SLACK, WIDEST_TEAR = 1.5, 6.0
# The graph holds the moving shape together, so it is mostly on the fixed one that a fit tears.
FIXED_TEARS = 3.0
# A joint turns the same at any resolution, so turns are counted as on cells of this width.
TURN_WIDTH = 0.05


@dataclass(frozen=True, eq=False)
class Fit:
    """One way to pose the moving shape on the fixed one. A lower score is better."""

    pair: Pair
    deformation: Deformation
    closest: ClosestPoints
    partners: Partners
    point_terms: dict[str, np.ndarray]  # at the points of both levels
    node_terms: dict[str, np.ndarray]

    @cached_property
    def _point_costs(self) -> np.ndarray:
        costs = sum(WEIGHTS[name] * term for name, term in self.point_terms.items())
        return self.shares * costs

    @cached_property
    def shares(self) -> np.ndarray:
        """(n + m,) each point's share of the surface that the shapes have in common, twice."""
        weights = self.closest.weights * self.partners.overlap
        return 2 * weights / weights.sum()

    @cached_property
    def missing(self) -> list[float]:
        """The share of the moving and of the fixed shape that lies beyond the other."""
        sides = (
            np.split(one, [self.partners.count])
            for one in (self.partners.overlap, self.closest.weights)
        )
        return [
            1 - float(np.average(kept, weights=weights))
            for kept, weights in zip(*sides, strict=True)
        ]

    @cached_property
    def moving_costs(self) -> np.ndarray:
        """Each node's share of the score."""
        costs = np.bincount(self.deformation.nodes.cells, self._point_costs[: self.partners.count])
        return costs + sum(WEIGHTS[name] * term for name, term in self.node_terms.items())

    @property
    def fixed_costs(self) -> np.ndarray:
        """Each fixed point's share."""
        return self._point_costs[self.partners.count :]

    @property
    def node_costs(self) -> np.ndarray:
        """Each node's share, with that of the fixed points that lie on it."""
        nodes = self.deformation.nodes
        return self.moving_costs + np.bincount(
            nodes.cells[self.partners.backward], self.fixed_costs, len(nodes)
        )

    @cached_property
    def score(self) -> float:
        costs = self.moving_costs.sum() + self.fixed_costs.sum()
        costs += MISSING * (min(self.missing) + self.pair.left_out) + PARTIAL * self.pair.is_partial
        costs += STRAY * np.minimum(self.misses / STRAY_MISS, 1).sum() / max(len(self.misses), 5)
        return float(costs * self._uprightness)

    @property
    def shape_score(self) -> float:
        """The score without what the model and the placement say: how well the shapes alone fit."""
        return self.score / self._uprightness - WEIGHTS["model"] * self.mean("model")

    @cached_property
    def _uprightness(self) -> float:
        nodes, rotations = self.deformation.nodes, self.deformation.rotations
        whole = nearest_rotations(np.einsum("i,ijk->jk", nodes.weights, rotations))
        return 1 - UPRIGHT * np.exp((whole.trace() - 3) / UPRIGHT_ANGLE**2)

    @cached_property
    def misses(self) -> np.ndarray:
        """How far along the surface it is from meeting each landmark, beyond what cells explain."""
        mine, theirs = self.pair.moving.medium, self.pair.fixed.medium
        here, there = self.pair.landmarks_on(mine, theirs)
        return (
            np.maximum(theirs.geodesics[self.maps.forward[here], there] - 1.5 * theirs.spacing, 0)
            if len(here)
            else np.empty(0)
        )

    def mean(self, term: str) -> float:
        """One of the points' terms, before its weight."""
        return float(self.shares @ self.point_terms[term])

    def partners_of(self, level: Level, surface: Surface) -> tuple[np.ndarray, np.ndarray]:
        """For a level of either surface: each point's partner on `detail`, and its overlap."""
        met, closest, pair = self.partners, self.closest, self.pair
        if surface is pair.moving.surface:
            rows = closest.moving.cells_of(level)
            partners = pair.fixed.surface.detail.cells_of(closest.fixed)[met.fixed[rows]]
        else:
            rows = met.count + closest.fixed.cells_of(level)
            partners = pair.moving.surface.detail.cells_of(closest.moving)[met.moving[rows]]
        return partners, met.overlap[rows]

    @cached_property
    def maps(self) -> PointMaps:
        """The partners of the medium points."""
        return self.maps_on(self.pair)

    def maps_on(self, pair: Pair) -> PointMaps:
        """The same for any pair of regions of its two surfaces."""
        forward, backward = (
            there.medium.cells_of(there.surface.detail)[
                self.partners_of(here.medium, here.surface)[0]
            ]
            for here, there in ((pair.moving, pair.fixed), (pair.fixed, pair.moving))
        )
        return PointMaps(forward, backward)


def best(found: Iterable[Fit]) -> Fit:
    return min(found, key=lambda fit: fit.score)


def scored(
    pair: Pair, graph: DeformationGraph, deformation: Deformation, closest: ClosestPoints
) -> Fit:
    """`deformation` with the terms of its score, on the two levels that `closest` compares."""
    pose = deformation.posed(closest.moving)
    met = closest.partners(pose)
    point_terms = _point_terms(pair, closest, met, pose.places)
    node_terms = _node_terms(graph, deformation, met.overlap[: met.count])
    return Fit(pair, deformation, closest, met, point_terms, node_terms)


def _point_terms(
    pair: Pair, closest: ClosestPoints, met: Partners, places: np.ndarray
) -> dict[str, np.ndarray]:
    moving, fixed = closest.moving, closest.fixed
    mine, theirs = pair.moving.medium, pair.fixed.medium
    unit = MISFIT_UNIT * np.maximum(moving.widths[met.moving], fixed.widths[met.fixed])
    forward, backward = np.split(met.overlap, [met.count])
    posed = _lengths(places, moving.edges)
    growth = moving.edge_means(posed / (_lengths(moving.points, moving.edges) + 1e-12))
    growth = moving.blurred(growth, 1)[met.backward][fixed.edges].mean(axis=1)
    at_rest = _lengths(fixed.points, fixed.edges) / np.maximum(growth, 0.3)
    tears = (
        _tears(moving, posed, fixed, theirs, met.forward, forward),
        FIXED_TEARS * _tears(fixed, at_rest, moving, mine, met.backward, backward),
    )
    cuts = map(_cuts, (moving, fixed), (forward, backward), np.split(met.on_rim, [met.count]))
    cells = mine.cells_of(moving)[met.moving], theirs.cells_of(fixed)[met.fixed]
    return {
        "misfit": np.log1p(met.misfits / unit**2),
        "tear": np.concatenate(tears),
        "cut": np.concatenate(list(cuts)),
        "model": pair.unfamiliarity[cells],
    }


def _node_terms(
    graph: DeformationGraph, deformation: Deformation, overlap: np.ndarray
) -> dict[str, np.ndarray]:
    nodes, stretches = graph.nodes, deformation.stretches
    _, gaps, turns = graph.hinges(deformation)
    strains = graph.stiffness * graph.squared_strains(gaps, turns)
    bends = graph.stiffness * geometry.dot(turns, turns) * TURN_WIDTH / np.mean(graph.level.sides)
    # What hangs beyond the other shape is free, and must not thin out the strain of the rest.
    held = np.bincount(nodes.cells, graph.level.weights * overlap).clip(1e-12) / nodes.weights
    shares = graph.ends / (2 * max(held[graph.links].mean(axis=1).sum(), 1))
    uneven = stretches - np.average(stretches, axis=0, weights=nodes.weights) * np.eye(6)[0]
    return {
        "strain": shares @ np.log1p(strains / STRAIN_UNIT**2),
        "turn": shares @ bends,
        "stretch": nodes.weights / nodes.weights.sum() * geometry.dot(uneven, uneven),
    }


def _lengths(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return geometry.length(geometry.edge_vectors(points, edges))


def _tears(
    level: Level,
    due: np.ndarray,
    other: Level,
    medium: Level,
    partners: np.ndarray,
    overlap: np.ndarray,
) -> np.ndarray:
    """For each point, how many spacings further apart its edges' ends land than is `due`."""
    ends = partners[level.edges]
    unit = np.maximum(level.widths[level.edges], other.widths[ends]).mean(axis=1)
    start, end = medium.cells_of(other)[ends].T
    slack = 0 if other is medium else 1.5 * medium.spacing
    apart = np.maximum(_lengths(other.points, ends), medium.geodesics[start, end] - slack)
    excess = np.clip((apart - due) / unit - (1 if other is medium else TEAR_SLACK), 0, WIDEST_TEAR)
    return level.edge_means(excess * overlap[level.edges].min(axis=1))


def _cuts(level: Level, overlap: np.ndarray, on_rim: np.ndarray) -> np.ndarray:
    """The length of the overlap's border, for each unit of area, where no rim accounts for it."""
    is_inside, is_explained = (level.blurred(np.c_[overlap, on_rim], 2) > [0.5, 0.05]).T
    return ~is_explained * level.edge_means(np.not_equal(*is_inside[level.edges.T])) / level.widths

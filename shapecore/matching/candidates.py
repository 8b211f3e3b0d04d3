"""Turning a first guess into a fitted pose with a score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.matching.assembly import Layout
from shapecore.matching.deformation import BendCosts, DeformationGraph, Elasticity, local_motions
from shapecore.matching.fitting import Goal, Pins, Stage, contact, fitted, pinned
from shapecore.matching.hints import Landmarks
from shapecore.matching.levels import Level, Shape
from shapecore.matching.spreading import Partners
from shapecore.surface.motions import motions_between, moved

FOLLOW_GUESS = Stage(2, 0.1, 0.05, Elasticity(0.03, 1.0))
ROUGH_FIT = Stage(6, 0.1, 0.04, Elasticity(0.03, 0.15))
# A landmark pulls as hard as this share of the surface.
PIN_WEIGHT = 0.02
# The score counts misfits in this unit, and logarithmically beyond it.
MISFIT_UNIT = 0.02
# What counts beside misfit: strain, sharp turns, tears in either map, and going against hints.
BEND_COSTS = BendCosts(strain_unit=0.1, strain_weight=0.28, turn_weight=0.2)
TEAR_WEIGHTS = (1.3, 3.7)
PRIOR_WEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """One way to pose the moving shape on the fixed one. A lower score is better."""

    motions: np.ndarray  # of the coarse nodes
    partners: Partners
    node_faults: np.ndarray  # each coarse node's share of the score
    fixed_faults: np.ndarray  # and that of each medium point of the fixed shape

    @cached_property
    def score(self) -> float:
        return float(self.node_faults.sum() + self.fixed_faults.sum())


class Judge:
    """Fits and scores guesses for one pair of shapes."""

    def __init__(
        self, moving: Shape, fixed: Shape, landmarks: Landmarks, prior: np.ndarray, cover: float
    ) -> None:
        self._moving, self._fixed, self._prior, self._cover = moving, fixed.medium, prior, cover
        self._graph = moving.remembered(coarse_graph)
        here, there = landmarks.medium_points(moving, fixed)
        self._pins = Pins(here, fixed.medium.points[there], pin_weights(len(here), PIN_WEIGHT))

    def of_partners(self, partners: Partners) -> Candidate:
        """Starts each node from the rigid motion that best explains the partners round it."""
        level, fixed = self._moving.medium, self._fixed
        places, normals = fixed.points[partners.forward], fixed.normals[partners.forward]
        start = local_motions(level, places, normals, 3)[self._moving.to_coarse.samples]
        pins = Pins(np.arange(len(level)), places, level.weights)
        motions = pinned(self._graph, start, pins, FOLLOW_GUESS)
        return self.of_motions(motions, partners.backward)

    def of_layout(self, layout: Layout) -> Candidate:
        """Starts from a layout as it is, which no wrong distance can have misled."""
        nodes = self._moving.coarse
        blurred = nodes.blurred(layout.motions[:, :3].reshape(-1, 9), 1).reshape(-1, 3, 3)
        places = moved(nodes.points, layout.motions)
        motions = motions_between(nodes.points, places, nearest_rotations(blurred))
        pins = Pins(
            self._moving.to_coarse.samples, self._fixed.points[layout.landed], nodes.weights
        )
        return self.of_motions(pinned(self._graph, motions, pins, FOLLOW_GUESS))

    def of_motions(self, motions: np.ndarray, backward: np.ndarray | None = None) -> Candidate:
        """Starts from these motions of the coarse nodes, guided by `backward` partners if any."""
        level, fixed, graph = self._moving.medium, self._fixed, self._graph
        guides = np.empty((len(level), 0)), np.empty((len(fixed), 0))
        if backward is not None:
            guides = level.blurred(level.chart, 2), fixed.blurred(level.chart[backward], 2)
        goal = Goal(fixed, guides, self._pins, self._cover)
        motions = fitted(graph, motions, goal, ROUGH_FIT)

        met = contact(graph, motions, goal)
        partners = Partners(met.fixed[: len(level)], met.moving[len(level) :])
        faults = np.log1p(met.misfits / MISFIT_UNIT**2)
        faults += PRIOR_WEIGHT * self._prior[met.moving, met.fixed]
        here = faults[: len(level)] + TEAR_WEIGHTS[0] * _tears(level, fixed, partners.forward)
        there = faults[len(level) :] + TEAR_WEIGHTS[1] * _tears(fixed, level, partners.backward)
        node_faults = graph.bend_faults(motions, BEND_COSTS)
        node_faults += np.bincount(self._moving.to_coarse.cells, level.weights * here)
        return Candidate(motions, partners, node_faults, self._cover * fixed.weights * there)


def coarse_graph(shape: Shape) -> DeformationGraph:
    return DeformationGraph(shape.to_coarse)


def pin_weights(count: int, weight: float) -> np.ndarray:
    """Many landmarks share their pull, so that the surface still has a say."""
    return np.full(count, weight * min(1, 10 / max(count, 1)))


def _tears(level: Level, other: Level, partners: np.ndarray) -> np.ndarray:
    """For each point, how much further from its neighbours' its partner lies than it does."""
    start, end = level.edges.T
    gaps = other.geodesics[partners[start], partners[end]] - level.geodesics[start, end]
    return level.edge_means(np.clip(gaps - other.spacing, 0, 0.3))

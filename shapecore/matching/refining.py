"""Fitting the chosen pose closely, on the working surface."""

from dataclasses import dataclass

import numpy as np

from shapecore.matching.candidates import Candidate, coarse_graph, pin_weights
from shapecore.matching.deformation import DeformationGraph, Elasticity
from shapecore.matching.fitting import Goal, Pins, Stage, contact, fitted
from shapecore.matching.levels import Level, Shape, grouped
from shapecore.matching.pieces import part_marks
from shapecore.matching.search import Search
from shapecore.surface import geometry
from shapecore.surface.motions import moved, turned

# Nodes for each unit of area. More follow joints better, at about the square of the cost.
NODES = 400
# First stiff, which finds the joints, and then soft, which closes the gaps.
CLOSE_FIT = (
    Stage(6, 0.04, 0.01, Elasticity(0.1, 0.02)),
    Stage(3, 0.01, 0.005, Elasticity(0.03, 0.03)),
)
# Less than in the rough fit, since a landmark is itself a little off.
PIN_WEIGHT = 0.002
# Partners of neighbours may be this much further apart than they are, for the sampling's sake.
# Beyond that the map tears, which counts up to the second length, and so much in the score.
TEAR_SLACK, WIDEST_TEAR = 0.033, 0.1
TEAR_WEIGHT = 470.0


@dataclass(frozen=True, eq=False)
class Side:
    """One shape of a fitted pair, in the space where the two coincide."""

    shape: Shape
    motions: np.ndarray | None  # of its working points; None if it stayed where it was
    guides: np.ndarray  # its working points' places on the moving shape's chart, and part marks
    partners: np.ndarray  # the other side's nearest working point to each
    misfits: np.ndarray  # squared, to those partners
    tears: np.ndarray  # how far each one's partner is torn from its neighbours'

    def posed_working(self) -> tuple[np.ndarray, np.ndarray]:
        """The working points and their normals."""
        level = self.shape.working
        if self.motions is None:
            return level.points, level.normals
        return moved(level.points, self.motions), geometry.unit(turned(level.normals, self.motions))


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate, fitted closely."""

    candidate: Candidate
    moving: Side
    fixed: Side
    tearing: float  # about 0.1 for a right pose, and several times that if limbs are swapped

    @property
    def score(self) -> float:
        return self.candidate.score + self.tearing


def refined(search: Search, candidate: Candidate) -> Fit:
    moving, fixed = search.moving, search.fixed
    medium, graph = moving.medium, moving.remembered(_close_graph)
    carried = moving.remembered(coarse_graph).carried(candidate.motions)
    motions = graph.motions_like(moving.to_medium.blend @ carried.reshape(-1, 12))
    marks, charted = part_marks(moving, fixed), medium.chart[candidate.partners.backward]
    guides = (
        np.c_[moving.to_medium.blend @ medium.blurred(medium.chart, 1), marks[0]],
        np.c_[fixed.to_medium.blend @ fixed.medium.blurred(charted, 1), marks[1]],
    )
    here, there = search.landmarks.working_points(moving, fixed)
    pins = Pins(here, fixed.working.points[there], pin_weights(len(here), PIN_WEIGHT))
    goal = Goal(fixed.working, guides, pins, cover=float(not search.partial))
    for stage in CLOSE_FIT:
        motions = fitted(graph, motions, goal, stage)

    met, count = contact(graph, motions, goal), len(moving.working)
    forward, backward = met.fixed[:count], met.moving[count:]
    chart = moving.to_medium.blend @ medium.chart
    guides = (
        np.c_[moving.working.blurred(chart, 2), marks[0]],
        np.c_[fixed.working.blurred(chart[backward], 2), marks[1]],
    )
    here = _tears(moving.working, fixed.working.points[forward])
    there = _tears(fixed.working, moving.working.points[backward])
    tearing = moving.working.weights @ here + goal.cover * fixed.working.weights @ there
    return Fit(
        candidate,
        Side(moving, graph.carried(motions), guides[0], forward, met.misfits[:count], here),
        Side(fixed, None, guides[1], backward, met.misfits[count:], there),
        TEAR_WEIGHT * float(tearing),
    )


def _tears(level: Level, images: np.ndarray) -> np.ndarray:
    before, after = (
        geometry.length(geometry.edge_vectors(points, level.edges))
        for points in (level.points, images)
    )
    return level.edge_means(np.clip(after - before - TEAR_SLACK, 0, WIDEST_TEAR))


def _close_graph(shape: Shape) -> DeformationGraph:
    return DeformationGraph(grouped(shape.working, NODES))

"""Fitting the chosen pose closely, on the working surface."""

from dataclasses import dataclass

import numpy as np

from shapecore.matching.candidates import Candidate, coarse_graph, pin_weights
from shapecore.matching.deformation import DeformationGraph, Elasticity
from shapecore.matching.fitting import Goal, Pins, Stage, contact, fitted
from shapecore.matching.levels import Shape, grouped
from shapecore.matching.search import Search
from shapecore.progress import Progress
from shapecore.surface.motions import moved, turned

# Nodes for each unit of area. More follow joints better, at about the square of the cost.
NODES = 600
# First stiff, which finds the joints, and then soft, which closes the gaps.
CLOSE_FIT = (
    Stage(6, 0.04, 0.02, Elasticity(0.05, 0.05)),
    Stage(3, 0.02, 0.01, Elasticity(0.02, 0.1)),
)
# Less than in the rough fit, since a landmark is itself a little off.
PIN_WEIGHT = 0.002


@dataclass(frozen=True, eq=False)
class Side:
    """One shape of a fitted pair, in the space where the two coincide."""

    shape: Shape
    motions: np.ndarray | None  # of its working points; None if it stayed where it was
    guides: np.ndarray  # its working points' places on the moving shape's chart
    partners: np.ndarray  # the other side's nearest working point to each
    misfits: np.ndarray  # squared, to those partners

    def posed_working(self) -> tuple[np.ndarray, np.ndarray]:
        """The working points and their normals."""
        level = self.shape.working
        if self.motions is None:
            return level.points, level.normals
        return moved(level.points, self.motions), turned(level.normals, self.motions)


def refined(search: Search, candidate: Candidate, progress: Progress) -> tuple[Side, Side]:
    """The moving and the fixed side."""
    moving, fixed = search.moving, search.fixed
    medium, graph = moving.medium, moving.remembered(_close_graph)
    carried = moving.remembered(coarse_graph).carried(candidate.motions)
    motions = graph.motions_like(moving.to_medium.blend @ carried.reshape(-1, 12))
    guides = (
        moving.to_medium.blend @ medium.blurred(medium.chart, 1),
        fixed.to_medium.blend @ fixed.medium.blurred(medium.chart[candidate.partners.backward], 1),
    )
    here, there = search.landmarks.working_points(moving, fixed)
    pins = Pins(here, fixed.working.points[there], pin_weights(len(here), PIN_WEIGHT))
    goal = Goal(fixed.working, guides, pins, cover=float(not search.partial))
    for done, stage in enumerate(CLOSE_FIT):
        progress(done / len(CLOSE_FIT), "Fitting")
        motions = fitted(graph, motions, goal, stage)

    met, count = contact(graph, motions, goal), len(moving.working)
    forward, backward = met.fixed[:count], met.moving[count:]
    chart = moving.to_medium.blend @ medium.chart
    guides = moving.working.blurred(chart, 2), fixed.working.blurred(chart[backward], 2)
    return (
        Side(moving, graph.carried(motions), guides[0], forward, met.misfits[:count]),
        Side(fixed, None, guides[1], backward, met.misfits[count:]),
    )


def _close_graph(shape: Shape) -> DeformationGraph:
    return DeformationGraph(grouped(shape.working, NODES))

"""Fitting the chosen pose closely, on the working surface."""

from dataclasses import dataclass

import numpy as np

from shapecore.matching.candidates import Candidate, coarse_graph, pin_weights
from shapecore.matching.deformation import BendCosts, DeformationGraph, Elasticity
from shapecore.matching.fitting import LIGHT, Contact, Goal, Pins, Stage, contact, fitted
from shapecore.matching.levels import Level, Shape
from shapecore.matching.limbs import medium_limbs
from shapecore.matching.pieces import part_marks
from shapecore.matching.search import Search
from shapecore.surface import geometry
from shapecore.surface.motions import moved, turned
from shapecore.threads import side_by_side

# First stiff, which finds the joints, and then soft, which closes the gaps. A joint tends to stay
# where it first formed, so all are eased out and found again, several times and ever more locally.
STIFF, SOFT = Elasticity(0.05, 0.02, damping=3e-4), Elasticity(0.02, 0.03, damping=3e-4)
FIND_JOINTS = [Stage(2, 0.04, 0.01, STIFF, LIGHT, easing=rings) for rings in (4, 4, 2)]
SETTLE = Stage(3, 0.04, 0.01, STIFF, LIGHT, easing=1)
CLOSE_GAPS = Stage(2, 0.005, 0.005, SOFT, LIGHT)
# A rough fit is too coarse to see a thumb, so the ends of limbs are tried turned over: this far
# from their tips, and judged a little further, to take in the wrist.
END_REACH, END_MARGIN = 0.2, 0.08
# A close fit's faults count misfits in this unit, and bending at these costs.
MISFIT_UNIT = 0.01
BEND_COSTS = BendCosts(strain_unit=0.03, strain_weight=0.03, turn_weight=0.3)
# Less than in the rough fit, since a landmark is itself a little off.
PIN_WEIGHT = 0.002
# Partners of neighbours may be this much further apart than they are, for the sampling's sake.
# Beyond that the map tears, which counts up to the second length, and so much in the score.
TEAR_SLACK, WIDEST_TEAR = 0.033, 0.1
TEAR_WEIGHT = 470.0
ROUGHNESS_WEIGHT = 6.0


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
    motions: np.ndarray  # of the medium points
    moving: Side
    fixed: Side
    tearing: float  # about 0.1 for a right pose, and several times that if limbs are swapped
    roughness: float  # how unlike the surfaces still are: about 0.4 for one creature

    @property
    def score(self) -> float:
        return self.candidate.score + self.tearing

    @property
    def rank(self) -> float:
        """What fits of one pair are compared by. Roughness tells a left limb from a right one."""
        return self.score + ROUGHNESS_WEIGHT * self.roughness


def refined(search: Search, candidate: Candidate) -> Fit:
    """A fit that is close enough to compare with others."""
    moving = search.moving
    graph, goal = moving.remembered(_close_graph), _goal(search, candidate)
    carried = moving.remembered(coarse_graph).carried(candidate.motions)
    motions = graph.motions_like(moving.to_medium.blend @ carried.reshape(-1, 12))
    for stage in FIND_JOINTS:
        motions = fitted(graph, motions, goal, stage)
    return _judged(search, candidate, motions, goal)


def polished(search: Search, fit: Fit) -> Fit:
    """The fit that vertices are placed by: each hand, foot and head the right way up, no gaps."""
    shape, goal = search.moving, _goal(search, fit.candidate)
    graph, limbs = shape.remembered(_close_graph), shape.remembered(medium_limbs)

    def settled(start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        motions = fitted(graph, start, goal, SETTLE)
        return motions, _node_faults(shape, motions, goal)

    starts = fit.motions, limbs.twisted(fit.motions, np.pi, END_REACH)
    (kept, faults), (over, faults_if_over) = side_by_side(settled, starts)
    is_end = limbs.depths < END_REACH + END_MARGIN
    gains = np.bincount(limbs.numbers, (faults - faults_if_over) * is_end)
    motions = np.where((is_end & (gains > 0)[limbs.numbers])[:, None, None], over, kept)
    return _judged(search, fit.candidate, fitted(graph, motions, goal, CLOSE_GAPS), goal)


def _goal(search: Search, candidate: Candidate) -> Goal:
    moving, fixed, medium = search.moving, search.fixed, search.moving.medium
    marks, charted = part_marks(moving, fixed), medium.chart[candidate.partners.backward]
    guides = (
        np.c_[moving.to_medium.blend @ medium.blurred(medium.chart, 1), marks[0]],
        np.c_[fixed.to_medium.blend @ fixed.medium.blurred(charted, 1), marks[1]],
    )
    here, there = search.landmarks.working_points(moving, fixed)
    pins = Pins(here, fixed.working.points[there], pin_weights(len(here), PIN_WEIGHT))
    return Goal(fixed.working, guides, pins, cover=float(not search.partial))


def _judged(search: Search, candidate: Candidate, motions: np.ndarray, goal: Goal) -> Fit:
    moving, fixed = search.moving, search.fixed
    graph, marks = moving.remembered(_close_graph), part_marks(moving, fixed)
    met, count = contact(graph, motions, goal), len(moving.working)
    forward, backward = met.fixed[:count], met.moving[count:]
    chart = moving.to_medium.blend @ moving.medium.chart
    guides = (
        np.c_[moving.working.blurred(chart, 2), marks[0]],
        np.c_[fixed.working.blurred(chart[backward], 2), marks[1]],
    )
    here = _tears(moving.working, fixed.working.points[forward])
    there = _tears(fixed.working, moving.working.points[backward])
    tearing = moving.working.weights @ here + goal.cover * fixed.working.weights @ there
    return Fit(
        candidate,
        motions,
        Side(moving, graph.carried(motions), guides[0], forward, met.misfits[:count], here),
        Side(fixed, None, guides[1], backward, met.misfits[count:], there),
        TEAR_WEIGHT * float(tearing),
        float(_roughness(moving, met, goal).sum()),
    )


def _node_faults(shape: Shape, motions: np.ndarray, goal: Goal) -> np.ndarray:
    graph = shape.remembered(_close_graph)
    met, faults = contact(graph, motions, goal), graph.bend_faults(motions, BEND_COSTS)
    return faults + np.bincount(shape.to_medium.cells[met.moving], _roughness(shape, met, goal))


def _roughness(shape: Shape, met: Contact, goal: Goal) -> np.ndarray:
    weights = np.r_[shape.working.weights, goal.cover * goal.fixed.weights]
    return weights * np.log1p(met.misfits / MISFIT_UNIT**2)


def _tears(level: Level, images: np.ndarray) -> np.ndarray:
    before, after = (
        geometry.length(geometry.edge_vectors(points, level.edges))
        for points in (level.points, images)
    )
    return level.edge_means(np.clip(after - before - TEAR_SLACK, 0, WIDEST_TEAR))


def _close_graph(shape: Shape) -> DeformationGraph:
    return DeformationGraph(shape.to_medium)

"""Fitting a pose from a start: roughly on the medium level, and closely on the working one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit, scored
from shapecore.registration import ClosestPoints, Deformation, Elasticity, Stage, register
from shapecore.registration.constraints import Constraint
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.threads import side_by_side


class Touch(NamedTuple):
    """How points choose their partners, and how they hold on to them."""

    normal_length: float  # normals at right angles count as 1.4 times this distance
    guide: float  # what a difference in the canonical form counts as distance
    grip: float  # the share of a pull that acts along the surface


# A firm touch finds the right piece of surface from afar, and a light one slides into place on it.
FIRM, LIGHT = Touch(0.04, 0.1, 0.02), Touch(0.015, 0.05, 0.002)
# Following a guess, a shape bends anywhere. In a fit it gives way at joints, ever more sharply.
# The stretch costs hold for builds whose unlikeness is UNLIKE.
FOLLOWING = Elasticity(0.03, 1.0, 0.01, 0.2, shears=True, damping=0.003)
ROUGH = Elasticity(0.03, 0.15, 0.005, 0.2, shears=True, damping=0.003)
CLOSE = Elasticity(0.05, 0.02, 0.0025, 0.2, shears=True)
# Below the first unlikeness only the whole may change size. Stretch is cheapest from the last.
SAME_BUILD, UNLIKE, MOST_UNLIKE = 0.0013, 0.002, 0.003
# The unlikeness of builds that need a stretch by a factor of e.
STRETCH_UNLIKENESS = 0.0045
ROUGH_STEPS = 6
# A landmark pulls as hard as this share of the surface, in a rough fit and in a close one.
ROUGH_ANCHOR, CLOSE_ANCHOR = 0.02, 0.002
# A rough fit is too coarse to see a thumb, so the ends of limbs are tried turned over: this far
# from their tips, and judged a little further, to take in the wrist.
END_REACH, END_MARGIN = 0.2, 0.08


def closest_points(
    pair: Pair, moving: Level, fixed: Level, backward: np.ndarray | None, touch: Touch
) -> ClosestPoints:
    """Between two levels of the pair, kept near the medium points' `backward` partners if any."""
    traits = np.empty((len(moving), 0)), np.empty((len(fixed), 0))
    if backward is not None:
        mine, theirs = pair.moving.medium, pair.fixed.medium
        form, rings = touch.guide * mine.canonical_form, 1 + (moving is mine)
        traits = (
            mine.prolong(mine.blurred(form, rings), moving),
            theirs.prolong(theirs.blurred(form[backward], rings), fixed),
        )
    return ClosestPoints(moving, fixed, traits, touch.normal_length, touch.grip, pair.has_more)


def following(
    pair: Pair, start: Deformation, guess: list[Constraint], reaches: np.ndarray | tuple[float, ...]
) -> Deformation:
    """`start`, drawn loosely to where a guess and the landmarks put it."""
    graph = pair.moving.rough_graph
    constraints = [*guess, pair.anchors(graph.level, ROUGH_ANCHOR)]
    return register(start, [Stage(graph, constraints, _for_build(pair, FOLLOWING), reaches)])


def rough_fit(
    pair: Pair, start: Deformation, backward: np.ndarray | None = None, steps: int = ROUGH_STEPS
) -> Fit:
    """The fit of about 100 nodes. `backward` partners keep touching limbs apart."""
    graph = pair.moving.rough_graph
    closest = closest_points(pair, graph.level, pair.fixed.medium, backward, FIRM)
    constraints = closest, pair.anchors(graph.level, ROUGH_ANCHOR)
    stage = Stage(graph, constraints, _for_build(pair, ROUGH), np.geomspace(0.1, 0.04, steps))
    return scored(pair, graph, register(start, [stage]), closest)


def stretched(fit: Fit, unlikeness: float, steps: int = ROUGH_STEPS) -> Fit:
    """A rough fit again, with as much stretch as builds of this unlikeness need."""
    if unlikeness <= max(fit.pair.unlikeness, SAME_BUILD):
        return fit
    return rough_fit(fit.pair.with_builds(unlikeness), fit.deformation, fit.maps.backward, steps)


def unlikeness(fit: Fit) -> float:
    """How far one build stands out from the other, as a rough fit without stretch shows it."""
    met, level = fit.partners, fit.closest.moving
    overlap = met.overlap[: met.count]
    heights = level.blurred(geometry.dot(met.offsets, met.normals)[: met.count] * overlap, 2)
    own = np.sqrt(np.average(heights**2, weights=level.weights * overlap))
    return fit.pair.unlikeness or float(own)


def close_fit(fit: Fit) -> Fit:
    """The fit of about 400 nodes, which shows tears and twists that a rough one hides."""
    # A joint tends to stay where it first formed, so all are smoothed out and found again.
    stage = close_stage(fit)
    return _closely(fit, fit.deformation, [replace(stage, smoothing=rings) for rings in (4, 4, 2)])


def polished(fit: Fit) -> Fit:
    """A close fit with each hand, foot and head the right way up. It keeps its score."""
    limbs = fit.pair.moving.close_limbs
    starts = fit.deformation, limbs.twisted(fit.deformation, np.pi, END_REACH)
    # Cheap stretch finds a pose, but lets it slide along limbs.
    needed = max(SAME_BUILD, STRETCH_UNLIKENESS * np.sqrt(fit.node_terms["stretch"].sum()))
    firmer = replace(fit, pair=fit.pair.with_builds(min(needed, fit.pair.unlikeness)))
    kept, over = side_by_side(lambda start: settled(firmer, start), starts)
    is_end = limbs.depths < END_REACH + END_MARGIN
    gains = np.bincount(limbs.numbers, (kept.node_costs - over.node_costs) * is_end)
    best = kept.deformation.where(is_end & (gains > 0)[limbs.numbers], over.deformation)
    return replace(fit, deformation=best)


def settled(fit: Fit, start: Deformation) -> Fit:
    """A close fit, guided by `fit`, from a start that is about right."""
    return _closely(
        fit, start, [replace(close_stage(fit), reaches=(0.04, 0.02, 0.01), smoothing=1)]
    )


def close_stage(fit: Fit) -> Stage:
    """Two steps of a close fit, guided by `fit`."""
    pair, graph = fit.pair, fit.pair.moving.close_graph
    closest = closest_points(pair, graph.level, pair.fixed.working, fit.maps.backward, LIGHT)
    constraints = closest, pair.anchors(graph.level, CLOSE_ANCHOR)
    return Stage(graph, constraints, _for_build(pair, CLOSE), (0.04, 0.01))


def _closely(fit: Fit, start: Deformation, stages: list[Stage]) -> Fit:
    pair, graph = fit.pair, fit.pair.moving.close_graph
    closest = closest_points(pair, graph.level, pair.fixed.working, fit.maps.backward, FIRM)
    return scored(pair, graph, register(start, stages), closest)


def _for_build(pair: Pair, elasticity: Elasticity) -> Elasticity:
    if pair.unlikeness < SAME_BUILD:
        return Elasticity(elasticity.stiffness, elasticity.yield_strain, damping=elasticity.damping)
    cheaper = (UNLIKE / min(pair.unlikeness, MOST_UNLIKE)) ** 2
    return replace(elasticity, stretch_cost=cheaper * elasticity.stretch_cost)

"""Turning a guess into a fitted pose: roughly, then closely."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.matching import limbs
from shapecore.matching.assembly import Layout
from shapecore.matching.axes import outwardness
from shapecore.matching.gromov_wasserstein import PointMaps
from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit, scored
from shapecore.registration.constraints import Anchors, ClosestPoints
from shapecore.registration.deformation import Deformation
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import Elasticity
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import moved
from shapecore.threads import side_by_side


class Touch(NamedTuple):
    """How points choose their partners, and how they hold on to them."""

    normal_length: float  # normals at right angles count as 1.4 times this distance
    guide: float  # what a difference in the canonical form counts as distance
    grip: float  # the share of a pull that acts along the surface


FOLLOWING = Elasticity(0.03, 1.0, damping=0.003)
ROUGH = Elasticity(0.03, 0.15, damping=0.003)
STIFF = Elasticity(0.05, 0.02)
SAME_BUILD, STRETCH_COST, LEAST_COST, STRETCH_REACH = 0.0013, 0.005, 0.003, 0.2
# How points choose and hold their partners: the lengths of a normal and of the canonical form,
# and the grip. A firm touch finds the right surface from afar, and a light one slides on it.
FIRM, LIGHT = Touch(0.04, 0.1, 0.02), Touch(0.015, 0.05, 0.002)
# A landmark pulls as hard as this share of the surface, in a rough fit and in a close one.
ROUGH_ANCHOR, CLOSE_ANCHOR = 0.02, 0.002
OUTWARD, ROUGH_STEPS = 0.3, 6
END_REACH, END_MARGIN = 0.2, 0.08
DIFFERENT, LEAST_GAIN = 0.04, 0.002


def closest_points(
    pair: Pair, moving: Level, fixed: Level, backward: np.ndarray | None, touch: Touch
) -> ClosestPoints:
    """Between two levels of the pair, kept near the medium points' `backward` partners if any."""
    normal_length, guide, grip = touch
    traits = np.empty((len(moving), 0)), np.empty((len(fixed), 0))
    if backward is not None:
        mine, theirs = pair.moving.medium, pair.fixed.medium
        form, rings = guide * mine.canonical_form, 1 + (moving is mine)
        traits = (
            mine.prolong(mine.blurred(form, rings), moving),
            theirs.prolong(theirs.blurred(form[backward], rings), fixed),
        )
    return ClosestPoints(moving, fixed, traits, normal_length, grip, pair.has_more)


def from_maps(pair: Pair, maps: PointMaps, steps: int = ROUGH_STEPS) -> Fit:
    """Starts each node from the rigid motion that best explains the partners round it."""
    level, fixed = pair.moving.medium, pair.fixed.medium
    places, normals = fixed.points[maps.forward], fixed.normals[maps.forward]
    anchors = Anchors(np.arange(len(level)), level.points, places, level.weights)
    # Points above and below the surface tell the turn of a thin limb about its axis.
    sides = level.spacing * np.array([1, -1])[:, None, None]
    starts, ends = (
        (p + sides * n).reshape(-1, 3)
        for p, n in ((level.points, level.normals), (places, normals))
    )
    start = Deformation.following(
        level, np.tile(anchors.points, 2), starts, ends, np.tile(level.weights, 2), 3
    )
    start = _following(pair, start, anchors)
    return rough_fit(pair, start, maps.backward, steps)


def from_layout(pair: Pair, layout: Layout) -> Fit:
    nodes = pair.moving.coarse
    blurred = nodes.blurred(layout.motions[:, :3].reshape(-1, 9), 1).reshape(-1, 3, 3)
    places = moved(nodes.points, layout.motions)
    start = Deformation(nodes, places, nearest_rotations(blurred), np.zeros((len(nodes), 6)))
    anchors = Anchors(
        nodes.samples,
        nodes.parent.points[nodes.samples],
        pair.fixed.medium.points[layout.landed],
        nodes.weights,
    )
    return rough_fit(pair, _following(pair, start, anchors))


def from_rotation(pair: Pair, rotation: np.ndarray) -> Fit:
    """Starts from the whole shape so turned, with its outer parts drawn to outer parts."""
    levels = pair.moving.medium, pair.fixed.medium
    traits = tuple(OUTWARD * outwardness(level) for level in levels)
    closest = replace(closest_points(pair, *levels, None, Touch(0.06, 0, 0.3)), traits=traits)
    constraints = closest, pair.anchors(levels[0], ROUGH_ANCHOR)
    start = Deformation.uniform(pair.moving.coarse, np.r_[rotation, np.zeros((1, 3))])
    stage = Stage(
        pair.moving.rough_graph,
        constraints,
        _elasticity(pair, FOLLOWING, 2),
        np.geomspace(0.5, 0.1, 5),
    )
    return rough_fit(pair, register(start, [stage]))


def by_forks(fit: Fit) -> Fit:
    """Starts from `fit`, with the tips and the forks of its limbs drawn to their like."""
    pair, levels = fit.pair, (fit.pair.moving.medium, fit.pair.fixed.medium)
    here, there = limbs.landmarks(*levels, fit.maps.forward)
    anchors = Anchors(
        here,
        levels[0].points[here],
        levels[1].points[there],
        np.full(len(here), ROUGH_ANCHOR),
        are_sure=True,
    )
    stage = Stage(
        pair.moving.rough_graph, [anchors], Elasticity(0.03, 1, 0.004, 0.15, True, 0.003), (1, 1, 1)
    )
    closest = closest_points(pair, *levels, None, Touch(0.06, 0, 0.1))
    both = replace(stage, constraints=[anchors, closest], reaches=np.geomspace(0.3, 0.08, 5))
    return rough_fit(pair, register(fit.deformation, [stage, both]))


def _following(pair: Pair, start: Deformation, anchors: Anchors) -> Deformation:
    return register(
        start,
        [Stage(pair.moving.rough_graph, [anchors], _elasticity(pair, FOLLOWING, 2), (0.1, 0.05))],
    )


def rough_fit(
    pair: Pair, start: Deformation, backward: np.ndarray | None = None, steps: int = ROUGH_STEPS
) -> Fit:
    levels, graph = (pair.moving.medium, pair.fixed.medium), pair.moving.rough_graph
    closest = closest_points(pair, *levels, backward, FIRM)
    constraints = closest, pair.anchors(levels[0], ROUGH_ANCHOR)
    stage = Stage(graph, constraints, _elasticity(pair, ROUGH, 1), np.geomspace(0.1, 0.04, steps))
    return scored(pair, graph, register(start, [stage]), closest)


def close_fit(fit: Fit, unlikeness: float = 0.0) -> Fit:
    """A joint tends to stay where it first formed, so all are smoothed out and found again."""
    if unlikeness > max(fit.pair.unlikeness, SAME_BUILD):
        fit = rough_fit(
            replace(fit.pair, unlikeness=unlikeness), fit.deformation, fit.maps.backward
        )
    stage = close_stage(fit)
    return _closely(fit, fit.deformation, [replace(stage, smoothing=rings) for rings in (4, 4, 2)])


def polished(fit: Fit) -> Fit:
    """With each hand, foot and head the right way up, and the gaps closed."""
    limbs, stage = fit.pair.moving.close_limbs, close_stage(fit)
    settling = replace(stage, reaches=(0.04, 0.02, 0.01), smoothing=1)
    starts = fit.deformation, limbs.twisted(fit.deformation, np.pi, END_REACH)
    kept, over = side_by_side(lambda start: _closely(fit, start, [settling]), starts)
    is_end = limbs.depths < END_REACH + END_MARGIN
    gains = np.bincount(limbs.numbers, (kept.node_costs - over.node_costs) * is_end)
    start = kept.deformation.where(is_end & (gains > 0)[limbs.numbers], over.deformation)
    return replace(fit, deformation=start)


def resumed(pair: Pair, maps: PointMaps) -> Fit:
    """A close fit from maps that are already about right."""
    rough = from_maps(pair, maps, steps=2)
    if unlikeness(rough) > SAME_BUILD:
        rough = rough_fit(
            replace(pair, unlikeness=unlikeness(rough)), rough.deformation, maps.backward, 2
        )
    return _closely(
        rough,
        rough.deformation,
        [replace(close_stage(rough), reaches=(0.04, 0.02, 0.01), smoothing=1)],
    )


def unlikeness(fit: Fit) -> float:
    """How far one build stands out from the other after a rough fit that allows no stretch."""
    met, level = fit.partners, fit.closest.moving
    heights = level.blurred((geometry.dot(met.offsets, met.normals) * met.overlap)[: met.count], 2)
    return float(np.sqrt(np.average(heights**2, weights=level.weights * met.overlap[: met.count])))


def _elasticity(pair: Pair, rigid: Elasticity, factor: float) -> Elasticity:
    if pair.unlikeness < SAME_BUILD:
        return rigid
    cost = factor * max(STRETCH_COST * (0.002 / pair.unlikeness) ** 2, LEAST_COST)
    return replace(rigid, stretch_cost=cost, stretch_reach=STRETCH_REACH, shears=True)


def close_stage(fit: Fit) -> Stage:
    pair, levels = fit.pair, (fit.pair.moving.working, fit.pair.fixed.working)
    closest = closest_points(pair, *levels, fit.maps.backward, LIGHT)
    constraints = closest, pair.anchors(levels[0], CLOSE_ANCHOR)
    return Stage(pair.moving.close_graph, constraints, _elasticity(pair, STIFF, 0.5), (0.04, 0.01))


def _closely(fit: Fit, start: Deformation, stages: list[Stage]) -> Fit:
    pair = fit.pair
    closest = closest_points(pair, pair.moving.working, pair.fixed.working, fit.maps.backward, FIRM)
    return scored(pair, pair.moving.close_graph, register(start, stages), closest)


def combined(best: Fit, others: list[Fit]) -> Fit | None:
    """`best`, with each region that another fits better; None if there is no such region."""
    nodes, offers = best.deformation.nodes, []
    for other in others:
        mine, theirs = best.deformation, other.deformation
        apart = geometry.length(theirs.places - mine.places)
        apart += 0.07 * geometry.length((theirs.rotations - mine.rotations).reshape(-1, 9))
        differs = apart > DIFFERENT
        count, regions = geometry.components(
            nodes.links[differs[nodes.links].all(axis=1)], len(nodes)
        )
        gains = np.bincount(regions, best.moving_costs - other.moving_costs, count)
        halves = (best.fixed_costs - other.fixed_costs) / 2
        for backward in (best.maps.backward, other.maps.backward):
            gains += np.bincount(regions[nodes.cells[backward]], halves, count)
        offers += [
            (gains[r], regions == r, other)
            for r in np.unique(regions[differs])
            if gains[r] > LEAST_GAIN
        ]
    if not offers:
        return None
    start, backward, taken = best.deformation, best.maps.backward.copy(), np.zeros(len(nodes), bool)
    for _, region, other in sorted(offers, key=lambda offer: -offer[0]):
        if not (taken & region).any():
            taken |= region
            start = start.where(region, other.deformation)
            covered = region[nodes.cells[other.maps.backward]]
            backward[covered] = other.maps.backward[covered]
    return rough_fit(best.pair, start, backward)

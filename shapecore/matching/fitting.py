"""Deforming one shape until it lies on another."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from shapecore.linear import nearest_rows
from shapecore.matching.deformation import (
    DeformationGraph,
    Elasticity,
    plane_hessians,
    spring_hessians,
    wrenches,
)
from shapecore.matching.levels import Level
from shapecore.surface import geometry
from shapecore.surface.motions import moved, sizes, turned


@dataclass(frozen=True)
class Touch:
    """How points choose their partners, and how they hold on to them."""

    normal_length: float  # normals at right angles count as 1.4 times this distance
    guide: float  # what a difference on the chart counts as distance
    grip: float  # the share of a pull that acts along the surface


# A firm touch finds the right piece of surface from afar, and a light one slides into place on it.
FIRM = Touch(0.04, 0.1, 0.02)
LIGHT = Touch(0.015, 0.05, 0.002)


@dataclass(frozen=True)
class Stage:
    """Steps of a fit. A partner further off than `reach`, which shrinks, counts for little."""

    steps: int
    first_reach: float
    last_reach: float
    elasticity: Elasticity
    touch: Touch = FIRM
    easing: int = 0  # the rings of nodes over which each kink is spread first


@dataclass(frozen=True, eq=False)
class Pins:
    """Moving points that are drawn to given places."""

    points: np.ndarray  # (p,)
    goals: np.ndarray  # (p, 3)
    weights: np.ndarray  # (p,)


@dataclass(frozen=True, eq=False)
class Contact:
    """Each moving point with its nearest fixed one, and then each fixed one with its nearest."""

    places: np.ndarray  # (n, 3) the moving points
    moving: np.ndarray  # (n + m,)
    fixed: np.ndarray  # (n + m,)
    offsets: np.ndarray  # (n + m, 3) from moving to fixed
    normals: np.ndarray  # (n + m, 3) the mean of both
    overhangs: np.ndarray  # (n + m,) the squared offset that sampling does not explain
    misfits: np.ndarray  # (n + m,) squared, over position and normal


@dataclass(frozen=True, eq=False)
class Goal:
    """What a deformation is fitted to."""

    fixed: Level
    # Chart places on the moving and the fixed points, that keep limbs apart where they touch.
    guides: tuple[np.ndarray, np.ndarray]
    pins: Pins
    cover: float = 1.0  # 0 if the moving shape is only a part of the fixed one


def contact(
    graph: DeformationGraph, motions: np.ndarray, goal: Goal, touch: Touch = FIRM
) -> Contact:
    """How the shape that `graph` carries, posed by `motions`, meets its goal."""
    level, fixed, carried = graph.level, goal.fixed, graph.carried(motions)
    places = moved(level.points, carried)
    normals = turned(level.normals, carried) / sizes(motions).mean()
    length, guide = touch.normal_length, touch.guide
    here = np.concatenate([places, length * normals, guide * goal.guides[0]], axis=1)
    there = np.concatenate([fixed.points, length * fixed.normals, guide * goal.guides[1]], axis=1)
    mine = np.concatenate([np.arange(len(here)), nearest_rows(there, here)])
    theirs = np.concatenate([nearest_rows(here, there), np.arange(len(there))])
    here, there = here[mine, :6], there[theirs, :6]
    apart = there - here
    offsets, between = apart[:, :3], (here[:, 3:] + there[:, 3:]) / (2 * length)
    slack = max(level.spacing, fixed.spacing) ** 2 / 2
    overhangs = np.maximum(geometry.dot(offsets, offsets) - slack, 0)
    misfits = geometry.dot(offsets, between) ** 2 + overhangs
    misfits += geometry.dot(apart[:, 3:], apart[:, 3:]) / 4
    return Contact(places, mine, theirs, offsets, between, overhangs, misfits)


def fitted(
    graph: DeformationGraph,
    motions: np.ndarray,
    goal: Goal,
    stage: Stage,
) -> np.ndarray:
    """`motions` after iterating closest points, in both directions."""
    areas = np.concatenate([graph.level.weights, goal.cover * goal.fixed.weights]) / 2
    pins, grip = goal.pins, stage.touch.grip
    if stage.easing:
        motions = graph.eased(motions, stage.easing)
    for reach in np.geomspace(stage.first_reach, stage.last_reach, stage.steps):
        met = contact(graph, motions, goal, stage.touch)
        weights = areas / (1 + met.misfits / reach**2)
        # Point to plane, unless the partner lies beyond an end or a rim.
        loose = met.overhangs / (geometry.dot(met.offsets, met.offsets) + 1e-12)
        springs = weights * (grip + (1 - grip) * loose)
        planes = weights - springs
        forces = (planes * geometry.dot(met.offsets, met.normals))[:, None] * met.normals
        forces += springs[:, None] * met.offsets
        columns = np.column_stack([forces, planes[:, None] * met.normals, planes, springs])
        layout = np.ones(len(areas)), met.moving, np.arange(len(areas) + 1)
        sums = scipy.sparse.csc_matrix(layout, (len(met.places), len(areas))) @ columns
        tugs = pins.weights[:, None] * (pins.goals - met.places[pins.points])
        np.add.at(sums[:, :3], pins.points, tugs)
        np.add.at(sums[:, 7], pins.points, pins.weights)
        hessians = plane_hessians(met.places, sums[:, 3:6] / np.sqrt(sums[:, 6:7] + 1e-30))
        hessians += sums[:, 7:] * spring_hessians(met.places)
        motions = graph.step(motions, hessians, wrenches(met.places, sums[:, :3]), stage.elasticity)
    return motions


def pinned(graph: DeformationGraph, motions: np.ndarray, pins: Pins, stage: Stage) -> np.ndarray:
    """`motions` drawn by `pins` alone."""
    count = len(graph.level)
    for reach in np.geomspace(stage.first_reach, stage.last_reach, stage.steps):
        places = moved(graph.level.points, graph.carried(motions))
        offsets = pins.goals - places[pins.points]
        weights = pins.weights / (1 + geometry.dot(offsets, offsets) / reach**2)
        hessians = np.bincount(pins.points, weights, count)[:, None] * spring_hessians(places)
        forces = geometry.sum_by(pins.points, weights[:, None] * offsets, count)
        motions = graph.step(motions, hessians, wrenches(places, forces), stage.elasticity)
    return motions

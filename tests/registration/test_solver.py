"""The solver against known motions, and against its own energy."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from transfer.tubes import bent, true_match, tube

from shapecore import deformation_from, prepare, register
from shapecore.registration import (
    Anchors,
    ClosestPoints,
    Deformation,
    DeformationGraph,
    Elasticity,
    Stage,
)
from shapecore.registration.solver import _advanced
from shapecore.samples import load_sample
from shapecore.surface import geometry
from shapecore.surface.motions import moved

SHAPE = prepare(load_sample("frog_rest")).hierarchy
LEVEL, GRAPH = SHAPE.medium, DeformationGraph(SHAPE.coarse)
STILL = Deformation.uniform(SHAPE.coarse, np.eye(4, 3))
TURN = Rotation.from_rotvec([0.2, -0.3, 0.25]).as_matrix()


def anchored_to(goals):
    return Anchors(np.arange(len(LEVEL)), LEVEL.points, goals, LEVEL.weights, are_sure=True)


def energy(deformation, anchors, elasticity):
    gaps = anchors.goals - deformation.posed(LEVEL)[0]
    return anchors.weights @ geometry.dot(gaps, gaps) / 2 + GRAPH.energy(deformation, elasticity)


def test_anchors_recover_a_rigid_motion():
    motion = np.r_[TURN, [[0.1, 0, -0.2]]]
    stage = Stage(GRAPH, [anchored_to(moved(LEVEL.points, motion))], Elasticity(0.05, 1), [1] * 25)
    np.testing.assert_allclose(register(STILL, [stage]).motions - motion, 0, atol=2e-3)


def test_closest_points_recover_a_rigid_motion_from_coarse_to_fine():
    motion, stages = np.r_[TURN, [[0.03, 0, -0.02]]], []
    for nodes in (SHAPE.coarse, SHAPE.medium):
        level = nodes.parent
        goal = replace(level, points=moved(level.points, motion), normals=level.normals @ TURN)
        closest = ClosestPoints(level, goal, (np.empty((len(level), 0)),) * 2, 0.04, 0.02)
        stages.append(Stage(DeformationGraph(nodes), [closest], Elasticity(0.3, 1), [0.1] * 15))
    places = register(STILL, stages).posed(SHAPE.working)[0]
    assert geometry.length(places - moved(SHAPE.working.points, motion)).mean() < 5e-3


@pytest.mark.parametrize("shears", [False, True])
def test_the_energy_falls_to_where_finite_differences_find_no_slope(shears):
    anchors = anchored_to(LEVEL.points * [1.2, 0.9, 1] @ TURN + 0.2 * LEVEL.points[:, ::-1] ** 2)
    elasticity, steps = Elasticity(0.04, 0.3, 0.01, 0.3, shears), [STILL]
    for _ in range(80):
        steps.append(register(steps[-1], [Stage(GRAPH, [anchors], elasticity, [1])]))
    energies = [energy(one, anchors, elasticity) for one in steps]
    # The step linearises about the blended places, which is off by a little.
    assert all(after < 1.003 * before for before, after in pairwise(energies))
    assert energies[-1] < energies[0] / 100

    def slopes(at):
        for nudge in np.random.default_rng(0).normal(
            0, 1e-6, (8, len(GRAPH.nodes), 7 + 5 * shears)
        ):
            up, down = (energy(_advanced(at, way), anchors, elasticity) for way in (nudge, -nudge))
            yield abs(up - down)

    assert max(slopes(steps[-1])) < 0.005 * max(slopes(STILL))


def test_a_short_step_goes_down_the_slope_that_finite_differences_give():
    anchors, elasticity = anchored_to(LEVEL.points @ TURN), Elasticity(0.04, 0.3, damping=1e4)
    after = register(STILL, [Stage(GRAPH, [anchors], elasticity, [1])])
    # Under such damping a node moves by its force over its share of the damping.
    for node in (0, 17, 50):
        slopes = []
        for axis in range(3):
            shift = np.zeros_like(STILL.places)
            shift[node, axis] = 1e-6
            ends = (replace(STILL, places=STILL.places + way) for way in (shift, -shift))
            slopes.append(np.subtract(*(energy(one, anchors, elasticity) for one in ends)) / 2e-6)
        step = (after.places - STILL.places)[node] * elasticity.damping * GRAPH.nodes.areas[node]
        np.testing.assert_allclose(step, np.negative(slopes), rtol=0.01, atol=1e-6)


@pytest.mark.parametrize("hand", [1, -1])
def test_a_known_bend_moves_points_inside_and_outside_the_surface(hand):
    def known(points):
        return 3 * bent(points) * [hand, 1, 1] + 7

    source, target = tube(), tube(23, 31, 0.3)
    deformation = deformation_from(
        true_match(source, target).in_pose(target=known(target.vertices))
    )
    points = source.vertices[40:-40] * np.linspace(0, 1.3, len(source.vertices) - 80)[:, None] ** [
        1,
        1,
        0,
    ]
    assert geometry.length(deformation.move(points) - known(points)).mean() < 3 * 0.015
    along = (known(points + np.array([0, 0, 1e-4])) - known(points)) / 1e-4
    turned = geometry.unit(deformation.frames(points)[:, 2])
    assert geometry.dot(turned, geometry.unit(along)).min() > np.cos(0.15)

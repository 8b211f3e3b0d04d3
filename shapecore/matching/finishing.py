"""The last registration, on all of both surfaces, with nodes as fine as their detail."""

from dataclasses import replace

import numpy as np

from shapecore.matching.digits import digit_codes
from shapecore.matching.fits import Touch, close_stage, closest_points
from shapecore.matching.loose_parts import part_labels
from shapecore.matching.score import Fit, scored
from shapecore.registration import (
    Anchors,
    Deformation,
    DeformationGraph,
    Elasticity,
    Stage,
    register,
)

TOUCH = Touch(normal_length=0.01, guide=0.06, grip=0.01)
# What counts as distance between a hidden point and an open one, and between two fingertips.
HIDDEN_LENGTH, DIGIT_LENGTH = 0.008, 0.05
# A cell half as wide pulls 2 ** this times as hard for its area, so that lids and lips lead.
DETAIL_EMPHASIS = 1.5
# A landmark is itself a little off, so it pulls faintly here, and not in the last stage.
ANCHOR = 1e-4

# A fit whose hinges turn less than this, as the score counts it, has no joints: it is a face, or
# a figure in the same pose. All that differs is then shape, which may stretch almost freely.
UNPOSED_TURN = 0.05
# Between closed shapes of one build, with no landmarks to say otherwise, more than this is a pose.
SLIGHT_TURN = 0.01
RESHAPING = Elasticity(0.02, 0.05, 0.0015, 0.1, shears=True), (0.02, 0.02, 0.02, 0.02)
# Each stage is an elasticity, and the reach of each of its steps.
UNPOSED = (
    (Elasticity(0.012, 0.1, 0.0005, 0.05), (0.02, 0.015, 0.01)),
    (Elasticity(0.007, 0.1, 0.0004, 0.04), (0.007, 0.005, 0.003)),
)
POSED = (
    (Elasticity(0.006, 0.05, 0.002, 0.05), (0.01,)),
    (Elasticity(0.003, 0.05, 0.001, 0.03), (0.005, 0.003)),
)
# Fingers are curled first, if a tip is further than this from its partner.
CURLED = 0.01
CURLING = Elasticity(0.008, 0.1, 0.001, 0.1), (0.06, 0.02)


def finished(fit: Fit, detail: Deformation | None = None, hold: float = 0.0) -> Fit:
    """`fit`, continued down to fingers, lids, lips and loose parts.

    `detail` is such a deformation from an earlier match, which then only has to settle. Each point
    is drawn back to where that puts it by `hold`, as a share of the surface's pull.
    """
    pair, deformation = fit.pair, detail or fit.deformation
    may_differ = pair.unlikeness or pair.is_open or len(pair.landmarks)
    most_turn = UNPOSED_TURN if may_differ else SLIGHT_TURN
    is_unposed = pair.moving.bones is None and fit.node_terms["turn"].sum() < most_turn
    if is_unposed and not detail:
        stage = replace(close_stage(fit), elasticity=RESHAPING[0], reaches=RESHAPING[1])
        deformation = register(deformation, [stage])

    levels = moving, fixed = pair.moving.whole_region, pair.fixed.whole_region
    graph, places = DeformationGraph(pair.moving.detail_nodes), deformation.posed(moving)[0]
    closest = closest_points(pair, moving, fixed, fit.maps.backward, TOUCH)
    codes, widest_gap = digit_codes(pair.moving, places, pair.fixed)
    sides = zip(levels, closest.traits, part_labels(moving, places, fixed), codes, strict=True)
    here, there = (
        np.c_[guide, HIDDEN_LENGTH * level.exposure, label, DIGIT_LENGTH * code]
        for level, guide, label, code in sides
    )
    widths = np.r_[moving.widths, fixed.widths] / np.mean(pair.moving.working.sides)
    closest = replace(closest, traits=(here, there), emphasis=(0.8 / widths) ** DETAIL_EMPHASIS)

    first, last = UNPOSED if is_unposed else POSED
    anchors = pair.anchors(moving, ANCHOR)
    stages = [Stage(graph, [closest, anchors], *first), Stage(graph, [closest], *last)]
    if detail:
        staying = Anchors(np.arange(len(moving)), moving.points, places, hold * moving.weights)
        stages = [
            replace(one, constraints=[*one.constraints, staying], reaches=one.reaches[-steps:])
            for steps, one in enumerate(stages, 1)
        ]
    if widest_gap > CURLED:
        curling = replace(CURLING[0], shears=bool(pair.unlikeness))
        stages.insert(0, Stage(graph, [closest, anchors], curling, CURLING[1]))
    return scored(pair, graph, register(deformation, stages), closest)

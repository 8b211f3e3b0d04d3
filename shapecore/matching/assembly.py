"""First guesses: laying the moving shape's patches on the fixed one, so that they join up.

Each coarse node may sit at any frame of the fixed shape. It pays for how unlike the two patches
look and for tearing away from its parent in a spanning tree, and dynamic programming finds the
cheapest layouts exactly. Only rotations are tried, so left and right cannot swap; and only the
moving shape's connectivity is relied on, so limbs may be fused on the fixed one.
"""

from typing import NamedTuple

import numpy as np

from shapecore.linear import nearest_rows
from shapecore.matching.pair import Pair
from shapecore.matching.patches import TURNS
from shapecore.surface import geodesics, geometry
from shapecore.surface.motions import motions_between, moved

# Frames that each node considers, the most alike first. Time grows with its square.
OPTIONS, FEW_OPTIONS = 900, 250
# What neighbours pay for the square of: a gap, a turn, and a jump along the fixed surface.
GAP_COST = 200.0
TURN_COST = 0.6
JUMP_COST = 20.0
# Places of the root that are followed up, and the mean distance at which two layouts differ.
ROOTS = 150
DISTINCT = 0.1


class Layout(NamedTuple):
    """Each coarse node's own motion, and the medium point of the fixed shape that it lands on."""

    motions: np.ndarray
    landed: np.ndarray


def layouts(pair: Pair, extra: np.ndarray | float, count: int, brief: bool = False) -> list[Layout]:
    """Up to `count` unlike layouts, cheapest first. `extra` is a cost, (nodes, fixed points)."""
    moving, fixed = pair.moving, pair.fixed
    nodes, samples = moving.coarse, moving.coarse.samples
    mine, theirs = moving.patches, fixed.patches
    costs = pair.looks[samples] + (2 * pair.prior[samples] + extra)[:, None]
    costs = costs.transpose(0, 2, 1).reshape(len(nodes), -1).astype(np.float32)
    costs *= np.sqrt(nodes.weights / nodes.weights.mean())[:, None]
    kept = min(FEW_OPTIONS if brief else OPTIONS, costs.shape[1])
    options = np.argpartition(costs, kept - 1, axis=1)[:, :kept]
    landed = options // TURNS

    # A node's rotation takes its own first frame to the frame that it stands on.
    rotations = (
        mine.frames[samples, :1].transpose(0, 1, 3, 2) @ theirs.frames.reshape(-1, 3, 3)[options]
    )
    origins = mine.origins[samples]
    motions = motions_between(origins[:, None], theirs.origins[landed], rotations)
    chart = (JUMP_COST**0.5 * fixed.medium.canonical_form).astype(np.float32)
    bearings = np.concatenate(
        [TURN_COST**0.5 * rotations.reshape(-1, kept, 9), chart[landed]], axis=2
    )

    root = int(moving.medium.eccentricity[samples].argmin())
    outward, parents = geodesics.shortest_path_tree(nodes.graph, root)
    totals, choices = np.take_along_axis(costs, options, axis=1), np.empty_like(options)
    for node in outward[::-1]:
        parent = parents[node]
        hinge = (origins[node] + origins[parent]) / 2
        above, below = (
            np.concatenate([GAP_COST**0.5 * moved(hinge, motions[i]), bearings[i]], axis=1)
            for i in (parent, node)
        )
        choices[node], cheapest = _cheapest_partners(above, below, totals[node])
        totals[parent] += cheapest

    picks = np.empty((len(nodes), min(ROOTS, kept)), np.intp)
    picks[root] = np.argsort(totals[root])[: picks.shape[1]]
    for node in outward:
        picks[node] = choices[node, picks[parents[node]]]
    every = np.arange(len(nodes))
    found = [Layout(motions[every, row].astype(float), landed[every, row]) for row in picks.T]
    looks = np.concatenate(
        [theirs.origins[landed[every, picks.T]], 0.1 * rotations[every, picks.T, 0]], axis=2
    )
    return [found[i] for i in _distinct(looks, nodes.weights / nodes.weights.sum(), count)]


def _cheapest_partners(
    above: np.ndarray, below: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row above, the row below with the least cost plus squared distance, and that sum."""
    best = nearest_rows(above, below, costs)
    apart = above - below.take(best, axis=0)
    return best, costs[best] + geometry.dot(apart, apart)


def _distinct(looks: np.ndarray, weights: np.ndarray, count: int) -> list[int]:
    chosen: list[int] = []
    left = np.arange(len(looks))
    while len(left) and len(chosen) < count:
        chosen.append(left[0])
        left = left[geometry.length(looks[left] - looks[left[0]]) @ weights > DISTINCT]
    return chosen

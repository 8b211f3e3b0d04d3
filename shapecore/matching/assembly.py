"""First guesses: laying the moving shape's patches on the fixed one, so that they join up.

Each coarse node may sit at any frame of the fixed shape. It pays for how unlike the two patches
look and for tearing away from its parent in a spanning tree, and dynamic programming finds the
cheapest layouts exactly. Only rotations are tried, so left and right cannot swap; and only the
moving shape's connectivity is used, so limbs may be fused on the fixed one.
"""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from shapecore.matching.levels import Shape
from shapecore.matching.patches import TURNS, Patches
from shapecore.surface.motions import motions_between, moved

# Frames that each node considers, the most alike first.
OPTIONS = 700
# Costs of a gap between neighbours (squared length) and of a turn between them (squared chord).
GAP_COST = 400.0
TURN_COST = 0.6
WORST_JOINT = 8.0
UNLIKE = 1.0
LIKENESS = 1.0
ROOTS = 150
DISTINCT = 0.1


def patch_costs(moving: Shape, mine: Patches, theirs: Patches) -> np.ndarray:
    """(nodes, fixed points, turns) how unlike each node's patch is from each view."""
    views = mine.views[moving.to_coarse.samples, 0]
    others = theirs.views.reshape(-1, views.shape[1])
    apart = (views**2).sum(1)[:, None] + (others**2).sum(1) - 2 * views @ others.T
    return LIKENESS * np.log1p(np.maximum(apart, 0) / UNLIKE).reshape(len(views), -1, TURNS)


def layouts(
    moving: Shape, mine: Patches, theirs: Patches, costs: np.ndarray, count: int, root: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` unlike layouts, cheapest first: each node's motion and fixed point."""
    nodes, samples = moving.coarse, moving.to_coarse.samples
    costs = costs.reshape(len(nodes), -1) * (nodes.weights / nodes.weights.mean())[:, None] ** 0.5
    kept = min(OPTIONS, costs.shape[1])
    options = np.argpartition(costs, kept - 1, axis=1)[:, :kept]
    totals = np.take_along_axis(costs, options, axis=1).astype(np.float32)
    frames = theirs.frames.reshape(-1, 3, 3).astype(np.float32)
    inverses = mine.frames[samples, 0].transpose(0, 2, 1).astype(np.float32)
    origins, goals = mine.origins[samples].astype(np.float32), theirs.origins.astype(np.float32)
    rotations = inverses[:, None] @ frames[options]
    motions = motions_between(origins[:, None], goals[options // TURNS], rotations)

    depths, parents = dijkstra(nodes.net.lengths, indices=root, return_predecessors=True)
    outward = np.argsort(depths, kind="stable")[1:]
    choices = np.empty((len(nodes), kept), np.intp)
    ones = np.ones((kept, 1), np.float32)
    for node in outward[::-1]:
        parent = parents[node]
        hinge = (origins[node] + origins[parent]) / 2
        above, below = (
            np.c_[
                GAP_COST**0.5 * moved(hinge, motions[i]),
                TURN_COST**0.5 * rotations[i].reshape(-1, 9),
            ]
            for i in (parent, node)
        )
        own = totals[node] + (below**2).sum(1)
        table = np.c_[above, ones] @ np.c_[-2 * below, own].T
        best = table.argmin(axis=1)
        joined = table[np.arange(kept), best] + (above**2).sum(1)
        torn = totals[node].min() + WORST_JOINT
        choices[node] = np.where(joined < torn, best, totals[node].argmin())
        totals[parent] += np.minimum(joined, torn)

    picks = np.empty((len(nodes), min(ROOTS, kept)), np.intp)
    picks[root] = np.argsort(totals[root])[: picks.shape[1]]
    for node in outward:
        picks[node] = choices[node, picks[parents[node]]]
    rows = np.arange(len(nodes))
    landed = options[rows, picks.T] // TURNS
    looks = np.concatenate([goals[landed], 0.1 * rotations[rows, picks.T][:, :, 0]], axis=2)
    found, left = [], np.arange(len(landed))
    while len(left) and len(found) < count:
        found.append((motions[rows, picks[:, left[0]]].astype(float), landed[left[0]]))
        apart = np.linalg.norm(looks[left] - looks[left[0]], axis=2) @ nodes.weights
        left = left[apart > DISTINCT]
    return found

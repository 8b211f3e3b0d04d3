"""`register`: the one loop that fits a deformation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from shapecore.registration.constraints import Constraint, Springs
from shapecore.registration.deformation import Deformation
from shapecore.registration.solver import IDENTITY, DeformationGraph, Elasticity, spring_tensors
from shapecore.surface import geometry
from shapecore.threads import one_blas_thread


@dataclass(frozen=True, eq=False)
class Stage:
    """Steps on one graph, under constraints on the level that it carries."""

    graph: DeformationGraph
    constraints: Sequence[Constraint]
    elasticity: Elasticity
    reaches: Sequence[float] | np.ndarray  # one a step: a gap wider than this counts for little
    smoothing: int = 0  # the rings of nodes over which each kink is spread first


@one_blas_thread()
def register(start: Deformation, stages: Sequence[Stage]) -> Deformation:
    """`start` after these stages, which may run from coarse nodes to fine ones."""
    deformation = start
    for stage in stages:
        graph = stage.graph
        if deformation.nodes is not graph.nodes:
            deformation = deformation.resampled(graph.nodes)
        if stage.smoothing:
            deformation = deformation.smoothed(stage.smoothing)
        for reach in stage.reaches:
            pose = deformation.posed(graph.level)
            springs = (one.springs(pose, reach) for one in stage.constraints)
            sums = np.zeros((len(graph.level), 9))
            for one in springs:
                if len(one.points):
                    sums += _summed(one, len(sums))
            deformation = graph.step(
                deformation, stage.elasticity, pose.places, sums[:, :3], sums[:, 3:]
            )
    return deformation


def _summed(springs: Springs, count: int) -> np.ndarray:
    """(count, 9) the force on each point, and the upper half of its Hessian."""
    weights, normals = springs.weights[:, None], springs.normals
    forces = weights * springs.offsets + geometry.dot(springs.offsets, normals)[:, None] * normals
    columns = np.concatenate([forces, weights * IDENTITY + spring_tensors(normals)], axis=1)
    layout = np.ones(len(columns)), springs.points, np.arange(len(columns) + 1)
    return scipy.sparse.csc_matrix(layout, (count, len(columns))) @ columns

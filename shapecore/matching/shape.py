"""A hierarchy together with what the search computes from it alone."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Protocol

import numpy as np

from shapecore.matching.limbs import Limbs
from shapecore.matching.patches import Patches, patches_of
from shapecore.registration.solver import BRIDGE_STIFFNESS, DeformationGraph
from shapecore.surface.hierarchy import Hierarchy
from shapecore.surface.level import Level

# With a rig: the stiffness between nodes that share no bone, and between those that share all.
JOINT, BONE = 0.3, 2.0


class Skeleton(Protocol):
    """A rig, as matching sees it."""

    weights: Any  # (vertices, bones) sparse


class Shape(Hierarchy):
    bones: np.ndarray | None = None  # (medium points, b) skin weights, if it is rigged

    @classmethod
    def of(cls, hierarchy: Hierarchy, rig: Skeleton | None = None) -> Shape:
        shape = cls.__new__(cls)
        vars(shape).update(vars(hierarchy))
        if rig is not None:
            fine, working = shape.surface.fine, shape.working
            weights = rig.weights[fine.vertices_near(fine.cells_of(working))].toarray()
            shape.bones = working.cell_means(
                shape.medium.cells, weights / (weights.sum(axis=1, keepdims=True) + 1e-12)
            )
        return shape

    @cached_property
    def patches(self) -> Patches:
        return patches_of(self.medium)

    @cached_property
    def rough_graph(self) -> DeformationGraph:
        return self._graph(self.coarse)

    @cached_property
    def close_graph(self) -> DeformationGraph:
        return self._graph(self.medium)

    @cached_property
    def rough_limbs(self) -> Limbs:
        return Limbs(self.medium, self.coarse)

    @cached_property
    def close_limbs(self) -> Limbs:
        return Limbs(self.medium, self.medium)

    def _graph(self, nodes: Level) -> DeformationGraph:
        if self.bones is None:
            return DeformationGraph(nodes)
        shared = np.minimum(
            *self.medium.cell_means(nodes.cells_of(self.medium), self.bones)[nodes.links.T]
        ).sum(axis=1)
        stiffness = JOINT * (BONE / JOINT) ** shared
        stiffness[len(nodes.edges) :] /= BRIDGE_STIFFNESS
        return DeformationGraph(nodes, stiffness)

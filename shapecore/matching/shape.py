"""A hierarchy together with what the search computes from it alone."""

from __future__ import annotations

from functools import cached_property

from shapecore.matching.limbs import Limbs
from shapecore.matching.patches import Patches, patches_of
from shapecore.registration.solver import DeformationGraph
from shapecore.surface.hierarchy import Hierarchy


class Shape(Hierarchy):
    @classmethod
    def of(cls, hierarchy: Hierarchy) -> Shape:
        shape = cls.__new__(cls)
        vars(shape).update(vars(hierarchy))
        return shape

    @cached_property
    def patches(self) -> Patches:
        return patches_of(self.medium)

    @cached_property
    def rough_graph(self) -> DeformationGraph:
        return DeformationGraph(self.coarse)

    @cached_property
    def close_graph(self) -> DeformationGraph:
        return DeformationGraph(self.medium)

    @cached_property
    def rough_limbs(self) -> Limbs:
        return Limbs(self.medium, self.coarse)

    @cached_property
    def close_limbs(self) -> Limbs:
        return Limbs(self.medium, self.medium)

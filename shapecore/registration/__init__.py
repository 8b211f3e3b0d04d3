"""Non-rigid registration: a Deformation, and `register`, which fits one under constraints."""

from shapecore.registration.constraints import Anchors, ClosestPoints
from shapecore.registration.deformation import Deformation
from shapecore.registration.from_map import deformation_from
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity

__all__ = [
    "Anchors",
    "ClosestPoints",
    "Deformation",
    "DeformationGraph",
    "Elasticity",
    "Stage",
    "deformation_from",
    "register",
]

"""Turning limbs about their axes, which a fit cannot do by itself, since a limb is nearly round."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore.matching.extremities import TIPS, tips
from shapecore.matching.levels import Level, Shape
from shapecore.surface import geometry
from shapecore.surface.motions import motions_between, moved

# The thickness of the slices in which a limb is twisted.
SLICE = 0.04


@dataclass(frozen=True, eq=False)
class Limbs:
    """Where each node of a level is on its limb."""

    points: np.ndarray  # (n, 3)
    numbers: np.ndarray  # (n,) which tip is nearest
    depths: np.ndarray  # (n,) how far off it is
    centres: np.ndarray  # (n, 3) of the slice through the node
    axes: np.ndarray  # (n, 3)

    def twisted(self, motions: np.ndarray, angle: float, reach: float) -> np.ndarray:
        """`motions` with every limb turned by `angle`, out to `reach` from its tip."""
        angles = angle * np.clip(3 * (1 - self.depths / reach), 0, 1)
        rotations = Rotation.from_rotvec(self.axes * angles[:, None]).as_matrix()
        twists = motions_between(self.centres, self.centres, rotations)
        places = moved(moved(self.points, twists), motions)
        return motions_between(self.points, places, twists[:, :3] @ motions[:, :3])


def medium_limbs(shape: Shape) -> Limbs:
    return _limbs(shape.medium, np.arange(len(shape.medium)), shape.medium.points)


def coarse_limbs(shape: Shape) -> Limbs:
    return _limbs(shape.medium, shape.to_coarse.samples, shape.coarse.points)


def _limbs(level: Level, nodes: np.ndarray, points: np.ndarray) -> Limbs:
    to_tips = level.geodesics[tips(level, TIPS)]
    numbers, depths = to_tips.argmin(axis=0), to_tips.min(axis=0)
    ring = np.exp(-(((depths[nodes, None] - depths) / SLICE) ** 2) / 2) * level.weights
    ring *= numbers[nodes, None] == numbers
    ring /= ring.sum(axis=1, keepdims=True)
    deeper = ring * (depths - (ring @ depths)[:, None])
    axes = geometry.unit(deeper @ level.points)
    return Limbs(points, numbers[nodes], depths[nodes], ring @ level.points, axes)

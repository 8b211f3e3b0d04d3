"""What the surface round a point looks like, seen from a frame that stands on it."""

from dataclasses import dataclass

import numpy as np

from shapecore.linear import product
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import outer, tangent_frames

# Frames at each point, turned about its normal.
TURNS = 12
# Blurring steps on the medium level for each size of patch.
SIZES = (1, 4, 12)
# Normals count this much beside positions, which are in units of the patch's radius.
NORMAL_WEIGHT = 1.5


@dataclass(frozen=True, eq=False)
class Patches:
    """For each point of the medium level, `TURNS` frames and the view from each."""

    origins: np.ndarray  # (n, 3) on the surface
    frames: np.ndarray  # (n, turns, 3, 3) rows: two tangents and the normal
    views: np.ndarray  # (n, turns, d) equal for equal patches, and unequal for mirror images


def patch_costs(moving: Patches, fixed: Patches) -> np.ndarray:
    """(moving points, turns, fixed points) how unlike each view is from a point's first one."""
    views, others = moving.views[:, 0], fixed.views
    others = others.transpose(1, 0, 2).reshape(-1, views.shape[1])
    apart = product(-2 * views, others.T)
    apart += geometry.dot(views, views)[:, None] + 1
    apart += geometry.dot(others, others)
    return np.log(np.maximum(apart, 1, out=apart), out=apart).reshape(len(views), TURNS, -1)


def patches_of(medium: Level, turns: int = TURNS) -> Patches:
    """The mean and covariance of positions and normals near each point, at several sizes.

    Near means along the surface, so another limb that passes close by does not show.
    """
    working, samples = medium.parent, medium.samples
    origins = working.points[samples]
    upright = tangent_frames(working.normals[samples] + medium.normals)
    angles = np.linspace(0, 2 * np.pi, turns, endpoint=False)
    spins = np.tile(np.eye(3), (turns, 1, 1))
    spins[:, 0, 0] = spins[:, 1, 1] = np.cos(angles)
    spins[:, 0, 1], spins[:, 1, 0] = np.sin(angles), -np.sin(angles)
    # Vectors and matrices are put in the upright frame once; each turn is then a fixed linear map.
    vector_turns = spins.transpose(2, 0, 1).reshape(3, -1)
    matrix_turns = np.einsum("tai,tbj->ijtab", spins, spins).reshape(9, -1)

    p, n = working.points, working.normals
    products = np.concatenate([outer(p, p), outer(p, n), outer(n, n)], axis=1).reshape(-1, 27)
    moments, done, views = working.cell_means(medium.cells, np.c_[p, n, products]), 0, []
    for steps in SIZES:
        moments, done = medium.blurred(moments, steps - done), steps
        radius = 0.8 * np.sqrt(steps) * np.mean(medium.sides)
        centre, normal = moments[:, :3], moments[:, 3:6]
        second = moments[:, 6:].reshape(-1, 3, 3, 3)
        spread = second[:, 0] - outer(centre, centre)
        vectors = [(centre - origins) / radius, NORMAL_WEIGHT * normal]
        matrices = [
            spread / radius**2,
            (second[:, 1] - outer(centre, normal)) * NORMAL_WEIGHT / radius,
            second[:, 2] * NORMAL_WEIGHT**2,
        ]
        for vector in vectors:
            local = geometry.dot(upright, vector[:, None])
            views.append((local @ vector_turns).reshape(-1, turns, 3))
        for matrix in matrices:
            local = (upright @ matrix @ upright.transpose(0, 2, 1)).reshape(-1, 9)
            views.append((local @ matrix_turns).reshape(-1, turns, 9))
    frames = (spins @ upright[:, None]).astype(np.float32)
    return Patches(
        origins.astype(np.float32), frames, np.concatenate(views, axis=2, dtype=np.float32)
    )

"""Points spread over a surface, and the axes that a shape has of its own."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from shapecore.linear import product
from shapecore.surface import geometry

# Points for the whole area, and as many triangles as may each have one besides.
POINTS = 1000
MOST_TRIANGLES = 3000
# The weight of where the points lie against where they face. Less lets a few flat faces turn a
# long shape off its length; more lets a chair's back tilt it.
SPREAD_WEIGHT = 20.0
SWEEPS = 3
# A shape that is thinner than this share of its length counts as this thin.
FLATTEST = 0.02
# Steps that fill a square evenly: the inverse powers of the plastic number.
_STEPS = np.array([[0.7548776662], [0.5698402910]])


@dataclass(frozen=True, eq=False)
class PointCloud:
    """A surface as weighted points."""

    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3) those of the faces, so that creases stay sharp
    weights: np.ndarray  # (n,) shares of the area, summing to 1


def sample_surface(points: np.ndarray, triangles: np.ndarray, vectors: np.ndarray) -> PointCloud:
    """A point or more in each triangle, or in an even choice of them, from its area vectors."""
    areas = geometry.length(vectors)
    if len(areas) <= MOST_TRIANGLES:
        counts = np.ceil(areas * (POINTS / areas.sum())).astype(np.intp)
        chosen = np.repeat(np.arange(len(areas)), counts)
        weights = areas[chosen] / counts[chosen]
    else:
        covered, count = np.cumsum(areas), POINTS + MOST_TRIANGLES
        chosen = np.searchsorted(covered, (np.arange(count) + 0.5) / count * covered[-1])
        weights = np.ones(count)
    shares = _STEPS * np.arange(len(chosen)) + 1 / 3
    shares -= np.floor(shares)
    u, v = np.where(shares.sum(axis=0) > 1, 1 - shares, shares)[:, :, None]
    a, b, c = (points.take(corner, axis=0) for corner in triangles.take(chosen, axis=0).T)
    normals = vectors.take(chosen, axis=0) / areas[chosen, None]
    return PointCloud(a + u * (b - a) + v * (c - a), normals, weights / weights.sum())


def principal_frame(
    cloud: PointCloud, spread_weight: float = SPREAD_WEIGHT
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, three right-handed axes as columns, and the ascending deviations along them.

    Principal components alone are arbitrary for a square table. So Jacobi rotations maximise the
    fourth powers of the normals' components too, which lines the axes up with flat faces.
    """
    centre = np.einsum("i,ij->j", cloud.weights, cloud.points)
    offsets = cloud.points - centre
    spread = product(offsets.T * cloud.weights, offsets)
    normals = np.ascontiguousarray(cloud.normals.T)
    squares = (normals[:, None] * normals).reshape(9, -1)
    moments = product(squares * cloud.weights, squares.T)
    moments += spread_weight * np.outer(spread, spread) / np.trace(spread) ** 2
    axes = scipy.linalg.eigh(spread, check_finite=False)[1]
    for first, second in ((0, 1), (0, 2), (1, 2)) * SWEEPS:
        plane = axes[:, first] + 1j * axes[:, second]
        square = (plane[:, None] * plane).ravel()
        angle = np.angle(square @ moments @ square) / 4
        plane *= complex(np.cos(angle), -np.sin(angle))
        axes[:, first], axes[:, second] = plane.real, plane.imag
    deviations = np.sqrt(np.abs((spread @ axes * axes).sum(axis=0)))
    axes = axes[:, order := np.argsort(deviations)]
    axes[:, 0] = geometry.cross(axes[:, 1], axes[:, 2])
    return centre, axes, deviations[order]

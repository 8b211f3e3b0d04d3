"""Descriptors that tell left from right."""

import numpy as np

from shapecore.surface import geometry

# Gradients under this share of their function's mean gradient fade, since they are mostly noise.
FAINT_GRADIENT = 0.3


def handedness(points: np.ndarray, triangles: np.ndarray, functions: np.ndarray) -> np.ndarray:
    """(n, d (d - 1) / 2): (grad f x grad g) . normal, for each pair of the d `functions`.

    Gradients are softly normalised, so values lie between -1 and 1. A mirror changes their sign.
    """
    first, second = (geometry.edge_vectors(points, triangles[:, [0, i]]) for i in (1, 2))
    # Each triangle is laid flat, with its first side along x and its normal along z.
    base = np.maximum(geometry.length(first), 1e-12)[:, None]
    along = geometry.dot(first, second)[:, None] / base
    height = np.maximum(geometry.length(geometry.cross(first, second))[:, None] / base, 1e-12)
    at_corners = functions[triangles.T]
    x = (at_corners[1] - at_corners[0]) / base
    y = (at_corners[2] - at_corners[0] - x * along) / height
    areas = (base * height).ravel()
    slopes = np.hypot(x, y)
    slopes += FAINT_GRADIENT * (areas @ slopes) / max(areas.sum(), 1e-30) + 1e-30
    x, y = x / slopes, y / slopes
    f, g = np.triu_indices(functions.shape[1], 1)
    turns = (x[:, f] * y[:, g] - y[:, f] * x[:, g]) * areas[:, None]
    total = geometry.sum_at_vertices(triangles, areas, len(points))
    return geometry.sum_at_vertices(triangles, turns, len(points)) / (total[:, None] + 1e-30)

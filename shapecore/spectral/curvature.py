"""Discrete curvatures at the vertices of a triangle mesh."""

import numpy as np

from shapecore.spectral.laplacian import cotangent_stiffness
from shapecore.surface import geometry


def gaussian_curvature(points: np.ndarray, triangles: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(n,) the angle missing round each vertex, over its area. It is 0 on a rim."""
    edges = geometry.half_edges(triangles)
    leaving = geometry.edge_vectors(points, edges).reshape(-1, 3, 3)
    returning = -leaving[:, [2, 0, 1]]
    sines = geometry.length(geometry.cross(leaving, returning))
    angles = np.arctan2(sines, geometry.dot(leaving, returning))
    defects = 2 * np.pi - np.bincount(triangles.ravel(), angles.ravel(), len(points))
    keys, uses = np.unique(geometry.edge_keys(edges), return_counts=True)
    defects[geometry.edges_from_keys(keys[uses != 2])] = 0
    defects[np.bincount(triangles.ravel(), minlength=len(points)) == 0] = 0
    return defects / areas


def mean_curvature(points: np.ndarray, triangles: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(n,) the mean of the principal curvatures: 1 / r on a sphere with outward normals."""
    pull = cotangent_stiffness(points, triangles) @ points
    return geometry.dot(pull, geometry.vertex_normals(points, triangles)) / (2 * areas)

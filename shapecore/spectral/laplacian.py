"""The cotangent Laplacian, as a stiffness matrix and a diagonal mass."""

import numpy as np
import scipy.sparse

from shapecore.surface import geometry
from shapecore.surface.working import WorkingSurface

# Height over longest side. A thinner triangle acts as if it were this thin.
THINNEST = 1e-5
# Buried surface is almost weightless and slack, so that it follows the surface above it.
BURIED_MASS = 1e-3
BURIED_STIFFNESS = 0.05
BRIDGE_STIFFNESS = 0.5


def cotangent_stiffness(points: np.ndarray, triangles: np.ndarray) -> scipy.sparse.csr_matrix:
    """(n, n), positive semi-definite: `f @ stiffness @ f` integrates the squared gradient of f.

    It is summed triangle by triangle, so any number may meet at an edge.
    """
    weights = _half_cotangents(points, triangles).ravel()
    return _stiffness(geometry.graph(geometry.half_edges(triangles), weights, len(points)))


def working_laplacian(surface: WorkingSurface) -> tuple[scipy.sparse.csr_matrix, np.ndarray]:
    """The stiffness, and a mass summing to 1, of the visible surface with its parts joined."""
    points, triangles, exposure = surface.points, surface.triangles, surface.exposure
    firmness = np.maximum(exposure, BURIED_STIFFNESS)
    cotangents = _half_cotangents(points, triangles) * firmness[triangles].mean(1, keepdims=True)
    sides = geometry.half_edges(triangles)

    # A limb too thin for triangles conducts as a rod of its own area and length.
    rods = surface.edges[~np.isin(geometry.edge_keys(surface.edges), geometry.edge_keys(sides))]
    spans = np.maximum(geometry.length(geometry.edge_vectors(points, rods)), surface.spacing / 2)
    conductance = (surface.areas * firmness)[rods].mean(axis=1) / spans**2
    bridging = BRIDGE_STIFFNESS * firmness[surface.bridges].min(axis=1)

    edges = np.r_[sides, rods, surface.bridges]
    weights = np.r_[cotangents.ravel(), conductance, bridging]
    mass = surface.areas * np.maximum(exposure, BURIED_MASS)
    return _stiffness(geometry.graph(edges, weights, len(points))), mass / mass.sum()


def _half_cotangents(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(t, 3) for each half-edge, half the cotangent of the angle that faces it."""
    sides = geometry.edge_vectors(points, geometry.half_edges(triangles)).reshape(-1, 3, 3)
    squares = geometry.dot(sides, sides)
    double_areas = geometry.length(geometry.cross(sides[:, 0], sides[:, 1]))
    total = squares.sum(axis=1)
    # Flooring the area scales the triangle's whole matrix, which keeps it semi-definite.
    double_areas = np.maximum(double_areas, THINNEST * total / 2 + 1e-300)
    return (total[:, None] - 2 * squares) / (4 * double_areas[:, None])


def _stiffness(weights: scipy.sparse.csr_matrix) -> scipy.sparse.csr_matrix:
    return scipy.sparse.diags(weights @ np.ones(weights.shape[0]), format="csr") - weights

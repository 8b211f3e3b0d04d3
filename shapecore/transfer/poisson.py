"""A surface from its edges: the Poisson solve of gradient-domain editing (Yu et al. 2004)."""

import numpy as np
import scipy.sparse

from shapecore.spectral.eigensolver import factorised
from shapecore.surface import geometry, parts
from shapecore.surface.welding import WeldedSurface

# Loose parts this near, at unit area, hold on to each other.
TOUCHING = 0.01


class Poisson:
    """Finds the points of `surface` whose edges are most nearly as given.

    Each is also drawn to a goal, which is felt over its length in `reaches`, at unit area.
    """

    def __init__(self, surface: WeldedSurface, reaches: np.ndarray | float) -> None:
        points = surface.points
        self.edges = edges = np.r_[surface.edges, parts.bridges(points, surface.parts, TOUCHING)]
        layout = np.tile([-1.0, 1.0], len(edges)), edges.ravel(), 2 * np.arange(len(edges) + 1)
        # (edges, points) what gives each edge's vector, and the mean of its ends' values.
        self.differences = scipy.sparse.csr_matrix(layout, (len(edges), len(points)))
        self.means = abs(self.differences) / 2
        lengths = geometry.length(self.differences @ points)
        stiffness = scipy.sparse.diags(1 / (lengths / (np.median(lengths) + 1e-12) + 0.1))
        self._divergence = (self.differences.T @ stiffness).tocsr()
        self._holds = (surface.areas + 1e-9) / reaches**2
        system = self._divergence @ self.differences + scipy.sparse.diags(self._holds)
        self._solver = factorised(system)

    def __call__(self, sides: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """(points, 3) from (edges, 3) and (points, 3)."""
        return self._solver.solve(self._divergence @ sides + self._holds[:, None] * goals)

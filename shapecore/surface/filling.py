"""Filling in a part of a surface smoothly from the rest."""

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import splu

from shapecore.surface import geometry
from shapecore.surface.welding import WeldedSurface

# A filled-in weight below this is dropped, which keeps skin weights sparse.
FAINTEST_FILL = 1e-3


class Filler:
    """Blends each vertex's value with its neighbours', the more the less it is trusted.

    A vertex of trust 1 keeps its value and one of trust 0 takes their mean, so that untrusted
    areas are harmonic. A loose part with no fully trusted vertex keeps what it has.
    """

    def __init__(self, surface: WeldedSurface, trust: np.ndarray) -> None:
        count, places = len(surface.points), surface.point_of_vertex
        # Vertices that a file split along a seam are one point, with their best one's value.
        leaders = geometry.least_by(places, -trust, count)
        trust = trust[leaders]
        anchored = np.bincount(surface.parts, trust >= 1) > 0
        free = np.flatnonzero((trust < 1) & anchored[surface.parts])
        slots = np.full(count, -1)
        slots[free] = np.arange(len(free))
        self.vertices = np.flatnonzero(slots[places] >= 0)
        self._slots = slots[places[self.vertices]]
        if not len(free):
            return
        edges = surface.edges[(slots[surface.edges] >= 0).any(axis=1)]
        lengths = geometry.length(geometry.edge_vectors(surface.points, edges))
        links = geometry.graph(edges, 1 / (lengths + 0.1 * lengths.mean() + 1e-12), count)[free]
        totals = np.asarray(links.sum(axis=1)).ravel()
        own = totals * trust[free] ** 2 / (1 - trust[free] ** 2)
        self._solver = splu(
            (scipy.sparse.diags(totals + own) - links[:, free]).tocsc(),
            permc_spec="MMD_AT_PLUS_A",
            relax=1,
            panel_size=4,
            options={"SymmetricMode": True},
        )
        given = links.multiply(slots < 0) + scipy.sparse.csr_matrix(
            (own, (slots[free], free)), links.shape
        )
        self._given = scipy.sparse.csr_matrix(
            (given.data, leaders[given.indices], given.indptr), (len(free), len(places))
        )

    def fill(self, values: np.ndarray) -> np.ndarray:
        """`values`, (vertices, ...), with the untrusted rows filled in."""
        if not len(self.vertices):
            return values
        solved = self._solver.solve(self._given @ values.reshape(len(values), -1))
        filled = values.copy()
        filled[self.vertices] = solved[self._slots].reshape(-1, *values.shape[1:])
        return filled

    def fill_sparse(self, weights: scipy.sparse.csr_matrix) -> scipy.sparse.csr_matrix:
        """The same for weights, (vertices, groups), one group at a time."""
        if not len(self.vertices) or not weights.nnz:
            return weights
        given, columns = (self._given @ weights).tocsc(), []
        for group in range(weights.shape[1]):
            column = given[:, group].toarray()
            if column.any():
                column = self._solver.solve(column)
            columns.append(scipy.sparse.csc_matrix(column * (column >= FAINTEST_FILL)))
        rows = np.arange(weights.shape[0])
        rows[self.vertices] = len(rows) + self._slots
        return scipy.sparse.vstack([weights, scipy.sparse.hstack(columns)], format="csr")[rows]

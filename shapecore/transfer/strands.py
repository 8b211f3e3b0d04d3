"""Strain limiting: no shape key draws an edge out much further than it does on the source."""

import numpy as np
import scipy.sparse

from shapecore.maps.overlay import Overlay
from shapecore.surface import geometry

# An edge may grow by this factor, by this share of the root of the area, or by this factor more
# than any edge does where it lies on the source.
STRETCH, SLACK, BEYOND_SOURCE = 2.6, 0.008, 1.2
# A run of more than this many edges, which grow by more than this share, is a mouth that opens
# between fused lips. It is left to open.
SEAM_EDGES, OPENING = 12, 0.025
# Edges that are shorter than this on both meshes are not checked, which spares dense ones.
SHORTEST = 0.002
ROUNDS, RINGS = 40, 4


class Strands:
    """The target's edges that a wrong or crowded patch of the match could draw out."""

    def __init__(self, overlay: Overlay, origins: np.ndarray, size: float) -> None:
        """`origins` are the vertices' places on the source, and `size` is in its units."""
        self._overlay, self._size, target = overlay, size / overlay.scale, overlay.target
        edges = np.c_[target.corner_vertices, target.corner_vertices[target.next_corners]]

        def is_long(some: np.ndarray) -> np.ndarray:
            own, theirs = (
                geometry.length(geometry.edge_vectors(one, some))
                for one in (target.vertices, origins)
            )
            return (own > SHORTEST * self._size) | (theirs > 2 * SHORTEST * size)

        self._edges = geometry.unique_edges(edges[geometry.in_batches(is_long, edges)])
        self._ends = self._edges.T.copy()
        self._vectors = geometry.edge_vectors(target.vertices, self._edges)
        self._lengths = geometry.length(self._vectors)
        self._limits = np.maximum(STRETCH * self._lengths, self._lengths + SLACK * self._size)

    def relax(self, key: np.ndarray, carried: np.ndarray) -> None:
        """Corrects `carried` in place. `key` is on the source's own vertices."""
        # An edge can pass its limit only if one end moves by half the slack.
        is_far = geometry.dot(carried, carried) > (SLACK * self._size / 2) ** 2
        rows = np.flatnonzero(is_far[self._ends[0]] | is_far[self._ends[1]])
        changes = geometry.edge_vectors(carried, self._edges.take(rows, axis=0))
        if not (
            geometry.length(self._vectors.take(rows, axis=0) + changes) > self._limits[rows]
        ).any():
            return
        vectors = self._vectors + geometry.edge_vectors(carried, self._edges)
        lengths = geometry.length(vectors)
        limits = np.maximum(self._limits, BEYOND_SOURCE * self._stretches(key) * self._lengths)
        # Vertices that a seam has split are shifted as one.
        points = self._overlay.target_surface.point_of_vertex
        edges, count = points[self._edges], points.max() + 1
        is_long = lengths > limits
        runs = geometry.components(edges[is_long], count)[1][edges[:, 0]]
        is_wide = is_long & (lengths - self._lengths > OPENING * self._size)
        is_seam = is_long & (np.bincount(runs, is_wide) > SEAM_EDGES)[runs]
        rows = is_long & ~is_seam
        if not rows.any():
            return
        for _ in range(RINGS):
            rows = (np.bincount(edges[rows].ravel(), minlength=count) > 0)[edges].any(axis=1)
        rows &= ~is_seam
        touched, ends = np.unique(edges[rows].ravel(), return_inverse=True)
        shifts = np.zeros((count, 3))
        shifts[touched] = _shortened(ends.reshape(-1, 2), vectors[rows], limits[rows])
        carried += shifts[points]

    def _stretches(self, key: np.ndarray) -> np.ndarray:
        """For each edge, the most that the key stretches a side of the triangles under its ends."""
        source, on = self._overlay.source, self._overlay.vertices.triangles[self._edges]
        sides = geometry.half_edges(source.triangles[on.ravel()])
        before = geometry.edge_vectors(source.vertices, sides)
        after = geometry.length(before + geometry.edge_vectors(key, sides))
        return (after / (geometry.length(before) + 1e-300)).reshape(-1, 6).max(axis=1)


def _shortened(edges: np.ndarray, vectors: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Shifts of the edges' ends that bring them towards their limits, by Jacobi projection."""
    layout = np.tile([-1.0, 1.0], len(edges)), edges.ravel(), 2 * np.arange(len(edges) + 1)
    differences = scipy.sparse.csr_matrix(layout)
    shifts = np.zeros((differences.shape[1], 3))
    for _ in range(ROUNDS):
        now = vectors + differences @ shifts
        excess = np.maximum(geometry.length(now) - limits, 0)
        shifts -= differences.T @ (geometry.unit(now) * excess[:, None]) / 4
    return shifts

"""The closest point of a surface to a point in space."""

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.surface import geometry
from shapecore.surface.points import ON_EDGE, SurfacePoints, rows_of
from shapecore.surface.subdivision import split_long_edges

# Triangles tried for a query, by nearest centre: at first, and when that proves nothing.
TRIES = (4, 16, 64)
PAIRS_AT_ONCE = 16_000


def closest_on_triangles(corners: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Barycentric coordinates (..., 3) and distances, for corners (..., 3, 3), queries (..., 3)."""
    origin = corners[..., 0, :]
    first, second, offset = (
        corners[..., 1, :] - origin,
        corners[..., 2, :] - origin,
        queries - origin,
    )
    aa, ab, bb = (
        geometry.dot(first, first),
        geometry.dot(first, second),
        geometry.dot(second, second),
    )
    aq, bq = geometry.dot(first, offset), geometry.dot(second, offset)
    tiny = np.finfo(aa.dtype).tiny ** 0.5

    def excess(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return u * (u * aa + 2 * (v * ab - aq)) + v * (v * bb - 2 * bq)

    determinant = np.maximum(aa * bb - ab * ab, tiny)
    u = np.clip((bb * aq - ab * bq) / determinant, 0, 1)
    v = np.clip((aa * bq - ab * aq) / determinant, 0, 1 - u)
    least, zero = excess(u, v), np.zeros_like(u)
    across = np.clip((bq - aq + aa - ab) / np.maximum(aa + bb - 2 * ab, tiny), 0, 1)
    for side_u, side_v in (
        (np.clip(aq / np.maximum(aa, tiny), 0, 1), zero),
        (zero, np.clip(bq / np.maximum(bb, tiny), 0, 1)),
        (1 - across, across),
    ):
        value = excess(side_u, side_v)
        better = value < least
        u, v = np.where(better, side_u, u), np.where(better, side_v, v)
        least = np.minimum(least, value)
    gaps = offset - u[..., None] * first - v[..., None] * second
    return np.stack([np.maximum(1 - u - v, 0), u, v], axis=-1), geometry.length(gaps)


def closest_among(
    points: np.ndarray, triangles: np.ndarray, queries: np.ndarray, options: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triangle, barycentric coordinates and distance, of each query's row of `options`."""
    found = []
    step = max(PAIRS_AT_ONCE // options.shape[1], 1)
    for start in range(0, max(len(queries), 1), step):
        tried = options[start : start + step]
        corners = points.take(triangles.take(tried, axis=0), axis=0)
        barycentric, apart = closest_on_triangles(corners, queries[start : start + step, None])
        best = np.arange(len(tried)), apart.argmin(axis=1)
        found.append((tried[best], barycentric[best], apart[best]))
    chosen, barycentric, apart = map(np.concatenate, zip(*found, strict=True))
    return chosen, barycentric, apart


class Walker:
    """Slides points over a surface. Triangles are joined where they share `joints`, (t, 3).

    Unlike the closest point of all, a walk stays on the piece of surface where it starts.
    """

    def __init__(
        self, points: np.ndarray, triangles: np.ndarray, joints: np.ndarray | None = None
    ) -> None:
        self._points, self._triangles = points, triangles
        self._joints = joints = triangles if joints is None else joints
        layout = np.ones(joints.size, bool), joints.ravel(), 3 * np.arange(len(joints) + 1)
        self._fans = scipy.sparse.csr_matrix(layout).tocsc()
        self._fan_sizes = np.diff(self._fans.indptr)

    def towards(self, goals: np.ndarray, starts: np.ndarray) -> tuple[SurfacePoints, np.ndarray]:
        """From the triangles `starts`, as near to `goals` as steps lead; and the gaps left."""
        ends = SurfacePoints(starts.copy(), np.empty((len(goals), 3)))
        gaps = np.empty(len(goals))
        for first in range(0, len(goals), PAIRS_AT_ONCE):
            rows = np.arange(first, min(first + PAIRS_AT_ONCE, len(goals)))
            ends[rows], gaps[rows] = self._closest(starts[rows], goals[rows])
            while len(rows):
                walkers, options = self._next_triangles(ends[rows])
                steps, apart = self._closest(options, goals[rows[walkers]])
                best = geometry.least_by(walkers, apart, len(rows))
                rows, best = rows[best >= 0], best[best >= 0]
                nearer = apart[best] < gaps[rows] * (1 - 1e-6)
                rows, best = rows[nearer], best[nearer]
                ends[rows], gaps[rows] = steps[best], apart[best]
        return ends, gaps

    def _closest(
        self, triangles: np.ndarray, goals: np.ndarray
    ) -> tuple[SurfacePoints, np.ndarray]:
        corners = self._points.take(self._triangles.take(triangles, axis=0), axis=0)
        barycentric, apart = closest_on_triangles(corners, goals)
        return SurfacePoints(triangles, barycentric), apart

    def _next_triangles(self, points: SurfacePoints) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a point and another triangle that has the edge or the vertex it is on."""
        rows = np.flatnonzero(points.barycentric.min(axis=1) < ON_EDGE)
        here = points[rows]
        touched = here.barycentric >= ON_EDGE
        first = self._joints[here.triangles, touched.argmax(axis=1)]
        last = self._joints[here.triangles, 2 - touched[:, ::-1].argmax(axis=1)]
        pivots = np.where(self._fan_sizes[first] < self._fan_sizes[last], first, last)
        walkers, places = rows_of(self._fans.indptr[pivots], self._fan_sizes[pivots])
        options = self._fans.indices[places]
        joined = (self._joints[options] == (first + last - pivots)[walkers, None]).any(axis=1)
        joined &= options != here.triangles[walkers]
        return rows[walkers[joined]], options[joined]


class SurfaceLocator:
    """Finds closest points on one surface, however uneven its triangles."""

    def __init__(self, points: np.ndarray, triangles: np.ndarray) -> None:
        self._points, self._triangles = np.asarray(points, float), triangles
        sides = geometry.edge_vectors(self._points, geometry.half_edges(triangles))
        # The centre of a long triangle says little of its ends, so pieces stand in for it.
        longest = 2 * np.median(geometry.length(sides))
        longest = max(longest, np.ptp(self._points, axis=0).max() / 500)
        points, pieces, self._parents = split_long_edges(self._points, triangles, longest)
        corners = points[pieces]
        centres = corners.mean(axis=1)
        self._radius = geometry.length(corners - centres[:, None]).max()
        self._tree = KDTree(centres, balanced_tree=False)

    def closest(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of `queries`, (m, 3): its triangle, barycentric coordinates and distance."""
        count = len(queries)
        triangles, barycentric, apart = (
            np.zeros(count, np.intp),
            np.zeros((count, 3)),
            np.zeros(count),
        )
        pending = np.arange(count)
        for tries in TRIES:
            ranks = np.arange(min(tries, self._tree.n)) + 1
            for rows in np.array_split(pending, len(pending) * tries // PAIRS_AT_ONCE + 1):
                to_centres, pieces = self._tree.query(queries[rows], ranks)
                found = closest_among(
                    self._points, self._triangles, queries[rows], self._parents[pieces]
                )
                triangles[rows], barycentric[rows], apart[rows] = found
                # A nearer point would have its piece's centre within this distance.
                bound = np.hypot(found[2], self._radius)
                settled = (to_centres[:, -1] > bound) | (found[2] < 1e-5 * self._radius)
                rows[settled] = -1
            pending = pending[pending >= 0]
        return triangles, barycentric, apart

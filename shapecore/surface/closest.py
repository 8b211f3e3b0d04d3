"""The closest point of a surface to a point in space."""

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.surface import geometry
from shapecore.surface.subdivision import split_long_edges

# Triangles tried for a query, by nearest centre: at first, and when that proves nothing.
TRIES = (4, 16, 64)
PAIRS_AT_ONCE = 16_000
WIDEST_FAN = 32
LONGEST_WALK = 12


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


def closest_by_walking(
    points: np.ndarray, triangles: np.ndarray, queries: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The triangle and barycentric coordinates reached downhill from each query's start vertex.

    Unlike the closest point of all, it stays on the piece of surface where it starts.
    """
    layout = np.ones(triangles.size, bool), triangles.ravel(), 3 * np.arange(len(triangles) + 1)
    fans = scipy.sparse.csr_matrix(layout, (len(triangles), len(points))).tocsc()
    sizes = np.minimum(np.diff(fans.indptr), WIDEST_FAN)
    found, weights = np.zeros(len(queries), np.intp), np.zeros((len(queries), 3))
    gaps, at, walking = np.full(len(queries), np.inf), starts.copy(), np.arange(len(queries))
    for _ in range(LONGEST_WALK):
        going = []
        for size in np.unique(sizes[at[walking]]):
            rows = walking[sizes[at[walking]] == size]
            options = fans.indices[fans.indptr[at[rows], None] + np.arange(size)]
            chosen, barycentric, apart = closest_among(points, triangles, queries[rows], options)
            better = apart < 0.999 * gaps[rows]
            rows, chosen, barycentric = rows[better], chosen[better], barycentric[better]
            found[rows], weights[rows], gaps[rows] = chosen, barycentric, apart[better]
            # A point on the fan's rim may have a closer one beyond it.
            corners = triangles[chosen]
            on_rim = (barycentric * (corners == at[rows, None])).sum(axis=1) < 1e-6
            going.append((rows[on_rim], corners[on_rim, barycentric[on_rim].argmax(axis=1)]))
        walking, ahead = map(np.concatenate, zip(*going, strict=True))
        at[walking] = ahead
        if not len(walking):
            break
    return found, weights / weights.sum(axis=1, keepdims=True)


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

"""Areas, normals and edges of triangles given as plain arrays."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

BATCH = 16_384


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Cross products along the last axis, without the copies that `np.cross` makes."""
    product = np.empty(np.broadcast_shapes(a.shape, b.shape), np.result_type(a, b))
    for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        product[..., x] = a[..., y] * b[..., z] - a[..., z] * b[..., y]
    return product


def length(vectors: np.ndarray) -> np.ndarray:
    """Lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1. A zero vector stays zero."""
    return vectors / np.maximum(length(vectors), np.finfo(vectors.dtype).tiny)[..., None]


def edge_vectors(points: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(edges, 3) from the first end of each edge to the second."""
    return points.take(edges[:, 1], axis=0) - points.take(edges[:, 0], axis=0)


def area_vectors(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(triangles, 3) normals as long as the triangles' areas; anticlockwise faces the viewer."""
    a, b, c = (points.take(corner, axis=0) for corner in triangles.T)
    b -= a
    c -= a
    return cross(b, c) / 2


def perimeters(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(triangles,) the sum of the lengths of each one's sides."""

    def of(some: np.ndarray) -> np.ndarray:
        a, b, c = (points.take(corner, axis=0) for corner in some.T)
        return length(a - b) + length(b - c) + length(c - a)

    return in_batches(of, triangles)


def in_batches(compute: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """`compute` of the arrays, row for row, with temporaries small enough to stay in the cache."""
    starts = range(0, max(len(arrays[0]), 1), BATCH)
    return np.concatenate([compute(*(one[at : at + BATCH] for one in arrays)) for at in starts])


def sum_by(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count, ...) the sum of the rows of `values`, (rows,) or (rows, d), with each label."""
    if values.ndim == 1:
        return np.bincount(labels, values, count)
    return np.stack([np.bincount(labels, column, count) for column in values.T], axis=1)


def sum_at_vertices(triangles: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` vertices, the sum of its triangles' `values`."""
    first, second, third = (sum_by(corner, values, count) for corner in triangles.T.copy())
    return first + second + third


def least_by(labels: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) the row with the least value among those with each label, or -1 if none has it."""
    least = np.full(count, np.inf, values.dtype)
    np.minimum.at(least, labels, values)
    rows = np.flatnonzero(values == least[labels])[::-1]
    chosen = np.full(count, -1)
    chosen[labels[rows]] = rows
    return chosen


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(n, 3) unit normals, each triangle weighted by its area."""
    return unit(sum_at_vertices(triangles, area_vectors(points, triangles), len(points)))


def half_edges(triangles: np.ndarray) -> np.ndarray:
    """(3 triangles, 2). Row 3t + i runs from corner i of triangle t to its next corner."""
    return np.stack([triangles.ravel(), triangles[:, [1, 2, 0]].ravel()], axis=1)


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One 64-bit integer for each ordered pair of numbers, whatever their own width."""
    return first.astype(np.int64, copy=False) << 32 | second


def edge_keys(edges: np.ndarray) -> np.ndarray:
    """One integer for each pair of vertices, the same in both directions."""
    start, end = edges.T
    return pair_keys(np.minimum(start, end), np.maximum(start, end))


def edges_from_keys(keys: np.ndarray) -> np.ndarray:
    """The inverse of `edge_keys`, with the lower vertex first."""
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)


def unique_edges(edges: np.ndarray) -> np.ndarray:
    """Each edge once, without loops, sorted, with the lower vertex first."""
    keys = np.sort(edge_keys(edges)[edges[:, 0] != edges[:, 1]])
    return edges_from_keys(keys[np.diff(keys, prepend=-1) != 0])


def graph(
    edges: np.ndarray, weights: np.ndarray, count: int, loops: bool = False
) -> scipy.sparse.csr_matrix:
    """The symmetric matrix with these weights on these edges; and 1 on the diagonal, if `loops`."""
    (start, end), own = edges.T, np.arange(count * loops)
    places = np.concatenate([start, end, own]), np.concatenate([end, start, own])
    entries = np.concatenate([weights, weights, np.ones(len(own), weights.dtype)])
    return scipy.sparse.csr_matrix((entries, places), (count, count))


def rows_summing_to_one(matrix: scipy.sparse.csr_matrix) -> scipy.sparse.csr_matrix:
    """`matrix`, which has no empty row, scaled in place."""
    matrix.data /= np.repeat(
        np.add.reduceat(matrix.data, matrix.indptr[:-1]), np.diff(matrix.indptr)
    )
    return matrix


def components(edges: np.ndarray, count: int) -> tuple[int, np.ndarray]:
    """How many connected parts `count` vertices form, and each vertex's part."""
    links = scipy.sparse.coo_matrix((np.ones(len(edges), bool), tuple(edges.T)), (count, count))
    part_count, parts = connected_components(links, directed=False)
    return part_count, parts.astype(np.intp)


def triangle_parts(triangles: np.ndarray) -> np.ndarray:
    """(triangles,) a number shared by those that are joined through their vertices."""
    corners = triangles.astype(np.int32)
    ends = np.repeat(corners[:, 0], 2), corners[:, 1:].ravel()
    return components(np.array(ends).T, corners.max() + 1)[1][corners[:, 0]]

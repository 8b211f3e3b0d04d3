"""A small software renderer, so that pictures need no screen and no graphics driver."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from shapecore.linear import product
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

CLAY = (0.80, 0.77, 0.73)
KEY_LIGHT = geometry.unit(np.array([-0.45, 0.6, 0.66]))
HIGHLIGHT = geometry.unit(KEY_LIGHT + np.array([0, 0, 1]))
# Samples along a pixel's side: smoother outlines against time.
SUPERSAMPLING = 2
# A smooth normal further than this cosine from its face's is at a crease, and is not used.
CREASE_COSINE = 0.75
# Rows or pixels made at once: memory against the overhead of a pass.
BATCH = 500_000


def natural_view(mesh: Mesh, up: int | None = None) -> np.ndarray:
    """(3, 3) the picture's right, up and towards-the-viewer axes, for a three-quarter view.

    `up` is 1 for Y or 2 for Z, if that is known.
    """
    low, high = _bounds(mesh.vertices, mesh.triangles)
    extent = high - low
    # Files do not say whether Y or Z is up. Figures stand on zero, or else are thin from front to
    # back, or else are longer than they are tall.
    stands = (np.abs(low) < 0.03 * extent) & (extent > 0.1 * extent.max())
    if up in (1, 2):
        z_is_up = up == 2
    elif stands[1] != stands[2]:
        z_is_up = stands[2]
    else:
        z_is_up = (extent[2] > extent[1]) != (extent.argmin() == 0)
    front = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) if z_is_up else np.eye(3)
    width, _, depth = np.abs(front) @ extent
    turn, tilt = np.radians([30 if width > depth else 55, 14])
    turned = [[np.cos(turn), 0, -np.sin(turn)], [0, 1, 0], [np.sin(turn), 0, np.cos(turn)]]
    tilted = [[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, np.sin(tilt), np.cos(tilt)]]
    return np.array(tilted) @ turned @ front


def render(
    mesh: Mesh, colors: ArrayLike | None = None, view: np.ndarray | None = None, size: int = 560
) -> np.ndarray:
    """(size, size, 3) sRGB on white. `colors` is one colour or one a vertex, from 0 to 1."""
    side = size * SUPERSAMPLING
    points = mesh.vertices @ (natural_view(mesh) if view is None else view).T
    points = _fitted(points, mesh.triangles, side)
    nearest = _nearest_triangles(points, mesh.triangles, side)
    pixels = np.flatnonzero(nearest >= 0)
    seen = mesh.triangles[nearest[pixels]]
    weights = _barycentric(points[seen], pixels % side, pixels // side)

    def interpolated(values: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk->ik", weights, values[seen])

    flat = geometry.unit(geometry.area_vectors(points, seen))
    smooth = geometry.vertex_normals(points, mesh.triangles)[seen]
    creased = geometry.dot(flat[:, None], smooth)[:, :, None] < CREASE_COSINE
    normals = np.einsum("ij,ijk->ik", weights, np.where(creased, flat[:, None], smooth))
    normals = geometry.unit(normals) * np.sign(flat[:, 2:])
    light = _light(normals) * _openness(interpolated(points)[:, 2], pixels, side)
    gloss = 0.1 * (normals @ HIGHLIGHT).clip(0) ** 30

    paint = np.asarray(CLAY if colors is None else colors, float)[..., :3]
    image = np.ones((side * side, 3), np.float32)
    image[pixels] = (interpolated(paint) if paint.ndim == 2 else paint) * light[:, None]
    image[pixels] += gloss[:, None]
    samples = image.clip(0, 1).reshape(size, SUPERSAMPLING, size, SUPERSAMPLING, 3)
    return samples.sum(axis=1).sum(axis=2)[::-1] / SUPERSAMPLING**2


def flat_shades(mesh: Mesh, view: np.ndarray, size: int) -> np.ndarray:
    """(size, size) the light on the faces, bottom row first, and 0 beside them. It is quick."""
    points = _fitted(product(mesh.vertices, view.T), mesh.triangles, size)
    nearest = _nearest_triangles(points, mesh.triangles, size)
    is_seen, shades = nearest >= 0, np.zeros(size * size)
    normals = geometry.unit(geometry.area_vectors(points, mesh.triangles[nearest[is_seen]]))
    shades[is_seen] = (_light(normals * np.sign(normals[:, 2:])) - 0.25) / 0.8
    return shades.reshape(size, size)


def _light(normals: np.ndarray) -> np.ndarray:
    return 0.5 + 0.08 * normals[:, 1] + 0.2 * normals[:, 2] + 0.38 * (normals @ KEY_LIGHT).clip(0)


def _bounds(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box around the faces, which a stray vertex does not widen."""
    used = np.zeros(len(points), bool)
    used[triangles] = True
    return points[used].min(axis=0), points[used].max(axis=0)


def _fitted(points: np.ndarray, triangles: np.ndarray, side: int) -> np.ndarray:
    """The points in pixels, with the faces centred and a margin around them."""
    low, high = _bounds(points, triangles)
    scale = 0.94 * side / ((high - low)[:2].max() or 1)
    return (points - (low + high) / 2) * scale + side / 2


def _nearest_triangles(points: np.ndarray, triangles: np.ndarray, side: int) -> np.ndarray:
    """(side * side,) the triangle seen at each pixel, or -1."""
    nearest, depth = np.full(side * side, -1), np.full(side * side, -np.inf)
    heights = np.ceil(points[:, 1])[triangles.T]
    for drawn, rows in _whole_numbers(heights.min(axis=0), heights.max(axis=0)):
        corners = points[triangles[drawn]]
        (left, left_depth), (right, right_depth) = _span_ends(corners, rows)
        for spans, columns in _whole_numbers(np.ceil(left), np.ceil(right)):
            along = (columns - left[spans]) / (right - left)[spans]
            depths = left_depth[spans] + along * (right_depth - left_depth)[spans]
            pixels = rows[spans] * side + columns
            np.maximum.at(depth, pixels, depths)
            in_front = depths == depth[pixels]
            nearest[pixels[in_front]] = drawn[spans[in_front]]
    return nearest


def _whole_numbers(starts: np.ndarray, stops: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """In batches, every whole number in these ranges, after the range that it is from."""
    counts = (stops - starts).astype(np.intp)
    ends = np.cumsum(counts)
    for first in range(0, ends[-1], BATCH):
        places = np.arange(first, min(first + BATCH, ends[-1]))
        owners = np.searchsorted(ends, places, side="right")
        yield owners, stops[owners].astype(int) + places - ends[owners]


def _span_ends(corners: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and depth, each (2, spans), where each triangle's row enters it and leaves it."""
    order = corners[:, :, 1].argsort(axis=1)
    low, middle, high = np.take_along_axis(corners, order[:, :, None], axis=1).transpose(1, 2, 0)

    def crossing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (start + (end - start) * (rows - start[1]) / (end[1] - start[1]))[::2]

    below = rows < middle[1]
    long = crossing(low, high)
    short = crossing(np.where(below, low, middle), np.where(below, middle, high))
    long_is_left = long[0] < short[0]
    return np.where(long_is_left, long, short), np.where(long_is_left, short, long)


def _barycentric(corners: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    x, y = corners[:, :, 0] - columns[:, None], corners[:, :, 1] - rows[:, None]
    areas = np.abs(x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]) + 1e-30
    return areas / areas.sum(axis=1, keepdims=True)


def _openness(depths: np.ndarray, pixels: np.ndarray, side: int) -> np.ndarray:
    """Less than 1 just behind a nearer surface, which sets a limb off from the body."""
    from scipy.ndimage import gaussian_filter  # here, so that indexing does not wait for it

    layers = np.zeros((2, side * side))
    layers[0, pixels], layers[1, pixels] = depths, 1
    blurred = gaussian_filter(
        layers.reshape(2, side, side), (0, side / 120, side / 120), truncate=2
    )
    total, cover = blurred.reshape(2, -1)[:, pixels]
    return 1 - 0.3 * np.tanh((total / cover - depths).clip(0) / (0.02 * side))

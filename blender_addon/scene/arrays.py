"""Bulk reading of a Blender mesh."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def read_array(items: Any, field: str, dtype: DTypeLike, width: int = 1) -> np.ndarray:
    """(items,) or (items, width). It is fast only with Blender's own dtype, such as float32."""
    values = np.empty(len(items) * width, dtype)
    items.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def read_positions(data: Any) -> np.ndarray:
    """(vertices, 3) in the object's own space."""
    if not data.vertices:
        return np.empty((0, 3), np.float32)
    return read_array(data.attributes["position"].data, "vector", np.float32, 3)


def read_faces(data: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each corner's vertex, and each face's size."""
    if not data.polygons:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    corner_vertices = read_array(data.attributes[".corner_vert"].data, "value", np.int32)
    starts = read_array(data.polygons, "loop_start", np.int32)
    return corner_vertices, np.diff(starts, append=len(corner_vertices))


def transformed(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(n, 3) `points` moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]

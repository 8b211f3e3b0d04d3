"""Which evaluated vertex comes from which base vertex, whatever the modifiers.

Each base vertex sends its number and its position through the modifiers as attributes. A copy of
it arrives with both intact. A new vertex arrives with a blend, which is a place on the base mesh.
"""

from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Context, Object

from .arrays import read_array, read_positions
from .evaluation import evaluated, stand_in

NUMBER, PLACE = "shapecore_base_number", "shapecore_base_place"
# Of the largest coordinate: the rounding that merging two copies of a vertex may cause.
SAME_PLACE = 1e-6
# Enough for two characters in many parts. Each holds two integers a vertex.
MOST_RECENT = 32


@dataclass(frozen=True, eq=False)
class Origins:
    vertex_of_base: np.ndarray  # (base vertices,) the evaluated vertex that each one became
    base_of_vertex: np.ndarray  # (evaluated vertices,) the base vertex that each is, or is nearest
    last_copy: np.ndarray  # (base vertices,) like `vertex_of_base`, but after a Mirror, the image


_recent: dict[str, Origins] = {}


def recent_origins(original: Object, key: str, without: tuple[str, ...] = ()) -> Origins:
    """Tracing runs the modifiers again, so it is done once for each `key`, while that is recent."""
    _recent[key] = _recent.pop(key, None) or _traced(bpy.context, original, without)
    if len(_recent) > MOST_RECENT:
        del _recent[next(iter(_recent))]
    return _recent[key]


def _traced(context: Context, original: Object, without: tuple[str, ...]) -> Origins:
    base = read_positions(original.data)
    numbers, places = _carried(context, original, without, base)
    tolerance = SAME_PLACE * np.abs(base).max()
    is_copy = (numbers >= 0) & (np.abs(places - base[numbers]).max(axis=1) <= tolerance)

    # Mirror, Array and Solidify put the original before its copies, so the first one wins.
    copies = np.flatnonzero(is_copy)
    survivors, first = np.unique(numbers[copies], return_index=True)
    vertex_of_base = np.full(len(base), -1)
    vertex_of_base[survivors] = copies[first]

    lost = vertex_of_base < 0
    vertex_of_base[lost] = _nearest(places, base[lost])
    numbers[~is_copy] = _nearest(base, places[~is_copy])
    last_copy = vertex_of_base.copy()
    np.maximum.at(last_copy, numbers[copies], copies)
    return Origins(vertex_of_base, numbers, last_copy)


def _carried(
    context: Context, original: Object, without: tuple[str, ...], base: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each evaluated vertex, the base number (or -1) and the base position it arrives with."""
    with stand_in(context, original, without) as copy:
        attributes = copy.data.attributes
        numbers = np.arange(len(base), dtype=np.int32)
        attributes.new(NUMBER, "INT", "POINT").data.foreach_set("value", numbers)
        attributes.new(PLACE, "FLOAT_VECTOR", "POINT").data.foreach_set("vector", base.ravel())
        with evaluated(context, copy) as result:
            arrived = result.data.attributes
            if any(
                name not in arrived or arrived[name].domain != "POINT" for name in (NUMBER, PLACE)
            ):
                # Remesh and the like build a new surface where the old one was.
                return np.full(len(result.data.vertices), -1), read_positions(result.data)
            numbers = read_array(arrived[NUMBER].data, "value", np.int32)
            places = read_array(arrived[PLACE].data, "vector", np.float32, 3)
    return np.where(numbers < len(base), numbers, -1), places


def _nearest(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    return KDTree(points).query(queries)[1] if len(queries) else np.empty(0, np.intp)

"""How a mesh keeps its landmarks, so that they stay on their vertices through any edit.

The mesh lists names, each with a *tag*: a large number that a hidden attribute holds at the
landmark's vertex. Blender carries attributes through edits and modifiers, and a blend of a tag
with zeros is no tag. A landmark exists while its tag does. Names are never taken off the list,
because undo in Edit Mode restores the attribute and not the list.

A landmark between vertices tags two more, its `corners`, and is a blend of the three.
"""

import zlib
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

from shapecore import FileError

VERSION = 2
# Further layers, numbered, hold landmarks that share a vertex.
LAYER = ".shapecore_landmark"
# Tags lie between this and its double, where float32 still holds whole numbers exactly.
LOWEST_TAG = 2**23


class Spot(NamedTuple):
    vertex: int  # of the base mesh
    corners: tuple[tuple[int, float], ...] = ()  # two more vertices and their weights, or none


Corner = tuple[str, int]
"""A landmark's name, and which of its vertices: 0 is its own."""


def all_corners(data: Any) -> dict[Corner, Any]:
    """All that the mesh lists with a tag."""
    return {
        (entry.name, number): one
        for entry in data.shapecore_landmarks
        for number, one in enumerate((entry, *entry.corners))
    }


def blends(data: Any, vertices: Mapping[Corner, int]) -> dict[str, Spot]:
    """The landmarks whose corners are at these vertices. One that has lost a corner is a vertex."""
    spots = {}
    for entry in data.shapecore_landmarks:
        corners = [
            (vertices.get((entry.name, n), -1), c.weight) for n, c in enumerate(entry.corners, 1)
        ]
        if (entry.name, 0) in vertices:
            is_whole = all(vertex >= 0 for vertex, _ in corners)
            spots[entry.name] = Spot(vertices[entry.name, 0], tuple(corners * is_whole))
    return spots


def tagged_vertices(data: Any, entries: Mapping[Corner, Any]) -> dict[Corner, list[int]]:
    """For each of the listed `entries` that a base or evaluated mesh has, the vertices tagged."""
    import numpy as np

    from .arrays import read_array

    found: dict[int, list[int]] = {}
    for layer in _layers(data):
        tags = read_array(layer.data, "value", np.int32)
        vertices = np.flatnonzero(tags >= LOWEST_TAG)
        for vertex, tag in zip(vertices.tolist(), tags[vertices].tolist(), strict=True):
            found.setdefault(tag, []).append(vertex)
    return {key: found[entry.tag] for key, entry in entries.items() if entry.tag in found}


def read_spots(data: Any) -> dict[str, Spot]:
    """The landmarks of a base mesh that is not in Edit Mode."""
    return blends(data, read_corners(data))


def read_corners(data: Any) -> dict[Corner, int]:
    """The vertices that they tag."""
    if data.shapecore_landmark_version > VERSION:
        raise FileError(
            f"The landmarks on '{data.name}' have format version "
            f"{data.shapecore_landmark_version}, and this ShapeCore reads up to {VERSION}. "
            "Update the add-on."
        )
    entries = all_corners(data)
    return {
        key: original_among(data, entries[key], vertices)
        for key, vertices in tagged_vertices(data, entries).items()
    }


def original_among(data: Any, entry: Any, vertices: list[int]) -> int:
    """Extruding and duplicating copy a tag. The original is nearest to where it was placed."""

    def remoteness(vertex: int) -> tuple[float, bool]:
        return (data.vertices[vertex].co - entry.place).length, vertex != entry.vertex

    return min(vertices, key=remoteness)


def write_spots(data: Any, spots: Mapping[str, Spot | None]) -> None:
    """Places these landmarks on a base mesh, or with None removes them. The others stay."""
    import numpy as np

    from .arrays import read_array, read_positions

    positions = read_positions(data)
    layers = [read_array(layer.data, "value", np.int32) for layer in _layers(data)]
    for tags in layers:
        tags[tags < LOWEST_TAG] = 0

    def mark(entry: Any, vertex: int) -> None:
        entry.vertex, entry.copy_number, entry.place = vertex, 0, positions[vertex]
        # All vertices of a split seam get the tag, since Merge by Distance keeps any one of them.
        here = np.flatnonzero(positions[:, 0] == positions[vertex, 0])
        here = here[(positions[here] == positions[vertex]).all(axis=1)]
        here = np.append(here, vertex)  # a place that is NaN does not equal itself
        if all(tags[here].any() for tags in layers):
            layers.append(np.zeros(len(positions), np.int32))
        next(tags for tags in layers if not tags[here].any())[here] = entry.tag

    taken = {entry.tag for entry in all_corners(data).values()}
    for name, spot in spots.items():
        entry = _entry(data.shapecore_landmarks, name, taken)
        for tags, one in product(layers, (entry, *entry.corners)):
            tags[tags == one.tag] = 0
        if spot is None:
            continue
        mark(entry, spot.vertex)
        for number, (vertex, weight) in enumerate(spot.corners):
            corner = _entry(entry.corners, str(number), taken)
            corner.weight = weight
            mark(corner, vertex)
    for name in [layer.name for layer in _layers(data)]:
        data.attributes.remove(data.attributes[name])
    for depth, tags in enumerate(filter(np.any, layers)):
        layer = data.attributes.new(f"{LAYER}{depth or ''}", "INT", "POINT")
        layer.data.foreach_set("value", tags)
    data.shapecore_landmark_version = VERSION
    data.update()


def _layers(data: Any) -> list[Any]:
    return [
        layer
        for layer in data.attributes
        if layer.name.startswith(LAYER) and (layer.data_type, layer.domain) == ("INT", "POINT")
    ]


def _entry(entries: Any, name: str, taken: set[int]) -> Any:
    if name not in entries:
        tag = zlib.crc32(name.encode())
        while LOWEST_TAG + tag % LOWEST_TAG in taken:
            tag += 1
        entry = entries.add()
        entry.name, entry.tag = name, LOWEST_TAG + tag % LOWEST_TAG
        taken.add(entry.tag)
    return entries[name]

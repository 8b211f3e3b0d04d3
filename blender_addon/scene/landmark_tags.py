"""How a mesh keeps its landmarks, so that they stay on their vertices through any edit.

The mesh lists names, each with a *tag*: a large number that a hidden attribute holds at the
landmark's vertex. Blender carries attributes through edits and modifiers, and a blend of a tag
with zeros is no tag. A landmark exists while its tag does. Names are never taken off the list,
because undo in Edit Mode restores the attribute and not the list.
"""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from shapecore import FileError

VERSION = 1
# Further layers, numbered, hold landmarks that share a vertex.
LAYER = ".shapecore_landmark"
# Tags lie between this and its double, where float32 still holds whole numbers exactly.
LOWEST_TAG = 2**23


class Spot(NamedTuple):
    vertex: int  # of the base mesh
    copy: int = 0  # which copy of it, where a Mirror or an Array modifier makes several


def tagged_vertices(data: Any, entries: Any) -> dict[str, list[int]]:
    """For each of the listed `entries` that a base or evaluated mesh has, the vertices tagged."""
    import numpy as np

    from .arrays import read_array

    found: dict[int, list[int]] = {}
    for layer in _layers(data):
        tags = read_array(layer.data, "value", np.int32)
        vertices = np.flatnonzero(tags >= LOWEST_TAG)
        for vertex, tag in zip(vertices.tolist(), tags[vertices].tolist(), strict=True):
            found.setdefault(tag, []).append(vertex)
    return {entry.name: found[entry.tag] for entry in entries if entry.tag in found}


def read_spots(data: Any) -> dict[str, Spot]:
    """The landmarks of a base mesh that is not in Edit Mode."""
    if data.shapecore_landmark_version > VERSION:
        raise FileError(
            f"The landmarks on '{data.name}' have format version "
            f"{data.shapecore_landmark_version}, and this ShapeCore reads up to {VERSION}. "
            "Update the add-on."
        )
    entries = data.shapecore_landmarks
    spots = {}
    for name, vertices in tagged_vertices(data, entries).items():
        entry = entries[name]
        spots[name] = Spot(original_among(data, entry, vertices), entry.copy_number)
    return spots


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
    for name, spot in spots.items():
        entry = _entry(data.shapecore_landmarks, name)
        for tags in layers:
            tags[tags == entry.tag] = 0
        if spot is None:
            continue
        entry.vertex, entry.copy_number, entry.place = *spot, positions[spot.vertex]
        # All vertices of a split seam get the tag, since Merge by Distance keeps any one of them.
        here = np.flatnonzero(positions[:, 0] == positions[spot.vertex, 0])
        here = here[(positions[here] == positions[spot.vertex]).all(axis=1)]
        here = np.append(here, spot.vertex)  # a place that is NaN does not equal itself
        if all(tags[here].any() for tags in layers):
            layers.append(np.zeros(len(positions), np.int32))
        next(tags for tags in layers if not tags[here].any())[here] = entry.tag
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


def _entry(entries: Any, name: str) -> Any:
    if name not in entries:
        tag, taken = zlib.crc32(name.encode()), {entry.tag for entry in entries}
        while LOWEST_TAG + tag % LOWEST_TAG in taken:
            tag += 1
        entry = entries.add()
        entry.name, entry.tag = name, LOWEST_TAG + tag % LOWEST_TAG
    return entries[name]

"""The landmarks of a shape, as vertices of the mesh that the artist sees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Object

from shapecore import LandmarkError

from .evaluation import evaluated
from .landmark_tags import Spot, original_among, read_spots, tagged_vertices, write_spots

if TYPE_CHECKING:
    from shapecore import Mesh

    from .shapes import Part, Shape


def shape_landmarks(shape: Shape) -> dict[str, int]:
    """{name: vertex of `shape.mesh`}."""
    return {
        name: first + vertex
        for part, first in shape.spans()
        for name, vertex in part_landmarks(part).items()
    }


def landmark_pairs(source: Shape, target: Shape) -> dict[str, tuple[int, int]]:
    """The names that both have, with their vertices."""
    from shapecore.addon_api import named_pairs

    return named_pairs(shape_landmarks(source), shape_landmarks(target))


def part_landmarks(part: Part) -> dict[str, int]:
    """{name: vertex of `part.mesh`}."""
    spots = read_spots(part.object.data)
    if not spots:
        return {}
    with evaluated(bpy.context, part.object) as result:
        seen = seen_vertices(part.object.data, result.data)
    return {
        name: seen[name] if name in seen else int(part.origins.vertex_of_base[spot.vertex])
        for name, spot in spots.items()
    }


def seen_vertices(data: Any, result: Any) -> dict[str, int]:
    """The evaluated vertex of each landmark whose tag came through the modifiers."""
    entries, seen = data.shapecore_landmarks, {}
    on_base = {} if data.is_editmode else tagged_vertices(data, entries)
    for name, arrived in tagged_vertices(result, entries).items():
        entry, sent = entries[name], on_base.get(name)
        if entry.copy_number and (sent is None or len(sent) == len(arrived)):
            at = entry.copy_number  # the modifier was applied, or the base is being edited
        elif sent is None:
            at = arrived.index(original_among(result, entry, arrived))
        else:
            at = sent.index(original_among(data, entry, sent))
            at += entry.copy_number * len(sent)
        seen[name] = arrived[min(at, len(arrived) - 1)]
    return seen


def require_editable(members: Iterable[Object]) -> None:
    """Raises unless landmarks can be written to all of these."""
    for member in members:
        if not member.data.is_editable or member.data.override_library:
            raise LandmarkError(f"'{member.name}' is linked from another file. Make it local.")
        if not (member.data.vertices or member.data.is_editmode):
            raise LandmarkError(f"'{member.name}' has no vertices of its own. Apply its modifiers.")
        read_spots(member.data)


def place_landmarks(shape: Shape, landmarks: Mapping[str, int]) -> None:
    """Adds or moves landmarks, given as vertices of `shape.mesh`. The others stay."""
    for part, first in shape.spans():
        span = range(first, first + len(part.mesh.vertices))
        own = {name: vertex - first for name, vertex in landmarks.items() if vertex in span}
        data = part.object.data
        spots = {name: Spot(int(part.origins.base_of_vertex[at])) for name, at in own.items()}
        if changes := dict.fromkeys(read_spots(data).keys() & landmarks.keys()) | spots:
            write_spots(data, changes)
        if own and not part.is_plain:
            _choose_copies(part, own)


def rest_mesh(shape: Shape) -> Mesh:
    """`shape.mesh` unposed as far as can be, and in its own axes, where its symmetry is plain."""
    import numpy as np
    from mathutils import Matrix

    from shapecore import Mesh

    from .arrays import read_positions, transformed

    vertices = [
        transformed(read_positions(part.object.data), part.matrix)
        if part.is_plain
        else part.mesh.vertices
        for part in shape.parts
    ]
    origin, rotation, _ = Matrix(shape.parts[0].matrix.tolist()).decompose()
    local = (np.concatenate(vertices) - origin) @ np.array(rotation.to_matrix())
    return Mesh.from_corners(local, shape.mesh.corner_vertices, shape.mesh.face_sizes)


def _choose_copies(part: Part, wanted: Mapping[str, int]) -> None:
    """Puts each landmark on the copy of its vertex that is nearest to the one wanted."""
    entries, points = part.object.data.shapecore_landmarks, part.mesh.vertices
    sent = tagged_vertices(part.object.data, entries)
    with evaluated(bpy.context, part.object) as result:
        arrived = tagged_vertices(result.data, entries)
    for name in wanted.keys() & arrived.keys():
        nearest = ((points[arrived[name]] - points[wanted[name]]) ** 2).sum(axis=1).argmin()
        entries[name].copy_number = int(nearest) // len(sent[name])
    part.object.data.update()

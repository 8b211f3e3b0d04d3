"""The landmarks of a shape, on the mesh that the artist sees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Object

from shapecore import LandmarkError

from .evaluation import evaluated
from .landmark_tags import (
    Corner,
    Spot,
    all_corners,
    blends,
    original_among,
    read_corners,
    read_spots,
    tagged_vertices,
    write_spots,
)

if TYPE_CHECKING:
    from shapecore import FacePoint, Mesh
    from shapecore.addon_api import Landmark

    from .shapes import Part, Shape


def shape_landmarks(shape: Shape) -> dict[str, Landmark]:
    """{name: vertex or FacePoint of `shape.mesh`}."""
    from shapecore import FacePoint

    landmarks: dict[str, Landmark] = {}
    for part, first in shape.spans():
        for name, (vertex, corners) in _seen_spots(part).items():
            landmarks[name] = first + vertex
            if corners:
                (b, v), (c, w) = corners
                landmarks[name] = FacePoint(
                    [first + vertex, first + b, first + c], [1 - v - w, v, w]
                )
    return landmarks


def landmark_pairs(source: Shape, target: Shape) -> dict[str, tuple[Landmark, Landmark]]:
    """The names that both have, with their places."""
    from shapecore.addon_api import named_pairs

    return named_pairs(shape_landmarks(source), shape_landmarks(target))


def _seen_spots(part: Part) -> dict[str, Spot]:
    """The landmarks, on the vertices of `part.mesh`."""
    data = part.object.data
    corners = read_corners(data)
    if not corners:
        return {}
    with evaluated(bpy.context, part.object, part.without) as result:
        seen = seen_vertices(data, result.data)
    lost = corners.keys() - seen.keys()
    return blends(
        data, seen | {key: int(part.origins.vertex_of_base[corners[key]]) for key in lost}
    )


def seen_vertices(data: Any, result: Any) -> dict[Corner, int]:
    """The evaluated vertex of each corner whose tag came through the modifiers."""
    entries, seen = all_corners(data), {}
    on_base = {} if data.is_editmode else tagged_vertices(data, entries)
    for key, arrived in tagged_vertices(result, entries).items():
        entry, sent = entries[key], on_base.get(key)
        if entry.copy_number and (sent is None or len(sent) == len(arrived)):
            at = entry.copy_number  # the modifier was applied, or the base is being edited
        elif sent is None:
            at = arrived.index(original_among(result, entry, arrived))
        else:
            at = sent.index(original_among(data, entry, sent))
            at += entry.copy_number * len(sent)
        seen[key] = arrived[min(at, len(arrived) - 1)]
    return seen


def require_editable(members: Iterable[Object]) -> None:
    """Raises unless landmarks can be written to all of these."""
    for member in members:
        if not member.data.is_editable or member.data.override_library:
            raise LandmarkError(f"'{member.name}' is linked from another file. Make it local.")
        if not (member.data.vertices or member.data.is_editmode):
            raise LandmarkError(f"'{member.name}' has no vertices of its own. Apply its modifiers.")
        read_spots(member.data)


def place_landmarks(shape: Shape, landmarks: Mapping[str, Landmark]) -> None:
    """Adds or moves landmarks, given on `shape.mesh`. The others stay."""
    from shapecore import FacePoint
    from shapecore.addon_api import nearest_vertex

    for part, first in shape.spans():
        spots = {}
        wanted: dict[Corner, int] = {}
        for name, one in landmarks.items():
            if not 0 <= nearest_vertex(one) - first < len(part.mesh.vertices):
                continue
            if isinstance(one, FacePoint):
                one = _on_base(part, FacePoint([at - first for at in one.vertices], one.weights))
            else:
                one -= first
            blend = (
                zip(one.weights, one.vertices, strict=True)
                if isinstance(one, FacePoint)
                else [(1, one)]
            )
            corners = sorted(blend, reverse=True)
            bases = [(int(part.origins.base_of_vertex[at]), weight) for weight, at in corners]
            spots[name] = Spot(bases[0][0], tuple(bases[1:]))
            wanted |= {(name, number): at for number, (_, at) in enumerate(corners)}
        data = part.object.data
        if changes := dict.fromkeys(read_spots(data).keys() & landmarks.keys()) | spots:
            write_spots(data, changes)
        if wanted and not part.is_plain:
            _choose_copies(part, wanted)


def remove_landmarks(members: Iterable[Object], names: set[str]) -> None:
    """From those of the mesh objects that have them. The last one left is highlighted."""
    members = [member for member in members if names & read_spots(member.data).keys()]
    require_editable(members)
    for data in (member.data for member in members):
        write_spots(data, dict.fromkeys(names & read_spots(data).keys()))
        if left := list(read_spots(data)):
            data.shapecore_landmark_index = data.shapecore_landmarks.find(left[-1])


def _on_base(part: Part, point: FacePoint) -> Landmark:
    """The point as a blend of evaluated vertices that are base ones too, and so can hold tags."""
    import numpy as np

    from shapecore.addon_api import as_blend_of, as_prepared, length, nearest_vertex

    if part.is_plain:
        return point
    origins, points, near = part.origins, part.mesh.vertices, nearest_vertex(point)
    triangles = part.base.triangles if part.object.data.polygons else np.empty((0, 3), int)
    triangles = triangles[np.isin(triangles, origins.base_of_vertex[list(point.vertices)]).any(1)]
    own, image = origins.vertex_of_base[triangles], origins.last_copy[triangles]
    is_image = length(points[image] - points[near]).sum(1) < length(points[own] - points[near]).sum(
        1
    )
    return as_blend_of(as_prepared(part.mesh), point, np.where(is_image[:, None], image, own))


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


def _choose_copies(part: Part, wanted: Mapping[Corner, int]) -> None:
    """Puts each landmark on the copy of its vertex that is nearest to the one wanted."""
    entries, points = all_corners(part.object.data), part.mesh.vertices
    sent = tagged_vertices(part.object.data, entries)
    with evaluated(bpy.context, part.object, part.without) as result:
        arrived = tagged_vertices(result.data, entries)
    for key in wanted.keys() & arrived.keys():
        nearest = ((points[arrived[key]] - points[wanted[key]]) ** 2).sum(axis=1).argmin()
        entries[key].copy_number = int(nearest) // len(sent[key])
    part.object.data.update()

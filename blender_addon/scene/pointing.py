"""What the pointer is on in the 3D view, and where that place is on the other shape of a match."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from bpy.types import Context, Object, Region
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector
from mathutils.interpolate import poly_3d_calc

if TYPE_CHECKING:
    import numpy as np

    from shapecore import Correspondence

    from .shapes import Shape

Blend = list[tuple[int, float]]
"""A point on a surface, as vertices and their weights."""
Spans = dict[str, range]
"""The vertices of a shape's mesh, by the name of the object that they belong to."""


class Hit(NamedTuple):
    member: Object
    place: Vector  # in the world
    corners: Blend  # of the face's evaluated vertices


@dataclass(frozen=True, eq=False)
class ShownMatch:
    """It holds names, since undo leaves references to objects dangling."""

    found: Correspondence
    source: Spans
    target: Spans

    @cached_property
    def laid(self) -> np.ndarray:
        return self.found.transfer(self.found.source.vertices)

    def on_source(self, corners: Blend) -> Blend:
        found = self.found
        if found.unmatched[[vertex for vertex, _ in corners]].all():
            return []
        return [
            (vertex, weight * share)
            for row, weight in corners
            for vertex, share in zip(
                found.source.triangles[found.faces[row]], found.barycentric[row], strict=True
            )
        ]

    def on_target(self, corners: Blend) -> Blend:
        from shapecore.addon_api import inverse_at

        triangles = self.found.target.triangles
        place: Any = sum(weight * self.found.source.vertices[vertex] for vertex, weight in corners)
        if (point := inverse_at(self.laid, triangles, place)) is None:
            return []
        return list(zip(triangles[point.triangles[0]], point.barycentric[0], strict=True))


_shown: dict[str, ShownMatch] = {}

# What the 3D view draws: rings at these places, and this landmark at a place of its own.
partners: list[Vector] = []
dragged: dict[tuple[str, str], Vector] = {}  # by the names of the object and of the landmark


def hit_at(
    context: Context, region: Region, pixel: Vector, members: Iterable[Object]
) -> Hit | None:
    """The nearest of those objects that is a visible mesh at that pixel."""
    origin = region_2d_to_origin_3d(region, region.data, pixel[:])
    direction = region_2d_to_vector_3d(region, region.data, pixel)
    depsgraph, hits = context.evaluated_depsgraph_get(), []
    space: Any = context.space_data
    for member in members:
        if member.type != "MESH" or not member.visible_get(viewport=space):
            continue
        result: Any = member.evaluated_get(depsgraph)
        if not result.data.polygons:
            continue
        inverse = member.matrix_world.inverted_safe()
        is_hit, place, _, face = result.ray_cast(inverse @ origin, inverse.to_3x3() @ direction)
        if is_hit:
            vertices = result.data.polygons[face].vertices
            weights = poly_3d_calc([result.data.vertices[at].co for at in vertices], place)
            corners = list(zip(vertices, weights, strict=True))
            hits.append(Hit(member, member.matrix_world @ place, corners))
    return min(hits, key=lambda hit: (hit.place - origin).dot(direction), default=None)


def vertex_place(context: Context, member: Object, vertex: int) -> Vector:
    """Where an evaluated vertex now is in the world."""
    result: Any = member.evaluated_get(context.evaluated_depsgraph_get())
    return member.matrix_world @ result.data.vertices[vertex].co


def point_through(found: Correspondence, source: Shape, target: Shape) -> None:
    """From now on, pointing at either shape shows the partner by this match."""
    _shown[target.name] = ShownMatch(found, _spans(source), _spans(target))
    partners.clear()


def is_pointing() -> bool:
    return bool(_shown)


def point_at(context: Context, region: Region, pixel: Vector) -> None:
    """Brings `partners` up to date."""
    names = {name for one in _shown.values() for name in (*one.source, *one.target)}
    hit = hit_at(context, region, pixel, filter(None, map(context.scene.objects.get, names)))
    partners[:] = partners_of(context, hit) if hit else ()


def partners_of(context: Context, hit: Hit) -> Iterator[Vector]:
    """The places in the world that correspond to the hit, in the shapes' present poses."""
    for shown in _shown.values():
        if not _is_intact(context, shown.source | shown.target):
            continue
        for here, there, carry in (
            (shown.target, shown.source, shown.on_source),
            (shown.source, shown.target, shown.on_target),
        ):
            span = here.get(hit.member.name)
            if span and (blend := carry([(span[at], weight) for at, weight in hit.corners])):
                pieces = (float(weight) * _place(context, there, int(at)) for at, weight in blend)
                yield sum(pieces, Vector())


def stop_pointing(*_handler_arguments: Any) -> None:
    _shown.clear()
    partners.clear()


def _spans(shape: Shape) -> Spans:
    return {
        part.object.name: range(first, first + len(part.mesh.vertices))
        for part, first in shape.spans()
    }


def _is_intact(context: Context, spans: Spans) -> bool:
    depsgraph = context.evaluated_depsgraph_get()
    members: list[Any] = [context.scene.objects.get(name) for name in spans]
    return all(
        member
        and member.type == "MESH"
        and len(member.evaluated_get(depsgraph).data.vertices) == len(spans[member.name])
        for member in members
    )


def _place(context: Context, spans: Spans, vertex: int) -> Vector:
    name = next(name for name, span in spans.items() if vertex in span)
    return vertex_place(context, context.scene.objects[name], vertex - spans[name].start)

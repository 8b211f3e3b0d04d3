"""Where landmarks are now, for the overlay and the list. It is read again only after a change."""

from typing import Any, NamedTuple

from bpy.types import Context, Object, Region
from bpy_extras.view3d_utils import region_2d_to_vector_3d
from mathutils import Vector
from mathutils.geometry import normal

from .landmark_tags import VERSION, Spot, blends, read_spots
from .landmarks import seen_vertices

# A dot counts as in front until its surface has turned this far past the outline.
PAST_OUTLINE = 0.2


class Dot(NamedTuple):
    """In the object's own space."""

    position: Vector
    normal: Vector


# By session_uid, since undo leaves references to objects dangling.
_dots: dict[int, dict[str, Dot]] = {}
_marked: dict[tuple[str, str], list[tuple[str, str | None]]] = {}


def dots_of(context: Context, member: Object) -> dict[str, Dot]:
    """The landmarks that a mesh object has."""
    data = member.data
    if not data.shapecore_landmarks or data.shapecore_landmark_version > VERSION:
        return {}
    result = member.evaluated_get(context.evaluated_depsgraph_get())
    if member.session_uid not in _dots:
        _dots[member.session_uid] = _read_dots(data, result)
    return _dots[member.session_uid]


def is_facing(member: Object, dot: Dot, region: Region, pixel: Vector) -> bool:
    """Whether the surface at a dot faces the viewer, who sees it at that pixel."""
    turn = member.matrix_world.to_3x3().inverted_safe().transposed()
    sight = region_2d_to_vector_3d(region, region.data, pixel)
    return bool((turn @ dot.normal).normalized().dot(sight) < PAST_OUTLINE)


def marked_objects(context: Context) -> list[Object]:
    """The view layer's objects that have had landmarks."""
    context.evaluated_depsgraph_get()  # so that changes which are pending get noticed
    key, find = (context.scene.name, context.view_layer.name), context.blend_data.objects.get
    if key not in _marked or not all(map(find, _marked[key])):
        _marked[key] = [
            (member.name, member.library.filepath if member.library else None)
            for member in context.view_layer.objects
            if member.type == "MESH" and member.data.shapecore_landmarks
        ]
    return list(map(find, _marked[key]))


def forget_moved(_scene: Any, depsgraph: Any) -> None:
    for update in depsgraph.updates if _dots else ():
        if update.is_updated_geometry:
            _dots.pop(update.id.original.session_uid, None)


def forget_changed(scene: Any, depsgraph: Any) -> None:
    forget_moved(scene, depsgraph)
    if any(map(depsgraph.id_type_updated, ("MESH", "COLLECTION", "SCENE"))):
        _marked.clear()


def forget_all(*_: Any) -> None:
    _dots.clear()
    _marked.clear()


def _read_dots(data: Any, result: Any) -> dict[str, Dot]:
    # In Edit Mode the evaluated mesh has no arrays until it is converted.
    seen = result.to_mesh() if data.is_editmode else result.data
    spots = blends(data, seen_vertices(data, seen))
    dots = {name: _dot(seen, spot) for name, spot in spots.items()}
    if not data.is_editmode and len(seen.vertices) != len(data.vertices):
        # Under a Subdivision modifier, a blend of the cage's vertices lies beneath the surface.
        for name, (vertex, corners) in spots.items():
            if corners:
                up = normal([seen.vertices[at].co for at in (vertex, corners[0][0], corners[1][0])])
                hits = [result.ray_cast(dots[name].position, way) for way in (up, -up)]
                hits.sort(key=lambda hit: (not hit[0], (hit[1] - dots[name].position).length))
                dots[name] = Dot(*hits[0][1:3]) if hits[0][0] else dots[name]
    if data.is_editmode:
        result.to_mesh_clear()
        return dots
    # A modifier such as Remesh or Mask drops the tag, and the landmark stays where it was put.
    return {name: _dot(data, spot) for name, spot in read_spots(data).items()} | dots


def _dot(data: Any, spot: Spot) -> Dot:
    own = data.vertices[spot.vertex].co
    shifts = (weight * (data.vertices[vertex].co - own) for vertex, weight in spot.corners)
    return Dot(sum(shifts, own.copy()), data.vertex_normals[spot.vertex].vector.copy())

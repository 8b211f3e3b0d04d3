"""Carrying values on corners, such as UVs, without stretching a face across a seam.

Each target face stays on the side of the seam that its centre is on. A corner that lies beyond
the seam stops at it, so every value comes from within the face's own island.
"""

import numpy as np

from shapecore.maps.overlay import Overlay
from shapecore.surface import geometry
from shapecore.surface.closest import Walker
from shapecore.surface.points import SurfacePoints
from shapecore.surface.seams import SAME_VALUE, wedges

# A value that changes this many times faster than its triangles' own slopes has crossed a seam.
STEEPEST = 1.5
# Corners of one vertex join if their values are this close, in radii of their faces.
JOIN_WITHIN = 0.75


def corner_values(overlay: Overlay, values: np.ndarray) -> np.ndarray:
    """`values`, which are on the source's corners, on the target's."""
    target, corners = overlay.target, overlay.source.triangle_corners
    layer = _Layer(overlay, values)
    carried = overlay.vertices.read(corners, values).take(target.corner_vertices, axis=0)
    if not (is_crossing := _may_cross(overlay, layer)).any():
        return carried
    # The faces round those take part in joining the corners that they share.
    is_near = np.zeros(len(overlay.target_surface.points), bool)
    is_near[overlay.corner_places[is_crossing[target.corner_faces]]] = True
    is_taken = np.logical_or.reduceat(is_near[overlay.corner_places], target.face_starts)
    points = _corner_points(overlay.within(is_taken), layer, is_crossing[is_taken])
    carried[is_taken[target.corner_faces]] = points.read(corners, values)
    return carried


def face_values(overlay: Overlay, values: np.ndarray) -> np.ndarray:
    """`values`, which are on the source's faces, on the target's."""
    source, target = overlay.source, overlay.target
    if overlay.exact or values.dtype.kind not in "biuf":
        return values[overlay.faces]
    if (values == values[0]).all():
        return np.repeat(values[:1], len(target.face_sizes), axis=0)
    own = values[source.triangle_faces[overlay.vertices.triangles]]
    is_border = np.zeros(len(overlay.source_surface.points), bool)
    places = overlay.source_surface.point_of_vertex[source.corner_vertices]
    usual = np.empty((len(is_border), *values.shape[1:]), values.dtype)
    usual[places] = on_corners = values[source.corner_faces]
    is_border[places[_differ(usual[places], on_corners)]] = True
    is_crossing = overlay.faces_near(is_border, lambda one, other, _: _differ(own[one], own[other]))
    is_crossing |= overlay.twin_corners[target.face_starts] >= 0
    carried = own[target.corner_vertices[target.face_starts]]
    if is_crossing.any():
        carried[is_crossing] = values[overlay.within(is_crossing).faces]
    return carried


def _differ(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one != other).any(axis=tuple(range(1, one.ndim)))


def _may_cross(overlay: Overlay, layer: "_Layer") -> np.ndarray:
    """(target faces,) those that may lie across a seam, or on two islands that touch."""
    values, slopes, islands = layer.at(overlay.vertices)

    def jumps(one: np.ndarray, other: np.ndarray, apart: np.ndarray) -> np.ndarray:
        change = geometry.length(values.take(one, axis=0) - values.take(other, axis=0))
        most = 2 * STEEPEST * np.maximum(slopes[one], slopes[other]) * apart + layer.rounding
        return (change > most) | (islands[one] != islands[other])

    return overlay.faces_near(layer.is_seam, jumps)


def _corner_points(overlay: Overlay, layer: "_Layer", is_crossing: np.ndarray) -> SurfacePoints:
    """Where each corner reads the layer. Only faces marked `is_crossing` are drawn to one side."""
    faces, is_free = overlay.target.corner_faces, is_crossing[overlay.target.corner_faces]
    points, centres = overlay.vertices[overlay.target.corner_vertices], overlay.centres
    points[is_free] = overlay.corners[is_free]
    goals = overlay.positions(points)
    radii = geometry.length(goals - overlay.positions(centres)[faces])
    beyond = np.flatnonzero(is_free & ~layer.continuous(points, centres[faces], STEEPEST * radii))
    if len(beyond):
        walker = Walker(overlay.source.vertices, overlay.source.triangles, layer.joints)
        points[beyond] = walker.towards(goals[beyond], centres.triangles[faces[beyond]])[0]
    _join(overlay, layer, points, radii)
    return points


class _Layer:
    """The source, cut wherever the values jump."""

    def __init__(self, overlay: Overlay, values: np.ndarray) -> None:
        source, surface = overlay.source, overlay.source_surface
        values = values.reshape(len(values), -1)
        values = values.astype(np.result_type(values, np.float32), copy=False)
        if not np.isfinite(values).all():
            values = np.nan_to_num(values.astype(float), posinf=0, neginf=0)
        self._values, self._corners = values, source.triangle_corners
        self.rounding = SAME_VALUE * np.ptp(values)
        places = surface.point_of_vertex[source.corner_vertices]
        numbers = wedges(places, values)
        self.is_seam = np.bincount(places[numbers != places], minlength=len(surface.points)) > 0
        self.joints = numbers[self._corners]
        self._islands = geometry.triangle_parts(self.joints)
        rise, run = geometry.perimeters(values, self._corners), overlay.source_perimeters
        self._slopes = np.divide(rise, run, out=np.zeros_like(run), where=run > 0)

    def at(self, points: SurfacePoints) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values there, how fast they change, and the islands."""
        values = points.read(self._corners, self._values)
        return values, self._slopes[points.triangles], self._islands[points.triangles]

    def continuous(self, one: SurfacePoints, other: SurfacePoints, reach: np.ndarray) -> np.ndarray:
        """Whether pairs of points are on one island, with values no further than `reach` apart."""
        values, slopes, islands = zip(self.at(one), self.at(other), strict=True)
        most = np.maximum(*slopes) * reach + self.rounding
        return np.equal(*islands) & (geometry.length(np.subtract(*values)) <= most)


def _join(overlay: Overlay, layer: _Layer, points: SurfacePoints, radii: np.ndarray) -> None:
    """Gives one point to the corners of a vertex that stopped near each other: no needless seam."""
    target = overlay.target
    places, own = overlay.corner_places, overlay.vertices[target.corner_vertices]
    changed = (points.triangles != own.triangles) | (points.barycentric != own.barycentric).any(1)
    rows = np.flatnonzero(np.isin(places, places[changed]))
    moved = geometry.length(overlay.positions(points[rows]) - overlay.positions(own[rows]))
    while len(rows):
        groups = np.unique(places[rows], return_inverse=True)[1]
        leaders = rows[geometry.least_by(groups, moved, groups.max() + 1)][groups]
        near = layer.continuous(points[rows], points[leaders], JOIN_WITHIN * radii[rows])
        points[rows[near]] = points[leaders[near]]
        left = ~near & (rows != leaders)
        rows, moved = rows[left], moved[left]

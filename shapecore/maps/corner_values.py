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


def corner_points(overlay: Overlay, values: np.ndarray) -> SurfacePoints:
    """Where each target corner reads `values`, which are on the source's corners."""
    layer = _Layer(overlay, np.nan_to_num(values.reshape(len(values), -1).astype(float), posinf=0))
    faces = overlay.target.corner_faces
    points, centres = overlay.corners.copy(), overlay.centres
    goals = overlay.positions(points)
    radii = geometry.length(goals - overlay.positions(centres)[faces])
    beyond = np.flatnonzero(~layer.continuous(points, centres[faces], STEEPEST * radii))
    if len(beyond):
        walker = Walker(overlay.source.vertices, overlay.source.triangles, layer.joints)
        points[beyond] = walker.towards(goals[beyond], centres.triangles[faces[beyond]])[0]
    _join(overlay, layer, points, radii)
    return points


class _Layer:
    """The source, cut wherever the values jump."""

    def __init__(self, overlay: Overlay, values: np.ndarray) -> None:
        source = overlay.source
        self._values, self._corners = values, source.triangle_corners
        self._rounding = SAME_VALUE * np.ptp(values)
        places = overlay.source_surface.point_of_vertex[source.corner_vertices]
        self.joints = wedges(places, values)[self._corners]
        sides = geometry.half_edges(self.joints)
        self._islands = geometry.components(sides, self.joints.max() + 1)[1][self.joints[:, 0]]
        rises = geometry.edge_vectors(values, geometry.half_edges(self._corners))
        runs = geometry.edge_vectors(source.vertices, geometry.half_edges(source.triangles))
        rise, run = (geometry.length(side).reshape(-1, 3).sum(axis=1) for side in (rises, runs))
        self._slopes = np.divide(rise, run, out=np.zeros_like(run), where=run > 0)

    def continuous(self, one: SurfacePoints, other: SurfacePoints, reach: np.ndarray) -> np.ndarray:
        """Whether pairs of points are on one island, with values no further than `reach` apart."""
        change = one.read(self._corners, self._values) - other.read(self._corners, self._values)
        slopes = np.maximum(self._slopes[one.triangles], self._slopes[other.triangles])
        together = self._islands[one.triangles] == self._islands[other.triangles]
        return together & (geometry.length(change) <= slopes * reach + self._rounding)


def _join(overlay: Overlay, layer: _Layer, points: SurfacePoints, radii: np.ndarray) -> None:
    """Gives one point to the corners of a vertex that stopped near each other: no needless seam."""
    target = overlay.target
    places = overlay.target_surface.point_of_vertex[target.corner_vertices]
    own = overlay.vertices[target.corner_vertices]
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

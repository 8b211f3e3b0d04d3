"""Lips that touch at rest: vertices at one place that are no seam, since their values differ."""

from typing import Any

import numpy as np
import scipy.sparse

from shapecore.maps.overlay import Overlay
from shapecore.surface.closest import Walker
from shapecore.surface.points import SurfacePoints
from shapecore.surface.seams import SAME_VALUE


def across_slits(overlay: Overlay, values: Any) -> tuple[np.ndarray, SurfacePoints] | None:
    """The target's split vertices at a jump of the source's `values`, and where each reads them.

    Each stays on the side that its own faces are on. `values` are rows, dense or sparse, for the
    source's vertices. None if there are no such vertices.
    """
    source, target = overlay.source, overlay.target
    points, places = overlay.source_surface.point_of_vertex, overlay.target_surface.point_of_vertex
    if (
        overlay.exact
        or 0 in values.shape
        or len(points) == len(overlay.source_surface.points)
        or len(places) == len(overlay.target_surface.points)
    ):
        return None
    leaders = overlay.source_surface.leaders(source)
    twins = np.flatnonzero(leaders[points] != np.arange(len(points)))
    rows = (
        values if scipy.sparse.issparse(values) else values.reshape(len(points), -1).astype(float)
    )
    jumps = np.asarray(abs(rows[twins] - rows[leaders[points[twins]]]).sum(axis=1)).ravel()
    is_slit = (
        np.bincount(points[twins], jumps > 100 * SAME_VALUE * abs(rows).max(), len(leaders)) > 0
    )
    is_beside = is_slit[points[source.triangles]].any(axis=1)[overlay.vertices.triangles]
    is_split = np.bincount(places)[places] > 1
    corners = np.flatnonzero((is_beside & is_split)[target.corner_vertices])
    if not len(corners):
        return None
    vertices, first = np.unique(target.corner_vertices[corners], return_index=True)
    joints = np.where(is_slit[points], np.arange(len(points)), leaders[points])[source.triangles]
    starts = overlay.centres.triangles[target.corner_faces[corners[first]]]
    goals = overlay.positions(overlay.vertices[vertices])
    return vertices, Walker(source.vertices, source.triangles, joints).towards(goals, starts)[0]


def reading_points(overlay: Overlay, values: Any) -> SurfacePoints:
    """Where every target vertex reads `values`."""
    if (found := across_slits(overlay, values)) is None:
        return overlay.vertices
    points = overlay.vertices.copy()
    points[found[0]] = found[1]
    return points

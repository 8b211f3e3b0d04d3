"""A correspondence read the other way."""

import numpy as np

from shapecore.maps.overlay import Overlay
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, closest_among
from shapecore.surface.points import SurfacePoints

# Of the root of the area: what the map may leave uncovered between its triangles by accident.
SLACK = 0.003
# One place is looked for on the triangles round this many vertices.
NEAR_VERTICES = 8


def inverted(overlay: Overlay, confidence: np.ndarray) -> tuple[SurfacePoints, np.ndarray]:
    """For each source vertex: its point on the target's triangles, and the confidence there."""
    source, target, surface = overlay.source, overlay.target, overlay.target_surface
    # Triangles that are torn, or have no partner, cover nothing.
    sides = geometry.edge_keys(geometry.half_edges(surface.triangles))
    is_whole = np.isin(sides, geometry.edge_keys(overlay.intact_edges)).reshape(-1, 3).all(axis=1)
    is_whole &= confidence[target.triangles[surface.mesh_triangles]].min(axis=1) > 0
    rows = surface.mesh_triangles[is_whole] if is_whole.any() else surface.mesh_triangles
    laid = overlay.positions(overlay.vertices)
    found, barycentric, gaps = SurfaceLocator(laid, target.triangles[rows]).closest(source.vertices)
    points = SurfacePoints(rows[found], barycentric)
    # A gap smaller than the target's faces is only their flatness.
    corners = laid[target.triangles[points.triangles]]
    sizes = geometry.length(corners - np.roll(corners, 1, axis=1)).mean(axis=1)
    cover = np.clip(2 - 2 * gaps / (sizes + SLACK * overlay.source_surface.scale), 0, 1)
    confidence = cover * points.read(target.triangles, confidence)

    # Vertices that coincide, as closed lips do, are told apart where the match is exact.
    triangles, corners = np.nonzero(overlay.twin_vertices[target.triangles] >= 0)
    twins = overlay.twin_vertices[target.triangles[triangles, corners]]
    is_exact = overlay.twin_corners[target.triangle_corners[triangles, corners]] >= 0
    points[twins[is_exact]] = SurfacePoints(triangles, np.eye(3)[corners])[is_exact]
    return points, confidence


def inverse_at(laid: np.ndarray, triangles: np.ndarray, place: np.ndarray) -> SurfacePoints | None:
    """One place of the source on the target's `triangles`, with nothing to prepare.

    `laid` is where the target's vertices lie on the source. None if they do not cover the place.
    """
    apart = geometry.length(laid - place)
    near = np.argpartition(apart, min(NEAR_VERTICES, len(apart) - 1))[:NEAR_VERTICES]
    options = np.flatnonzero(np.isin(triangles, near, kind="table").any(axis=1))
    if not len(options):
        return None
    rows, barycentric, gaps = closest_among(laid, triangles, place[None], options[None])
    corners = laid[triangles[rows[0]]]
    size = geometry.length(corners - np.roll(corners, 1, axis=0)).max()
    return SurfacePoints(rows, barycentric) if gaps[0] <= 2 * size else None

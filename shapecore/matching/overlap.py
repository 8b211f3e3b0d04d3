"""Meshes that lie on each other, as they are placed or after a rigid motion and a scaling."""

import numpy as np
from scipy.linalg import lstsq
from scipy.spatial.transform import Rotation

from shapecore.linear import nearest_rotations, nearest_rows
from shapecore.maps.correspondence import Correspondence
from shapecore.matching.refining import Side
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator, closest_on_triangles

# All lengths are shares of the root of the source's area.
# A retopology: the mean gap of its vertices, and the gap of nearly all of them.
MEAN_GAP, WIDEST_GAP = 0.001, 0.005
# A cage cuts across curves, so both gaps double when the coarser mesh has only this many points.
CAGE_POINTS = 700
# A garment or a part has less than this share of the area, and may stand off this far.
PART_AREA, STAND_OFF = 0.75, 0.06
# The share of a part that must face the way the source does beneath it.
FACING = 0.8
# A fit this near to rigid is tried as a rigid motion.
NEARLY_RIGID = 0.02
PROBES = 1000
RIGID_STEPS = 8


def as_placed(source: PreparedMesh, target: PreparedMesh) -> Correspondence | None:
    """Closest points, if the target lies on the source, or on a part of it."""
    here, there = source.welded, target.welded
    scale, shift = there.scale / here.scale, (there.centre - here.centre) / here.scale
    if not 1e-3 < scale < 2 or geometry.length(shift) > 1e3:
        return None
    beneath, above = source.surface, target.surface
    places = above.points * scale + shift
    nearest = nearest_rows(places, beneath.points)
    gaps = geometry.length(beneath.points[nearest] - places)
    if np.quantile(gaps, 0.98) > STAND_OFF:
        return None
    facing = above.areas @ (geometry.dot(above.normals, beneath.normals[nearest]) > 0.3)
    is_part = scale**2 < PART_AREA and facing > FACING and there.is_open
    points = there.points * scale + shift
    return _closest(source, target, points) if is_part or _lies_on(source, points) else None


def after_shift(source: PreparedMesh, target: PreparedMesh) -> Correspondence | None:
    """Closest points, if the target is the source moved aside and scaled, but not turned.

    This comes before any search, which could not tell which way round a symmetric shape goes.
    """
    probes, beneath = _probes(target.surface.points), source.surface
    gaps = geometry.length(beneath.points[nearest_rows(probes, beneath.points)] - probes)
    if np.quantile(gaps, 0.98) > 1.5 * beneath.spacing:
        return None
    return _settled(source, target, target.welded.points)


def after_rigid_motion(source: Side, target: Side) -> Correspondence | None:
    """Closest points, if the fit shows the target to be the source moved, turned and scaled."""
    onto, ready = source.shape.ready, target.shape.ready
    here, there = ready.surface.points, onto.surface.points[target.partners]
    weights = target.shape.working.weights / target.shape.working.weights.sum()
    before, after = weights @ here, weights @ there
    covariance = (here - before).T @ (weights[:, None] * (there - after))
    rotation = nearest_rotations(covariance)
    spread = weights @ geometry.dot(here - before, here - before)
    turn = rotation * (rotation * covariance).sum() / spread
    if not weights @ geometry.length((here - before) @ turn + after - there) < NEARLY_RIGID:
        return None
    return _settled(onto, ready, (ready.welded.points - before) @ turn + after)


def _settled(
    source: PreparedMesh, target: PreparedMesh, points: np.ndarray
) -> Correspondence | None:
    """Closest points, if the target's welded `points` lie on the source after small nudges."""
    for _ in range(RIGID_STEPS):
        points = _nudged(source, points)
    return _closest(source, target, points) if _lies_on(source, points) else None


def _nudged(source: PreparedMesh, points: np.ndarray) -> np.ndarray:
    """`points` after the small motion and scaling that best puts them on the source's planes."""
    probes, welded = _probes(points), source.welded
    triangles, _, gaps = source.remembered(_locator).closest(probes)
    normals = geometry.unit(welded.area_vectors[triangles])
    heights = geometry.dot(welded.points[welded.triangles[triangles, 0]] - probes, normals)
    rows = np.c_[geometry.cross(probes, normals), normals, geometry.dot(probes, normals)]
    weights = 1 / np.hypot(gaps, 2 * np.median(gaps) + 1e-12)
    step = lstsq(rows * weights[:, None], heights * weights, cond=1e-3)[0]
    return Rotation.from_rotvec(step[:3]).apply(points) * (1 + step[6]) + step[3:6]


def _probes(points: np.ndarray) -> np.ndarray:
    return points[:: -(-len(points) // PROBES)]


def _lies_on(source: PreparedMesh, points: np.ndarray) -> bool:
    coarseness = 1 + CAGE_POINTS / max(min(len(points), len(source.welded.points)), 200)
    smallness = min(1, 4 * points.std(axis=0).max())
    gaps = source.remembered(_locator).closest(_probes(points))[2] / (coarseness * smallness)
    return bool(gaps.mean() < MEAN_GAP and np.quantile(gaps, 0.99) < WIDEST_GAP)


def _locator(ready: PreparedMesh) -> SurfaceLocator:
    return SurfaceLocator(ready.welded.points, ready.welded.triangles)


def _closest(source: PreparedMesh, target: PreparedMesh, points: np.ndarray) -> Correspondence:
    """`points` are the target's welded ones, in the source's welded space."""
    welded, rows = source.welded, target.welded.point_of_vertex
    triangles, _, gaps = source.remembered(_locator).closest(points)
    faces = welded.mesh_triangles[triangles]
    corners = welded.points[welded.point_of_vertex[source.mesh.triangles[faces]]]
    barycentric = closest_on_triangles(corners, points)[0]
    confidence = 1 / (1 + (gaps / STAND_OFF) ** 2)
    return Correspondence(
        source.mesh, target.mesh, faces[rows], barycentric[rows], confidence[rows]
    )

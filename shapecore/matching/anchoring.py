"""The skin beneath each point of a garment: the closest, unless that is another limb's.

Everything here is in the source's welded space.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.spectral.eigensolver import factorised
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geodesics, geometry
from shapecore.surface.closest import SurfaceLocator, Walker
from shapecore.surface.level import Level
from shapecore.surface.motions import composed, inverted, moved
from shapecore.surface.points import SurfacePoints

# Cloth this far round a point, at the garment's unit area, votes on which side the body is.
VOTE_REACH = 0.5
# A point whose skin is on that side by this much, of 1, has found its own.
OWN_SIDE = 0.25
# Any other takes the skin that its neighbours lead to, if that is no further off by this much;
# or by the second length, if it alone is on the body's side.
DETOUR, LONG_DETOUR = 0.015, 0.3
# At the garment's unit area.
EDGE_WIDTH = 0.04
# A loose part of the source with less than this share of its area, such as an eyeball, holds
# only what lies mostly on it.
SMALL_PART = 0.05


class Skin(NamedTuple):
    """Points on the source's welded triangles."""

    points: SurfacePoints
    gaps: np.ndarray  # to what they were found for
    places: np.ndarray
    normals: np.ndarray


def onto_source(source: PreparedMesh, target: PreparedMesh) -> np.ndarray:
    """The motion from the target's welded space to the source's, as the two are placed."""
    return composed(inverted(target.welded.frame), source.welded.frame)


def closest_skin(source: PreparedMesh, places: np.ndarray) -> Skin:
    triangles, barycentric, gaps = source.remembered(_locator).closest(places)
    return _skin(source, SurfacePoints(triangles, barycentric), gaps)


def skin_near(source: PreparedMesh, places: np.ndarray) -> Skin:
    """Nearly always the closest, and much sooner found for places well off a dense surface."""
    welded, (tree, triangles) = source.welded, source.remembered(_some_triangles)
    starts = triangles[tree.query(places, eps=0.1)[1]]
    return _skin(source, *Walker(welded.points, welded.triangles).towards(places, starts))


def _some_triangles(ready: PreparedMesh) -> tuple[KDTree, np.ndarray]:
    """A tree of the detail level's points, and a welded triangle at each."""
    fine, detail = ready.detailed.fine, ready.detailed.detail
    samples = fine.cells_of(detail)
    return KDTree(fine.points[samples]), fine.parents[fine.at(samples).triangles]


def skin_beneath(source: PreparedMesh, garment: PreparedMesh) -> Skin:
    """For each welded point of `garment`, the point of the source that it is worn on."""
    level, motion = garment.detailed.detail, onto_source(source, garment)
    places = moved(level.parent.points[level.samples], motion)
    normals = geometry.unit(level.parent.normals[level.samples])
    walker = Walker(source.welded.points, source.welded.triangles)
    closest = closest_skin(source, places)
    starts, facing = closest.points.triangles, geometry.dot(normals, closest.normals)
    sides, is_held = _sides(level, facing), _is_on_holder(source, level, starts)
    # A few points amid wrong ones face the right way by chance, as those between fingers do.
    agreement = sides * facing
    is_sure = (np.minimum(agreement, level.blurred(agreement, 4)) > OWN_SIDE) & is_held
    # A lash stands on edge and has no side. It is surest at its root.
    roots = geometry.least_by(level.parts, closest.gaps + ~is_held, level.parts.max() + 1)
    is_sure[roots[np.bincount(level.parts, is_sure) == 0]] = True

    rows = np.flatnonzero(~is_sure)
    seeds = geodesics.nearest_seeds(level.graph, np.flatnonzero(is_sure))[1][rows]
    led = _skin(source, *walker.towards(places[rows], starts[seeds]))
    gain = sides[rows] * (geometry.dot(normals[rows], led.normals) - facing[rows])
    is_better = led.gaps - closest.gaps[rows] < DETOUR + LONG_DETOUR * gain.clip(-1, 1)
    # The edge of thick cloth faces neither way, and goes with the cloth beside it.
    turned = rows[is_better & (gain > OWN_SIDE)]
    is_beside = geodesics.nearest_seeds(level.graph, turned, EDGE_WIDTH)[1][rows] >= 0
    is_better |= ~is_held[rows] | is_beside & (gain > -OWN_SIDE)
    starts[rows[is_better]] = led.points.triangles[is_better]

    points = garment.welded.points
    cells = level.cells_of(garment.detailed.fine)[: len(points)]
    return _skin(source, *walker.towards(moved(points, motion), starts[cells]))


def _locator(ready: PreparedMesh) -> SurfaceLocator:
    return SurfaceLocator(ready.welded.points, ready.welded.triangles)


def _skin(source: PreparedMesh, points: SurfacePoints, gaps: np.ndarray) -> Skin:
    welded = source.welded
    places, normals = (
        points.read(welded.triangles, one) for one in (welded.points, welded.normals)
    )
    return Skin(points, gaps, places, geometry.unit(normals))


def _sides(level: Level, facing: np.ndarray) -> np.ndarray:
    """Near 1 where the cloth's normals point away from the body, and near -1 on its lining."""
    alike = geometry.dot(*level.normals[level.edges.T]).clip(0) ** 4
    links = geometry.graph(level.edges, VOTE_REACH**2 / 2 * alike, len(level))
    totals = np.asarray(links.sum(axis=1)).ravel()
    return factorised(scipy.sparse.diags(level.areas + totals) - links).solve(level.areas * facing)


def _is_on_holder(source: PreparedMesh, level: Level, triangles: np.ndarray) -> np.ndarray:
    """Whether each point is on a part of the source that may hold its own part."""
    welded = source.welded
    beneath = welded.parts[welded.triangles[triangles, 0]]
    pairs = np.unique(geometry.pair_keys(level.parts, beneath), return_inverse=True)[1]
    shares = np.bincount(pairs, level.areas)[pairs]
    totals = np.bincount(level.parts, level.areas)[level.parts]
    is_held = (np.bincount(welded.parts, welded.areas)[beneath] > SMALL_PART) | (
        shares > totals / 2
    )
    return is_held | (np.bincount(level.parts, is_held) == 0)[level.parts]

"""Where on the source each texel of the target lies.

A target triangle's corners are on the source, and its inside is a chord. Each texel of the chord
is cast onto the source along the smooth normal of the target as it lies there, which unlike the
closest point skips no strip of surface at a ridge. The ray's triangle is found by walking from a
neighbour's. Where that fails, as beyond a rim, the correspondence itself is asked. Where a
triangle's corners are on different loose parts, as on a belt and a body, the outermost hit counts.
"""

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.points import SurfacePoints
from shapecore.transfer.textures.texels import CornerTable, Texels, dot

# One texel in this many walks from a corner, and the others from it.
STRIDE = 8
LONGEST_WALK = 100
# A barycentric coordinate that is no more negative than this is rounding.
INSIDE = -5e-4


class Projection:
    """Made once for a correspondence, and then safe to call from several threads."""

    def __init__(self, found: Correspondence) -> None:
        self._found = found
        source, target, overlay = found.source, found.target, found.overlay
        count = len(target.triangles)
        corners = found.at(
            SurfacePoints(np.repeat(np.arange(count), 3), np.tile(np.eye(3), (count, 1)))
        )
        self._under_corners = corners.triangles
        surface = overlay.source_surface
        points = (source.vertices - surface.centre) / surface.scale
        self.chords = corners.read(source.triangles, points).reshape(count, 3, 3)
        self._triangles = CornerTable(points[source.triangles])
        welded = surface.point_of_vertex[source.triangles]
        self._neighbours = _neighbours(welded)
        under = welded[corners.triangles, 0].reshape(count, 3)
        self._is_astride = np.ptp(surface.parts[under], axis=1) > 0
        self._reaches = geometry.length(self.chords - np.roll(self.chords, 1, axis=1)).max(axis=1)
        # Under a mirrored match the chords face inward.
        directions = self._directions()
        directions *= np.copysign(1, geometry.dot(directions, surface.normals[under]).sum())
        self._rays = CornerTable(np.concatenate([self.chords, directions], axis=2))

    def __call__(self, texels: Texels, along: np.ndarray) -> Texels:
        """The source's points. `along` counts each texel's place in its run of neighbours."""
        rays, is_leader = self._rays.read(texels), along % STRIDE == 0
        leaders = texels[np.flatnonzero(is_leader)]
        nearest = np.where(leaders.shares.max(axis=0) > 0.5, 1 + leaders.shares.argmax(axis=0), 0)
        starts = self._under_corners[3 * leaders.triangles + nearest]
        starts = self._cast(leaders, rays[:, is_leader], starts).triangles
        hits = self._cast(texels, rays, starts[np.cumsum(is_leader) - 1])
        if len(rows := np.flatnonzero(self._is_astride[texels.triangles])):
            self._take_outermost(hits, rows, texels.triangles[rows], rays.take(rows, axis=1))
        return hits

    def _take_outermost(
        self, hits: Texels, rows: np.ndarray, chords: np.ndarray, rays: np.ndarray
    ) -> None:
        highest = np.full(len(rows), -np.inf)
        for corner in range(3):
            tried, lost = self._walk(rays, self._under_corners[3 * chords + corner])
            tried.shares[:, lost] = np.nan
            heights = dot(self._triangles.read(tried) - rays[:3], rays[3:])
            higher = np.flatnonzero((heights > highest) & (np.abs(heights) < self._reaches[chords]))
            highest[higher] = heights[higher]
            hits[rows[higher]] = tried[higher]

    def _directions(self) -> np.ndarray:
        """(target triangles, 3, 3) the smooth normals of the chords, at their corners."""
        surface, (a, b, c) = self._found.overlay.target_surface, self.chords.transpose(1, 0, 2)
        places = surface.point_of_vertex[self._found.target.triangles]
        # The welded triangles all face outward, even where the mesh's own do not.
        own = geometry.area_vectors(surface.points, places)
        signs = np.sign(geometry.dot(own, surface.normals[places].sum(axis=1)))
        normals = geometry.cross(b - a, c - a) * signs[:, None]
        return geometry.unit(geometry.sum_at_vertices(places, normals, len(surface.points)))[places]

    def _cast(self, texels: Texels, rays: np.ndarray, starts: np.ndarray) -> Texels:
        hits, lost = self._walk(rays, starts)
        if len(lost):
            asked = self._found.at(texels[lost].as_points())
            hits[lost] = Texels(asked.triangles, asked.barycentric.T[1:])
        return hits

    def _walk(self, rays: np.ndarray, starts: np.ndarray) -> tuple[Texels, np.ndarray]:
        """Where the rays meet the source, and the rows of those that were not followed there."""
        hits = Texels(starts, self._shares(rays, starts))
        rows, shares, before = np.arange(len(starts)), hits.shares, np.full(len(starts), -1)
        lost = []
        for _ in range(LONGEST_WALK):
            first = 1 - shares[0] - shares[1]
            outside = np.flatnonzero(~(np.minimum(first, shares.min(axis=0)) >= INSIDE))
            rows, before = rows[outside], before[outside]
            if not len(rows):
                break
            here = hits.triangles[rows]
            worst = np.vstack([first[outside], shares[:, outside]]).argmin(axis=0)
            ahead = self._neighbours[3 * here + worst]
            is_open = (ahead >= 0) & (ahead != before)
            lost.append(rows[~is_open])
            rows, before, ahead = rows[is_open], here[is_open], ahead[is_open]
            shares = self._shares(rays.take(rows, axis=1), ahead)
            hits[rows] = Texels(ahead, shares)
        return hits, np.concatenate([rows, *lost])

    def _shares(self, rays: np.ndarray, triangles: np.ndarray) -> np.ndarray:
        """Where each ray meets its triangle's plane (Möller and Trumbore), or NaN."""
        corner, first, second = self._triangles.steps(triangles)
        direction = rays[3:]
        turning = _cross(rays[:3] - corner, direction)
        with np.errstate(all="ignore"):
            volumes = dot(_cross(first, second), direction)
            return np.stack([-dot(turning, second), dot(turning, first)]) / volumes


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.stack([a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))])


def _neighbours(triangles: np.ndarray) -> np.ndarray:
    """(3 triangles,) the triangle across the side opposite each corner, or -1."""
    keys = geometry.edge_keys(geometry.half_edges(triangles[:, [1, 2, 0]]))
    order = np.argsort(keys, kind="stable")
    pairs = np.flatnonzero(np.diff(keys[order]) == 0)
    neighbours = np.full(len(keys), -1, np.intp)
    neighbours[order[pairs]], neighbours[order[pairs + 1]] = (
        order[pairs + 1] // 3,
        order[pairs] // 3,
    )
    return neighbours

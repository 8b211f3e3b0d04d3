"""The target's faces laid over the source's surface, with the match's accidents taken out."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from shapecore.maps.shared_faces import twin_corners
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geodesics, geometry
from shapecore.surface.closest import Walker
from shapecore.surface.filling import Filler
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import ON_EDGE, SurfacePoints
from shapecore.surface.welding import WeldedSurface

# A target edge that is this many times too long on the source is torn, not bent or slipped.
TORN_STRETCH = 3.0
# A patch torn off all round is a mistake if it has less than this share of the area...
STRAY_AREA = 0.002
# ...or, on a coarse mesh, no more than this many points.
STRAY_POINTS = 3
# A face's centre has found its surface when it is within this share of the face's radius.
CENTRED = 0.25


class Overlay:
    """Where on the source each vertex, corner and face of the target reads its data."""

    def __init__(self, source: PreparedMesh, target: PreparedMesh, matched: SurfacePoints) -> None:
        self.source, self.target, self.matched = source.mesh, target.mesh, matched
        self.prepared = source, target

    @property
    def source_surface(self) -> WeldedSurface:
        return self.prepared[0].welded

    @property
    def target_surface(self) -> WeldedSurface:
        return self.prepared[1].welded

    @cached_property
    def twin_vertices(self) -> np.ndarray:
        """(target vertices,) the source vertex that each lies on, or -1."""
        on_vertex = self.matched.barycentric.max(axis=1) > 1 - ON_EDGE
        return np.where(on_vertex, self.matched.nearest(self.source.triangles), -1)

    @cached_property
    def twin_corners(self) -> np.ndarray:
        """(target corners,) the same corner of the same source face, or -1."""
        return twin_corners(self.source, self.target, self.twin_vertices)

    @cached_property
    def exact(self) -> bool:
        """Whether every face of the target is a face of the source."""
        return bool(self.twin_corners.min() >= 0)

    @cached_property
    def leaders(self) -> np.ndarray:
        """For each point of the welded target, a vertex of a face that lies there."""
        return self.target_surface.leaders(self.target)

    @cached_property
    def scale(self) -> float:
        """Source lengths over target lengths, at a typical edge."""
        here, there = self._own_lengths, self._matched_lengths
        usable = (here > 0) & (there > 0)
        return float(np.median(there[usable] / here[usable])) if usable.any() else 1.0

    @cached_property
    def vertices(self) -> SurfacePoints:
        """The matched points, with those that strayed put back among their neighbours."""
        if self.exact:
            return self.matched
        surface = self.target_surface
        strays = self._strays()
        if not strays.any():
            return self.matched
        filler = Filler(surface, 1.0 - strays[surface.point_of_vertex])
        rows = filler.vertices
        goals = filler.fill(self.positions(self.matched))[rows]
        edges = surface.edges[strays[surface.edges].any(axis=1)]
        links = geometry.graph(edges, np.ones(len(edges)), len(strays))
        rim = np.unique(edges[~strays[edges]])
        nearest = geodesics.nearest_seeds(links, rim)[1]
        starts = self.matched.triangles[self.leaders[nearest[surface.point_of_vertex[rows]]]]
        mended = self.matched.copy()
        mended[rows] = self._walker.towards(goals, starts)[0]
        return mended

    @cached_property
    def intact_edges(self) -> np.ndarray:
        """The edges of the welded target whose ends are neighbours on the source too."""
        edges = self.target_surface.edges
        return edges if self.exact else edges[~self._torn(self._lengths)]

    @cached_property
    def corners(self) -> SurfacePoints:
        """Each corner's point. One torn away from the rest of its face is drawn back to it."""
        vertices, faces = self.target.corner_vertices, self.target.corner_faces
        corners = self.vertices[vertices]
        hubs = vertices[self._hubs(self.positions(corners))][faces]
        there = self.positions(self.vertices)
        spokes = geometry.edge_vectors(there, np.c_[hubs, vertices])
        due = geometry.length(geometry.edge_vectors(self.target.vertices, np.c_[hubs, vertices]))
        due *= self.scale
        reach = TORN_STRETCH * np.maximum.reduceat(due, self.target.face_starts)[faces]
        torn = np.flatnonzero(geometry.length(spokes) > reach)
        goals = there[hubs[torn]] + geometry.unit(spokes[torn]) * due[torn, None]
        corners[torn] = self._walker.towards(goals, self.vertices.triangles[hubs[torn]])[0]
        return corners

    @cached_property
    def centres(self) -> SurfacePoints:
        """Each face's middle. All layers side with it, so materials and UV islands agree."""
        target, there = self.target, self.positions(self.corners)
        middles, hubs = self._middles(there), self._hubs(there)
        centres, gaps = self._walker.towards(middles, self.corners.triangles[hubs])
        # From another corner the way may be open: this one may be on a neighbouring part.
        lost = gaps > CENTRED * geometry.length(there[hubs] - middles)
        corners = np.flatnonzero(lost[target.corner_faces])
        faces = target.corner_faces[corners]
        tries, gaps = self._walker.towards(middles[faces], self.corners.triangles[corners])
        centres[lost] = tries[geometry.least_by(faces, gaps, len(lost))[lost]]
        return centres

    @cached_property
    def faces(self) -> np.ndarray:
        """(target faces,) the source face that each lies on."""
        twins = self.twin_corners[self.target.face_starts]
        faces = self.source.corner_faces[twins]
        if self.exact:
            return faces
        return np.where(twins >= 0, faces, self.source.triangle_faces[self.centres.triangles])

    @cached_property
    def corner_places(self) -> np.ndarray:
        """(target corners,) the point of the welded target that each is at."""
        return self.target_surface.point_of_vertex[self.target.corner_vertices]

    @cached_property
    def source_perimeters(self) -> np.ndarray:
        return geometry.perimeters(self.source.vertices, self.source.triangles)

    def faces_near(self, is_marked: np.ndarray, jumps: Callable[..., np.ndarray]) -> np.ndarray:
        """(target faces,) those that may reach a marked point of the welded source, or are torn.

        A face is torn too where `jumps(vertices, other vertices, their distances on the source)`.
        All other faces lie each within a few source triangles, clear of the marks.
        """
        places, edges = self.target_surface.point_of_vertex, self._edges
        on, lengths = self.vertices.triangles, self._lengths
        is_on_mark = is_marked[self.source_surface.point_of_vertex][self.source.triangles[on].T]
        reaches = self.source_perimeters[on]

        def is_rough(one: np.ndarray, other: np.ndarray, apart: np.ndarray) -> np.ndarray:
            return (apart > np.maximum(reaches[one], reaches[other])) | jumps(one, other, apart)

        is_near = np.zeros(len(self.leaders), bool)
        is_near[places[is_on_mark.any(axis=0)]] = True
        is_broken = geometry.in_batches(is_rough, *edges.T, lengths) | self._torn(lengths)
        is_near[places[edges[is_broken]]] = True
        twins = np.flatnonzero(self.leaders[places] != np.arange(len(places)))
        is_near[places[twins[jumps(twins, self.leaders[places[twins]], 0)]]] = True
        return np.logical_or.reduceat(is_near[self.corner_places], self.target.face_starts)

    def within(self, is_kept: np.ndarray) -> "Overlay":
        """The overlay of only these faces of the target, for their corners and centres."""
        if is_kept.all():
            return self
        target, is_own = self.target, is_kept[self.target.corner_faces]
        _ = self.vertices, self.scale, self._walker
        part, faces = copy(self), (target.corner_vertices[is_own], target.face_sizes[is_kept])
        for name in ("corners", "centres", "faces", "corner_places", "_corner_positions"):
            vars(part).pop(name, None)
        part.target = Mesh.from_corners(target.vertices, *faces)
        part.twin_corners = self.twin_corners[is_own]
        return part

    def at(self, points: SurfacePoints) -> SurfacePoints:
        """Each point's partner: its face's corners are blended, and the blend put on the source."""
        corners = self.target.triangle_corners
        goals = points.read(corners, self._corner_positions)
        return self._walker.towards(goals, self.corners.triangles[points.nearest(corners)])[0]

    @cached_property
    def _corner_positions(self) -> np.ndarray:
        return self.positions(self.corners)

    def positions(self, points: SurfacePoints) -> np.ndarray:
        """(p, 3) in the source's space."""
        return points.read(self.source.triangles, self.source.vertices)

    @cached_property
    def _walker(self) -> Walker:
        joints = self.source_surface.point_of_vertex[self.source.triangles]
        return Walker(self.source.vertices, self.source.triangles, joints)

    @cached_property
    def _edges(self) -> np.ndarray:
        """Those of the welded target, between its vertices."""
        return self.leaders.astype(np.int32)[self.target_surface.edges]

    def _lengths_at(self, places: np.ndarray) -> np.ndarray:
        return geometry.in_batches(
            lambda edges: geometry.length(geometry.edge_vectors(places, edges)), self._edges
        )

    @cached_property
    def _own_lengths(self) -> np.ndarray:
        return self._lengths_at(self.target.vertices)

    @cached_property
    def _matched_lengths(self) -> np.ndarray:
        return self._lengths_at(self.positions(self.matched))

    @cached_property
    def _lengths(self) -> np.ndarray:
        """On the source, without the strays."""
        if self.vertices is self.matched:
            return self._matched_lengths
        return self._lengths_at(self.positions(self.vertices))

    def _torn(self, lengths: np.ndarray) -> np.ndarray:
        """Which edges are, with these lengths on the source."""
        here, (start, end) = self._own_lengths, self.target_surface.edges.T
        is_torn = lengths > TORN_STRETCH * self.scale * here
        rows = np.flatnonzero(is_torn)
        # A short edge slips as far as those around it do.
        usual = (self._usual_lengths[start[rows]] + self._usual_lengths[end[rows]]) / 2
        is_torn[rows] = lengths[rows] > TORN_STRETCH * self.scale * usual
        return is_torn

    @cached_property
    def _usual_lengths(self) -> np.ndarray:
        """The geometric mean round each point of the welded target."""
        here, ends = self._own_lengths, self.target_surface.edges.ravel()
        logs = np.repeat(np.log(here + 1e-3 * here.mean()), 2)
        return np.exp(np.bincount(ends, logs) / np.bincount(ends))

    def _strays(self) -> np.ndarray:
        surface = self.target_surface
        torn, count = self._torn(self._matched_lengths), len(surface.points)
        # A point that hangs on by an edge or two has strayed as well.
        loose = np.bincount(surface.edges.ravel(), np.repeat(torn - 0.5, 2), count) >= 0
        intact = surface.edges[~torn & ~loose[surface.edges].any(axis=1)]
        patches = geometry.components(intact, count)[1]
        small = np.bincount(patches, surface.areas) < STRAY_AREA
        return (small | (np.bincount(patches) <= STRAY_POINTS))[patches]

    def _middles(self, corners: np.ndarray) -> np.ndarray:
        return np.add.reduceat(corners, self.target.face_starts) / self.target.face_sizes[:, None]

    def _hubs(self, corners: np.ndarray) -> np.ndarray:
        """Each face's corner nearest to its middle: one that sides with most of the others."""
        faces = self.target.corner_faces
        apart = geometry.length(corners - self._middles(corners)[faces])
        return geometry.least_by(faces, apart, len(self.target.face_sizes))

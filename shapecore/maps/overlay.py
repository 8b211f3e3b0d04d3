"""The target's faces laid over the source's surface, with the match's accidents taken out."""

from functools import cached_property

import numpy as np

from shapecore.maps.shared_faces import twin_corners
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geodesics, geometry
from shapecore.surface.closest import Walker
from shapecore.surface.filling import Filler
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
        surface, used = self.target_surface, self.target.corner_vertices
        leaders = np.empty(len(surface.points), np.intp)
        leaders[surface.point_of_vertex[used]] = used
        return leaders

    @cached_property
    def scale(self) -> float:
        """Source lengths over target lengths, at a typical edge."""
        here, there = self._edge_lengths(self.matched)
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
        return edges if self.exact else edges[~self._torn(self.vertices)]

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

    def at(self, points: SurfacePoints) -> SurfacePoints:
        """Each point's partner: its face's corners are blended, and the blend put on the source."""
        corners = self.target.triangle_corners
        goals = points.read(corners, self._corner_places)
        return self._walker.towards(goals, self.corners.triangles[points.nearest(corners)])[0]

    @cached_property
    def _corner_places(self) -> np.ndarray:
        return self.positions(self.corners)

    def positions(self, points: SurfacePoints) -> np.ndarray:
        """(p, 3) in the source's space."""
        return points.read(self.source.triangles, self.source.vertices)

    @cached_property
    def _walker(self) -> Walker:
        joints = self.source_surface.point_of_vertex[self.source.triangles]
        return Walker(self.source.vertices, self.source.triangles, joints)

    def _edge_lengths(self, points: SurfacePoints) -> tuple[np.ndarray, np.ndarray]:
        """The lengths of the welded target's edges: its own, and on the source."""
        edges = self.leaders[self.target_surface.edges]
        return (
            geometry.length(geometry.edge_vectors(self.target.vertices, edges)),
            geometry.length(geometry.edge_vectors(self.positions(points), edges)),
        )

    def _torn(self, points: SurfacePoints) -> np.ndarray:
        edges = self.target_surface.edges
        here, there = self._edge_lengths(points)
        # A short edge slips as far as those around it do.
        logs = np.repeat(np.log(here + 1e-3 * here.mean()), 2)
        usual = np.exp(np.bincount(edges.ravel(), logs) / np.bincount(edges.ravel()))
        return there > TORN_STRETCH * self.scale * np.maximum(here, usual[edges].mean(axis=1))

    def _strays(self) -> np.ndarray:
        surface = self.target_surface
        torn, count = self._torn(self.matched), len(surface.points)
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

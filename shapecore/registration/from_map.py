"""The deformation that a correspondence implies, stored or just found."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.linear import determinants
from shapecore.maps.correspondence import Correspondence
from shapecore.registration.constraints import Anchors
from shapecore.registration.deformation import Deformation, local_covariances
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import composed, inverted, moved
from shapecore.surface.points import SurfacePoints
from shapecore.threads import one_blas_thread

# One shape becomes the other; or it only takes the other's pose, and keeps its own build.
MORPHING = Elasticity(0.02, 0.15, 0.002, 0.1, shears=True)
POSING = Elasticity(0.06, 0.03)
REACHES = (0.1, 0.1, 0.03, 0.03)
# A normal counts as this length, which keeps surfaces apart where they touch.
NORMAL_LENGTH = 0.003


class PointPairs:
    """Corresponding points of two meshes, in the space of the one that is to move.

    That is the source, unless `backward`. The other is scaled to it, and mirrored if the match is.
    """

    def __init__(self, found: Correspondence, backward: bool = False) -> None:
        overlay, target = found.overlay, found.overlay.prepared[1].detailed
        fine, detail = target.fine, target.detail
        here = fine.on_mesh(found.target, fine.at(fine.cells_of(detail)))

        def sampled(ready: PreparedMesh, points: SurfacePoints | None) -> np.ndarray:
            """Places and normals on either mesh, blended between the target's vertices."""
            mesh, welded = ready.mesh, ready.welded
            corners = found.target.triangles[here.triangles]
            rows = np.c_[mesh.vertices, welded.normals[welded.point_of_vertex]]
            rows = (
                rows[corners]
                if points is None
                else points[corners.ravel()].read(mesh.triangles, rows)
            )
            return np.einsum("ij,ijk->ik", here.barycentric, rows.reshape(-1, 3, 6))

        sides = [sampled(overlay.prepared[0], overlay.vertices), sampled(overlay.prepared[1], None)]
        (starts, normals), (ends, _) = (
            np.split(sides[side], 2, axis=1) for side in (backward, not backward)
        )
        ready = overlay.prepared[backward]
        self.hierarchy = hierarchy = ready.hierarchy
        self.level = level = hierarchy.whole_region
        self.before = composed(ready.welded.frame, level.frame)
        self.starts = moved(starts, self.before)
        tree = KDTree(np.c_[level.points, NORMAL_LENGTH * level.normals])
        self.cells = tree.query(np.c_[self.starts, NORMAL_LENGTH * normals])[1]
        weights = detail.areas * (here.read(found.target.triangles, found.confidence) + 1e-3) ** 2
        self.weights = weights / weights.sum() * level.areas[np.unique(self.cells)].sum()

        scale = self.before[0, 0] * overlay.scale ** (-1 if backward else 1)
        frame = scale * np.r_[np.eye(3), [-np.average(ends, axis=0, weights=weights)]]
        cells = hierarchy.working.cells_of(level)[self.cells]
        covariances = local_covariances(
            hierarchy.working, cells, self.starts, moved(ends, frame), self.weights, 4
        )[2]
        # Curved patches tell a turn from a reflection; a mirrored match reflects all of them.
        sizes = geometry.length(covariances.reshape(-1, 9))[:, None, None] + 1e-30
        frame[:, 0] *= -1 if determinants(covariances / sizes).sum() < -1e-6 else 1
        self.ends, self.after = moved(ends, frame), inverted(frame)

    def anchors(self, level: Level) -> Anchors:
        """The pairs, as a constraint on a level of the shape that moves."""
        return Anchors(level.cells_of(self.level)[self.cells], self.starts, self.ends, self.weights)

    def fitted(self, elasticity: Elasticity) -> Deformation:
        """The deformation of the medium level's points that best meets the pairs."""
        graph = DeformationGraph(self.hierarchy.medium)
        cells = graph.nodes.cells_of(self.level)[self.cells]
        start = Deformation.following(graph.nodes, cells, self.starts, self.ends, self.weights, 1)
        stage = Stage(graph, [self.anchors(graph.level)], elasticity, REACHES)
        return register(replace(start, before=self.before, after=self.after), [stage])


@one_blas_thread()
def deformation_from(found: Correspondence) -> Deformation:
    """The smooth deformation of the source's space that lays the source on the target."""
    return PointPairs(found).fitted(MORPHING)

"""A target that is only a part of the source, as its landmarks tell."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from shapecore.matching.hints import Landmarks
from shapecore.matching.levels import Shape, shape_of
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface.mesh import Mesh

# The target is a part if its landmarks make it smaller than this beside the source, in length.
# A closed mesh is more likely a whole creature of other proportions.
OPEN_PART, CLOSED_PART = 0.87, 0.5
# How much further from each landmark the source is kept than the part reaches.
MARGIN = 1.25


@dataclass(frozen=True, eq=False)
class Crop:
    """The region of the source that the part can be in, and the part at the same scale."""

    region: Shape
    part: Shape
    landmarks: Landmarks  # of the region and the part
    triangles: np.ndarray  # the source triangle that each of the region's is


def cropped(source: Shape, target: Shape, landmarks: Landmarks) -> Crop | None:
    """None unless the target is a part."""
    if len(landmarks) < 2:
        return None
    few = slice(None, None, -(-len(landmarks) // 16))
    here, there = (points[few] for points in landmarks.working_points(source, target))
    on_source = dijkstra(source.working.net.lengths, indices=here)
    on_target = dijkstra(target.working.net.lengths, indices=there)
    spans = on_source[:, here].sum(), on_target[:, there].sum()
    if not 0 < spans[0] < (OPEN_PART if target.ready.welded.is_open else CLOSED_PART) * spans[1]:
        return None
    size = spans[0] / spans[1]
    reach = MARGIN * size * on_target.max(axis=1, keepdims=True) + 2 * source.working.spacing
    mesh, surface = source.ready.mesh, source.ready.surface
    inside = (on_source < reach).all(axis=0)[surface.cell_of_vertex]
    inside[landmarks.pairs[:, 0]] = True
    triangles = np.flatnonzero(inside[mesh.triangles].any(axis=1))
    region = shape_of(PreparedMesh(Mesh(mesh.vertices, mesh.triangles[triangles])))
    zoom = (region.scale / region.ready.welded.scale) / (source.scale / surface.welded.scale)
    return Crop(region, shape_of(target.ready, (size * zoom) ** 2), landmarks, triangles)

"""Giving the target the source's pose, while it keeps its own build."""

from dataclasses import replace

import numpy as np

from shapecore.linear import nearest_rotations
from shapecore.maps.correspondence import Correspondence
from shapecore.registration.from_map import POSING, PointPairs
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.surface import geometry
from shapecore.surface.motions import inverted, moved, turned
from shapecore.transfer.offsets import TURNING
from shapecore.transfer.placement import plainest
from shapecore.transfer.poisson import Poisson

# Laying the target on the source keeps its build if regions change size by less than this share.
SAME_BUILD = 0.06
# Bent joints change size too, and fused limbs cannot be turned apart. So turning the limbs must
# spare this much change of size for each unit by which it misses the pose, at unit area.
GAP_COST = 0.8
# Within this gap, over the root of the area, the target takes on the source's creases; at twice
# the gap it takes none.
SAME_SURFACE = 0.002
FOLLOWING = Elasticity(0.008, 0.3)
# A stiff fit turns a limb only most of the way, so it is repeated.
ROUNDS = 2
# A reach so long that only the edges shape the result.
UNHELD = 10.0


def reposed(found: Correspondence, laid: np.ndarray | None = None) -> np.ndarray:
    """(target vertices, 3) in the source's space. `laid` has them on the source, if that is known.

    Laying them there is the more exact, so it is used unless it would change the build.
    """
    laid = _laid_on_source(found) if laid is None else laid
    if (reshaping := _reshaping(found, laid)) < SAME_BUILD:
        return laid
    vertices = moved(found.target.vertices, inverted(plainest(found, [])))
    for _ in range(ROUNDS):
        vertices = _turned_like_source(found.in_pose(target=vertices))
    gap = geometry.length(vertices - laid)[found.overlay.leaders].mean()
    cost = _reshaping(found, vertices) + GAP_COST * gap / found.overlay.source_surface.scale
    return vertices if cost < reshaping else laid


def _laid_on_source(found: Correspondence) -> np.ndarray:
    pairs = PointPairs(found, backward=True)
    deformation, level = pairs.fitted(POSING), pairs.level
    # Turning alone leaves creases at joints, and fingers as they were. If both meshes are of one
    # build, the source shows how those look in its pose.
    anchors, pose = pairs.anchors(level), deformation.posed(level)
    heights = geometry.dot(anchors.springs(pose, 1).offsets, pose.normals[pairs.cells])
    likeness = np.clip(2 - np.average(np.abs(heights), weights=pairs.weights) / SAME_SURFACE, 0, 1)
    if likeness:
        anchors = replace(anchors, weights=likeness**2 * pairs.weights)
        graph = DeformationGraph(pairs.hierarchy.detail_nodes)
        deformation = register(deformation, [Stage(graph, [anchors], FOLLOWING, [0.02] * 4)])
    fine = pairs.hierarchy.surface.fine
    return moved(
        found.target.vertices, deformation.outer_motions(fine)[fine.welded.point_of_vertex]
    )


def _reshaping(found: Correspondence, vertices: np.ndarray) -> float:
    """How unevenly the target's regions grow and shrink if it is given these vertices."""
    ready, used = found.overlay.prepared[1], found.overlay.leaders
    level, triangles = ready.hierarchy.medium, ready.welded.triangles
    cells = level.cells_of(ready.detailed.fine)[triangles[:, 0]]
    before, after = (
        level.blurred(np.bincount(cells, geometry.length(areas), len(level)), 3) + 1e-300
        for areas in (
            geometry.area_vectors(one[used], triangles) for one in (found.target.vertices, vertices)
        )
    )
    growth = np.log(after / before) / 2
    growth -= np.average(growth, weights=level.weights)
    return float(np.sqrt(np.average(growth**2, weights=level.weights)))


def _turned_like_source(found: Correspondence) -> np.ndarray:
    """The target's vertices, with each edge turned as the pose requires and as long as it was."""
    surface, vertices = found.overlay.target_surface, found.target.vertices
    fine, points = found.overlay.prepared[1].detailed.fine, vertices[found.overlay.leaders]
    motions = PointPairs(found, backward=True).fitted(TURNING).outer_motions(fine)[: len(points)]
    turns, solve = nearest_rotations(motions[:, :3]), Poisson(surface, UNHELD)
    along = (solve.means @ turns.reshape(-1, 9)).reshape(-1, 3, 3)
    posed = solve(turned(solve.differences @ points, along), moved(points, motions))
    rows = surface.point_of_vertex
    return posed[rows] + turned(vertices - points[rows], turns[rows])

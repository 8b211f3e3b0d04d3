"""Shape, both ways: the source wrapped onto the target, and the target in the source's pose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.maps.correspondence import Correspondence, moved
from shapecore.progress import Progress, stage
from shapecore.registration.from_map import POSING, PointPairs
from shapecore.registration.icp import Stage, register
from shapecore.registration.solver import DeformationGraph, Elasticity
from shapecore.surface import geometry, motions
from shapecore.surface.mesh import Mesh
from shapecore.transfer.placement import plainest
from shapecore.transfer.wrapping import wrapped

# Meshes this close in one pose, over the root of the area, are of one build; at twice the gap
# they are of two.
SAME_BUILD = 0.002
FOLLOWING = Elasticity(0.008, 0.3)


def wrapped_source(found: Correspondence, held: ArrayLike | None = None) -> np.ndarray:
    """(source vertices, 3) on the target's surface.

    What the target lacks, such as the inside of a mouth, keeps its shape and comes along. So does
    a vertex that `held`, from 0 to 1 for each, holds out. Raises TransferError for a wrong count.
    """
    if held is None and _same_connectivity(found):
        return found.target.vertices[vertex_order(found)]
    held = (
        np.zeros(len(found.source.vertices)) if held is None else found.source_values(held, "point")
    )
    return wrapped(found, np.clip(held, 0, 1).astype(float))


def reposed_target(found: Correspondence) -> np.ndarray:
    """(target vertices, 3) in the source's pose and place, with the target's own detail."""
    if _same_connectivity(found):
        return found.source.vertices[np.argsort(vertex_order(found))]
    pairs = PointPairs(found, backward=True)
    deformation, level = pairs.fitted(POSING), pairs.level
    # Turning alone leaves creases at joints, and fingers as they were. If both meshes are of one
    # build, the source shows how those look in its pose.
    anchors, pose = pairs.anchors(level), deformation.posed(level)
    heights = geometry.dot(anchors.springs(pose, 1).offsets, pose.normals[pairs.cells])
    likeness = np.clip(2 - np.average(np.abs(heights), weights=pairs.weights) / SAME_BUILD, 0, 1)
    if likeness:
        anchors = replace(anchors, weights=likeness**2 * pairs.weights)
        graph = DeformationGraph(pairs.hierarchy.detail_nodes)
        deformation = register(deformation, [Stage(graph, [anchors], FOLLOWING, [0.02] * 4)])
    fine = pairs.hierarchy.surface.fine
    return motions.moved(
        found.target.vertices, deformation.outer_motions(fine)[fine.welded.point_of_vertex]
    )


def vertex_order(found: Correspondence) -> np.ndarray:
    """(source vertices,) the target vertex that is each, for meshes of equal connectivity."""
    if not _same_connectivity(found):
        raise TransferError(
            "The vertex order can only be restored between meshes with the same faces. "
            "Wrap the source onto the target instead."
        )
    used = np.unique(found.target.corner_vertices)
    order = np.full(len(found.source.vertices), -1)
    order[found.overlay.twin_vertices[used]] = used
    # Vertices without faces have nothing to be told apart by.
    order[order < 0] = np.setdiff1d(np.arange(len(order)), used)
    return order


def reordered_target(found: Correspondence) -> Mesh:
    """The target's shape, with its vertices and faces numbered as the source's."""
    return moved(found.source, found.target.vertices[vertex_order(found)])


def reshape_each(
    matches: Sequence[tuple[Correspondence, Sequence[np.ndarray]]],
    wrap: bool,
    held: np.ndarray | None = None,
    progress: Progress | None = None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each match, the wrapped source or the re-posed target, and where the target stands.

    That is the first of the placements given which fits, or else the best similarity.
    """
    results = []
    for number, (found, usual) in enumerate(matches):
        stage(progress)(number / len(matches), "Wrapping" if wrap else "Posing")
        points = wrapped_source(found, held) if wrap else reposed_target(found)
        results.append((points, plainest(found, usual)))
    return results


def _same_connectivity(found: Correspondence) -> bool:
    source, target = found.source, found.target
    if source.vertices.shape != target.vertices.shape or not found.exact:
        return False
    used = np.unique(target.corner_vertices)
    one_to_one = len(np.unique(found.overlay.twin_vertices[used])) == len(used)
    return one_to_one and len(source.face_sizes) == len(target.face_sizes)

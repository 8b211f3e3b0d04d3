"""Shape, both ways: the source wrapped onto the target, and the target in the source's pose."""

from collections.abc import Sequence

import numpy as np

from shapecore.errors import TransferError
from shapecore.maps.correspondence import Correspondence, moved
from shapecore.progress import Progress, stage
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import turned
from shapecore.surface.points import SurfacePoints
from shapecore.transfer.deformation import Deformation
from shapecore.transfer.placement import Placement, plainest

# Sizes are shares of the root of the area. A re-posed target keeps its own features up to the
# first size, and at joints up to the second; more keeps its build, and less the source's pose.
OWN_BUILD = 0.08
OWN_DETAIL = 0.005
FINE_NODES = 6000
# Meshes this close in one pose are of one build; at twice the gap they are of two.
SAME_BUILD = 0.003
# In radians: rotations that differ this much around a vertex make it part of a joint.
JOINT_BEND = 0.12


def wrapped_source(found: Correspondence) -> np.ndarray:
    """(source vertices, 3) on the target's surface.

    What the target lacks, such as the inside of a mouth, keeps its shape and comes along.
    """
    if _same_connectivity(found):
        return found.target.vertices[vertex_order(found)]
    overlay, surface = found.overlay, found.overlay.target_surface
    sides = geometry.edge_keys(geometry.half_edges(surface.triangles))
    intact = np.isin(sides, geometry.edge_keys(overlay.intact_edges)).reshape(-1, 3).all(axis=1)
    triangles = overlay.leaders[surface.triangles[intact] if intact.any() else surface.triangles]
    laid = overlay.positions(overlay.vertices)
    rows, barycentric, gaps = SurfaceLocator(laid, triangles).closest(found.source.vertices)
    points = SurfacePoints(rows, barycentric)
    # A gap smaller than the target's faces is only their flatness, and is closed.
    corners = laid[triangles[rows]]
    sizes = geometry.length(corners - np.roll(corners, 1, axis=1)).mean(axis=1)
    kept = np.clip(2 * gaps / np.maximum(sizes, np.finfo(np.float32).tiny) - 1, 0, 1)
    lifts = (found.source.vertices - points.read(triangles, laid)) * kept[:, None]
    frames = points.read(triangles, Deformation(found).frames)
    return points.read(triangles, found.target.vertices) + turned(lifts, frames)


def reposed_target(found: Correspondence) -> np.ndarray:
    """(target vertices, 3) in the source's pose and place, with the target's own detail."""
    if _same_connectivity(found):
        return found.source.vertices[np.argsort(vertex_order(found))]
    deformation = Deformation(found)
    points = deformation.undone(OWN_BUILD)
    # Turning alone leaves creases at joints, and fingers as they were. If both meshes are of one
    # build, the source shows how those look in its pose.
    nearly = found.in_pose(target=points)
    likeness = np.clip(2 - _usual_gap(nearly) / SAME_BUILD, 0, 1)
    if not likeness:
        return points
    closer = Deformation(nearly, FINE_NODES).undone(OWN_DETAIL)
    shares = likeness * np.minimum(deformation.bending / JOINT_BEND, 1) ** 2
    return points + (closer - points) * shares[:, None]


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
    matches: Sequence[tuple[Correspondence, Sequence[Placement]]],
    wrap: bool,
    progress: Progress | None = None,
) -> list[tuple[np.ndarray, Placement]]:
    """For each match, the wrapped source or the re-posed target, and where the target stands.

    That is the first of the placements given which fits, or else the best similarity.
    """
    results = []
    for number, (found, usual) in enumerate(matches):
        stage(progress)(number / len(matches), "Wrapping" if wrap else "Posing")
        points = wrapped_source(found) if wrap else reposed_target(found)
        results.append((points, plainest(found, usual, Deformation(found).whole)))
    return results


def _usual_gap(found: Correspondence) -> float:
    """How far the target lies above or below the source, over the root of the area."""
    overlay, surface = found.overlay, found.overlay.target_surface
    gaps = overlay.positions(overlay.vertices) - found.target.vertices
    heights = np.abs(geometry.dot(gaps[overlay.leaders], surface.normals))
    return float(surface.areas @ heights / surface.scale)


def _same_connectivity(found: Correspondence) -> bool:
    source, target = found.source, found.target
    if source.vertices.shape != target.vertices.shape or not found.exact:
        return False
    used = np.unique(target.corner_vertices)
    one_to_one = len(np.unique(found.overlay.twin_vertices[used])) == len(used)
    return one_to_one and len(source.face_sizes) == len(target.face_sizes)

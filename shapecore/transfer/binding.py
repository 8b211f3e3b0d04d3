"""Where the target must rest for the source's armature to animate it."""

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.motions import inverted, moved
from shapecore.transfer.placement import misfits, plainest
from shapecore.transfer.shape import reposed_target
from shapecore.transfer.skinning import unskinned

# Two meshes are in one pose if nearly all of them is this close, over the root of the area.
# More would spare the target's shape in more cases, and put its joints further from the bones.
SAME_POSE = 0.04
NEARLY_ALL = 0.98
# Over the root of the source's area: what is worn comes at least this near to it somewhere.
WORN = 0.08


def lies_on_source(found: Correspondence) -> bool:
    """Whether the target, as it stands, is a copy of the source in place or is worn by it.

    Its matches are then about as near as any point of the source, so the same bones can move it.
    """
    matched, nearest = _gaps(found)
    if nearest.min() > WORN:
        return False
    return bool(np.quantile(matched - 1.5 * nearest, NEARLY_ALL) < SAME_POSE)


def is_in_present_pose(resting: Correspondence, posed: Correspondence) -> bool:
    """Whether the target stands nearer to the source as it is now than to the source at rest."""
    return bool(_gaps(posed)[0].mean() < _gaps(resting)[0].mean() - 1e-6)


def resting_target(
    resting: Correspondence, posed: Correspondence, skin: np.ndarray, bend: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The target's vertices in the rest pose, and the part of that move which is only placement.

    `resting` and `posed` have the source at rest and as it is now. `skin`, (target vertices, 4, 4),
    is what the armature now does to each vertex. A target in either pose keeps its shape exactly.
    Only with `bend` is one that stands elsewhere moved onto the source, and bent if need be.
    """
    vertices = resting.target.vertices
    if not bend:
        is_posed = is_in_present_pose(resting, posed)
        return unskinned(vertices, skin) if is_posed else vertices, np.eye(4, 3)
    (rest_misfit, at_rest), (posed_misfit, in_pose) = _fit(resting), _fit(posed)
    if min(rest_misfit, posed_misfit) > SAME_POSE:
        return reposed_target(resting), at_rest
    if rest_misfit <= posed_misfit:
        return moved(vertices, at_rest), at_rest
    return unskinned(moved(vertices, in_pose), skin), in_pose


def _gaps(found: Correspondence) -> tuple[np.ndarray, np.ndarray]:
    """How far some target vertices are from their matches, and from the nearest of the source."""
    source = found.source
    size = np.sqrt(geometry.length(geometry.area_vectors(source.vertices, source.triangles)).sum())
    rows = found.target.corner_vertices[:: len(found.target.corner_vertices) // 3000 + 1]
    corners = source.vertices[source.triangles[found.faces[rows]]]
    here, there = (
        found.target.vertices[rows],
        np.einsum("ij,ijk->ik", found.barycentric[rows], corners),
    )
    tree = KDTree(np.r_[source.vertices, there], balanced_tree=False)
    return geometry.length(there - here) / size, tree.query(here)[0] / size


def _fit(found: Correspondence) -> tuple[float, np.ndarray]:
    """How far the two poses differ, and the placement that lays the target on the source."""
    placement = plainest(found, [np.eye(4, 3)])
    return float(np.quantile(misfits(found, placement), NEARLY_ALL)), inverted(placement)

"""A match with a remeshed copy of the source, moved onto the mesh that holds the layers."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.surface.mesh import Mesh

# A copy has this share of its vertices within this share of the root of its area, or one edge.
MOST, NEAR = 0.8, 0.02
SAMPLES = 1000


def lies_on(copy: Mesh, original: Mesh) -> bool:
    """Whether `copy` is the surface of `original` with other faces."""
    triangles = copy.triangles[:: len(copy.triangles) // SAMPLES + 1]
    locator = SurfaceLocator(original.vertices, original.triangles)
    gaps = locator.closest(copy.vertices[triangles[:, 0]])[2]
    areas = geometry.length(geometry.area_vectors(copy.vertices, copy.triangles))
    return bool(np.quantile(gaps, MOST) <= max(NEAR * np.sqrt(areas.sum()), np.sqrt(areas.mean())))


def fills_holes(whole: Mesh, shown: Mesh) -> bool:
    """Whether `whole` adds to the loose parts of `shown`, and not only further ones beside them."""
    parts = geometry.components(geometry.half_edges(whole.triangles), len(whole.vertices))[1]
    kept = KDTree(whole.vertices, balanced_tree=False).query(shown.vertices)[1]
    is_touched = np.bincount(parts[kept], minlength=parts.max() + 1) > 0
    return bool(is_touched[parts[whole.triangles[:, 0]]].sum() > len(shown.triangles))


def matched_beneath(found: Correspondence, original: Mesh) -> Correspondence:
    """The target's correspondence with `original`, on which `found.source` lies."""
    if found.part_of:
        return matched_beneath(found.part_of[0], original).onto(found.target, found.part_of[1])
    locator = SurfaceLocator(original.vertices, original.triangles)
    faces, barycentric, _ = locator.closest(found.transfer(found.source.vertices))
    return replace(found, source=original, faces=faces, barycentric=barycentric, alternatives=())

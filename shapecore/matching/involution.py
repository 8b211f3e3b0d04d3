"""Making a match of a mesh to itself its own inverse."""

from dataclasses import replace

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.closest import Walker

# Doubt is compared over this many rings of the detail level, and to this power.
DOUBT_RINGS, DECISIVENESS = 6, 4
ROUNDS = 3
# At unit area: a vertex that comes home this far off has half its confidence.
HALVING_MISS = 0.03


def mutual(twins: np.ndarray, places: np.ndarray | None = None) -> np.ndarray:
    """`twins`, with -1 for each that is not its twin's twin. Those of equal `places` are one."""
    places = np.arange(len(twins)) if places is None else places
    is_mutual = (twins >= 0) & (twins[twins] >= 0) & (places[twins[twins]] == places)
    return np.where(is_mutual, twins, -1)


def made_mutual(found: Correspondence) -> Correspondence:
    """Each side was fitted to the other. Where the two fits disagree, the surer one prevails."""
    ready = found.overlay.prepared[1]
    mesh, welded, surface = ready.mesh, ready.welded, ready.detailed
    joints = welded.point_of_vertex[mesh.triangles]
    walker, points = Walker(mesh.vertices, mesh.triangles, joints), found.overlay.vertices
    detail, fine = surface.detail, surface.fine
    sureness = found.confidence[fine.vertices_near(fine.cells_of(detail))]
    doubts = detail.blurred(1.03 / (sureness + 0.02) - 1, DOUBT_RINGS)
    doubts = detail.prolong(doubts, fine)[welded.point_of_vertex] ** DECISIVENESS
    shares = doubts / (doubts + points.read(mesh.triangles, doubts))
    for _ in range(ROUNDS):
        images = points.read(mesh.triangles, mesh.vertices)
        # The point whose image a vertex is. A walk finds it on the right finger.
        back = Walker(images, mesh.triangles, joints).towards(mesh.vertices, points.triangles)[0]
        goals = images + shares[:, None] * (back.read(mesh.triangles, mesh.vertices) - images)
        points = walker.towards(goals, np.where(shares > 0.5, back.triangles, points.triangles))[0]
        shares = np.full(len(shares), 0.5)
    homes = points.read(mesh.triangles, points.read(mesh.triangles, mesh.vertices))
    misses = geometry.length(homes - mesh.vertices) / (HALVING_MISS * welded.scale)
    return replace(
        found,
        faces=points.triangles,
        barycentric=points.barycentric,
        confidence=found.confidence / (1 + misses**2),
    )

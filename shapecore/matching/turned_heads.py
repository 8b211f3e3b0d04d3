"""Landmarks for a head that a symmetry has mirrored in the wrong plane.

A turned head needs twice that turn to lie on its own image, and a fit would rather leave it as it
is, face on ear. But a head is rigid, so it keeps a plane of symmetry of its own.
"""

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import limbs, planes
from shapecore.matching.planes import Plane
from shapecore.surface import geodesics, geometry
from shapecore.surface.welding import WeldedSurface

# All at unit area. A head is what lies this near to a tip, if this share of it maps into itself.
HEAD, OWN = 0.2, 0.35
# A tail has less area there. It is round, so it would pass for symmetric in the plane of its bend.
LEAST_AREA = 0.055
# The match is corrected if it is this far from the head's own reflection.
ASTRAY = 0.04
# The head's plane counts if it leaves less than this share of the gap that the match's does.
TRUER = 0.5
PROBES, CANDIDATES, SETTLED, LANDMARKS = 100, 300, 4, 4
# In comparing points, a normal counts as this length.
NORMAL_LENGTH = 0.03


def head_landmarks(found: Correspondence) -> np.ndarray:
    """(p, 2) twin vertices on each head that `found`, from a mesh to itself, has wrong."""
    ready = found.overlay.prepared[1]
    mesh, welded, surface = ready.mesh, ready.welded, ready.detailed
    detail, fine, medium = surface.detail, surface.fine, ready.hierarchy.medium
    vertices = fine.vertices_near(fine.cells_of(detail))
    partners = found.overlay.vertices[vertices]
    landed = surface.detail_of_vertex[partners.nearest(mesh.triangles)]
    images = partners.read(mesh.triangles, welded.points[welded.point_of_vertex])
    tips, twins = detail.cells_of(medium)[limbs.tips(medium, limbs.TIPS)], [np.empty((0, 2), int)]
    is_free = np.ones(len(detail), bool)
    for depths in geodesics.distances(detail.graph, tips):
        head = np.flatnonzero((depths < HEAD) & is_free)
        if detail.areas[head].sum() < LEAST_AREA or np.mean(depths[landed[head]] < HEAD) < OWN:
            continue
        is_free[head] = False
        points = welded.point_of_vertex[vertices[head]]
        probes = points[:: len(points) // PROBES + 1]
        present = planes.plane_between(welded.points[points], images[head], detail.areas[head])
        # The tip may be an ear, whose twin is further off.
        around = welded.point_of_vertex[vertices[depths < 2 * HEAD]]
        guesses = [present, *_voted(welded, probes, around)]
        (_, gap), *others = planes.settled_planes(welded, guesses, welded.points[probes])
        plane, least = min(others, key=lambda one: one[1], default=(present, np.inf))
        truer = plane.reflected(welded.points[points])
        astray = geometry.length(truer - images[head])
        if least < min(TRUER * gap, planes.ON_SURFACE) and astray.mean() > ASTRAY:
            chosen = _spread(truer, int(astray.argmax()))
            opposite = KDTree(welded.points).query(truer[chosen])[1]
            twins.append(np.c_[found.overlay.leaders[opposite], vertices[head[chosen]]])
    return np.concatenate(twins)


def _voted(welded: WeldedSurface, probes: np.ndarray, around: np.ndarray) -> list[Plane]:
    """The planes that best reflect the points `probes` onto those `around` (Mitra et al. 2006).

    Each candidate swaps two of the probes, and their normals.
    """
    points, normals = welded.points[probes], NORMAL_LENGTH * welded.normals[probes]
    one, other = np.triu_indices(len(points), 1)
    middles, across = (points[one] + points[other]) / 2, points[one] - points[other]
    ways = geometry.unit(across)
    misses = geometry.length(Plane(np.zeros(3), ways).reflected(normals[one]) - normals[other])
    # Two near points tell a direction poorly.
    rows = np.argsort(misses / NORMAL_LENGTH + 0.01 / (geometry.length(across) + 1e-9))[:CANDIDATES]
    places = Plane(middles[rows, None], ways[rows, None]).reflected(points)
    facings = Plane(np.zeros(3), ways[rows, None]).reflected(normals)
    tree = KDTree(np.c_[welded.points[around], NORMAL_LENGTH * welded.normals[around]])
    gaps = tree.query(np.concatenate([places, facings], axis=2))[0].mean(axis=1)
    return [Plane(middles[row], ways[row]) for row in rows[np.argsort(gaps)[:SETTLED]]]


def _spread(points: np.ndarray, first: int) -> list[int]:
    """A few of `points`, by farthest point sampling."""
    chosen = [first]
    for _ in range(LANDMARKS - 1):
        chosen.append(int(geometry.length(points[:, None] - points[chosen]).min(axis=1).argmax()))
    return chosen

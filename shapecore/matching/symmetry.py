"""A mesh's left and right, as a match of the mesh to its own mirror image."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from shapecore.errors import LandmarkError
from shapecore.maps.correspondence import Correspondence
from shapecore.maps.overlay import TORN_STRETCH
from shapecore.matching import exact, planes
from shapecore.matching.hints import Landmarks, Pins, checked_landmarks
from shapecore.matching.involution import made_mutual, mutual
from shapecore.matching.match import fitted_match, mirror_image
from shapecore.matching.problem import Problem
from shapecore.matching.side_names import twin_name
from shapecore.matching.turned_heads import head_landmarks
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.threads import one_blas_thread

# All at unit area. How far the artist's twins may lie from each other's image.
TWIN_SLACK = 0.1
# An image lies on the surface if it is this near, plus this share of the edges there.
GAP, SAG = 0.001, 0.15
# A plane is trusted if less area than this has no image. One bent finger must be too much.
STRAY_AREA = 0.002
# A patch of twin vertices that is smaller than this may be one by chance.
CHANCE_AREA = 0.05

DOUBT = (
    "The two sides differ too much to be sure which parts are twins. "
    "Add landmarks on both, named like hand.L and hand.R."
)


def symmetry(
    mesh: AnyMesh,
    landmarks: Landmarks | None = None,
    progress: Progress | None = None,
) -> Correspondence:
    """For each vertex of `mesh`, the point opposite it, in any pose and triangulation.

    It is exact where the faces or the vertices are symmetric, and is not `trusted` if the shape may
    have no two sides. Twins among `landmarks`, such as "ear.L" and "ear.R", guide it.

    Raises MeshError for a mesh with no surface, and LandmarkError for twins that cannot be met.
    """
    ready, report = as_prepared(mesh), stage(progress)
    marks = landmarks or {}
    twins = {
        name: (at, marks[twin])
        for name, at in marks.items()
        if (twin := twin_name(name)) and twin in marks
    }
    pins = checked_landmarks(twins, ready, ready)
    with one_blas_thread():
        report(0, "Finding left and right")
        found = _symmetry(ready, pins, stage(progress, 0.15, 0.95))
    report(1, "Finding left and right")
    reason = "" if found.trusted else DOUBT
    return replace(found, source=ready.mesh, reason=reason, prepared=(ready, ready))


def _symmetry(ready: PreparedMesh, pins: Pins, progress: Progress) -> Correspondence:
    mesh, points, plane = ready.mesh, ready.welded.point_of_vertex, _plane(ready, pins)
    in_space = _twins_in_space(ready, plane)
    if in_space.min() >= 0:
        return Correspondence.from_vertices(mesh, mesh, in_space)

    reflection = cache(lambda: _reflected(ready, plane) if plane else None)

    @cache
    def fitted() -> Correspondence:
        reflected = reflection()
        if reflected and reflected.trusted:
            return reflected
        return made_mutual(_searched(ready, pins, reflected, progress))

    vertices = mutual(exact.same_vertices(ready, ready, fitted, mirrored=True), points)
    here, there = pins.pairs[vertices[pins.pairs[:, 1]] >= 0].T
    misses = geometry.length(mesh.vertices[vertices[there]] - mesh.vertices[here])
    if (misses > TWIN_SLACK * ready.welded.scale).any():
        return fitted()
    if (vertices.min() < 0 or ready.welded.parts.any()) and (plane or fitted().trusted):
        vertices = _without_chance(vertices, ready, reflection() or fitted())
    vertices = np.where(vertices < 0, in_space, vertices)
    return exact.laid_over(ready, ready, mutual(vertices, points), fitted)


def _searched(
    ready: PreparedMesh, pins: Pins, start: Correspondence | None, progress: Progress
) -> Correspondence:
    """The match to the mirror image, found again with landmarks if it has a head wrong."""

    def matched(pins: Pins, start: Correspondence | None, progress: Progress) -> Correspondence:
        problem = Problem(ready.remembered(mirror_image), ready, pins, unmirrored=ready)
        found = fitted_match(problem, start, True, progress)
        return replace(found, source=ready.mesh, prepared=(ready, ready))

    found = matched(pins, start, stage(progress, 0, 0.7))
    if not found.trusted or not len(twins := head_landmarks(found)):
        return found
    try:
        more = checked_landmarks(np.r_[pins.pairs, twins], ready, ready)
        return matched(more, None, stage(progress, 0.7, 1))
    except LandmarkError:
        # The artist's landmarks contradict these, and they know better.
        return found


def _without_chance(twins: np.ndarray, ready: PreparedMesh, rough: Correspondence) -> np.ndarray:
    """`twins`, without small patches that are only their own image, as a sword or a thigh is."""
    welded, vertices = ready.welded, ready.mesh.vertices
    points = welded.point_of_vertex
    partners = np.full(len(welded.points), -1)
    partners[points[twins >= 0]] = points[twins[twins >= 0]]
    edges = welded.edges[(partners[welded.edges] >= 0).all(axis=1)]
    here, there = (
        geometry.length(geometry.edge_vectors(welded.points, ends))
        for ends in (edges, partners[edges])
    )
    patches = geometry.components(edges[there < TORN_STRETCH * here], len(partners))[1]
    is_small = np.bincount(patches, welded.areas) < CHANCE_AREA
    apart = geometry.length(rough.transfer(vertices) - vertices[twins]) / welded.scale
    is_astray = np.bincount(patches[points], np.sign(apart - exact.ASTRAY / 2)) > 0
    is_own = np.bincount(patches, np.where(patches[partners] == patches, 1, -1)) > 0
    return np.where((is_small & is_own & is_astray)[patches[points]], -1, twins)


def _plane(ready: PreparedMesh, pins: Pins) -> planes.Plane | None:
    """The first plane of symmetry that the landmarks allow, unless a later one is much truer."""
    welded, (here, there) = ready.welded, ready.mesh.vertices[pins.pairs.T]
    best, least = None, np.inf
    for plane, gap in planes.mirror_planes(welded, planes.likely_planes(welded)):
        misses = geometry.length(plane.reflected(here) - there) / welded.scale
        if gap < least / 2 and (misses < TWIN_SLACK).all():
            best, least = plane, gap
        if least < planes.SAME_PLACE:
            break
    return best


def _twins_in_space(ready: PreparedMesh, plane: planes.Plane | None) -> np.ndarray:
    """For each vertex, the one vertex at its image, or -1."""
    vertices = ready.mesh.vertices
    if plane is None:
        return np.full(len(vertices), -1)
    tree = KDTree(vertices, balanced_tree=False, compact_nodes=False)
    reach = planes.SAME_PLACE * ready.welded.scale
    twins = tree.query(plane.reflected(vertices), distance_upper_bound=reach)[1]
    is_used = np.bincount(ready.mesh.corner_vertices, minlength=len(vertices) + 1) > 0
    twins[~is_used[twins]] = -1
    return mutual(twins)


def _reflected(ready: PreparedMesh, plane: planes.Plane) -> Correspondence:
    """The closest point to each vertex's image. It is trusted if all images lie on the surface."""
    mesh, welded = ready.mesh, ready.welded
    images = plane.reflected(mesh.vertices)
    faces, barycentric, gaps = SurfaceLocator(mesh.vertices, mesh.triangles).closest(images)
    sizes = np.sqrt(welded.areas)[welded.point_of_vertex]
    sizes = np.maximum(sizes, sizes[mesh.triangles[faces]].mean(axis=1))
    misfits = gaps / welded.scale / (GAP + SAG * sizes)
    strays = np.unique(welded.point_of_vertex[misfits > 1])
    is_whole = bool(welded.areas[strays].sum() < STRAY_AREA)
    return Correspondence(mesh, mesh, faces, barycentric, 1 / (1 + (misfits / 2) ** 4), is_whole)

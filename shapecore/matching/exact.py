"""The exact match wherever two meshes have the same faces, in any pose and vertex order."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import region_growing
from shapecore.matching.corner_graph import (
    DISTINCTIVE_CORNERS,
    CornerGraph,
    corner_graph,
    corner_vertices,
    inward_faces,
)
from shapecore.matching.like_parts import Pairing, best_pairing
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry

# Welding joins a few more vertices in one pose than in another, where open edges happen to touch.
WELD_SLACK = 1.05
# A pose changes a primitive's edge lengths by less than this, and sculpting it by more.
POSE_STRAIN = 0.2
# Faces that agree over less than this share of either mesh are stock parts, such as eyeballs.
LEAST_SHARE = 0.25
# With this share of the target exact, the match is trusted whatever the fit thought.
DECISIVE_SHARE = 0.75
# At unit area: a fit this far from the exact match beside it has gone astray there.
ASTRAY = 0.05


def same_vertices(
    source: PreparedMesh, target: PreparedMesh, rough: Callable[[], Correspondence], mirrored: bool
) -> np.ndarray:
    """For each target vertex, the source vertex that it is, or -1 where the faces do not agree.

    With `mirrored` the source is reflected here, so one mesh on both sides gives its symmetry.
    `rough` is a match of the same two, and is called only if a symmetry leaves a choice.
    """
    here, there = source.mesh, target.mesh
    if not mirrored and numbered_alike(source, target) and _wound_alike(source, target):
        return _with_strays(target, np.arange(len(there.vertices)))
    vertices = np.full(len(there.vertices), -1)
    attachment = _attachment(source, target, mirrored)
    if attachment is None:
        return vertices
    theirs, ours, attached, is_fixed = attachment
    is_proven = is_fixed | (attached >= 0) & ours.is_distinctive[ours.patches]
    # A pose or an added part changes the area, so the edges give the scale.
    rows = is_proven if is_proven.any() else attached >= 0
    rows = rows & (theirs.following[attached] == attached[ours.following]) & (ours.lengths > 0)
    if not rows.any():
        return vertices
    scale = np.median(theirs.lengths[attached[rows]] / ours.lengths[rows])
    ours = ours.scaled(scale if is_proven.any() or attached.min() < 0 else 1)

    def rough_places() -> np.ndarray:
        places = np.zeros(here.vertices.shape)
        places[here.corner_vertices] = theirs.points[theirs.vertices]
        return rough().transfer(places)[there.corner_vertices]

    pairing = best_pairing(theirs, ours, attached, is_fixed, rough_places)
    corners = _believable(pairing, ours, is_proven)
    paired = np.flatnonzero(corners >= 0)
    if max(_share(ours, paired), _share(theirs, corners[paired])) >= LEAST_SHARE:
        vertices[there.corner_vertices[paired]] = here.corner_vertices[corners[paired]]
    return _with_strays(target, vertices)


def laid_over(
    source: PreparedMesh,
    target: PreparedMesh,
    vertices: np.ndarray,
    rough: Callable[[], Correspondence],
) -> Correspondence:
    """The match that is exact at `vertices`, from `same_vertices`, and `rough` elsewhere."""
    is_exact = vertices >= 0
    if not is_exact.any():
        return rough()
    exact = Correspondence.from_vertices(source.mesh, target.mesh, vertices)
    if is_exact.all():
        return exact
    fitted, points = rough(), source.welded.points[source.welded.point_of_vertex]
    is_astray = geometry.length(fitted.transfer(points) - points[vertices]) > ASTRAY
    beside = KDTree(target.mesh.vertices[is_exact]).query(target.mesh.vertices[~is_exact])[1]
    exact.faces[~is_exact] = fitted.faces[~is_exact]
    exact.barycentric[~is_exact] = fitted.barycentric[~is_exact]
    exact.confidence[~is_exact] = fitted.confidence[~is_exact] * ~is_astray[is_exact][beside]
    welded = target.welded
    if welded.areas[np.unique(welded.point_of_vertex[is_exact])].sum() >= DECISIVE_SHARE:
        return exact
    rows = {name: getattr(exact, name) for name in ("faces", "barycentric", "confidence")}
    if fitted.trusted and is_astray[is_exact].mean() > 0.5:
        reason = "Part of the target has the source's own faces, but the rest fits elsewhere."
        return replace(exact, trusted=False, reason=f"{reason} Add a landmark on the rest.")
    return replace(fitted, **rows)


def numbered_alike(one: PreparedMesh, other: PreparedMesh) -> bool:
    """Whether the two are one mesh in two poses, with its vertices in one order.

    Either may have some faces, or all, cut into triangles.
    """
    if len(one.mesh.vertices) != len(other.mesh.vertices):
        return False
    # Any two soups of as many loose triangles have equal faces, so their seams must agree too.
    seams = np.unique(geometry.pair_keys(one.welded.point_of_vertex, other.welded.point_of_vertex))
    if len(seams) > WELD_SLACK * min(len(one.welded.points), len(other.welded.points)):
        return False
    one, other = sorted((one, other), key=lambda ready: len(ready.mesh.corner_vertices))
    graph, cut = (corner_graph(ready, False, False, False) for ready in (one, other))
    if one.mesh.topology_fingerprint != other.mesh.topology_fingerprint and (
        len(one.mesh.triangles) != len(other.mesh.triangles)
        or not np.isin(geometry.edge_keys(graph.edges), geometry.edge_keys(cut.edges)).all()
    ):
        return False
    changes = geometry.length(geometry.edge_vectors(cut.points, graph.edges)) - graph.lengths
    if changes @ changes < POSE_STRAIN**2 * (graph.lengths @ graph.lengths):
        return True
    graph = corner_graph(one, True, True, False)
    return _share(graph, graph.is_distinctive[graph.patches]) >= LEAST_SHARE


def _wound_alike(source: PreparedMesh, target: PreparedMesh) -> bool:
    """False for a mirror image, whose faces are the same but inside out."""
    inward = [inward_faces(ready)[ready.mesh.triangle_faces] for ready in (source, target)]
    return bool(abs(inward[0].mean() - inward[1].mean()) < 0.5)


def _attachment(
    source: PreparedMesh, target: PreparedMesh, mirrored: bool
) -> tuple[CornerGraph, CornerGraph, np.ndarray, np.ndarray] | None:
    """Both graphs, and the arguments `attached` and `is_fixed` of `best_pairing`."""
    # Seams may meet in one pose only, and an open sheet has no sure outside.
    for outward in (True, False):
        for welded in (True, False):
            if np.array_equal(_valences(source, welded), _valences(target, welded)):
                theirs = corner_graph(source, welded, outward, mirrored)
                ours = corner_graph(target, welded, outward, False)
                # Loose faces can be paired whatever shapes they make up.
                is_soup = not welded and len(ours.sizes) > len(target.mesh.face_sizes) / 4
                if not is_soup and ours.has_all_symmetries.all():
                    attached = _whole_patches(theirs, ours)
                    if attached.min() >= 0:
                        return theirs, ours, attached, np.zeros(len(attached), bool)
    if not region_growing.may_share_faces(source, target):
        return None

    theirs, ours = (
        corner_graph(source, True, True, mirrored),
        corner_graph(target, True, True, False),
    )
    attached = _whole_patches(theirs, ours)
    is_fixed = np.zeros(len(attached), bool)
    is_wanted, parts = (attached < 0) | ~ours.has_all_symmetries[ours.patches], target.welded.parts
    wanted_parts = np.bincount(parts[ours.vertices], is_wanted) > 0
    if wanted_parts.any():
        twins, is_sure = region_growing.grown_twins(source, target, wanted_parts, mirrored)
        ends = twins[ours.edges]
        grown = np.where(ends.min(axis=1) >= 0, theirs.corners_along(ends), -1)
        # A corner that starts a new edge still ends an old one.
        old = np.flatnonzero((grown >= 0) & (grown[ours.following] < 0))
        grown[ours.following[old]] = theirs.following[grown[old]]
        rows = is_wanted & (grown >= 0)
        attached[rows], is_fixed[rows] = grown[rows], is_sure[ours.vertices[rows]]
    return theirs, ours, attached, is_fixed


def _valences(ready: PreparedMesh, welded: bool) -> np.ndarray:
    """How many vertices have one corner, how many two, and so on."""
    return np.bincount(np.bincount(corner_vertices(ready, welded)))[1:]


def _whole_patches(source: CornerGraph, target: CornerGraph) -> np.ndarray:
    """For each target corner, its corner on a source patch of the same connectivity, or -1."""
    attached = np.full(len(target.vertices), -1)
    if np.isin(target.sizes, source.sizes).any():
        for code in target.like_patches.keys() & source.like_patches.keys():
            attached[target.like_patches[code][:, 0]] = source.like_patches[code][0, 0]
    return attached


def _believable(pairing: Pairing, target: CornerGraph, is_proven: np.ndarray) -> np.ndarray:
    """The pairing's corners, without the patches that only share a primitive's connectivity."""
    if pairing.corners.min() >= 0 and _share(target, is_proven) >= LEAST_SHARE:
        return pairing.corners
    radii = np.sqrt(np.bincount(target.patches, target.lengths**2))
    # The fewer edges a patch has, the likelier it is that they agree by chance.
    most = POSE_STRAIN * np.clip(target.sizes / DISTINCTIVE_CORNERS, 0.1, 1)
    fits = (pairing.strains < most) & (pairing.misses < radii + ASTRAY)
    return np.where(is_proven | fits[target.patches], pairing.corners, -1)


def _share(graph: CornerGraph, corners: np.ndarray) -> float:
    """Roughly the share of the area that these corners have."""
    squares = graph.lengths**2
    is_chosen = np.zeros(len(squares), bool)
    is_chosen[corners] = True
    return float(squares[is_chosen].sum() / squares.sum())


def _with_strays(target: PreparedMesh, vertices: np.ndarray) -> np.ndarray:
    """`vertices`, where those of the target's that have no face go with the nearest that has."""
    points, used = target.welded.point_of_vertex, target.mesh.corner_vertices
    stand_ins = np.empty(len(target.welded.points), np.intp)
    stand_ins[points[used]] = used
    own = stand_ins[points]
    own[used] = used
    return vertices[own]

"""The exact match of two meshes with the same connectivity, in any pose and vertex order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from shapecore.maps.correspondence import Correspondence
from shapecore.matching.corner_graph import CornerGraph, corner_graph, corner_vertices, inward_faces
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry

# A pose hardly changes an edge's length, so that counts this much more than where it seems to be.
LENGTH_WEIGHT = 10.0
# Pairs of like patches times seeds; more than this are left to the general match.
MOST_CHOICES = 20_000_000
# Welding joins a few more vertices in one pose than in another, where open edges happen to touch.
WELD_SLACK = 1.05


@dataclass(frozen=True, eq=False)
class _Alike:
    """Patches with one connectivity. Each row lists a patch's corners in a matching order."""

    source: np.ndarray  # (patches, corners)
    target: np.ndarray  # (patches, seeds, corners)


def numbered_alike(one: PreparedMesh, other: PreparedMesh) -> bool:
    """Whether the two are one mesh in two poses, with its vertices in one order."""
    if one.mesh.topology_fingerprint != other.mesh.topology_fingerprint:
        return False
    # Any two soups of as many loose triangles have equal faces, so their seams must agree too.
    seams = np.unique(geometry.pair_keys(one.welded.point_of_vertex, other.welded.point_of_vertex))
    return len(seams) <= WELD_SLACK * max(len(one.welded.points), len(other.welded.points))


def same_vertices(
    source: PreparedMesh, target: PreparedMesh, rough: Callable[[], Correspondence], mirrored: bool
) -> np.ndarray | None:
    """For each target vertex, the source vertex that it is; None if the connectivity differs.

    `rough` is called only if symmetry or equal parts leave a choice.
    """
    here, there = source.mesh, target.mesh
    if not np.array_equal(np.bincount(here.face_sizes), np.bincount(there.face_sizes)):
        return None
    if (
        numbered_alike(source, target)
        and not mirrored
        and (np.mean(inward_faces(source) == inward_faces(target)) > 0.5)
    ):
        return _without_strays(source, np.arange(len(here.vertices)))
    # Seams may meet in one pose only, and an open sheet has no sure outside.
    for outward in (True,) if mirrored else (True, False):
        for welded in (True, False):
            if not np.array_equal(_valences(source, welded), _valences(target, welded)):
                continue
            graphs = corner_graph(source, welded, outward), corner_graph(target, welded, outward)
            groups = _alike_patches(*graphs)
            if groups is not None:
                corners = _chosen_corners(source, target, graphs, groups, rough)
                vertices = np.zeros(len(there.vertices), np.intp)
                vertices[there.corner_vertices] = here.corner_vertices[corners]
                return _without_strays(target, vertices)
    return None


def _valences(ready: PreparedMesh, welded: bool) -> np.ndarray:
    """How many vertices have one corner, how many two, and so on."""
    return np.bincount(np.bincount(corner_vertices(ready, welded)))[1:]


def _without_strays(target: PreparedMesh, vertices: np.ndarray) -> np.ndarray:
    """`vertices`, where those of the target's that have no face go with the nearest that has."""
    points, used = target.welded.point_of_vertex, target.mesh.corner_vertices
    stand_ins = np.empty(len(target.welded.points), np.intp)
    stand_ins[points[used]] = used
    own = stand_ins[points]
    own[used] = used
    return vertices[own]


def _alike_patches(source: CornerGraph, target: CornerGraph) -> list[_Alike] | None:
    """None unless every patch has a counterpart."""
    if not np.array_equal(np.sort(source.sizes), np.sort(target.sizes)):
        return None
    # A patch's least code over all its seeds is the same for all patches like it.
    walks = [[graph.walk(seeds) for seeds in graph.seeds.T] for graph in (source, target)]
    codes = [np.array([walk.codes for walk in side]) for side in walks]
    orders = [np.array([walk.corners for walk in side]) for side in walks]
    least = [side.min(axis=0) for side in codes]
    if not np.array_equal(np.sort(least[0]), np.sort(least[1])):
        return None
    groups = []
    for code in np.unique(least[0]):
        rows = []
        for graph, own, order, kinds in zip((source, target), codes, orders, least, strict=True):
            patches = np.flatnonzero(kinds == code)
            seeds = np.array(
                [np.resize(np.flatnonzero(own[:, p] == code), len(own)) for p in patches]
            )
            places = graph.starts[patches, None, None] + np.arange(graph.sizes[patches[0]])
            rows.append(order[seeds[:, :, None], places])
        if len(rows[0]) ** 2 * rows[1].shape[1] > MOST_CHOICES:
            return None
        groups.append(_Alike(rows[0][:, 0], rows[1]))
    return groups


def _chosen_corners(
    source: PreparedMesh,
    target: PreparedMesh,
    graphs: tuple[CornerGraph, CornerGraph],
    groups: list[_Alike],
    rough: Callable[[], Correspondence],
) -> np.ndarray:
    """For each target corner, its source corner."""
    corners = np.empty(len(target.mesh.corner_vertices), np.intp)
    traits = None
    for group in groups:
        count, seeds = group.target.shape[:2]
        if count == 1 and (group.target[0, :, 0] == group.target[0, 0, 0]).all():
            corners[group.target[0, 0]] = group.source[0]
            continue
        traits = traits or _traits(source, target, graphs, rough())
        here, there = traits[0][group.source], traits[1][group.target]
        costs = cdist(here.reshape(count, -1), there.reshape(count * seeds, -1), "sqeuclidean")
        costs = costs.reshape(count, count, seeds)
        mine, theirs = linear_sum_assignment(costs.min(axis=2))
        corners[group.target[theirs, costs[mine, theirs].argmin(axis=1)]] = group.source[mine]
    return corners


def _traits(
    source: PreparedMesh,
    target: PreparedMesh,
    graphs: tuple[CornerGraph, CornerGraph],
    rough: Correspondence,
) -> list[np.ndarray]:
    """For each corner of both meshes: where it is or seems to be on the source, and its edge."""
    on_source = source.welded.points[source.welded.point_of_vertex]
    traits = []
    for ready, graph, places in zip(
        (source, target), graphs, (on_source, rough.transfer(on_source)), strict=True
    ):
        vertices = ready.mesh.corner_vertices
        own = ready.welded.points[ready.welded.point_of_vertex[vertices]]
        lengths = geometry.length(own[graph.following] - own)
        traits.append(np.c_[places[vertices], LENGTH_WEIGHT * lengths])
    return traits

"""A mesh's faces as a graph of corners, whose canonical walks show equal connectivity.

One matched corner decides a whole patch: every other follows, by stepping to the next corner of
the face or across its edge.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order

from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.orientation import opposite_half_edges
from shapecore.surface.points import rows_of

# Rounds in which corners learn their surroundings. More leave fewer seeds to try.
ROUNDS = 6
# Corners times seeds. A torus or a tube has a seed for every turn, and not all can be tried.
MOST_VISITS = 4_000_000
# Patches with fewer corners have so few connectivities that unrelated ones share them.
DISTINCTIVE_CORNERS = 100


@dataclass(frozen=True, eq=False)
class CornerGraph:
    points: np.ndarray  # (n, 3)
    vertices: np.ndarray  # each corner's row of `points`, welded or not
    following: np.ndarray  # the next corner round its face

    @cached_property
    def edges(self) -> np.ndarray:
        """(corners, 2) the edge that each corner starts."""
        return np.c_[self.vertices, self.vertices[self.following]]

    @cached_property
    def lengths(self) -> np.ndarray:
        """(corners,) the length of that edge."""
        return geometry.length(geometry.edge_vectors(self.points, self.edges))

    @cached_property
    def across(self) -> np.ndarray:
        """The corner that starts the same edge the other way; itself on a rim or a fan of faces."""
        opposite = opposite_half_edges(self.edges)
        is_paired = (opposite >= 0) & (self.vertices[opposite] != self.vertices)
        return np.where(is_paired, opposite, np.arange(len(opposite)))

    @cached_property
    def patches(self) -> np.ndarray:
        """The patch of each corner."""
        own = np.arange(len(self.vertices))
        return geometry.components(
            np.r_[np.c_[own, self.following], np.c_[own, self.across]], len(own)
        )[1]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.patches)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each patch begins in a walk."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def seeds(self) -> tuple[np.ndarray, np.ndarray]:
        """Each patch's corners of its rarest kind, repeated to fill a row; and how many it has."""
        kinds = hashed(self._valences)
        for _ in range(ROUNDS):
            kinds = hashed(
                kinds, kinds[self.following], kinds[self.across], kinds[self.across[self.following]]
            )
        _, groups, counts = np.unique(
            hashed(kinds, self.patches), return_inverse=True, return_counts=True
        )
        order = np.lexsort((kinds, counts[groups], self.patches))
        choices = counts[groups[order[self.starts]]]
        most = min(choices.max(), MOST_VISITS // len(order) + 1)
        return order[self.starts[:, None] + np.arange(most) % choices[:, None]], choices

    @cached_property
    def like_patches(self) -> dict[int, np.ndarray]:
        """The corners, (patches, symmetries, corners), of the patches with each connectivity.

        Any two rows under one code pair corners so that all faces agree. The codes of different
        meshes can be compared.
        """
        seeds, choices = self.seeds
        orders, codes = map(np.array, zip(*map(self._walk, seeds.T), strict=True))
        # A patch's least code over all its seeds is the same for all patches like it.
        least = codes.min(axis=0)
        is_least = (codes == least) & (np.arange(len(codes))[:, None] < choices)
        symmetries, groups = np.argsort(~is_least, axis=0, kind="stable").T, {}
        by_code = np.argsort(least, kind="stable")
        for patches in np.split(by_code, np.flatnonzero(np.diff(least[by_code])) + 1):
            walks = symmetries[patches, : is_least[:, patches].sum(axis=0).min()]
            places = self.starts[patches, None, None] + np.arange(self.sizes[patches[0]])
            groups[int(least[patches[0]])] = orders[walks[:, :, None], places]
        return groups

    @cached_property
    def is_distinctive(self) -> np.ndarray:
        """For each patch, whether no other shape would have its connectivity by chance.

        Primitives (spheres, tubes, boxes and grids) can all be turned into themselves.
        """
        found = np.zeros(len(self.sizes), bool)
        for rows in self.like_patches.values():
            found[self.patches[rows[:, 0, 0]]] = rows.shape[1] == 1
        return found & (self.sizes >= DISTINCTIVE_CORNERS) & self.has_all_symmetries

    @property
    def has_all_symmetries(self) -> np.ndarray:
        """For each patch, whether `like_patches` could afford to try all its seeds."""
        seeds, choices = self.seeds
        return choices <= seeds.shape[1]

    def scaled(self, scale: float) -> CornerGraph:
        """The graph at another size, with what is known of its connectivity."""
        graph = CornerGraph(self.points * scale, self.vertices, self.following)
        vars(graph).update(vars(self), points=graph.points, lengths=self.lengths * scale)
        return graph

    def corners_along(self, edges: np.ndarray) -> np.ndarray:
        """For each of `edges`, (e, 2), a corner that starts it in that direction, or -1."""
        order, known = self._sorted_edges
        wanted = geometry.pair_keys(*edges.T)
        places = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        return np.where(known[places] == wanted, order[places], -1)

    def corners_at(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All corners at `vertices`: the row that asked for each, and the corner."""
        order, known = self._sorted_edges
        starts = geometry.pair_keys(vertices, np.zeros_like(vertices))
        first, end = (np.searchsorted(known, starts + (i << 32)) for i in (0, 1))
        rows, places = rows_of(first, end - first)
        return rows, order[places]

    @cached_property
    def _valences(self) -> np.ndarray:
        return np.bincount(self.vertices)[self.vertices]

    @cached_property
    def _sorted_edges(self) -> tuple[np.ndarray, np.ndarray]:
        keys = geometry.pair_keys(*self.edges.T)
        order = np.argsort(keys)
        return order, keys[order]

    def _walk(self, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The corners met breadth first from a seed in each patch, and each patch's code."""
        count = len(self.vertices)
        # One more node leads to every seed. Neighbours are met in the order stored here.
        steps = np.r_[np.c_[self.following, self.across].ravel(), seeds]
        layout = np.ones(len(steps)), steps, np.r_[2 * np.arange(count + 1), len(steps)]
        links = scipy.sparse.csr_matrix(layout, (count + 1, count + 1))
        met = breadth_first_order(links, count, return_predecessors=False)[1:]
        met = met[np.argsort(self.patches[met], kind="stable")]
        ranks = np.empty(count, np.intp)
        ranks[met] = np.arange(count) - np.repeat(self.starts, self.sizes)
        marks = hashed(ranks, ranks[self.following], ranks[self.across], self._valences)
        return met, np.add.reduceat(marks[met], self.starts)


def corner_graph(ready: PreparedMesh, welded: bool, outward: bool, mirrored: bool) -> CornerGraph:
    """The mesh at unit area, or its mirror image.

    Seams are closed if `welded`, and faces are wound outward, not as given, if `outward`.
    """
    mesh, surface = ready.mesh, ready.welded
    points = surface.points if welded else surface.points[surface.point_of_vertex]
    is_reversed = (inward_faces(ready) & outward) ^ mirrored
    following = mesh.next_corners.copy()
    backward = np.flatnonzero(is_reversed[mesh.corner_faces])
    following[mesh.next_corners[backward]] = backward
    return CornerGraph(points * [1 - 2 * mirrored, 1, 1], corner_vertices(ready, welded), following)


def corner_vertices(ready: PreparedMesh, welded: bool) -> np.ndarray:
    """Each corner's vertex, or its point of the welded surface."""
    vertices = ready.mesh.corner_vertices
    return ready.welded.point_of_vertex[vertices] if welded else vertices


def inward_faces(ready: PreparedMesh) -> np.ndarray:
    """For each face, whether the welded surface has it turned over."""
    mesh, welded = ready.mesh, ready.welded
    given = welded.point_of_vertex[mesh.triangles[welded.mesh_triangles, 0]]
    inward = np.zeros(len(mesh.face_sizes), bool)
    inward[mesh.triangle_faces[welded.mesh_triangles]] = given != welded.triangles[:, 0]
    return inward


def hashed(*columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed

"""A mesh's faces as a graph of corners, whose canonical walks show equal connectivity.

One matched corner decides a whole patch: every other follows, by stepping to the next corner of
the face or across its edge.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import breadth_first_order

from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.orientation import opposite_half_edges

# Rounds in which corners learn their surroundings. More leave fewer seeds to try.
ROUNDS = 6
# Corners times seeds. A torus or a tube has a seed for every turn, and not all can be tried.
MOST_VISITS = 4_000_000


@dataclass(frozen=True, eq=False)
class Walk:
    """The corners in the order met from one seed in each patch, patch after patch."""

    corners: np.ndarray
    codes: np.ndarray  # for each patch; equal for walks that prove two patches alike


@dataclass(frozen=True, eq=False)
class CornerGraph:
    vertices: np.ndarray  # of each corner, welded or not
    following: np.ndarray  # the next corner round its face

    @cached_property
    def across(self) -> np.ndarray:
        """The corner that starts the same edge the other way; itself on a rim or a fan of faces."""
        opposite = opposite_half_edges(np.c_[self.vertices, self.vertices[self.following]])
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
    def seeds(self) -> np.ndarray:
        """(patches, most) each patch's corners of its rarest kind, repeated to fill the row."""
        kinds = _mixed(np.bincount(self.vertices)[self.vertices])
        for _ in range(ROUNDS):
            kinds = _mixed(
                kinds, kinds[self.following], kinds[self.across], kinds[self.across[self.following]]
            )
        _, groups, counts = np.unique(
            _mixed(kinds, self.patches), return_inverse=True, return_counts=True
        )
        order = np.lexsort((kinds, counts[groups], self.patches))
        choices = counts[groups[order[self.starts]]][:, None]
        most = min(choices.max(), MOST_VISITS // len(order) + 1)
        return order[self.starts[:, None] + np.arange(most) % choices]

    def walk(self, seeds: np.ndarray) -> Walk:
        """Breadth first from `seeds`, one in each patch."""
        count = len(self.vertices)
        # One more node leads to every seed. Neighbours are met in the order stored here.
        steps = np.r_[np.c_[self.following, self.across].ravel(), seeds]
        layout = np.ones(len(steps)), steps, np.r_[2 * np.arange(count + 1), len(steps)]
        links = scipy.sparse.csr_matrix(layout, (count + 1, count + 1))
        met = breadth_first_order(links, count, return_predecessors=False)[1:]
        met = met[np.argsort(self.patches[met], kind="stable")]
        ranks = np.empty(count, np.intp)
        ranks[met] = np.arange(count) - np.repeat(self.starts, self.sizes)
        marks = _mixed(ranks, ranks[self.following], ranks[self.across])
        return Walk(met, np.add.reduceat(marks[met], self.starts))


def corner_graph(ready: PreparedMesh, welded: bool, outward: bool) -> CornerGraph:
    """With seams closed if `welded`, and with faces wound outward, not as given, if `outward`."""
    mesh = ready.mesh
    own = np.arange(len(mesh.corner_vertices))
    first, sizes = mesh.face_starts[mesh.corner_faces], mesh.face_sizes[mesh.corner_faces]
    steps = np.where(inward_faces(ready)[mesh.corner_faces], -1, 1) if outward else 1
    return CornerGraph(corner_vertices(ready, welded), first + (own - first + steps) % sizes)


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


def _mixed(*columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed = (mixed + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return mixed

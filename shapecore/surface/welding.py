"""A user's mesh as a clean surface: seams closed, junk dropped, normals outward, unit area."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.errors import MeshError
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.orientation import consistent_winding, inward_parts

# As a share of the root of the area: above float32 rounding, below any modelled gap.
WELD_DISTANCE = 2e-6
# A sheet with less than this share of the largest part's area is a card of hair or a leaf.
CARD_AREA = 0.02
# So is any such part beyond this many, as the rings of a mail shirt are.
MOST_SOLID = 200


@dataclass(frozen=True, eq=False)
class WeldedSurface:
    """Every point is used by a triangle. `points * scale + centre` is the mesh's own space."""

    points: np.ndarray  # (n, 3) centred, with a total area of 1
    triangles: np.ndarray  # (t, 3) anticlockwise from outside
    edges: np.ndarray  # (e, 2)
    area_vectors: np.ndarray  # (t, 3)
    parts: np.ndarray  # (n,) the loose part of each point
    point_of_vertex: np.ndarray  # for each mesh vertex, its point; the nearest if it has no face
    mesh_triangles: np.ndarray  # (t,) the row of mesh.triangles that each triangle is
    centre: np.ndarray
    scale: float

    @property
    def is_open(self) -> bool:
        """Whether it has a rim."""
        return 2 * len(self.edges) > 3 * len(self.triangles)

    @property
    def frame(self) -> np.ndarray:
        """(4, 3) the motion from the mesh's own space to this one."""
        return np.r_[np.eye(3), [-self.centre]] / self.scale

    def leaders(self, mesh: Mesh) -> np.ndarray:
        """For each point, a vertex there of a face of `mesh`, which this was welded from."""
        leaders = np.empty(len(self.points), np.intp)
        leaders[self.point_of_vertex[mesh.corner_vertices]] = mesh.corner_vertices
        return leaders

    @cached_property
    def longest_edge(self) -> float:
        return float(geometry.length(geometry.edge_vectors(self.points, self.edges)).max())

    @cached_property
    def areas(self) -> np.ndarray:
        """(n,) a third of the area of each point's triangles."""
        areas = geometry.length(self.area_vectors) / 3
        return geometry.sum_at_vertices(self.triangles, areas, len(self.points))

    @cached_property
    def normals(self) -> np.ndarray:
        """(n, 3) unit outward normals."""
        sums = geometry.sum_at_vertices(self.triangles, self.area_vectors, len(self.points))
        return geometry.unit(sums)

    @cached_property
    def is_card(self) -> np.ndarray:
        """For each loose part, whether it is a small and fairly flat sheet, or one of a crowd."""
        areas = np.bincount(self.parts, self.areas)
        facing = geometry.sum_by(self.parts, self.normals * self.areas[:, None], len(areas))
        is_card = geometry.length(facing) > areas / 2
        is_card[np.argsort(-areas * ~is_card, kind="stable")[MOST_SOLID:]] = True
        return is_card & (areas < CARD_AREA * areas.max())

    @cached_property
    def body_size(self) -> float:
        """The root of the area without the cards, of which hair may have many times more."""
        return float(np.sqrt(self.areas @ ~self.is_card[self.parts]))


def weld(mesh: Mesh) -> WeldedSurface:
    """The surface that `mesh` shows, however its file happened to store it."""
    vertices = mesh.vertices - mesh.vertices[mesh.triangles[0, 0]]
    area_vectors = geometry.area_vectors(vertices, mesh.triangles)
    areas = geometry.length(area_vectors)
    _require_area(areas.sum(), vertices[mesh.triangles[areas.argmax()]])
    triangles, kept, merged = mesh.triangles, np.arange(len(areas)), np.arange(len(vertices))
    edges = _edges_if_closed(triangles)
    if edges is None:
        merged = _merge_open_edges(vertices, triangles, WELD_DISTANCE * np.sqrt(areas.sum()))
        kept = _distinct(merged[triangles])
        _require_area(areas[kept].sum(), vertices[triangles[areas.argmax()]])
        triangles = consistent_winding(merged[triangles[kept]], areas[kept])
        edges = geometry.unique_edges(geometry.half_edges(triangles))
        area_vectors = geometry.area_vectors(vertices, triangles)
        areas = areas[kept]

    used = np.zeros(len(vertices), bool)
    used[edges] = True
    points, point_of_vertex = vertices, merged
    if not used.all():
        points, renumbered = vertices[used], np.cumsum(used) - 1
        triangles, edges, point_of_vertex = (renumbered[a] for a in (triangles, edges, merged))
        strays = ~used[merged]
        if strays.any():
            point_of_vertex[strays] = KDTree(points).query(vertices[strays])[1]

    area = areas.sum()
    centre = geometry.sum_at_vertices(triangles, areas, len(points)) @ points / (3 * area)
    points = (points - centre) / np.sqrt(area)
    area_vectors /= area
    parts = geometry.components(edges, len(points))[1]
    inward = inward_parts(points, triangles, area_vectors, parts)[parts[triangles[:, 0]], None]
    if inward.any():
        triangles = np.where(inward, triangles[:, ::-1], triangles)
        area_vectors = np.where(inward, -area_vectors, area_vectors)
    centre += mesh.vertices[mesh.triangles[0, 0]]
    return WeldedSurface(
        points, triangles, edges, area_vectors, parts, point_of_vertex, kept, centre, np.sqrt(area)
    )


def _require_area(area: float, largest_triangle: np.ndarray) -> None:
    if not area > 1e-12 * np.ptp(largest_triangle, axis=0).max() ** 2:
        raise MeshError(
            "The mesh has no area: its faces have collapsed to lines or points. "
            "Check that it is not scaled to zero."
        )


def _edges_if_closed(triangles: np.ndarray) -> np.ndarray | None:
    """The edges, if each is walked exactly once each way: such a mesh needs no repair."""
    corners = triangles.astype(np.int32)
    start, end, count = corners.ravel(), corners[:, [1, 2, 0]].ravel(), corners.max() + 1
    walks = scipy.sparse.csr_matrix((np.ones(len(start), bool), (start, end)), (count, count))
    back, fans = walks.tocsc(), np.diff(walks.indptr)
    is_once = walks.nnz == len(start) and (start != end).all()
    is_both_ways = (
        np.array_equal(walks.indptr, back.indptr) and (walks.indices == back.indices).all()
    )
    # Two faces back to back pass those tests too, and leave each vertex with only those two.
    if not (is_once and is_both_ways) or (fans == 2).any():
        return None
    start, end = np.repeat(np.arange(count), fans), walks.indices
    return np.stack([start[rising := start < end], end[rising]], axis=1)


def _merge_open_edges(vertices: np.ndarray, triangles: np.ndarray, reach: float) -> np.ndarray:
    """For each vertex, the one that stands for it. Closed parts that only touch stay apart."""
    keys = geometry.edge_keys(geometry.half_edges(triangles[_distinct(triangles)]))
    keys, uses = np.unique(keys, return_counts=True)
    rim = np.unique(geometry.edges_from_keys(keys[uses == 1]))
    merged = np.arange(len(vertices))
    if len(rim):
        # Equal places first, so that a pile of them cannot make the pairs quadratic.
        cells = np.round(vertices[rim] / (reach / 4))
        order = np.lexsort(cells.T)
        rim, is_new = rim[order], np.r_[True, np.diff(cells[order], axis=0).any(axis=1)]
        places = rim[is_new]
        close = KDTree(vertices[places]).query_pairs(reach, output_type="ndarray")
        groups = geometry.components(close, len(places))[1]
        leaders = places[np.unique(groups, return_index=True)[1]]
        merged[rim] = leaders[groups[np.cumsum(is_new) - 1]]
    return merged


def _distinct(triangles: np.ndarray) -> np.ndarray:
    """The rows that have three different vertices and repeat no earlier row."""
    low, middle, high = np.sort(triangles, axis=1).T
    order = np.lexsort((high, keys := geometry.pair_keys(low, middle)))
    is_new = np.diff(keys[order], prepend=-1) != 0
    is_new[1:] |= np.diff(high[order]) != 0
    return np.sort(order[is_new & ((low < middle) & (middle < high))[order]])

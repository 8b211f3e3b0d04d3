"""Whether one mesh is another, renumbered and under an affine map, with all that is painted on it.

Whitening the vertices leaves only a rotation or reflection to be found, and two vertices fix it.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import scipy.linalg
from scipy.spatial import KDTree

from shapecore.linear import cofactors, determinants, product
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# How far a copy's vertex may lie from its place: a share of the mesh's size, and single precision's
# rounding of its coordinates.
PLACE_TOLERANCE = 1e-4
ROUNDING = 4e-7
VALUE_TOLERANCE = 1e-5
# In radians. Blender rounds custom normals, and a small face's normal is rough.
NORMAL_TOLERANCE = 0.02
# A mesh thinner than this share of its length is flat.
FLAT = 1e-3
# Turns that are tried. A mesh with more symmetries may be missed, and is then left alone.
MOST_TURNS = 2000
PROBES = 24


@dataclass(frozen=True, eq=False)
class LayeredMesh:
    """A mesh with the numbers that a copy must have too, as (rows, any width) arrays."""

    mesh: Mesh
    vertex_values: np.ndarray | None = None
    corner_values: np.ndarray | None = None  # a face's values are repeated on its corners
    edge_values: np.ndarray | None = None  # for each corner, of the edge to the next
    normals: np.ndarray | None = None  # (corners, 3) as they are shaded
    tag: Hashable = None  # whatever else must be equal, such as the materials and the layers' names

    @cached_property
    def outline(self) -> Hashable:
        """Equal for copies."""
        layers = self.vertex_values, self.corner_values, self.edge_values, self.normals
        shapes = tuple(None if rows is None else rows.shape for rows in layers)
        return len(self.mesh.vertices), tuple(np.bincount(self.mesh.face_sizes)), shapes, self.tag

    @cached_property
    def summary(self) -> np.ndarray:
        """Numbers that differ by less than `blur` between copies, and rule most others out."""
        radii = np.sort(geometry.length(self.whitened))
        layers = (rows for rows in (self.vertex_values, self.corner_values) if rows is not None)
        means = (np.nan_to_num(np.arcsinh(rows.mean(axis=0, dtype=float))) for rows in layers)
        return np.concatenate([radii[np.linspace(0, len(radii) - 1, 16).astype(np.intp)], *means])

    @cached_property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The vertices' ascending deviations, and the right-handed axes that they lie along."""
        offsets = self.mesh.vertices - self.mesh.vertices.mean(axis=0)
        variances, axes = scipy.linalg.eigh(product(offsets.T, offsets) / len(offsets))
        return np.sqrt(np.abs(variances)), axes * np.sign(determinants(axes))

    @cached_property
    def whitening(self) -> np.ndarray:
        """(3, 3) gives offsets a deviation of 1 each way. A flat mesh stays flat."""
        deviations, axes = self.axes
        longest = deviations[-1] or 1.0
        return axes / np.where(deviations > FLAT * longest, deviations, longest)

    @cached_property
    def whitened(self) -> np.ndarray:
        return product(self.mesh.vertices - self.mesh.vertices.mean(axis=0), self.whitening)

    @cached_property
    def tolerance(self) -> float:
        """How far a copy's vertices may lie from these."""
        return PLACE_TOLERANCE * self.axes[0][-1] + ROUNDING * np.abs(self.mesh.vertices).max()

    @cached_property
    def blur(self) -> float:
        """The tolerance among the whitened vertices."""
        return 4 * self.tolerance * geometry.length(self.whitening.T).max()

    @cached_property
    def signatures(self) -> np.ndarray:
        """(vertices,) a mixture of what a vertex keeps in a copy, which few others share."""
        mesh, points = self.mesh, self.whitened
        starts = points[mesh.corner_vertices]
        edges = geometry.length(starts[mesh.next_corners] - starts)
        at_corners = edges + edges[np.argsort(mesh.next_corners)] + _mixed(self.corner_values)
        counts = np.bincount(mesh.corner_vertices, minlength=len(points))
        means = np.bincount(mesh.corner_vertices, at_corners, len(points)) / np.maximum(counts, 1)
        return geometry.length(points) + means / 4 + counts + _mixed(self.vertex_values)

    @cached_property
    def vertex_tree(self) -> KDTree:
        return KDTree(self.whitened)

    @cached_property
    def corner_tree(self) -> tuple[KDTree, np.ndarray]:
        """The corners, and a number that those of doubled faces share."""
        tree = KDTree(_corner_features(self, self.whitened, 1))
        apart, near = tree.query(tree.data, 2, distance_upper_bound=self.blur / 10)
        corners, ranks = np.nonzero(np.isfinite(apart))
        return tree, geometry.components(np.c_[corners, near[corners, ranks]], tree.n)[1]


def affine_maps(original: LayeredMesh, copy: LayeredMesh) -> Iterator[np.ndarray]:
    """Each (4, 4) matrix under which `original` looks exactly as `copy` does."""
    if original.outline != copy.outline or not original.axes[0][1] > FLAT * original.axes[0][2]:
        return
    blur = original.blur + copy.blur
    if not (np.abs(original.summary - copy.summary) <= blur).all():
        return
    numbers, corners = np.arange(len(copy.mesh.vertices)), np.arange(len(copy.mesh.corner_vertices))
    if original.mesh.topology_fingerprint == copy.mesh.topology_fingerprint:
        turn = scipy.linalg.orthogonal_procrustes(original.whitened, copy.whitened)[0]
        if (matrix := _verified(original, copy, turn, numbers, corners, corners)) is not None:
            yield matrix
    probes = original.whitened[:: len(numbers) // PROBES + 1]
    for turn in islice(_turns(original, copy, blur), MOST_TURNS):
        if copy.vertex_tree.query(probes @ turn)[0].max() < 10 * blur:
            numbering = _numbering(original, copy, turn)
            if numbering and (matrix := _verified(original, copy, turn, *numbering)) is not None:
                yield matrix


def _mixed(values: np.ndarray | None) -> np.ndarray | float:
    """One number a row."""
    if values is None:
        return 0.0
    return (np.arcsinh(np.nan_to_num(values)) * np.cos(np.arange(values.shape[1]))).sum(axis=1)


def _turns(original: LayeredMesh, copy: LayeredMesh, blur: float) -> Iterator[np.ndarray]:
    """The (3, 3) rotations and reflections that take two vertices to their possible partners.

    The two lie far out and far apart, so that they fix a turn well, and have few partners.
    """
    points, own, theirs = original.whitened, original.signatures, copy.signatures
    ordered = np.sort(theirs)
    partners = np.searchsorted(ordered, own + blur) - np.searchsorted(ordered, own - blur)

    def anchor(reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        vertex = np.where(reaches > reaches.max() / 3, partners, len(own) + 1).argmin()
        return points[vertex], copy.whitened[np.abs(theirs - own[vertex]) <= blur]

    first, firsts = anchor(geometry.length(points))
    second, seconds = anchor(geometry.length(geometry.cross(points, first)))
    frame, span = _frame(first, second), geometry.length(second - first)
    for partner in firsts[np.abs(geometry.length(firsts) - geometry.length(first)) <= blur]:
        for other in seconds[np.abs(geometry.length(seconds - partner) - span) <= blur]:
            yield frame.T @ (turned := _frame(partner, other))
            yield frame.T @ (turned * [[1], [1], [-1]])


def _frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    normal = geometry.cross(first, second)
    return geometry.unit(np.array([first, geometry.cross(normal, first), normal]))


def _corner_features(shape: LayeredMesh, points: np.ndarray, winding: float) -> np.ndarray:
    """(corners, 11) each corner's place, its neighbours' and its values, which tell it apart."""
    vertices, following = shape.mesh.corner_vertices, shape.mesh.next_corners
    neighbours = (following, np.argsort(following))[:: 1 if winding > 0 else -1]
    places = (points[vertices[at]] for at in (slice(None), *neighbours))
    values = np.zeros(len(vertices)) + _mixed(shape.corner_values)
    return np.column_stack([*places, shape.signatures[vertices], values])


def _numbering(
    original: LayeredMesh, copy: LayeredMesh, turn: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The copy's vertex, corner and edge's corner for each of the original's, if they pair up."""
    mesh, turned, (tree, piles) = original.mesh, product(original.whitened, turn), copy.corner_tree
    # A mirrored copy that still faces out has its faces' corners in reverse.
    winding = float(determinants(turn))
    reach = min(30 * (original.blur + copy.blur), 0.9)  # an edge more at a vertex adds 1
    features = _corner_features(original, turned, winding)
    apart, corners = tree.query(features, distance_upper_bound=reach)
    if not np.isfinite(apart).all():
        return None
    if not np.array_equal(np.sort(piles[corners]), np.sort(piles)):
        return None
    vertices = copy.vertex_tree.query(turned)[1]  # for those that no face uses
    vertices[mesh.corner_vertices] = copy.mesh.corner_vertices[corners]
    return vertices, corners, corners if winding > 0 else corners[mesh.next_corners]


def _verified(
    original: LayeredMesh,
    copy: LayeredMesh,
    turn: np.ndarray,
    vertices: np.ndarray,
    corners: np.ndarray,
    edges: np.ndarray,
) -> np.ndarray | None:
    """The matrix that this numbering gives, if every place and value agrees under it."""
    for own, theirs, rows in (
        (original.vertex_values, copy.vertex_values, vertices),
        (original.corner_values, copy.corner_values, corners),
        (original.edge_values, copy.edge_values, edges),
    ):
        if own is None or theirs is None:
            continue
        if not np.allclose(own, theirs[rows], 0, VALUE_TOLERANCE, equal_nan=True):
            return None
    before, after = original.mesh.vertices, copy.mesh.vertices[vertices]
    # Least squares among the whitened vertices. Across a flat mesh, `turn` alone decides.
    spans = product(original.whitened.T, original.whitened) / len(before)
    slack = np.diag(np.diag(spans) < 0.5).astype(float)
    shared = product(original.whitened.T, copy.whitened[vertices]) / len(before)
    fitted = scipy.linalg.solve(spans + slack, shared + slack @ turn)
    linear = original.whitening @ fitted @ scipy.linalg.inv(copy.whitening)
    shift = after.mean(axis=0) - before.mean(axis=0) @ linear
    stretch = np.sqrt((linear**2).sum())
    misses = geometry.length(product(before, linear) + shift - after)
    if misses.max() > copy.tolerance + ROUNDING * stretch * np.abs(before).max():
        return None
    is_mirrored = determinants(linear) < 0
    if is_mirrored == np.array_equal(corners, edges):  # then one of them is inside out
        return None
    if original.normals is not None and copy.normals is not None:
        normals = geometry.unit(product(original.normals, cofactors(linear)))
        bends = geometry.length(normals * (-1 if is_mirrored else 1) - copy.normals[corners])
        if bends[geometry.length(normals) > 0].max(initial=0) > NORMAL_TOLERANCE:
            return None
    return np.r_[np.c_[linear.T, shift], [[0, 0, 0, 1]]]

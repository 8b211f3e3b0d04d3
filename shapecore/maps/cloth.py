"""How cloth takes after the skin beneath it: closely where it is tight, and vaguely where loose."""

from copy import copy
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import SuperLU
from scipy.spatial import KDTree

from shapecore.spectral.eigensolver import factorised
from shapecore.spectral.laplacian import cotangent_stiffness
from shapecore.surface import geometry
from shapecore.surface.closest import Walker
from shapecore.surface.motions import outer
from shapecore.surface.points import SurfacePoints
from shapecore.surface.welding import WeldedSurface

# Lengths are shares of the root of the body's area.
# Cloth blends what lies within this many of its gaps. More tears less, and lets more skin through.
SLACK = 1.0
# Cloth that leaves the skin at an angle, as a skirt does between the legs, grips up to this much
# more firmly. It then still covers the inside of each leg in a stride.
OBLIQUE_GRIP = 5.0
TIGHTEST = 1e-4
# A push spreads at least this far, and is this much firmer than the cloth.
DENT, PUSH_FIRMNESS = 0.015, 50.0
# Sides and layers this close together move as one.
THICKEST = 0.025
# A solid is hard up to this width, and anything that does not touch the skin up to the second.
WIDEST_HARD, WIDEST_BUTTON = 0.25, 0.05
# Volume over area^1.5 of a solid that is no thickened sheet: a ball has 0.094, a buckle 0.02.
BULK = 0.015
# A solid that is this many times as long as wide bends, as a brow or a braid does.
SLENDER = 3.5
# A weight below this is dropped, which keeps skin weights sparse.
FAINTEST = 1e-3


class Cloth:
    """A worn surface. It blends values as `Filler` does, and stands in for it.

    `gaps` and `skin_normals` are those of the skin beneath each of the mesh's vertices, and
    `body_size` is the root of the body's area, in the mesh's own units. `slack` is how far round
    each vertex it blends, if not by its gap. Vertices with one `hard` number above 0 move as one.
    """

    def __init__(
        self,
        surface: WeldedSurface,
        gaps: np.ndarray,
        skin_normals: np.ndarray,
        body_size: float,
        slack: np.ndarray | None = None,
        hard: np.ndarray | None = None,
    ) -> None:
        self.surface, size = surface, surface.scale / body_size
        self.leaders = leaders = geometry.least_by(
            surface.point_of_vertex, gaps, len(surface.points)
        )
        self.points, self.areas = surface.points * size, surface.areas * size**2 + 1e-14
        self.gaps, self.skin_normals = gaps[leaders], skin_normals[leaders]
        grips = 1 + OBLIQUE_GRIP * (1 - geometry.dot(surface.normals, self.skin_normals) ** 2)
        usual = SLACK * self.gaps / np.sqrt(grips)
        self._slack = (usual if slack is None else slack[leaders]) + TIGHTEST
        count, said = len(leaders), np.zeros_like(leaders) if hard is None else hard[leaders]
        self.is_hard = self._hard_parts()[surface.parts] | (said > 0)
        labels = np.where(said > 0, count + said, surface.parts) + count
        labels = np.where(self.is_hard, labels, np.arange(count))
        # Each hard part is one piece, and so is each other point.
        self.pieces = np.unique(labels, return_inverse=True)[1]
        self._spread = scipy.sparse.csr_matrix((np.ones(count), (np.arange(count), self.pieces)))

    def fill(self, values: np.ndarray) -> np.ndarray:
        """`values`, (vertices, ...), as the cloth takes them."""
        rows = self.blended(self._steadied(values[self.leaders].reshape(len(self.leaders), -1)))
        return rows[self.surface.point_of_vertex].reshape(values.shape).astype(values.dtype)

    def fill_sparse(self, weights: scipy.sparse.csr_matrix) -> scipy.sparse.csr_matrix:
        """The same for weights, (vertices, groups), one group at a time."""
        if not weights.nnz:
            return weights
        given, columns = weights[self.leaders].tocsc(), []
        for group in range(weights.shape[1]):
            column = given[:, group].toarray()
            if column.any():
                column = self.blended(self._steadied(column)).clip(max=column.max())
            columns.append(scipy.sparse.csc_matrix(column * (column >= FAINTEST)))
        return scipy.sparse.hstack(columns, format="csr")[self.surface.point_of_vertex]

    def blended(self, values: np.ndarray) -> np.ndarray:
        """`values`, (welded points, d), blended over the slack. A hard part gets one row."""
        return self._solved(self._blender, self._grip[:, None] * values)

    def pushed(self, probes: SurfacePoints, pushes: np.ndarray) -> np.ndarray:
        """(welded points, 3) smooth shifts that move these points of the cloth by `pushes`."""
        reading = probes.interpolation(self.surface.triangles, len(self.points))
        holding = scipy.sparse.diags(self.areas / (self._slack + DENT) ** 2)
        solver = self._factorised(holding + PUSH_FIRMNESS * reading.T @ reading)
        return self._solved(solver, PUSH_FIRMNESS * reading.T @ pushes)

    def untied(self, labels: np.ndarray) -> "Cloth":
        """The same cloth, in which welded points with different `labels` move freely."""
        free, (rows, points, apart) = copy(self), self._ties
        is_kept = labels[rows] == labels[points.nearest(self.surface.triangles)]
        free._ties = rows[is_kept], points[is_kept], apart[is_kept]
        for cached in ("_stiffness", "_blender"):
            vars(free).pop(cached, None)
        return free

    def _steadied(self, values: np.ndarray) -> np.ndarray:
        """With each hard part's median, so that an eyeball stays still while a lid blinks."""
        parts, values = self.pieces[self.is_hard], values.astype(float)
        counts = np.bincount(parts)
        middles = (np.cumsum(counts) - (counts + 1) // 2)[parts]
        for column in values.T:
            own = column[self.is_hard]
            column[self.is_hard] = own[np.lexsort((own, parts))][middles]
        return values

    @cached_property
    def _ties(self) -> tuple[np.ndarray, SurfacePoints, np.ndarray]:
        """Points, the point on another side or layer that each lies against, and their distance."""
        surface = self.surface
        pairs = np.concatenate([self._other_sides(), self._other_layers()], axis=1)
        rows, partners = pairs[:, geometry.dot(*self.skin_normals[pairs]) > 0]
        triangles = np.empty(len(self.points), np.intp)
        triangles[surface.triangles] = np.arange(len(surface.triangles))[:, None]
        walker = Walker(self.points, surface.triangles)
        points, apart = walker.towards(self.points[rows], triangles[partners])
        # Layers lie over one piece of skin. Two trouser legs may touch, and upper and lower lashes.
        normals = self.skin_normals[rows], points.read(surface.triangles, self.skin_normals)
        offsets = points.read(surface.triangles, self.points) - self.points[rows]
        is_above = (np.abs(geometry.dot(offsets, np.stack(normals))) > 0.7 * apart).all(axis=0)
        is_tied = is_above | (apart < 0.3 * self.gaps[rows] + TIGHTEST)
        is_tied &= (geometry.dot(*normals) > 0.3) & (apart < THICKEST)
        is_tied &= ~(self.is_hard[rows] & self.is_hard[partners])
        is_tied &= (surface.triangles[points.triangles] != rows[:, None]).all(axis=1)
        return rows[is_tied], points[is_tied], apart[is_tied]

    def _other_sides(self) -> np.ndarray:
        normals = 2 * THICKEST * self.surface.normals
        tree = KDTree(np.c_[self.points, normals], balanced_tree=False)
        queries = np.c_[self.points, -normals]
        partners = tree.query(queries, eps=1, distance_upper_bound=2 * THICKEST)[1]
        rows = np.flatnonzero(partners < tree.n)
        return np.stack([rows, partners[rows]])

    def _other_layers(self) -> np.ndarray:
        """Each part looks among the soft ones that are well above it in the order of area."""
        parts = self.surface.parts
        ranks = np.argsort(np.argsort(-np.bincount(parts, self.areas)))[parts]
        found = [np.empty((2, 0), np.intp)]
        first = 1
        while first <= ranks.max():
            last = first + max(first // 3, 1) if first < 16 else 4 * first
            above = np.flatnonzero((ranks < first) & ~self.is_hard)
            rows = np.flatnonzero((ranks >= first) & (ranks < last))
            tree = KDTree(self.points[above], balanced_tree=False)
            near = tree.query(self.points[rows], distance_upper_bound=3 * THICKEST)[1]
            found.append(np.stack([rows[near < tree.n], above[near[near < tree.n]]]))
            first = last
        return np.concatenate(found, axis=1)

    @cached_property
    def _grip(self) -> np.ndarray:
        return self.areas / self._slack**2

    @cached_property
    def _blender(self) -> SuperLU:
        return self._factorised(scipy.sparse.diags(self._grip))

    def _factorised(self, springs: scipy.sparse.spmatrix) -> SuperLU:
        return factorised(self._spread.T @ (self._stiffness + springs) @ self._spread)

    def _solved(self, solver: SuperLU, forces: np.ndarray) -> np.ndarray:
        return self._spread @ solver.solve(self._spread.T @ forces)

    @cached_property
    def _stiffness(self) -> scipy.sparse.csr_matrix:
        """Against a gradient along the cloth, and a difference across a tie."""
        triangles, count = self.surface.triangles, len(self.points)
        links = -cotangent_stiffness(self.points, triangles).minimum(0)
        rows, points, apart = self._ties
        across = scipy.sparse.identity(count, format="csr")[rows]
        across = across - points.interpolation(triangles, count)
        firmness = scipy.sparse.diags(self.areas[rows] / (apart / 4 + TIGHTEST) ** 2)
        own = scipy.sparse.diags(np.asarray(links.sum(axis=1)).ravel())
        return own - links + across.T @ firmness @ across

    def _hard_parts(self) -> np.ndarray:
        """(parts,) the buttons, and the solids that do not go round the body as a shoe does."""
        surface, parts, areas = self.surface, self.surface.parts, self.areas
        totals = np.bincount(parts, areas)

        def means(values: np.ndarray) -> np.ndarray:
            return geometry.sum_by(parts, areas[:, None] * values, len(totals)) / totals[:, None]

        offsets = self.points - means(self.points)[parts]
        spreads = means(outer(offsets, offsets).reshape(-1, 9)).reshape(-1, 3, 3)
        squares = np.einsum("ijj->i", spreads)
        widths = 3 * np.sqrt(squares)
        # The sum of the products of two principal variances is small for a slender thing alone.
        products = (squares**2 - (spreads**2).sum(axis=(1, 2))) / 2
        is_slender = products < (squares / SLENDER) ** 2
        bulk = np.abs(means(geometry.dot(offsets, surface.normals)[:, None])[:, 0])
        is_solid = bulk > 3 * BULK * np.sqrt(totals)
        is_solid &= geometry.length(means(surface.normals)) < 0.6
        around = np.abs(means(geometry.dot(surface.normals, self.skin_normals)[:, None])[:, 0])
        least = self.gaps[geometry.least_by(parts, self.gaps, len(totals))]
        is_button = (widths < WIDEST_BUTTON) & (least > 0.1 * widths)
        return is_button | is_solid & ~is_slender & (widths < WIDEST_HARD) & (around < 0.6)

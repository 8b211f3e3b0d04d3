"""A surface, or a region of it, at every resolution that registration works at."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.surface import geodesics, geometry
from shapecore.surface.cells import coarsened, grid_pieces
from shapecore.surface.fine import FineSurface, fine_surface
from shapecore.surface.level import Level
from shapecore.surface.motions import moved
from shapecore.surface.parts import bridges
from shapecore.surface.visibility import visibility
from shapecore.surface.welding import WeldedSurface
from shapecore.surface.working import require_few_parts

# Points for each unit of visible area.
WORKING_POINTS, MEDIUM_POINTS, COARSE_POINTS = 2000, 400, 100
# The detail level's cells turn by about this angle, within these widths, up to this many of them.
DETAIL_ANGLE, DETAIL_SIDES, MOST_DETAIL = 0.45, (0.003, 0.018), 12_000
LONGEST_EDGE = 0.028
# More points than this are first thinned on a grid of this side.
MOST_FINE, THINNING = 150_000, 0.005
# Loose parts this near each other hold together in the detail.
TOUCHING = 0.004
# Nodes that follow the detail are this many of its cells wide, up to this many of them.
NODE_WIDTH, MOST_NODES = 3.0, 1200
# A point that is seen in this share of the views is in the open.
OPEN_SHARE = 0.2
# Cards take no part in a fit, so their cells may be this wide.
CARD_SIDE = 0.1
# A part with less than this share of the visible area moves with its neighbours.
SMALL_PART = 0.015
# A part is double-walled if this share of it is hidden behind the rest, and faces the other way.
LINING = 0.25
# A shape is open if the medium cells on its rims have this share of its area.
OPEN = 0.02
# A part with this share of the visible area is a skin. Its hidden folds are kept to this depth,
# since another pose may open them.
SKIN, FOLD_DEPTH = 0.45, 0.1
# A shape is in pieces unless one part has this share.
ONE_SKIN = 0.85


@dataclass(frozen=True, eq=False, kw_only=True)
class Region(Level):
    """Some points of a level, in a space of their own. The others follow the nearest of them."""

    kept: np.ndarray
    frame: np.ndarray  # (4, 3) from the finer level's space

    @cached_property
    def samples(self) -> np.ndarray:
        return self.kept

    @cached_property
    def blend(self) -> scipy.sparse.csr_matrix:
        return scipy.sparse.identity(len(self), format="csr")[self.cells]


@dataclass(frozen=True, eq=False)
class Surface:
    """A whole mesh in its welded space: finely, and with its points gathered where it curves."""

    fine: FineSurface
    detail: Level
    # For each point of `detail`. Cards and inner walls take no part in a fit, and are carried.
    is_card: np.ndarray
    is_lining: np.ndarray

    @cached_property
    def detail_of_vertex(self) -> np.ndarray:
        return self.detail.cells_of(self.fine)[self.fine.welded.point_of_vertex]

    @cached_property
    def is_outside(self) -> np.ndarray:
        """For each point of `detail`, whether it is on the outer shell."""
        level = self.detail
        is_open = (level.exposure >= level.exposure[~self.is_card].max() / 2) & ~self.is_card
        shares = np.bincount(level.parts, level.areas * is_open)
        is_skin = (shares > SKIN * shares.sum())[level.parts]
        if is_open[is_skin].all():
            return is_open
        depths = geodesics.nearest_seeds(level.graph, np.flatnonzero(is_open & is_skin), FOLD_DEPTH)
        return is_open | np.isfinite(depths[0]) & ~self.is_lining

    def region(self, is_kept: np.ndarray, frame: np.ndarray) -> Region:
        """These points of `detail`, moved by `frame`, which shifts and scales."""
        level, kept = self.detail, np.flatnonzero(is_kept)
        cells = np.cumsum(is_kept) - 1
        is_inner = is_kept[level.edges]
        if len(kept) < len(level):
            cells[~is_kept] = cells[_carriers(level, is_kept)]
        rims = level.rims.copy()
        rims[
            level.edges[~is_inner.all(axis=1) & (level.exposure[level.edges] > 0.5).all(axis=1)]
        ] = True
        scale = frame[0, 0]
        return Region(
            moved(level.points[kept], frame),
            level.normals[kept],
            level.areas[kept] * scale**2,
            cells[level.edges[is_inner.all(axis=1)]],
            level.exposure[kept],
            rims[kept],
            finer=level,
            cells=cells,
            sides=level.widths[kept] * scale,
            kept=kept,
            frame=frame,
        )


def _carriers(level: Level, is_kept: np.ndarray) -> np.ndarray:
    """For each other point, the kept one nearest along the surface, unless that is a long way off.

    So a fold follows its own limb, and an inner wall the skin above it.
    """
    kept, points = np.flatnonzero(is_kept), level.points[~is_kept]
    apart, nearest = KDTree(level.points[kept]).query(points)
    along, seeds = (one[~is_kept] for one in geodesics.nearest_seeds(level.graph, kept))
    return np.where(along < 4 * apart, seeds, kept[nearest])


def surface_of(welded: WeldedSurface) -> Surface:
    """Raises MeshError if there are too many loose parts."""
    require_few_parts(welded)
    size, count = welded.body_size, len(welded.points)
    fine = fine_surface(welded, LONGEST_EDGE * size, with_cards=False)
    on_card = np.r_[welded.is_card[welded.parts], np.zeros(len(fine) - count, bool)]
    level: Level = fine
    if len(fine) > MOST_FINE:
        side = THINNING * size
        level = fine.contracted(grid_pieces(fine, fine.edges, np.full(len(fine), side)), side)
    curvatures, is_card = level.curvatures(level.normals), on_card[fine.cells_of(level)]
    least, most = size * np.array(DETAIL_SIDES)
    sides = np.clip(DETAIL_ANGLE / (curvatures + 1e-9), least, most)
    while np.minimum(level.areas / sides**2, 1) @ ~is_card > MOST_DETAIL and sides.min() < most:
        sides = np.minimum(1.2 * sides, most)
    detail = coarsened(level, np.where(is_card, CARD_SIDE * size, sides))

    is_card, solid = is_card[detail.samples], fine.triangles[~on_card[fine.triangles[:, 0]]]
    samples = detail.samples
    seen = visibility(
        fine.points[solid], level.points[samples], level.normals[samples], curvatures[samples]
    )
    exposure, in_front = np.clip(2 * detail.blurred(seen, 1) / OPEN_SHARE - 1, 0, 1).T
    is_lining = _linings(detail, in_front < 0.5, is_card)
    return Surface(fine, replace(detail, exposure=exposure * ~is_lining), is_card, is_lining)


def _linings(level: Level, is_hidden: np.ndarray, is_card: np.ndarray) -> np.ndarray:
    """Whether each point is on a wall that faces inward, back to back with the skin of its part."""
    parts = level.parts
    shares = np.bincount(parts, level.areas * is_hidden) / np.bincount(parts, level.areas)
    is_asked = is_hidden & (shares > LINING)[parts] & (shares < 1)[parts] & ~is_card
    if not is_asked.any():
        return is_asked
    above = np.flatnonzero(~is_hidden)
    above = above[KDTree(level.points[above]).query(level.points)[1]]
    is_back = (geometry.dot(level.normals, level.normals[above]) < -0.5) & (parts[above] == parts)
    backs = np.bincount(parts, level.areas * (is_asked & is_back)) / np.bincount(parts, level.areas)
    return is_asked & (backs > LINING)[parts]


class Hierarchy:
    """A region of a surface, and even resamplings of it, each made from the one before.

    The region is these points of `surface.detail`, or else the outer shell. It is centred,
    and scaled by `scale` or else to a visible area of 1.
    """

    def __init__(
        self, surface: Surface, is_kept: np.ndarray | None = None, scale: float | None = None
    ) -> None:
        is_kept = surface.is_outside if is_kept is None else is_kept
        weights = surface.detail.weights * is_kept
        centre = weights @ surface.detail.points / weights.sum()
        frame = (scale or weights.sum() ** -0.5) * np.r_[np.eye(3), [-centre]]
        self.surface, self.region = surface, surface.region(is_kept, frame)
        self.working = _joined(_even(self.region, WORKING_POINTS))
        self.medium = _even(self.working, MEDIUM_POINTS)
        self.coarse = _even(self.medium, COARSE_POINTS)

    @cached_property
    def whole_region(self) -> Region:
        """The region, with all that it hides."""
        surface, region = self.surface, self.region
        is_kept = ~(surface.is_outside | surface.is_card | surface.is_lining)
        if is_kept.any() and len(region) < surface.is_outside.sum():
            outside = surface.region(surface.is_outside, region.frame)
            is_kept &= np.isin(outside.kept, region.kept)[outside.cells]
        is_kept[region.kept] = True
        whole = surface.region(is_kept, region.frame)
        return replace(whole, bridges=bridges(whole.points, whole.parts, TOUCHING))

    @cached_property
    def detail_nodes(self) -> Level:
        """Cells of the whole region that are small where it has detail."""
        level = self.whole_region
        sides = NODE_WIDTH * level.blurred(level.widths * (2 - level.exposure), 1)
        return coarsened(level, sides * max(1, np.sqrt(level.areas @ sides**-2 / MOST_NODES)))

    @property
    def scale(self) -> float:
        """Its own lengths over those of the welded surface."""
        return float(self.region.frame[0, 0])

    @property
    def is_open(self) -> bool:
        """Whether much of it is beside a rim."""
        return bool(self.medium.weights @ self.medium.rims > OPEN * self.medium.weights.sum())

    @property
    def is_in_pieces(self) -> bool:
        """Whether much of it is loose parts, whose contacts change with the pose."""
        shares = np.bincount(self.medium.parts, self.medium.weights)
        return bool(shares.max() < ONE_SKIN * shares.sum())


def _even(level: Level, density: float) -> Level:
    side, most = density**-0.5, 2 * density * level.areas.sum() + 100
    # A wire or a cloud of crumbs is long for its area, and needs larger cells.
    while len(coarser := coarsened(level, side)) > most + level.parts.max():
        side *= np.sqrt(2)
    return coarser


def _joined(level: Level) -> Level:
    """With large loose parts bridged where they meet, and small ones glued to their neighbours."""
    found = bridges(level.points, level.parts, level.spacing)
    shares = np.bincount(level.parts, level.weights) / level.weights.sum()
    is_glued = (shares[level.parts[found]] < SMALL_PART).any(axis=1)
    rims = level.rims.copy()
    rims[found[geometry.length(geometry.edge_vectors(level.points, found)) < level.spacing]] = False
    return replace(
        level, edges=np.r_[level.edges, found[is_glued]], bridges=found[~is_glued], rims=rims
    )

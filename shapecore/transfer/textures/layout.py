"""The target's UV layout: its UDIM tiles, and the texels that its triangles cover."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapecore.errors import TransferError
from shapecore.files.materials import FIRST_TILE, TILES_ACROSS
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import rows_of
from shapecore.transfer.textures.texels import Texels

TILES_UP = 100
# How far a triangle may stick out of its tile, by rounding.
TILE_SLACK = 1e-3
# Beyond this many images' worth of triangles, or of one triangle's width, UVs are a tiling.
MOST_LAYERS = 16
# Texels in a batch: few enough to stay in the cache. Rows of triangles scanned at once.
BATCH, ROWS_AT_ONCE = 40_000, 200_000
# A triangle narrower than this many texels may miss all their centres.
THIN = 1.5
# The image that overlaps are counted on.
TRIAL_SIZE = 512
# Above this share of the surface without texels of its own, a layout needs more images.
MOST_OVERLAP = 0.02
# Two UV maps are one layout if most of their corners are this near: as near as a match slips.
SAME_LAYOUT, MOST = 0.01, 0.99


@dataclass(frozen=True, eq=False)
class Spans:
    """Runs of texels, each along one row of the image and inside one triangle."""

    starts: Texels
    slopes: np.ndarray  # (2, spans) how the shares change from one texel to the next
    columns: np.ndarray
    rows: np.ndarray  # from the top
    lengths: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Spans":
        numbers = (one[chosen] for one in (self.columns, self.rows, self.lengths))
        return Spans(self.starts[chosen], self.slopes[:, chosen], *numbers)

    def texels(self, size: int) -> tuple[Texels, np.ndarray, np.ndarray]:
        """Every texel, its number in the flattened image, and its place along its span."""

        def spread(values: np.ndarray) -> np.ndarray:
            return np.repeat(values, self.lengths, axis=-1)

        along = np.arange(self.lengths.sum()) - spread(np.cumsum(self.lengths) - self.lengths)
        shares = spread(self.starts.shares) + spread(self.slopes) * along.astype(np.float32)
        columns = spread(self.columns % size) + along
        columns[columns >= size] %= size
        pixels = spread(self.rows % size * size) + columns
        return Texels(spread(self.starts.triangles), shares), pixels, along


class Layout:
    """`uvs`, (corners, 2), of `mesh`. Faces whose UVs are not finite are left out.

    It has UDIM tiles if every triangle lies within one. Otherwise it wraps round a single image.
    """

    def __init__(self, mesh: Mesh, uvs: np.ndarray) -> None:
        if uvs.shape != (len(mesh.corner_vertices), 2):
            raise TransferError(
                f"The target has {len(mesh.corner_vertices)} corners, but its UVs have the shape "
                f"{uvs.shape}. Give two numbers for each."
            )
        self.mesh, self.uvs = mesh, uvs
        corners = uvs[mesh.triangle_corners].astype(float)
        self.triangles = np.flatnonzero(np.isfinite(corners).all(axis=(1, 2)))
        corners = corners[self.triangles]
        cells = np.floor(corners.mean(axis=1))
        self._corners = corners - cells[:, None]
        is_tiled = ((cells >= 0) & (cells < (TILES_ACROSS, TILES_UP))).all() and (
            np.abs(self._corners - 0.5) <= 0.5 + TILE_SLACK
        ).all()
        numbers = FIRST_TILE + is_tiled * (cells[:, 0] + TILES_ACROSS * cells[:, 1])
        self.triangle_tiles = numbers.astype(np.intp)
        self.tiles: list[int] = np.unique(self.triangle_tiles).tolist()
        self.area = float(uv_areas(self._corners).sum())

    @property
    def is_bakeable(self) -> bool:
        """False if the UVs have no area, or repeat the image many times."""
        return (
            1 / TRIAL_SIZE**2 < self.area <= MOST_LAYERS * len(self.tiles)
            and np.abs(self._corners).max() <= MOST_LAYERS
        )

    def overlap(self) -> float:
        """The share of the surface that has no texels of its own, from 0 to 1."""
        if not self.is_bakeable:
            return 1.0
        drawn = covered = 0
        for tile in self.tiles:
            is_covered = np.zeros(TRIAL_SIZE**2, bool)
            for spans in self._scanned(np.flatnonzero(self.triangle_tiles == tile), TRIAL_SIZE):
                is_covered[spans.texels(TRIAL_SIZE)[1]] = True
                drawn += spans.lengths.sum()
            covered += is_covered.sum()
        triangles = self.mesh.triangles[self.triangles]
        areas = geometry.length(geometry.area_vectors(self.mesh.vertices, triangles))
        unwrapped = areas[uv_areas(self._corners) > 0].sum() / max(areas.sum(), 1e-300)
        return float(1 - unwrapped * covered / max(drawn, 1))

    def spans(self, tile: int, size: int) -> Iterator[Spans]:
        """The tile's texels in batches. Drawn in this order, the first faces end up on top."""
        chosen = np.flatnonzero(self.triangle_tiles == tile)[::-1]
        corners = self._in_texels(chosen, size)
        longest = geometry.length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
        is_thin = 2 * uv_areas(corners) <= THIN * longest
        columns, rows = np.rint(corners[is_thin].mean(axis=1)).astype(np.intp).T
        thirds = np.full((2, len(rows)), 1 / 3, np.float32)
        centres = Texels(self.triangles[chosen[is_thin]], thirds)
        yield from _batches(Spans(centres, thirds, columns, rows, np.ones_like(rows)))
        yield from self._scanned(chosen, size)

    def _in_texels(self, chosen: np.ndarray, size: int) -> np.ndarray:
        """The corners, with the texels' centres at whole numbers and rows from the top."""
        return (self._corners[chosen] * (1, -1) + (0, 1)) * size - 0.5

    def _scanned(self, chosen: np.ndarray, size: int) -> Iterator[Spans]:
        corners = self._in_texels(chosen, size)
        has_area = uv_areas(corners) > 1e-6
        triangles, corners = self.triangles[chosen[has_area]], corners[has_area]
        tops, ends = (
            np.ceil(f(corners[:, :, 1], axis=1)).astype(np.intp) for f in (np.min, np.max)
        )
        for some in _runs(ends - tops, ROWS_AT_ONCE):
            owners, rows = rows_of(tops[some], (ends - tops)[some])
            yield from _batches(_spans(triangles[some], corners[some], owners, rows))


def texture_sets(mesh: Mesh, uvs: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """The sets of faces that need an image each, and the share of overlap that is left.

    `labels`, (faces, k), groups the faces ever more finely, such as by object and then material.
    The sets are its distinct rows, in as few leading columns as keep the faces' UVs apart.
    """
    is_unwrapped = np.isfinite(uvs[mesh.face_starts, 0])
    best = labels[:0], np.inf
    for depth in range(labels.shape[1] + 1 if is_unwrapped.any() else 0):
        sets = np.unique(labels[is_unwrapped, :depth], axis=0) if depth else labels[:1, :0]
        members = [faces_in(labels, one) & is_unwrapped for one in sets]
        overlaps = [Layout(mesh, uvs_of_faces(mesh, uvs, faces)).overlap() for faces in members]
        overlap = float(np.average(overlaps, weights=np.sum(members, axis=1)))
        if overlap < best[1] - MOST_OVERLAP:
            best = sets, overlap
        if overlap <= MOST_OVERLAP:
            break
    return best


def faces_in(labels: np.ndarray, texture_set: np.ndarray) -> np.ndarray:
    """(faces,) True for the members of one of `texture_sets`."""
    return (labels[:, : len(texture_set)] == texture_set).all(axis=1)


def uvs_of_faces(mesh: Mesh, uvs: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """`uvs`, with NaN on the faces that are not marked."""
    return np.where(faces[mesh.corner_faces, None], uvs, np.nan)


def is_same_layout(own: np.ndarray, carried: np.ndarray) -> bool:
    """Whether a target's UVs are those that the match carries to it, so that images suit both."""
    return (np.abs(own - carried).max(axis=1) < SAME_LAYOUT).sum() >= MOST * len(own)


def uv_areas(corners: np.ndarray) -> np.ndarray:
    """The areas of flat triangles, (t, 3, 2)."""
    return np.abs(signed_uv_areas(corners))


def signed_uv_areas(corners: np.ndarray) -> np.ndarray:
    """Positive where the corners run anticlockwise."""
    (ax, ay), (bx, by) = (corners[:, 1:] - corners[:, :1]).transpose(1, 2, 0)
    return (ax * by - ay * bx) / 2


def _spans(
    triangles: np.ndarray, corners: np.ndarray, owners: np.ndarray, rows: np.ndarray
) -> Spans:
    """On each row, the texels at which all three barycentric coordinates are positive."""
    x, y = corners.transpose(2, 1, 0)
    doubled = 2 * signed_uv_areas(corners)
    across = ((y[[1, 2, 0]] - y[[2, 0, 1]]) / doubled).take(owners, axis=1)
    down = ((x[[2, 0, 1]] - x[[1, 2, 0]]) / doubled).take(owners, axis=1)
    at_first_column = down * (rows - y[0][owners])
    at_first_column[0] += 1
    crossings = x[0][owners] - at_first_column / np.where(across == 0, 1, across)
    columns = np.ceil(np.where(across > 0, crossings, -np.inf).max(axis=0) - 1e-6)
    ends = np.ceil(np.where(across < 0, crossings, np.inf).min(axis=0) - 1e-6)
    shares = at_first_column[1:] + across[1:] * (columns - x[0][owners])
    starts = Texels(triangles[owners], shares.astype(np.float32))
    lengths = (ends - columns).astype(np.intp)
    spans = Spans(starts, across[1:].astype(np.float32), columns.astype(np.intp), rows, lengths)
    return spans[np.flatnonzero(lengths > 0)]


def _batches(spans: Spans) -> Iterator[Spans]:
    return (spans[some] for some in _runs(spans.lengths, BATCH))


def _runs(counts: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of `counts`, in runs that add up to about `most`."""
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // most)) + 1
    return np.split(np.arange(len(counts)), cuts) if len(counts) else []

"""Baking the source's images and colours into the target's UV layout."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.files.colors import to_linear, to_srgb
from shapecore.maps.correspondence import Correspondence
from shapecore.progress import Progress, stage
from shapecore.surface.mesh import Mesh
from shapecore.threads import one_blas_thread, side_by_side
from shapecore.transfer.beneath import matched_beneath
from shapecore.transfer.textures import images, tangents
from shapecore.transfer.textures.images import Texture, Tiles, VertexColors
from shapecore.transfer.textures.layout import Layout, Spans, uv_areas
from shapecore.transfer.textures.projection import Projection
from shapecore.transfer.textures.texels import CornerTable, Texels

Part: TypeAlias = Texture | VertexColors
Bakeable: TypeAlias = Part | Sequence[Part]

# Bounds on the size that is chosen, unless a source image is larger; and on any size.
USUAL_SIZES, LARGEST = (1024, 4096), 16384
MOST_BYTES = 16 * 2**30
# The texels that a triangle's vertex colours deserve.
TEXELS_PER_TRIANGLE = 8
# An image smaller than its source is drawn up to this many times larger and averaged down.
MOST_SUPERSAMPLING = 4
BATCHES_AT_ONCE = 16


@one_blas_thread()
def bake_textures(
    found: Correspondence,
    target_uvs: ArrayLike,
    textures: Sequence[Bakeable],
    size: int | None = None,
    progress: Progress | None = None,
) -> list[Tiles]:
    """Each of `textures`, drawn in the layout `target_uvs`, (target corners, 2).

    Each is a Texture or VertexColors, or a list of them on different faces, such as the colour
    maps of several materials, to be drawn into one image. It comes back as images by UDIM number:
    just 1001, unless the layout has other tiles. They are (size, size, channels) and of the
    source's type, or RGBA bytes from colours. By default the size keeps the source's detail.

    Faces whose `target_uvs` are NaN are left out. Raises TransferError if the layout has no area
    or is a tiling, or if an argument has the wrong shape.
    """
    layout = Layout(found.target, np.asarray(target_uvs, float))
    if not layout.is_bakeable:
        raise TransferError(
            "The target's UVs have no area, or repeat the image many times. Unwrap the target."
        )
    if size is not None and not 1 <= size <= LARGEST:
        raise TransferError(f"A texture's size must be from 1 to {LARGEST}, not {size}.")
    canvases = [_Canvas(found, layout, one, size) for one in textures]
    needed = len(layout.tiles) * sum(
        one.size**2 * one.width * one.dtype.itemsize for one in canvases
    )
    if needed > MOST_BYTES:
        raise TransferError(
            f"The baked images would take {needed / 2**30:.0f} GB. Choose a smaller texture size."
        )
    stage(progress)(0, "Baking textures")
    baker = _Baker(found, layout)
    passes = [(tile, side) for tile in layout.tiles for side in sorted({c.side for c in canvases})]
    for number, (tile, side) in enumerate(passes):
        own = stage(progress, number / len(passes), (number + 1) / len(passes))
        baker.bake(tile, side, [one for one in canvases if one.side == side], own)
    return [canvas.tiles for canvas in canvases]


def bake_each(
    found: Correspondence,
    tasks: Sequence[tuple[np.ndarray, Sequence[Bakeable]]],
    size: int | None = None,
    beneath: Mesh | None = None,
    progress: Progress | None = None,
) -> list[list[Tiles]]:
    """`bake_textures` for each pair of UVs and textures, which lie on `beneath` if it is given."""
    found = matched_beneath(found, beneath) if beneath else found
    return [
        bake_textures(found, *task, size, stage(progress, row / len(tasks), (row + 1) / len(tasks)))
        for row, task in enumerate(tasks)
    ]


class _Brush:
    """One Texture or VertexColors, ready to be read at points of the source."""

    def __init__(self, found: Correspondence, part: Part) -> None:
        source, corners = found.source, found.source.triangle_corners
        self.shown = np.ones(len(corners), bool)
        if part.faces is not None:
            self.shown = found.source_values(part.faces, "face").astype(bool)[source.triangle_faces]
        self._frames = self._texture = None
        if isinstance(part, VertexColors):
            self._values = CornerTable(_corner_colors(found, part.colors)[corners])
            self.dtype, self.width = np.dtype(np.uint8), 4
            self.largest, self.detail = 0, float(TEXELS_PER_TRIANGLE * self.shown.sum())
            return
        if found.source_values(part.uvs, "corner").shape[1:] != (2,):
            raise TransferError("A texture's UVs must be two numbers for each corner.")
        self._texture = part = _checked(part)
        flat, first = part.image_uvs[corners], part.images[0]
        self._values, self.dtype, self.width = CornerTable(flat), first.dtype, first.shape[2]
        self.largest = max(max(image.shape[:2]) for image in part.images)
        self.detail = uv_areas(flat[self.shown]).sum() * first.shape[0] * first.shape[1]
        if part.is_normal_map:
            self._frames = CornerTable(tangents.tangent_frames(source, np.asarray(part.uvs, float)))

    @property
    def needs_frames(self) -> bool:
        return self._frames is not None

    def pixels(self, points: Texels, frames: np.ndarray | None) -> np.ndarray:
        """The pixels at `points`, where the target has the tangents `frames`."""
        values = self._values.read(points)
        if self._texture is None:
            return images.as_pixels(255 * to_srgb(values.T).T, self.dtype)
        values = self._texture.read(values)
        if self._frames is not None and frames is not None:
            middle = images.white(self.dtype) / 2
            slopes = values[:2] - middle
            # Whole numbers have no middle, so both of its neighbours mean level.
            is_level = (np.abs(slopes) <= 0.501 * (self.dtype.kind == "u")).all(axis=0)
            turned = tangents.turned_slopes(slopes, self._frames.read(points), frames)
            values[:2] = np.where(is_level, slopes, turned) + middle
        return images.as_pixels(values, self.dtype)


class _Canvas:
    """One image to be baked: its brushes, its size, and the `side` that it is drawn at."""

    def __init__(
        self, found: Correspondence, layout: Layout, parts: Bakeable, size: int | None
    ) -> None:
        self.brushes = [
            _Brush(found, one) for one in (parts if isinstance(parts, Sequence) else [parts])
        ]
        if len(forms := {(brush.dtype, brush.width) for brush in self.brushes}) != 1:
            raise TransferError(
                "Textures that share an image need one type and number of channels."
            )
        ((self.dtype, self.width),) = forms
        largest = max(brush.largest for brush in self.brushes)
        detail = sum(brush.detail for brush in self.brushes) / min(layout.area, len(layout.tiles))
        fitting = 2 ** round(np.log2(max(detail, 1)) / 2)
        least, most = (min(max(bound, largest), LARGEST) for bound in USUAL_SIZES)
        self.size = size or min(max(fitting, least), most)
        room = min(fitting, USUAL_SIZES[1]) // self.size
        self.side = self.size * min(max(room, 1), MOST_SUPERSAMPLING)
        self.tiles: Tiles = {}

    def keep(self, tile: int, image: np.ndarray) -> None:
        if (times := self.side // self.size) > 1:
            total = sum(
                image[i::times, j::times].astype(np.float32) for i, j in np.ndindex(times, times)
            )
            image = (np.divide(total, times**2) + 0.5 * (self.dtype.kind == "u")).astype(self.dtype)
        self.tiles[tile] = image


class _Baker:
    def __init__(self, found: Correspondence, layout: Layout) -> None:
        self._layout, self._project = layout, Projection(found)

    @cached_property
    def _frames(self) -> CornerTable:
        mesh, uvs = self._layout.mesh, self._layout.uvs
        return CornerTable(tangents.frames_on_source(mesh, uvs, self._project.chords))

    def bake(self, tile: int, side: int, canvases: list[_Canvas], progress: Progress) -> None:
        drawings = [np.zeros((side, side, one.width), one.dtype) for one in canvases]
        masks = [np.zeros(side * side, bool) for _ in canvases]
        needs_frames = any(brush.needs_frames for one in canvases for brush in one.brushes)
        work = partial(self._strokes, side, canvases, self._frames if needs_frames else None)
        expected, done = side**2 * self._layout.area / len(self._layout.tiles), 0
        batches = self._layout.spans(tile, side)
        while some := list(islice(batches, BATCHES_AT_ONCE)):
            for strokes in side_by_side(lambda spans: list(work(spans)), some):
                for canvas, places, pixels in strokes:
                    images.whole_pixels(drawings[canvas])[places] = images.whole_pixels(pixels)
                    masks[canvas][places] = True
            done += sum(spans.lengths.sum() for spans in some)
            progress(0.9 * min(done / expected, 1), "Baking textures")
        side_by_side(lambda pair: images.fill_margins(*pair), zip(drawings, masks, strict=True))
        for one, drawing in zip(canvases, drawings, strict=True):
            one.keep(tile, drawing)

    def _strokes(
        self, side: int, canvases: list[_Canvas], table: CornerTable | None, spans: Spans
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each brush: its canvas's number, the places that it draws on, and their pixels."""
        texels, places, along = spans.texels(side)
        points = self._project(texels, along)
        frames = table.read(texels) if table else None
        for number, canvas in enumerate(canvases):
            for brush in canvas.brushes:
                is_shown = brush.shown[points.triangles]
                if is_shown.all():
                    yield number, places, brush.pixels(points, frames)
                elif len(rows := np.flatnonzero(is_shown)):
                    own = None if frames is None else frames.take(rows, axis=1)
                    yield number, places[rows], brush.pixels(points[rows], own)


def _corner_colors(found: Correspondence, colors: np.ndarray) -> np.ndarray:
    """(corners, 4) in linear light, in which renderers blend them."""
    rows, source = np.asarray(colors, float), found.source
    if rows.ndim != 2 or rows.shape[1] not in (3, 4) or not np.isfinite(rows).all():
        raise TransferError("Colours must be rows of three or four finite numbers.")
    if len(rows) != len(source.corner_vertices) or len(rows) == len(source.vertices):
        rows = found.source_values(rows, "point")[source.corner_vertices]
    return to_linear(np.c_[rows, np.ones(len(rows))][:, :4])


def _checked(texture: Texture) -> Texture:
    """The texture with each image as a contiguous (height, width, channels) array."""

    def checked(given: ArrayLike) -> np.ndarray:
        image = np.asarray(given)
        if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "uf":
            raise TransferError(
                "An image must be (height, width, channels) of uint8, uint16 or floats, not "
                f"{image.shape} of {image.dtype}."
            )
        return np.ascontiguousarray(np.atleast_3d(image))

    if isinstance(texture.image, dict):
        texture = replace(texture, image={n: checked(one) for n, one in texture.image.items()})
    else:
        texture = replace(texture, image=checked(texture.image))  # type: ignore[arg-type]
    if len({(image.dtype, image.shape[2]) for image in texture.images}) != 1:
        raise TransferError("A texture's tiles need one type and number of channels.")
    if texture.is_normal_map and texture.images[0].shape[2] < 3:
        raise TransferError("A normal map needs three channels.")
    return texture

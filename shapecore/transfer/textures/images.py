"""What can be baked, and reading and filling images.

An image is an array (height, width, channels) with its top row first. Its values are blended as
they are stored, so each stays in its own colour space.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shapecore.files.materials import FIRST_TILE, TILES_ACROSS

Wrap = Literal["repeat", "extend", "mirror", "clip"]
Tiles = dict[int, np.ndarray]
"""Images by UDIM number. A plain image is tile 1001."""


@dataclass(frozen=True, eq=False)
class Texture:
    """An image on the source: of uint8, uint16 or floats, or such images by UDIM number."""

    image: np.ndarray | Mapping[int, np.ndarray]
    uvs: np.ndarray  # (source corners, 2)
    faces: np.ndarray | None = None  # (source faces,) True for those that show it, if not all do
    is_normal_map: bool = False  # in tangent space, with green upward
    wrap: Wrap = "repeat"  # what lies beyond the image
    is_blocky: bool = False  # read from the nearest pixel, as pixel art is
    transform: np.ndarray | None = None  # (2, 3) from `uvs` to the image; tangents ignore it

    @property
    def images(self) -> list[np.ndarray]:
        return list(self.image.values()) if isinstance(self.image, Mapping) else [self.image]

    @property
    def image_uvs(self) -> np.ndarray:
        uvs = np.nan_to_num(np.asarray(self.uvs, float), posinf=0, neginf=0)
        if self.transform is None:
            return uvs
        return np.einsum("ij,kj->ik", uvs, self.transform[:, :2]) + self.transform[:, 2]

    def read(self, uvs: np.ndarray) -> np.ndarray:
        """(channels, p) float32 at `uvs`, (2, p). A missing tile is blank."""
        if not isinstance(self.image, Mapping):
            return _read(self.image, uvs, self.wrap, self.is_blocky)
        values = np.zeros((channel_count(self.images[0]), uvs.shape[1]), np.float32)
        cells = np.floor(np.maximum(uvs, 0))
        numbers = FIRST_TILE + cells[0] + TILES_ACROSS * cells[1]
        for number, image in self.image.items():
            if len(rows := np.flatnonzero(numbers == number)):
                within = (uvs - cells).take(rows, axis=1)
                values[:, rows] = _read(image, within, "extend", self.is_blocky)
        return values


@dataclass(frozen=True, eq=False)
class VertexColors:
    """sRGB colours from 0 to 1, with or without alpha, on the source's vertices or corners."""

    colors: np.ndarray
    faces: np.ndarray | None = None  # as a Texture's


def channel_count(image: np.ndarray) -> int:
    return image.shape[2] if image.ndim == 3 else 1


def white(dtype: np.dtype) -> float:
    """The value that stands for 1."""
    return float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0


def as_pixels(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """(p, channels) of `dtype`, from floats (channels, p) on its scale."""
    if dtype.kind == "u":
        values = (values + 0.5).clip(0, white(dtype))
    return np.stack(list(values.astype(dtype)), axis=1)


def whole_pixels(pixels: np.ndarray) -> np.ndarray:
    """A flat view with one element for each pixel, which is copied much faster than a row."""
    size = pixels.shape[-1] * pixels.itemsize
    return pixels.reshape(-1, pixels.shape[-1]).view(
        f"u{size}" if size in (1, 2, 4, 8) else f"V{size}"
    )[:, 0]


def fill_margins(image: np.ndarray, is_drawn: np.ndarray) -> None:
    """Gives every pixel that is not drawn the value of the nearest that is, in place.

    Margins as wide as the gaps allow keep the background out of every mipmap.
    """
    size = len(image)
    pixels, is_empty = whole_pixels(image), ~is_drawn.reshape(size, size)
    around = np.pad(is_empty, 1)
    is_beside = around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:]
    front, is_empty = np.flatnonzero(is_beside & ~is_empty), is_empty.ravel()
    while len(front):
        columns, reached = front % size, []
        sides = columns > 0, columns < size - 1, front >= size, front < size * (size - 1)
        for step, is_within in zip((-1, 1, -size, size), sides, strict=True):
            givers = front[is_within & is_empty.take(front + step, mode="clip")]
            reached.append(givers + step)
            pixels[reached[-1]], is_empty[reached[-1]] = pixels[givers], False
        front = np.concatenate(reached)


def _read(image: np.ndarray, uvs: np.ndarray, wrap: Wrap, is_blocky: bool) -> np.ndarray:
    height, width = image.shape[:2]
    pixels = image.reshape(height * width, -1)
    x, y = uvs[0] * width, (1 - uvs[1]) * height
    if not is_blocky:
        x, y = x - 0.5, y - 0.5
    left, top = np.floor(x), np.floor(y)
    x, y, left, top = x - left, y - top, left.astype(np.intp), top.astype(np.intp)

    def along_row(row: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        start = _wrapped(row, height, wrap) * width
        ends = [pixels.take(start + one, axis=0).T.astype(np.float32, "C") for one in columns]
        return ends[0] if is_blocky else _blended(ends[0], ends[1], x)

    if is_blocky:
        values = along_row(top, _wrapped(left, width, wrap))
    else:
        columns = _wrapped(left, width, wrap), _wrapped(left + 1, width, wrap)
        values = _blended(along_row(top, *columns), along_row(top + 1, *columns), y)
    return values * (np.abs(uvs - 0.5) <= 0.5).all(axis=0) if wrap == "clip" else values


def _blended(start: np.ndarray, end: np.ndarray, shares: np.ndarray) -> np.ndarray:
    end -= start
    end *= shares
    end += start
    return end


def _wrapped(numbers: np.ndarray, count: int, wrap: Wrap) -> np.ndarray:
    if numbers.min() >= 0 and numbers.max() < count:
        return numbers
    if wrap == "mirror":
        return np.minimum(numbers % (2 * count), (-1 - numbers) % (2 * count))
    return numbers % count if wrap == "repeat" else numbers.clip(0, count - 1)

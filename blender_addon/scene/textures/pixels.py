"""Blender's images as the library's arrays, and back."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from shapecore.addon_api import FIRST_TILE

TOKEN = "<UDIM>"


class Encoding(NamedTuple):
    """What the numbers of an image mean."""

    is_float: bool = False
    color_space: str = "sRGB"  # if empty, the scene's linear one
    alpha_mode: str = "STRAIGHT"


def encoding_of(image: Any) -> Encoding:
    """Blender holds float colours linear and premultiplied, whatever their file has."""
    space, alpha = image.colorspace_settings, image.alpha_mode
    if not image.is_float:
        return Encoding(False, space.name, alpha)
    return Encoding(
        True, space.name if space.is_data else "", "PREMUL" if alpha == "STRAIGHT" else alpha
    )


def read_image(image: Any) -> np.ndarray | dict[int, np.ndarray] | None:
    """The pixels, or those of each UDIM tile. None if they move, or cannot be had."""
    if image.source in ("FILE", "GENERATED"):
        return _pixels(image)
    # Python reaches only the first tile, so the others are read from where they are saved.
    # Asking for the size loads it, which settles its colour space.
    if image.source != "TILED" or image.is_dirty or not image.size[0]:
        return None
    tiles = {tile.number: _tile_pixels(image, tile.number) for tile in image.tiles}
    kinds = {None if pixels is None else pixels.dtype.kind for pixels in tiles.values()}
    return tiles if kinds == {"f" if image.is_float else "u"} else None


def add_image(name: str, tiles: dict[int, np.ndarray], encoding: Encoding) -> Any:
    """A new image that is packed into the .blend."""
    suffix, kind = (".exr", "OPEN_EXR") if encoding.is_float else (".png", "PNG")
    if list(tiles) == [FIRST_TILE]:
        image = _generated(name, tiles[FIRST_TILE], encoding)
        image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}{suffix}"
        image.pack()
        return image
    with tempfile.TemporaryDirectory() as folder:
        stem = bpy.path.clean_name(name)
        for number, pixels in tiles.items():
            with _borrowed(_generated(name, pixels, encoding)) as tile:
                tile.file_format = kind
                tile.save(filepath=str(Path(folder, f"{stem}.{number}{suffix}")))
        image = bpy.data.images.new(name, 1, 1, tiled=True)
        image.filepath = str(Path(folder, f"{stem}.{TOKEN}{suffix}"))
        image.reload()
        _encode(image, encoding)
        image.pack()
    image.filepath_raw = f"//textures/{bpy.path.clean_name(image.name)}.{TOKEN}{suffix}"
    return image


def _pixels(image: Any) -> np.ndarray | None:
    width, height = image.size
    if not width * height:
        return None
    values = np.empty(width * height * image.channels, np.float32)
    image.pixels.foreach_get(values)
    pixels = values.reshape(height, width, -1)[::-1]
    if image.channels < 4:
        pixels = np.dstack(
            [np.broadcast_to(pixels[..., :3], (height, width, 3)), np.ones_like(pixels[..., 0])]
        )
    if image.is_float:
        return pixels
    pixels *= 255
    return np.rint(pixels, out=pixels).astype(np.uint8)


def _tile_pixels(image: Any, number: int) -> np.ndarray | None:
    up, across = divmod(number - FIRST_TILE, 10)
    path = bpy.path.abspath(image.filepath, library=image.library)
    with _borrowed(bpy.data.images.new("Tile", 1, 1)) as tile:
        for packed in image.packed_files:
            if packed.tile_number == number:
                tile.pack(data=packed.packed_file.data, data_len=packed.packed_file.size)
        tile.filepath_raw = path.replace(TOKEN, str(number)).replace(
            "<UVTILE>", f"u{across + 1}_v{up + 1}"
        )
        tile.source = "FILE"
        tile.colorspace_settings.name = image.colorspace_settings.name
        tile.alpha_mode = image.alpha_mode
        return _pixels(tile)


def _generated(name: str, pixels: np.ndarray, encoding: Encoding) -> Any:
    height, width = pixels.shape[:2]
    white = np.float32(1 if encoding.is_float else 255)
    has_alpha = bool(pixels[..., 3].min() < white)
    image: Any = bpy.data.images.new(
        name, width, height, alpha=has_alpha, float_buffer=encoding.is_float
    )
    _encode(image, encoding)
    image.pixels.foreach_set(np.divide(pixels[::-1], white, dtype=np.float32).ravel())
    return image


def _encode(image: Any, encoding: Encoding) -> None:
    if encoding.color_space:
        image.colorspace_settings.name = encoding.color_space
    image.alpha_mode = encoding.alpha_mode


@contextmanager
def _borrowed(image: Any) -> Iterator[Any]:
    try:
        yield image
    finally:
        bpy.data.images.remove(image)

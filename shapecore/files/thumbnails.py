"""Small grey pictures of meshes, compact enough to keep one for each shape of an index."""

import zlib

import numpy as np

from shapecore.files.rendering import CLAY, flat_shades, natural_view
from shapecore.surface.mesh import Mesh

SIDE = 96
# Shades of grey. Fewer compress better, and show bands.
LEVELS = 63


def make_thumbnail(mesh: Mesh, up: int | None = None) -> bytes:
    """Compressed bytes, one a pixel from the bottom left: 0 for nothing, or a shade from 1."""
    shades = flat_shades(mesh, natural_view(mesh, up), SIDE)
    return zlib.compress(np.ceil(shades.clip(0, 1) * LEVELS).astype(np.uint8).tobytes())


def thumbnail_pixels(thumbnail: bytes) -> np.ndarray | None:
    """(SIDE, SIDE, 4) sRGB and alpha, bottom row first, or None if the bytes hold no picture."""
    try:
        levels = np.frombuffer(zlib.decompressobj().decompress(thumbnail, SIDE * SIDE), np.uint8)
    except zlib.error:
        return None
    if len(levels) != SIDE * SIDE:
        return None
    pixels = np.c_[np.outer(levels / LEVELS, CLAY) / max(CLAY), levels > 0]
    return pixels.clip(0, 1).astype(np.float32).reshape(SIDE, SIDE, 4)

"""Image files that a mesh file refers to. Pillow is imported late, since Blender lacks it."""

import io
import os
from pathlib import Path, PureWindowsPath

import numpy as np

from shapecore.errors import FileError
from shapecore.files.disk import reading

PNG, JPEG = b"\x89PNG", b"\xff\xd8"
# Higher takes several times as long, and saves little.
PNG_COMPRESSION = 3


def decoded(data: bytes) -> np.ndarray:
    """(height, width, 4) bytes, or (height, width, 1) of 16-bit grey. Raises FileError."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        if image.mode.startswith("I"):
            return np.asarray(image).astype(np.uint16)[..., None]
        return np.asarray(image.convert("RGBA"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as problem:
        raise FileError(
            "An image is damaged, too large or of an unknown format. Save it as PNG."
        ) from problem


def encoded(pixels: np.ndarray) -> bytes:
    """A PNG of what `decoded` gives, without alpha if that is opaque."""
    from PIL import Image

    if pixels.shape[2] == 4 and pixels[..., 3].min() == 255:
        pixels = pixels[..., :3]
    file = io.BytesIO()
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(file, "PNG", compress_level=PNG_COMPRESSION)
    return file.getvalue()


def portable(data: bytes) -> tuple[bytes, str]:
    """The image as every reader takes it, and which that is: "png" or "jpeg"."""
    if data.startswith(JPEG):
        return data, "jpeg"
    return data if data.startswith(PNG) else encoded(decoded(data)), "png"


class Neighbours:
    """Reads the files that a mesh file names, and remembers them.

    A stranger's file must not make us read from outside its folder. So a name that leads there,
    as the author's own paths do, is looked for by its last parts within the folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.read: dict[Path, bytes] = {}

    def find(self, name: str) -> bytes | None:
        """The file's contents, or None. Raises FileError if it is there and cannot be read."""
        given = PureWindowsPath(name)  # which takes either slash
        parts = [part for part in given.parts[bool(given.anchor) :] if part != ".."]
        for path in (self._folder.joinpath(*parts[first:]) for first in range(len(parts))):
            if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on an overlong name)
                if path not in self.read:
                    with reading(path) as file:
                        self.read[path] = file.read()
                return self.read[path]
        return None

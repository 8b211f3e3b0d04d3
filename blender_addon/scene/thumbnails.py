"""The hits' pictures as icons, each made when it is first drawn."""

from collections.abc import Mapping
from typing import Any

_thumbnails: dict[str, bytes] = {}
_previews: list[Any] = []  # Blender's collection, once there is one


def keep_thumbnails(thumbnails: Mapping[str, bytes]) -> None:
    """By the hits' names, in place of the last search's."""
    import bpy.utils.previews

    _thumbnails.clear()
    _thumbnails.update(thumbnails)
    while _previews:
        bpy.utils.previews.remove(_previews.pop())


def thumbnail_icon(name: str) -> int:
    """The icon of a hit, or 0 if it has no picture."""
    import bpy.utils.previews

    from shapecore.addon_api import thumbnail_pixels

    if not _previews:
        _previews.append(bpy.utils.previews.new())
    if name not in _previews[0]:
        if (pixels := thumbnail_pixels(_thumbnails.get(name, b""))) is None:
            return 0
        pixels[..., :3] *= pixels[..., 3:]
        preview = _previews[0].new(name)
        preview.image_size = pixels.shape[:2]
        preview.image_pixels_float.foreach_set(pixels.ravel())
    return _previews[0][name].icon_id

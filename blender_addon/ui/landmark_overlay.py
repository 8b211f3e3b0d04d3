"""Draws landmarks in the 3D view, as coloured dots with their names, and rings round hints."""

import colorsys
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import blf
import bpy
from bpy.props import BoolProperty
from bpy.types import Context
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from ..scene import pointing
from ..scene.landmark_dots import (
    dots_of,
    forget_all,
    forget_changed,
    forget_moved,
    is_facing,
    marked_objects,
)
from ..scene.landmark_names import active_landmark
from ..scene.paint import suggested_places

Pixel = tuple[float, float]

FONT, DOT, RING = 0, "●", "◎"
# In pixels at a UI scale of 1.
DOT_SIZE, ACTIVE_DOT_SIZE, RING_SIZE, LABEL_SIZE = 13, 20, 30, 11
BEHIND_OPACITY = 0.45
PARTNER_COLOR, SUGGESTION_COLOR = (1, 1, 1, 1), (0.3, 0.75, 1, 1)

PROPERTIES = {
    (bpy.types.Scene, "shapecore_show_landmarks"): BoolProperty(
        name="Dots", description="Draw landmarks in the 3D view", default=True
    ),
    (bpy.types.Scene, "shapecore_show_landmark_names"): BoolProperty(
        name="Names", description="Write each landmark's name beside it", default=True
    ),
}
HANDLERS = {
    "depsgraph_update_post": forget_changed,
    "frame_change_post": forget_moved,
    "load_post": forget_all,
    "undo_post": forget_all,
    "redo_post": forget_all,
}

_handles: list[Any] = []


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    forget_all()


def landmark_color(name: str) -> tuple[float, float, float]:
    """Equal names have equal colours, and the next number an unlike one. Name.R is paler."""
    stem, _, side = name.partition(".")
    return colorsys.hsv_to_rgb(sum(stem.encode()) * 0.618034 % 1, 0.4 if side == "R" else 0.85, 1.0)


def _draw() -> None:
    context = bpy.context
    scale = context.preferences.system.ui_scale
    blf.enable(FONT, blf.SHADOW)
    blf.shadow_offset(FONT, 0, 0)
    for x, y in _pixels(context, suggested_places(context)):
        _write_centred(RING, x, y, RING_SIZE * scale, SUGGESTION_COLOR)
        _write("Add a landmark here", x - 52 * scale, y + 18 * scale, LABEL_SIZE * scale, (1,) * 4)
    if context.scene.shapecore_show_landmarks:
        _draw_dots(context, scale)
    for x, y in _pixels(context, pointing.partners):
        _write_centred(RING, x, y, RING_SIZE * scale, PARTNER_COLOR)
    blf.disable(FONT, blf.SHADOW)


def _draw_dots(context: Context, scale: float) -> None:
    dots = list(_on_screen(context))
    active = active_landmark(context, context.view_layer.objects.active) if dots else ""
    for name, (x, y), is_in_front in dots:
        size = scale * (ACTIVE_DOT_SIZE if name == active else DOT_SIZE)
        color = (*landmark_color(name), 1.0 if is_in_front or name == active else BEHIND_OPACITY)
        _write_centred(DOT, x, y, size, color)
    if context.scene.shapecore_show_landmark_names:
        labels = [(name, pixel) for name, pixel, is_seen in dots if is_seen or name == active]
        _write_labels(sorted(labels, key=lambda label: label[0] != active), scale)


def _pixels(context: Context, places: Iterable[Vector]) -> Iterator[Any]:
    view = context.region, context.region_data
    return filter(None, (location_3d_to_region_2d(*view, place) for place in places))


def _on_screen(context: Context) -> Iterator[tuple[str, Pixel, bool]]:
    """Each landmark's name and pixel, and whether its surface faces the viewer."""
    for (_, name), place in pointing.dragged.items():
        for pixel in _pixels(context, [place]):
            yield name, pixel[:], True
    for member in marked_objects(context) if context.space_data.overlay.show_overlays else ():
        if member.visible_get(viewport=context.space_data):  # type: ignore[arg-type]
            for name, dot in dots_of(context, member).items():
                if (member.name, name) not in pointing.dragged:
                    for pixel in _pixels(context, [member.matrix_world @ dot.position]):
                        yield name, pixel[:], is_facing(member, dot, context.region, pixel)


def _write_labels(labels: list[tuple[str, Pixel]], scale: float) -> None:
    """A label that would overlap an earlier one is left out, until the artist zooms in."""
    size, taken = LABEL_SIZE * scale, set[tuple[int, int]]()
    blf.size(FONT, size)
    for name, (x, y) in labels:
        left, right = x + 0.9 * size, x + 0.9 * size + blf.dimensions(FONT, name)[0]
        rows = range(int(2 * y / size), int(2 * y / size) + 2)
        cells = set(product(range(int(left / size), int(right / size) + 1), rows))
        if taken.isdisjoint(cells):
            taken |= cells
            _write(name, left, y - 0.36 * size, size, (1, 1, 1, 1))


def _write_centred(sign: str, x: float, y: float, size: float, color: tuple[float, ...]) -> None:
    _write(sign, x - 0.46 * size, y - 0.36 * size, size, color)


def _write(text: str, x: float, y: float, size: float, color: tuple[float, ...]) -> None:
    blf.size(FONT, size)
    blf.shadow(FONT, 6, 0, 0, 0, color[3])
    blf.color(FONT, *color)
    blf.position(FONT, x, y, 0)
    blf.draw(FONT, text)

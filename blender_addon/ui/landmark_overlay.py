"""Draws landmarks in the 3D view, as coloured dots with their names."""

import colorsys
from collections.abc import Iterator
from itertools import product
from typing import Any

import blf
import bpy
from bpy.props import BoolProperty
from bpy.types import Context
from bpy_extras.view3d_utils import location_3d_to_region_2d, region_2d_to_vector_3d

from ..scene.landmark_dots import dots_of, forget_all, forget_changed, forget_moved, marked_objects
from ..scene.landmark_names import active_landmark

Pixel = tuple[float, float]

FONT, DOT = 0, "●"
# In pixels at a UI scale of 1.
DOT_SIZE, ACTIVE_DOT_SIZE, LABEL_SIZE = 13, 20, 11
# A dot counts as in front until its surface has turned this far past the outline.
PAST_OUTLINE = 0.2
BEHIND_OPACITY = 0.25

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
    """Equal names have equal colours, and names that differ in one letter have unlike ones."""
    return colorsys.hsv_to_rgb(sum(name.encode()) * 0.618034 % 1, 0.75, 1.0)


def _draw() -> None:
    context = bpy.context
    if not (context.scene.shapecore_show_landmarks and context.space_data.overlay.show_overlays):
        return
    dots = list(_on_screen(context))
    if not dots:
        return
    active = active_landmark(context, context.view_layer.objects.active)
    scale = context.preferences.system.ui_scale
    blf.enable(FONT, blf.SHADOW)
    blf.shadow_offset(FONT, 0, 0)
    for name, (x, y), is_facing in dots:
        size = scale * (ACTIVE_DOT_SIZE if name == active else DOT_SIZE)
        color = (*landmark_color(name), 1.0 if is_facing or name == active else BEHIND_OPACITY)
        _write(DOT, x - 0.46 * size, y - 0.36 * size, size, color)
    if context.scene.shapecore_show_landmark_names:
        labels = [(name, pixel) for name, pixel, is_facing in dots if is_facing or name == active]
        _write_labels(sorted(labels, key=lambda label: label[0] != active), scale)
    blf.disable(FONT, blf.SHADOW)


def _on_screen(context: Context) -> Iterator[tuple[str, Pixel, bool]]:
    """Each landmark's name and pixel, and whether its surface faces the viewer."""
    view = context.region, context.region_data
    for member in marked_objects(context):
        if member.visible_get(viewport=context.space_data):  # type: ignore[arg-type]
            turn = member.matrix_world.to_3x3().inverted_safe().transposed()
            for name, dot in dots_of(context, member).items():
                if pixel := location_3d_to_region_2d(*view, member.matrix_world @ dot.position):
                    sight = region_2d_to_vector_3d(*view, pixel)
                    is_facing = (turn @ dot.normal).normalized().dot(sight) < PAST_OUTLINE
                    yield name, (pixel.x, pixel.y), is_facing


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


def _write(text: str, x: float, y: float, size: float, color: tuple[float, ...]) -> None:
    blf.size(FONT, size)
    blf.shadow(FONT, 6, 0, 0, 0, color[3])
    blf.color(FONT, *color)
    blf.position(FONT, x, y, 0)
    blf.draw(FONT, text)

"""Draws landmarks in the 3D view, as coloured dots with their names."""

import colorsys
import zlib
from typing import Any

import blf
import bpy
from bpy.props import BoolProperty
from bpy.types import Context, Object
from bpy_extras.view3d_utils import location_3d_to_region_2d, region_2d_to_vector_3d

from ..scene.landmark_dots import dots_of, forget_all, forget_changed, marked_objects
from ..scene.landmark_names import active_landmark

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
    "frame_change_post": forget_changed,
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
    return colorsys.hsv_to_rgb(zlib.crc32(name.encode()) * 0.618034 % 1, 0.75, 1.0)


def _draw() -> None:
    context = bpy.context
    if not (context.scene.shapecore_show_landmarks and context.space_data.overlay.show_overlays):
        return
    active = active_landmark(context, context.view_layer.objects.active)
    blf.enable(FONT, blf.SHADOW)
    blf.shadow_offset(FONT, 0, 0)
    for member in marked_objects(context):
        if member.visible_get(viewport=context.space_data):
            _draw_object(context, member, active)
    blf.disable(FONT, blf.SHADOW)


def _draw_object(context: Context, member: Object, active: str) -> None:
    view, scale = (context.region, context.region_data), context.preferences.system.ui_scale
    turn = member.matrix_world.to_3x3().inverted_safe().transposed()
    for name, dot in dots_of(context, member).items():
        pixel = location_3d_to_region_2d(*view, member.matrix_world @ dot.position)
        if pixel is None:
            continue
        facing = (turn @ dot.normal).normalized().dot(region_2d_to_vector_3d(*view, pixel))
        is_clear = facing < PAST_OUTLINE or name == active
        opacity = 1.0 if is_clear else BEHIND_OPACITY
        size = scale * (ACTIVE_DOT_SIZE if name == active else DOT_SIZE)
        blf.shadow(FONT, 6, 0, 0, 0, opacity)
        _write(
            DOT,
            pixel.x - 0.46 * size,
            pixel.y - 0.36 * size,
            size,
            (*landmark_color(name), opacity),
        )
        if is_clear and context.scene.shapecore_show_landmark_names:
            _write(
                name, pixel.x + 0.6 * size, pixel.y - 4 * scale, LABEL_SIZE * scale, (1, 1, 1, 1)
            )


def _write(text: str, x: float, y: float, size: float, color: tuple[float, ...]) -> None:
    blf.size(FONT, size)
    blf.color(FONT, *color)
    blf.position(FONT, x, y, 0)
    blf.draw(FONT, text)

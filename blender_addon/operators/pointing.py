"""While a match is shown, the mouse's moves over one shape show the partner on the other."""

from typing import Any

import bpy
from bpy.types import Context, Event
from mathutils import Vector

from ..scene import pointing

HANDLERS = dict.fromkeys(("load_post", "undo_post", "redo_post"), pointing.stop_pointing)

_keymap_items: list[tuple[Any, Any]] = []


class SHAPECORE_OT_show_partner(bpy.types.Operator):
    bl_idname = "shapecore.show_partner"
    bl_label = "Show Partner"
    bl_description = "Ring the place that corresponds to the one under the pointer"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return pointing.is_pointing() and context.mode == "OBJECT" and bool(context.region_data)

    def invoke(self, context: Context, event: Event) -> set[str]:
        before = list(pointing.partners)
        pixel = Vector((event.mouse_region_x, event.mouse_region_y))
        pointing.point_at(context, context.region, pixel)
        if pointing.partners != before:
            context.region.tag_redraw()
        return {"PASS_THROUGH"}


def register() -> None:
    if config := bpy.context.window_manager.keyconfigs.addon:
        keymap = config.keymaps.new(name="3D View", space_type="VIEW_3D")
        item = keymap.keymap_items.new(SHAPECORE_OT_show_partner.bl_idname, "MOUSEMOVE", "ANY")
        _keymap_items.append((keymap, item))


def unregister() -> None:
    while _keymap_items:
        keymap, item = _keymap_items.pop()
        keymap.keymap_items.remove(item)
    pointing.stop_pointing()

"""Entries in Blender's own menus, which F3 searches too."""

from typing import Any

import bpy
from bpy.types import Context

# What the Object > ShapeCore menu lists, in groups.
GROUPS = (("match", "next_match", "mirror_match", "transfer"), ("clear_paint", "add_sample_scene"))


class SHAPECORE_MT_object(bpy.types.Menu):
    bl_label = "ShapeCore"

    def draw(self, context: Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for number, group in enumerate(GROUPS):
            if number:
                self.layout.separator()
            for name in group:
                self.layout.operator(f"shapecore.{name}")


def _entry(menu: Any, operator: str, text: str) -> None:
    menu.layout.separator()
    # The menu's last entries may have left it set to execute, which would block the window.
    menu.layout.operator_context = "INVOKE_DEFAULT"
    menu.layout.operator(operator, text=text)


def _draw_object(menu: Any, _context: Context) -> None:
    menu.layout.separator()
    menu.layout.menu(SHAPECORE_MT_object.__name__)


def _draw_links(menu: Any, _context: Context) -> None:
    _entry(menu, "shapecore.transfer", "Transfer in Any Pose")


def _draw_select(menu: Any, _context: Context) -> None:
    _entry(menu, "shapecore.find_similar", "Select Similar Shapes")


MENU_ENTRIES = {
    "VIEW3D_MT_object": _draw_object,
    "VIEW3D_MT_make_links": _draw_links,
    "VIEW3D_MT_select_object": _draw_select,
}

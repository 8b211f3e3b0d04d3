"""Entries in Blender's own menus, which F3 searches too."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

# What Object > ShapeCore lists, in groups.
GROUPS = (
    ("transfer", "rig", "refit", "transfer_shape", "bake_textures", "update_weights"),
    ("transfer_animation", "track_sequence"),
    ("match", "next_match", "mirror_match"),
    ("mirror_weights", "mirror_shape_key", "split_shape_key", "mirror_colors"),
    ("pick_landmarks", "suggest_landmarks", "mirror_landmarks", "carry_landmarks"),
    ("find_similar", "sort_look_alikes", "link_copies"),
    ("train_descriptors", "train_retrieval"),
    ("clear_paint", "add_sample_scene"),
)


class SHAPECORE_MT_object(bpy.types.Menu):
    bl_label = "ShapeCore"

    def draw(self, context: Context) -> None:
        self.layout.operator_context = "INVOKE_DEFAULT"
        for number, group in enumerate(GROUPS):
            if number:
                self.layout.separator()
            for name in group:
                self.layout.operator(f"shapecore.{name}")


def _section(menu: Any) -> UILayout:
    menu.layout.separator()
    # Blender's own entries may have left the menu set to execute, which would block the window.
    menu.layout.operator_context = "INVOKE_DEFAULT"
    return menu.layout


def _draw_object(menu: Any, _context: Context) -> None:
    _section(menu).menu(SHAPECORE_MT_object.__name__)


def _draw_links(menu: Any, _context: Context) -> None:
    layout = _section(menu)
    layout.operator("shapecore.transfer", text="Transfer in Any Pose")
    layout.operator_menu_enum("shapecore.transfer_shape", "mode", text="Transfer Shape")


def _draw_select(menu: Any, _context: Context) -> None:
    _section(menu).operator("shapecore.find_similar", text="Select Similar Shapes").select = 5


def _draw_vertex(menu: Any, _context: Context) -> None:
    _section(menu).operator("shapecore.add_landmark", text="Add ShapeCore Landmark")


def _draw_select_mesh(menu: Any, _context: Context) -> None:
    _section(menu).operator("shapecore.select_mirror", text="Select Mirror in Any Pose")


MENU_ENTRIES = {
    "VIEW3D_MT_select_edit_mesh": _draw_select_mesh,
    "VIEW3D_MT_object": _draw_object,
    "VIEW3D_MT_make_links": _draw_links,
    "VIEW3D_MT_select_object": _draw_select,
    "VIEW3D_MT_edit_mesh_vertices": _draw_vertex,
}

"""The Symmetry panel."""

import bpy
from bpy.types import Context

from ..operators.mirroring import side_property
from ..scene.choice import HOLDER_TYPES
from .sidebar import Order, SidebarPanel, button

PROPERTIES = {(bpy.types.Scene, "shapecore_side"): side_property()}


class SHAPECORE_PT_symmetry(SidebarPanel):
    bl_label = "Symmetry"
    bl_order = Order.SYMMETRY
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return getattr(context.active_object, "type", None) in HOLDER_TYPES

    def draw(self, context: Context) -> None:
        self.layout.row().prop(context.scene, "shapecore_side", expand=True)
        for name in ("mirror_weights", "mirror_shape_key", "mirror_colors"):
            button(self.layout, f"shapecore.{name}").side = context.scene.shapecore_side
        for name in ("split_shape_key", "select_mirror"):
            button(self.layout, f"shapecore.{name}")

"""The Match and Transfer panel."""

from bpy.types import Context, UILayout

from ..scene.paint import is_showing_paint
from .sidebar import Order, SidebarPanel, button


class SHAPECORE_PT_match(SidebarPanel):
    bl_label = "Match and Transfer"
    bl_order = Order.MATCH

    def draw(self, context: Context) -> None:
        for side in ("source", "target"):
            _draw_picker(self.layout, context, side)
        if is_showing_paint(context):
            button(self.layout, "shapecore.clear_paint", icon="X")


def _draw_picker(layout: UILayout, context: Context, side: str) -> None:
    picks = context.scene.shapecore_picks
    switch = f"{side}_is_collection"
    row = layout.row(align=True)
    row.prop(picks, f"{side}_collection" if getattr(picks, switch) else side)
    row.prop(picks, switch, text="", icon="OUTLINER_COLLECTION")

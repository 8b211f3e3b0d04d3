"""The Train panel, under which each kind of training has a panel of its own."""

from bpy.types import Context

from .sidebar import Order, SidebarPanel


class SHAPECORE_PT_train(SidebarPanel):
    bl_label = "Train"
    bl_order = Order.TRAIN
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        pass

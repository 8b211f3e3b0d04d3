"""The running job's progress, at the top of the sidebar and in the status bar."""

from typing import Any

from bpy.types import Context

from ..jobs import running
from .sidebar import SidebarPanel


class SHAPECORE_PT_progress(SidebarPanel):
    bl_label = "Progress"
    bl_options = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return running.child is not None

    def draw(self, context: Context) -> None:
        draw_progress(self, context)


def draw_progress(self: Any, _context: Context) -> None:
    if running.child is not None:
        bar = self.layout.row()
        bar.ui_units_x = 12
        bar.progress(factor=running.child.done, text=running.child.doing)
        self.layout.label(text="Cancel", icon="EVENT_ESC")


MENU_ENTRIES = {"STATUSBAR_HT_header": draw_progress}

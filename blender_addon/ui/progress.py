"""The running job's progress: in the sidebar, or in the status bar while no sidebar shows it."""

from typing import Any

from bpy.types import Context, UILayout

from ..jobs import running
from ..operators.messages import are_in_view


def draw_progress(layout: UILayout) -> bool:
    """Draws a bar if a job is running, and says whether one is.

    Keep it away from the button just clicked: Blender leaves a hovered bar behind when it ends.
    """
    if running.child is not None:
        escape = "" if running.gives_way else " (Esc cancels)"
        layout.progress(factor=running.child.done, text=running.child.doing + escape)
    return running.child is not None


def _draw_status(header: Any, context: Context) -> None:
    if running.child is not None and not are_in_view(context):
        row = header.layout.row()
        row.ui_units_x = 16
        draw_progress(row)


MENU_ENTRIES = {"STATUSBAR_HT_header": _draw_status}

"""The running job's progress, in the status bar and for panels."""

from typing import Any

from bpy.types import Context, UILayout

from ..jobs import running


def draw_progress(layout: UILayout) -> bool:
    """Draws a bar if a job is running, and says whether one is.

    Keep it away from the button just clicked: Blender leaves a hovered bar behind when it ends.
    """
    if running.child is not None:
        layout.progress(factor=running.child.done, text=f"{running.child.doing} (Esc cancels)")
    return running.child is not None


def _draw_status(header: Any, _context: Context) -> None:
    if running.child is not None:
        row = header.layout.row()
        row.ui_units_x = 16
        draw_progress(row)


MENU_ENTRIES = {"STATUSBAR_HT_header": _draw_status}

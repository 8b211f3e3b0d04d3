"""What the last operator had to say, which the sidebar shows until the next one runs."""

from typing import Any, NamedTuple

from bpy.types import Context

TAB = "ShapeCore"


class Message(NamedTuple):
    text: str
    is_warning: bool


last: list[Message] = []
is_panel_open = False  # only the panel itself can tell


def are_in_view(context: Context) -> bool:
    """Whether a 3D view shows the main panel."""
    return is_panel_open and any(
        region.type == "UI" and region.width > 1 and region.active_panel_category == TAB
        for window in context.window_manager.windows
        for area in window.screen.areas
        if area.type == "VIEW_3D"
        for region in area.regions
    )


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def forget(*_handler_arguments: Any) -> None:
    last.clear()


HANDLERS = dict.fromkeys(("load_post", "undo_post", "redo_post"), forget)

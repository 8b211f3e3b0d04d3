"""What the panels of the ShapeCore tab share."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import blf
import bpy
from bpy.types import UILayout

from ..operators.messages import TAB
from ..scene.choice import SIDEBAR_MARK

# In pixels at a UI scale of 1: what the tabs, a panel's padding and a box take, and an icon.
MARGINS, ICON_WIDTH = 66, 22


class Order(IntEnum):
    """`bl_order` of the top-level panels, which follow the work."""

    JOBS = 1
    OPTIONS = 2
    LANDMARKS = 3
    SYMMETRY = 4
    FIND_SIMILAR = 5
    TRAIN = 6


class SidebarPanel(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = TAB


def button(layout: UILayout, operator: str, **options: Any) -> Any:
    """`layout.operator`, but disabled, with the reason in its tooltip, if there is an obstacle."""
    layout.context_pointer_set(SIDEBAR_MARK, bpy.context.scene)
    return layout.operator(operator, **options)


def paragraph(layout: UILayout, text: str, icon: Any = "NONE") -> None:
    """A label that wraps to the sidebar's width."""
    context = bpy.context
    scale = context.preferences.system.ui_scale
    width = context.region.width - scale * (MARGINS + (icon != "NONE") * ICON_WIDTH)
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in _lines(text, width):
        column.label(text=line, icon=icon, translate=False)
        icon = icon if icon == "NONE" else "BLANK1"


def _lines(text: str, width: float) -> Iterator[str]:
    line = ""
    for word in text.split():
        if line and blf.dimensions(0, f"{line} {word}")[0] > width:
            yield line
            line = ""
        line = f"{line} {word}".lstrip()
    yield line

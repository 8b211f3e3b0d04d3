"""Clear Paint."""

from typing import Any

import bpy
from bpy.types import Context

from ..scene.paint import clear_paint, follow_undo
from .base import Report, ShapeCoreOperator


class SHAPECORE_OT_clear_paint(ShapeCoreOperator):
    bl_idname = "shapecore.clear_paint"
    bl_label = "Clear Paint"
    bl_description = "Remove ShapeCore's colors, and bring back your own colors and shading"

    def run(self, context: Context) -> Report:
        clear_paint(context)
        return {}


def _after_undo(*_handler_arguments: Any) -> None:
    follow_undo(bpy.context)


HANDLERS = {"undo_post": _after_undo, "redo_post": _after_undo}

"""Clear Paint."""

from typing import Any

import bpy
from bpy.types import Context

from ..scene.paint import clear_paint, follow_undo, is_showing_paint
from ..scene.paint_layers import give_way
from .base import Report, ShapeCoreOperator


class SHAPECORE_OT_clear_paint(ShapeCoreOperator):
    bl_idname = "shapecore.clear_paint"
    bl_label = "Clear Paint"
    bl_description = (
        "Remove ShapeCore's colors, unless you painted on them, and restore your shading"
    )

    def run(self, context: Context) -> Report:
        clear_paint(context, unchecked=True)
        return {}


def _after_undo(*_handler_arguments: Any) -> None:
    follow_undo(bpy.context)


def _before_evaluation(*_handler_arguments: Any) -> None:
    """Not after it: an exporter would then already have the mesh."""
    if is_showing_paint(bpy.context):
        for data in bpy.data.meshes:
            give_way(data)


HANDLERS = {
    "undo_post": _after_undo,
    "redo_post": _after_undo,
    "depsgraph_update_pre": _before_evaluation,
}

"""Clear Paint."""

from bpy.types import Context

from ..scene.paint import clear_paint
from .base import Report, ShapeCoreOperator


class SHAPECORE_OT_clear_paint(ShapeCoreOperator):
    bl_idname = "shapecore.clear_paint"
    bl_label = "Clear Paint"
    bl_description = "Remove ShapeCore's colors, and bring back your own colors and shading"

    def run(self, context: Context) -> Report:
        clear_paint(context)
        return {}

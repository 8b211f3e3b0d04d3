"""The panels under Train that learn a character and show descriptors."""

from typing import Any

from bpy.types import Context, UILayout

from ..scene.descriptor_model import model_summary
from .sidebar import SidebarPanel, button, paragraph


class SHAPECORE_PT_train_character(SidebarPanel):
    bl_label = "Character"
    bl_parent_id = "SHAPECORE_PT_train"

    def draw(self, context: Context) -> None:
        layout, summary = self.layout, model_summary(context)
        if summary is None:
            paragraph(layout, "Select its poses, or one animated mesh.", "INFO")
        button(layout, "shapecore.train_descriptors", text="Train on Selected")
        if summary is not None:
            _draw_score(layout.box(), summary)
            layout.prop(context.scene, "shapecore_use_model")
        row = layout.row(align=True)
        button(row, "shapecore.import_descriptors", text="Import")
        if summary is not None:
            button(row, "shapecore.export_descriptors", text="Export")
            button(row, "shapecore.remove_descriptors", text="", icon="X")


class SHAPECORE_PT_descriptors(SidebarPanel):
    bl_label = "Show Descriptors"
    bl_parent_id = "SHAPECORE_PT_train"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        scene, column = context.scene, self.layout.column()
        is_single = scene.shapecore_descriptor_kind.endswith("CURVATURE")
        column.prop(scene, "shapecore_descriptor_kind", text="")
        if not is_single:
            column.prop(scene, "shapecore_descriptor_number")
        properties = button(column, "shapecore.paint_descriptor", text="Paint", icon="BRUSH_DATA")
        properties.kind = scene.shapecore_descriptor_kind
        properties.number = 1 if is_single else scene.shapecore_descriptor_number


def _draw_score(layout: UILayout, summary: dict[str, Any]) -> None:
    layout.label(text=f"Poses learned: {summary['poses']}", icon="CHECKMARK")
    if summary["error_after"] is not None:
        before, after = summary["error_before"], summary["error_after"]
        paragraph(
            layout,
            f"On a pose left out, landmarks miss by {after:.1f}% of its size. "
            f"Untrained: {before:.1f}%.",
        )
    if summary["warning"]:
        paragraph(layout, summary["warning"], "ERROR")

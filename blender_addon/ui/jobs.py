"""The main panel: the two shapes, the jobs that apply to them, and what came of the last one."""

from typing import Any

from bpy.types import Context, UILayout

from ..operators import messages
from ..operators.rig import fitted_armature
from ..scene.choice import Holder, shown_pair
from ..scene.glance import has_textures, may_move
from .match import draw_match, is_doubtful
from .progress import draw_progress
from .sidebar import Order, SidebarPanel, button, paragraph

MOST_MESSAGES = 5


class SHAPECORE_PT_match(SidebarPanel):
    bl_label = "Jobs"
    bl_order = Order.JOBS

    def draw_header(self, context: Context) -> None:
        messages.is_panel_open = False  # unless `draw` follows

    def draw(self, context: Context) -> None:
        layout, messages.is_panel_open = self.layout, True
        source, targets = shown_pair(context)
        _draw_field(layout, context, "source", [source] if source else [])
        _draw_field(layout, context, "target", targets)
        layout.separator(factor=0.5)
        _draw_jobs(layout.column(align=True), context, source, targets)
        if not (source and targets):
            paragraph(layout, "Select the target, then Shift-click the source.", "INFO")
            button(layout, "shapecore.add_sample_scene", icon="MONKEY")
        draw_match(layout, context, source, targets)
        if not draw_progress(layout):
            _draw_messages(layout)


def _draw_field(layout: UILayout, context: Context, side: str, chosen: list[Holder]) -> None:
    """While the field is empty, it shows in grey what the selection gives."""
    picks = context.scene.shapecore_picks
    switch = f"{side}_is_collection"
    split = layout.split(factor=0.23, align=True)
    split.label(text=side.title())
    row = split.row(align=True)
    empty = "Finished" if side == "source" else "Receives"
    row.prop(
        picks,
        f"{side}_collection" if getattr(picks, switch) else side,
        text="",
        placeholder=f"{len(chosen)} shapes" if chosen[1:] else chosen[0].name if chosen else empty,
    )
    row.prop(picks, switch, text="", icon="OUTLINER_COLLECTION")


def _draw_jobs(
    layout: UILayout, context: Context, source: Holder | None, targets: list[Holder]
) -> None:
    """The four main jobs keep their places. Once a doubt is on show, they go ahead despite it."""
    settings = context.scene.shapecore_transfer
    insist = bool(source) and is_doubtful(source, targets)

    def job(where: UILayout, operator: str, text: str, icon: str = "NONE") -> Any:
        text, icon = (f"{text} Anyway", "NONE") if insist else (text, icon)
        properties = button(where, f"shapecore.{operator}", text=text, icon=icon)
        properties.insist = insist
        return properties

    grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
    grid.scale_y = 1.5
    job(grid, "transfer", "Transfer", "MOD_DATA_TRANSFER")
    job(grid, "rig", "Rig", "ARMATURE_DATA").actions = settings.actions
    job(grid, "refit", "Refit", "MOD_CLOTH").garments = settings.garments
    job(grid, "transfer_shape", "Wrap", "MOD_SHRINKWRAP").mode = "WRAP"
    if source and targets and may_move(source):
        job(layout, "transfer_animation", "Transfer Animation")
    if source and targets and has_textures(source):
        job(layout, "bake_textures", "Bake Textures")
    if fitted_armature(context.active_object):
        button(layout, "shapecore.update_weights")


def _draw_messages(layout: UILayout) -> None:
    """Of many, the warnings come first."""
    for text, is_warning in sorted(messages.last, key=lambda one: not one[1])[:MOST_MESSAGES]:
        paragraph(layout, text, "ERROR" if is_warning else "INFO")
    if len(messages.last) > MOST_MESSAGES:
        layout.label(text=f"and {len(messages.last) - MOST_MESSAGES} more")

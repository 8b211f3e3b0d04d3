"""The Match and Transfer panel."""

from typing import Any

from bpy.types import Context, UILayout

from ..operators.rig import fitted_armature
from ..scene.choice import Holder, shown_pair
from ..scene.matches import PAINTS, looks_stale, match_summary
from ..scene.paint import is_showing_paint
from .progress import draw_progress
from .sidebar import Order, SidebarPanel, button, paragraph

# Results shown at once, the doubtful ones first.
MOST_RESULTS = 3


class SHAPECORE_PT_match(SidebarPanel):
    bl_label = "Match and Transfer"
    bl_order = Order.MATCH

    def draw(self, context: Context) -> None:
        layout = self.layout
        source, targets = shown_pair(context)
        _draw_field(layout, context, "source", [source] if source else [])
        _draw_field(layout, context, "target", targets)

        row = layout.row(align=True)
        row.scale_y = 1.4
        button(row, "shapecore.match", text="Match")
        button(row, "shapecore.transfer", text="Transfer")
        row = layout.row(align=True)
        button(row, "shapecore.rig", text="Rig")
        button(row, "shapecore.refit", text="Refit")
        layout.prop(context.scene.shapecore_transfer, "placement")
        if fitted_armature(context.active_object):
            button(layout, "shapecore.update_weights")
        if source and targets:
            _draw_results(layout, source, targets)
        else:
            paragraph(layout, "Select the target, then Shift-click the source.", "INFO")
            button(layout, "shapecore.add_sample_scene", icon="MONKEY")
        if not draw_progress(layout) and is_showing_paint(context):
            button(layout, "shapecore.clear_paint", icon="X")


def _draw_field(layout: UILayout, context: Context, side: str, chosen: list[Holder]) -> None:
    """While the field is empty, it shows in grey what the selection gives."""
    picks = context.scene.shapecore_picks
    switch = f"{side}_is_collection"
    column = layout.column(align=True)
    column.label(text="Source (finished)" if side == "source" else "Target (receives)")
    row = column.row(align=True)
    row.prop(
        picks,
        f"{side}_collection" if getattr(picks, switch) else side,
        text="",
        placeholder=chosen[0].name + " and others" * (len(chosen) > 1) if chosen else "None",
    )
    row.prop(picks, switch, text="", icon="OUTLINER_COLLECTION")


def _draw_results(layout: UILayout, source: Holder, targets: list[Holder]) -> None:
    summaries = [(target, match_summary(source, target)) for target in targets]
    results = [(target, summary) for target, summary in summaries if summary]
    results.sort(key=lambda result: result[1]["trusted"])
    for target, summary in results[:MOST_RESULTS]:
        box = layout.box()
        if len(targets) > 1:
            box.label(text=target.name, icon="OBJECT_DATA", translate=False)
        if looks_stale(summary):
            paragraph(box, "A mesh or its landmarks have changed. Match again.", "FILE_REFRESH")
        else:
            _draw_result(box, summary, source, target)
    if len(results) > MOST_RESULTS:
        layout.label(text=f"and {len(results) - MOST_RESULTS} more")


def _draw_result(layout: UILayout, summary: dict[str, Any], source: Holder, target: Holder) -> None:
    def pair_button(row: UILayout, operator: str, **options: Any) -> Any:
        properties = button(row, f"shapecore.{operator}", **options)
        properties.source, properties.target = source.name, target.name
        return properties

    if summary["trusted"]:
        sure = int(100 * summary["confidence"])  # rounded down, so that 100 means exact
        layout.label(text=f"Good match, {sure}% sure", icon="CHECKMARK")
    else:
        layout.label(text="Check this match", icon="ERROR")
        paragraph(layout, summary["reason"])
        if summary.get("doubtful_place"):
            paragraph(
                layout, "Doubt shows weak areas in red, and the best spot for a landmark in blue."
            )
    row = layout.row(align=True)
    for style, label, _ in PAINTS:
        pair_button(row, "paint_match", text=label).paint = style
    row = layout.row(align=True)
    number = f" ({summary['candidate'] + 1})" if summary["candidate"] else ""
    pair_button(row, "next_match", text=f"Try Next{number}").paint = "GRADIENT"
    pair_button(
        row, "mirror_match", text="Mirrored", depress=summary["mirrored"]
    ).paint = "GRADIENT"
    if not summary["trusted"]:
        column = layout.column(align=True)
        button(column, "shapecore.pick_landmarks", icon="RESTRICT_SELECT_OFF")
        pair_button(column, "transfer", text="Transfer Anyway").insist = True

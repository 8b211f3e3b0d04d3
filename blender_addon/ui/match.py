"""The main panel's part for looking at a match and correcting it."""

from typing import Any

from bpy.types import Context, UILayout

from ..jobs import running
from ..scene.choice import Holder
from ..scene.matches import PAINTS, looks_stale, match_summary, shown_style
from ..scene.paint import is_showing_paint
from .sidebar import button, paragraph

MOST_VERDICTS = 3


def draw_match(
    layout: UILayout, context: Context, source: Holder | None, targets: list[Holder]
) -> None:
    if not (source and targets):
        if is_showing_paint(context):
            button(layout, "shapecore.clear_paint", icon="X")
        return
    row = layout.row(align=True)
    button(row, "shapecore.match", text="Match", icon="COLOR")
    button(row, "shapecore.pick_landmarks", icon="RESTRICT_SELECT_OFF")
    if running.child is not None:
        return
    verdicts = _verdicts(source, targets)
    # Of several targets, only those in doubt need a box each.
    listed = [one for one in verdicts if len(targets) == 1 or not one[1]["trusted"]]
    for target, summary in listed[:MOST_VERDICTS]:
        box = layout.box()
        if len(targets) > 1:
            box.label(text=target.name, icon="OBJECT_DATA", translate=False)
        _draw_verdict(box, context, summary, source, target)
    if len(listed) > MOST_VERDICTS:
        layout.label(text=f"and {len(listed) - MOST_VERDICTS} more to check")
    if len(verdicts) > len(listed):
        layout.label(text=f"Good matches: {len(verdicts) - len(listed)}", icon="CHECKMARK")
    if is_showing_paint(context):
        button(layout, "shapecore.clear_paint", icon="X")


def is_doubtful(source: Holder, targets: list[Holder]) -> bool:
    """Whether every target's match is known, and the panel shows a doubt about one."""
    verdicts = _verdicts(source, targets)
    return len(verdicts) == len(targets) and not all(one["trusted"] for _, one in verdicts)


def _verdicts(source: Holder, targets: list[Holder]) -> list[tuple[Holder, dict[str, Any]]]:
    summaries = ((target, match_summary(source, target)) for target in targets)
    return [(target, one) for target, one in summaries if one and not looks_stale(one)]


def _draw_verdict(
    layout: UILayout, context: Context, summary: dict[str, Any], source: Holder, target: Holder
) -> None:
    def pair_button(row: UILayout, operator: str, paint: str, **options: Any) -> None:
        properties = button(row, f"shapecore.{operator}", **options)
        properties.source, properties.target, properties.paint = source.name, target.name, paint

    if not summary["trusted"]:
        layout.label(text="Check this match", icon="ERROR")
        paragraph(layout, summary["reason"])
    elif summary.get("worn"):
        layout.label(text="Worn where it stands", icon="CHECKMARK")
    else:
        sure = int(100 * summary["confidence"])  # rounded down, so that 100 means exact
        layout.label(text=f"Good match, {sure}% sure", icon="CHECKMARK")
    shown, column = shown_style(context, target), layout.column(align=True)
    row = column.row(align=True)
    for style, label, _ in PAINTS:
        pair_button(row, "paint_match", style, text=label, depress=style == shown)
    if shown != "AUTO":
        row = column.row(align=True)
        number = f" ({summary['candidate'] + 1})" if summary["candidate"] else ""
        pair_button(row, "next_match", shown, text=f"Try Next{number}")
        pair_button(row, "mirror_match", shown, text="Swap Sides", depress=summary["mirrored"])

"""Match, and the buttons that repaint a match or try another."""

from collections.abc import Callable
from typing import Any

from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Context

from ..jobs.job import Steps
from ..scene.matches import PAINTS, Match, compare_match, paint_match
from .base import Report
from .matching import MatchingOperator, Variant, matched

AUTO = ("AUTO", "Automatic", "Colors, or the doubt if the match is not trusted")


class MatchOperator(MatchingOperator):
    paint: EnumProperty(name="Paint", items=(AUTO, *PAINTS), options={"SKIP_SAVE"})

    wanted: Callable[[Variant], Variant] | None = None

    def run(self, context: Context) -> Steps[Report]:
        from ..scene.shapes import read_shape

        source, targets = self.pair(context)
        shapes = [read_shape(context, target) for target in targets]
        shape = self.wearer(context, read_shape(context, source), shapes)
        matches = yield from matched(context, shape, shapes, self.wanted, **self.asked)
        show = compare_match if self._may_wait else paint_match
        for match in matches:
            show(context, match, self.paint)
        self._tell(matches)
        return {
            "trusted": all(match.found.trusted for match in matches),
            "matches": [match.report() for match in matches],
        }

    def _tell(self, matches: list[Match]) -> None:
        doubtful = [match for match in matches if not match.found.trusted]
        for match in () if self.is_watched else doubtful:
            self.warn(f"Check '{match.target.name}'. {match.found.reason}")
        if not doubtful and not all(match.is_reused for match in matches):
            names = ", ".join(f"'{match.target.name}'" for match in matches)
            self.say(f"Matched {names} to '{matches[0].source.name}'")


class SHAPECORE_OT_match(MatchOperator):
    bl_idname = "shapecore.match"
    bl_label = "Match"
    bl_description = (
        "Find where each point of the target lies on the source, whatever their poses, "
        "and show it in colors. Then point at one to see the partner on the other"
    )

    mirrored: BoolProperty(
        name="Mirrored", description="Swap left and right", options={"SKIP_SAVE"}
    )
    candidate: IntProperty(
        name="Candidate",
        description="0 for the best match, 1 for the runner-up, and so on",
        min=0,
        options={"SKIP_SAVE"},
    )

    def wanted(self, _stored: Variant) -> Variant:
        return self.mirrored, self.candidate


class SHAPECORE_OT_next_match(MatchOperator):
    bl_idname = "shapecore.next_match"
    bl_label = "Try Next"
    bl_description = "Try the next best way to fit the two shapes together"

    def wanted(self, stored: Variant) -> Variant:
        mirrored, candidate = stored
        return mirrored, candidate + 1

    def _tell(self, matches: list[Match]) -> None:
        super()._tell(matches)
        if not any(match.candidate for match in matches):
            self.say("There are no more to try, so this is the best match again")


class SHAPECORE_OT_mirror_match(MatchOperator):
    bl_idname = "shapecore.mirror_match"
    bl_label = "Swap Sides"
    bl_description = "Swap left and right in the match"

    def wanted(self, stored: Variant) -> Variant:
        mirrored, _ = stored
        return not mirrored, 0


class SHAPECORE_OT_paint_match(MatchOperator):
    bl_idname = "shapecore.paint_match"
    bl_label = "Paint Match"
    bl_description = "Paint the match that Transfer would use"

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        about = {style: description for style, _, description in PAINTS}
        return about.get(properties.paint, cls.bl_description)

"""Transfer: weights, UVs, colours, materials, shape keys and the rig."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bpy.types import Context, Object

from shapecore.errors import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.layers.outcome import Outcome, counted
from ..scene.matches import Match, keep_match
from .base import Report
from .transfer_options import LayerOptions
from .transferring import TransferOperator, between_bases, is_brief, keep_after_edit

if TYPE_CHECKING:
    from shapecore.transfer.layers import Order

    from ..scene.layers.source import Source
    from ..scene.shapes import Shape


class SHAPECORE_OT_transfer(LayerOptions, TransferOperator):
    bl_idname = "shapecore.transfer"
    bl_label = "Transfer in Any Pose"
    bl_description = (
        "Give the target the source's weights, UVs, colors, materials and shape keys, "
        "whatever their poses and topologies"
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.transfer.layers import carry_layers

        from ..scene.layers import target as writing

        source, targets = self.shapes(context)
        for target in targets:
            writing.require_writable(target)
        strengths = [writing.read_strength(target, self) for target in targets]
        skinned = _skinned_part(source) if self.bind else None
        matches = yield from self.usable_matches(context, source, targets)

        read: dict[bool, Source] = {}
        plans = [self._plan(context, match, read, skinned) for match in matches]
        work = partial(carry_layers, [order for _, order in plans])
        deliveries = yield Job(work, [source, *targets], is_brief=is_brief(source, targets))

        for layers in read.values():
            layers.require_unchanged()
        reports = []
        for match, (layers, _), delivery, strength in zip(
            matches, plans, deliveries, strengths, strict=True
        ):
            keep_match(context, match)
            outcome = writing.write_target(match.target, layers, delivery, strength, self)
            if skinned:
                writing.bind_target(match.target, delivery.placement, skinned)
                keep_after_edit(context, match)
            self._tell(match.target, outcome)
            reports.append({**match.report(), **outcome.report(), "bound": self.bind})
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}

    def _plan(
        self, context: Context, match: Match, read: dict[bool, Source], skinned: Object | None
    ) -> tuple[Source, Order]:
        """The source's layers, which are `read` once for all targets, and the library's order."""
        import numpy as np

        from shapecore.transfer.layers import Order

        from ..scene.layers import rigs
        from ..scene.layers.source import read_source
        from ..scene.layers.target import read_target

        target = match.target
        # Under equal modifiers the base layers go straight across, and are not smoothed twice.
        bases = None if all(part.is_plain for part in target.parts) else between_bases(match)
        as_base = bases is not None
        if as_base not in read:
            read[as_base] = read_source(context, match.source, self, as_base)
        source = read[as_base]
        source.chosen_groups(self, with_twins=False)  # a misspelt name fails before any write
        return source, Order(
            bases or match.found.onto(target.base, target.vertex_of_base),
            source.layers,
            read_target(target, with_keys=self.bind),
            np.isin(source.groups, list(source.bones)),
            self.limit,
            self.fill_doubtful,
            skinned and rigs.bone_motions(context, rigs.rig_of(skinned), source.groups),
        )

    def _tell(self, target: Shape, outcome: Outcome) -> None:
        for note in dict.fromkeys(outcome.notes):
            self.report({"WARNING"}, note)
        done = f"'{target.name}' got {counted(outcome.written) or 'nothing new'}"
        if not outcome.kept:
            self.report({"INFO"}, done)
            return
        cure = "which cannot be overwritten" if self.replace else "as Replace Existing is off"
        self.report({"WARNING"}, f"{done}. It kept its own {counted(outcome.kept)}, {cure}")


def _skinned_part(source: Shape) -> Object:
    from ..scene.layers.rigs import rig_of

    rigged = [part.object for part in source.parts if rig_of(part.object)]
    if not rigged:
        raise ShapeCoreError(
            f"'{source.name}' has no armature to bind to. Turn off Bind to Armature."
        )
    return next((member for member in rigged if member.find_armature()), rigged[0])

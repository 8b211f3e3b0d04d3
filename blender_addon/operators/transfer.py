"""Transfer: weights, UVs, colours, materials, shape keys and the rig."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bpy.types import Context

from ..jobs.job import Job, Steps
from ..scene.matches import Match, keep_match
from ..scene.paint import clear_paint
from .base import Report
from .binding import Binder
from .transfer_options import LayerOptions
from .transferring import (
    TransferOperator,
    between_bases,
    is_brief,
    keep_after_binding,
    require_unchanged,
)

if TYPE_CHECKING:
    from shapecore.addon_api import Delivery, Order

    from ..scene.layers.source import Source
    from ..scene.layers.target import Target


class SHAPECORE_OT_transfer(LayerOptions, TransferOperator):
    bl_idname = "shapecore.transfer"
    bl_label = "Transfer"
    bl_description = (
        "Give the target the source's weights, UVs, colors, materials and shape keys, "
        "whatever their poses and topologies"
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import carry_layers

        from ..scene.layers.source import read_source
        from ..scene.layers.target import read_target

        # All is read before the first job, since the artist may play or pose while that runs.
        shape, shapes = self.shapes(context)
        shape = self.wearer(context, shape, shapes)
        targets = [read_target(one, self) for one in shapes]
        source = read_source(context, shape, self, as_base=False)
        binder = Binder(context, shape, source, shapes, self.bend)
        matches = yield from self.usable_matches(context, shape, shapes, binder.guide)
        yield from binder.decide(matches, self.limit)

        plans = [
            self._plan(context, source, binder, *pair)
            for pair in zip(matches, targets, strict=True)
        ]
        work = partial(carry_layers, [order for _, order in plans])
        deliveries = yield Job(work, [shape, *shapes], is_brief=is_brief(shape, shapes))
        require_unchanged([*(own for own, _ in plans), *targets])
        binder.require_unchanged()

        clear_paint(context)
        reports = [
            self._write(context, match, own, binder, target, delivery)
            for match, (own, _), target, delivery in zip(
                matches, plans, targets, deliveries, strict=True
            )
        ]
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}

    def _plan(
        self, context: Context, source: Source, binder: Binder, match: Match, target: Target
    ) -> tuple[Source, Order]:
        """The source as this target needs it, and the library's order."""
        from shapecore.addon_api import Order

        from ..scene.layers.mirrors import has_mirror
        from ..scene.layers.source import read_source

        shape = match.target
        # Under equal modifiers the base layers go straight across, and are not smoothed twice.
        is_plain = all(part.is_plain for part in shape.parts)
        found = None if is_plain else between_bases(match)
        if found:
            source = read_source(context, match.source, self, as_base=True)
        source, far_side = binder.source_for(shape, source), None
        if not found and any(has_mirror(part.object) for part in shape.parts):
            far_side = match.found.onto(shape.base, shape.mirror_image_of_base)
        return source, Order(
            match.found
            if is_plain
            else found or match.found.onto(shape.base, shape.vertex_of_base),
            source.layers,
            target.layers,
            source.is_bone,
            self.limit,
            self.fill_doubtful,
            source.binding.motions if source.binding else None,
            source.beneath,
            far_side,
            self.bend,
        )

    def _write(
        self,
        context: Context,
        match: Match,
        source: Source,
        binder: Binder,
        target: Target,
        delivery: Delivery,
    ) -> Report:
        from ..scene.layers.writing import write_target

        keep_match(context, match)
        outcome = write_target(
            target, source, binder.delivered(target.shape, source, delivery), self
        )
        bound = binder.finish(context, target.shape, outcome)
        if self.bind:
            keep_after_binding(context, match)
        self.tell(match.target, outcome)
        return {**match.report(), **outcome.report(), "bound": self.bind, **bound}

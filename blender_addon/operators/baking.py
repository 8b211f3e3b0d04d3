"""Bake Textures."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from shapecore import TransferError

from ..jobs.job import Job, Steps
from ..scene.matches import Match, keep_match
from ..scene.paint import clear_paint
from .base import Report
from .transfer_options import BakeOptions, switch
from .transferring import TransferOperator, is_brief, require_unchanged

if TYPE_CHECKING:
    from ..scene.layers.source import Source
    from ..scene.shapes import Shape
    from ..scene.textures.baked import Baked
    from ..scene.textures.channels import Channel
    from ..scene.textures.sheets import Sheet

# What a bake reads of the source.
MATERIALS_AND_THEIR_LAYERS = SimpleNamespace(
    **dict.fromkeys(("materials", "uvs", "colors"), True),
    **dict.fromkeys(("vertex_groups", "attributes", "shape_keys", "bind"), False),
)


class SHAPECORE_OT_bake_textures(BakeOptions, TransferOperator):
    bl_idname = "shapecore.bake_textures"
    bl_label = "Bake Textures"
    bl_description = (
        "Bake the source's images and color attributes into the target's own UVs, whatever their "
        "poses. Materials that show them take the place of any that Transfer gave it"
    )

    replace: switch("Replace Existing", "Take the place of the target's own materials too")

    def run(self, context: Context) -> Steps[Report]:
        from ..scene.layers.source import read_source
        from ..scene.textures.baked import write_baked
        from ..scene.textures.channels import read_channels
        from ..scene.textures.sheets import read_sheets

        shape, shapes = self.shapes(context)
        for target in shapes:
            self._require_ready(shape, target)
        layouts = [read_sheets(context, target) for target in shapes]
        source = read_source(context, shape, MATERIALS_AND_THEIR_LAYERS, as_base=False)
        if not (channels := read_channels(source)):
            raise TransferError(
                f"'{shape.name}' has nothing to bake: it shows no color attribute, and no image "
                "by its UVs. If an image is missing, use File > External Data > Find Missing Files."
            )
        matches = yield from self.usable_matches(context, shape, shapes)
        results = []
        for match, sheets in zip(matches, layouts, strict=True):
            results.append((yield from self._bake(match, source, channels, sheets)))
        require_unchanged([source])

        clear_paint(context)
        reports = []
        for match, result in zip(matches, results, strict=True):
            keep_match(context, match)
            outcome = write_baked(result)
            self.tell(match.target, outcome)
            reports.append(match.report() | outcome.report())
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}

    def _require_ready(self, source: Shape, target: Shape) -> None:
        from ..scene.layers.target import require_writable
        from ..scene.textures.copies import REDIRECTED

        require_writable(target)
        own = _materials(target) - _materials(source)
        if not self.replace and any(REDIRECTED not in one.shapecore_records for one in own):
            raise TransferError(
                f"'{target.name}' has materials of its own. Turn on Replace Existing."
            )

    def _bake(
        self, match: Match, source: Source, channels: list[Channel], sheets: list[Sheet]
    ) -> Steps[Baked]:
        from shapecore.addon_api import bake_each

        from ..scene.layers.attributes import MATERIAL
        from ..scene.textures.baked import Baked

        carried, wanted = (yield from _slots_and_uvs(match, source)), {}
        for sheet in sheets:
            slots = set(carried[MATERIAL].values[sheet.faces].tolist())
            wanted[sheet] = [one for one in channels if not slots.isdisjoint(one.parts)]
        tasks = [(sheet.uvs, [[*one.parts.values()] for one in wanted[sheet]]) for sheet in sheets]
        work = partial(
            bake_each, match.found.in_pose(), tasks, self.texture_size or None, source.beneath
        )
        images = yield Job(work, [match.source, match.target])
        tiles = {
            sheet: dict(zip(wanted[sheet], own, strict=True))
            for sheet, own in zip(sheets, images, strict=True)
        }
        return Baked(match.target, source, carried, tiles)


def _slots_and_uvs(match: Match, source: Source) -> Steps[dict[str, Any]]:
    """The source's, on the target's base mesh."""
    from shapecore.addon_api import Layers, Order, carry_layers

    from ..scene.layers.attributes import MATERIAL

    shape, whole = match.target, source.layers
    attributes = {name: whole.attributes[name] for name in (MATERIAL, *source.names_of("uvs"))}
    wanted = replace(whole, weights=whole.weights[:, :0], attributes=attributes)
    bare = Layers(shape.base.vertices, whole.edges[:0], wanted.weights)
    found = match.found.onto(shape.base, shape.vertex_of_base)
    work = partial(
        carry_layers, [Order(found, wanted, bare, source.is_bone[:0], beneath=source.beneath)]
    )
    (delivery,) = yield Job(work, [match.source, shape], is_brief=is_brief(match.source, [shape]))
    return delivery.layers.attributes


def _materials(shape: Shape) -> set[Any]:
    return {slot.material for part in shape.parts for slot in part.object.material_slots} - {None}

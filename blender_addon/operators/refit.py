"""Refit: what the source wears, on other bodies."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bpy.types import Context, Event

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.matches import keep_match
from ..scene.paint import clear_paint
from .base import Report
from .transfer_options import RefitOptions, max_bones
from .transferring import TransferOperator

if TYPE_CHECKING:
    from ..scene.shapes import Part, Shape


class SHAPECORE_OT_refit(RefitOptions, TransferOperator):
    bl_idname = "shapecore.refit"
    bl_label = "Refit"
    bl_description = (
        "Give the target copies of what the source wears, fitted to its build and pose, "
        "and bound to its armature"
    )

    limit: max_bones()

    def invoke(self, context: Context, event: Event) -> set[str]:
        """The sidebar's placement may have been set for the clothes, and this matches bodies."""
        if not self.properties.is_property_set("limit"):
            self.limit = context.scene.shapecore_transfer.limit
        return self.start(context)

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import Wearer, dress_each

        from ..scene.clothes.reading import read_garment, read_skin
        from ..scene.clothes.writing import Dressing
        from ..scene.masks import uncovered

        # All is read before the first long job, since the artist may play or pose while that runs.
        source, targets = self.shapes(context)
        source, targets, worn = self._sorted_out(context, uncovered(context, source), targets)
        targets = [uncovered(context, target) for target in targets]
        garments = [read_garment(context, part) for part in worn]
        skins = [read_skin(context, target) for target in targets]
        matches = yield from self.usable_matches(context, source, targets)

        wearers = [
            Wearer(match.found, skin and skin.weights)
            for match, skin in zip(matches, skins, strict=True)
        ]
        names, hard = [part.object.name for part in worn], [one.is_hard for one in garments]
        work = partial(dress_each, wearers, [part.mesh for part in worn], hard, names, self.limit)
        outfits = yield Job(work, [source, *targets, *map(_alone, worn)])

        clear_paint(context)
        reports = []
        for match, skin, outfit in zip(matches, skins, outfits, strict=True):
            keep_match(context, match)
            notes: list[str] = []
            added = [
                Dressing(garment, match, fit, skin, self.limit).add(context, notes).name
                for garment, fit in zip(garments, outfit, strict=True)
            ]
            for note in notes:
                self.warn(note)
            self.say("Added " + ", ".join(f"'{name}'" for name in added))
            armature = skin.binding.rig.name if skin else None
            reports.append(
                match.report() | {"objects": added, "armature": armature, "notes": notes}
            )
        trusted = all(match.found.trusted for match in matches)
        return {"trusted": trusted, "garments": names, "refits": reports}

    def _sorted_out(
        self, context: Context, source: Shape, targets: list[Shape]
    ) -> tuple[Shape, list[Shape], list[Part]]:
        """The source's body alone, the bodies to dress, and the garments."""
        from ..scene.clothes.reading import named_garments, nearby_parts
        from ..scene.shapes import read_shape

        if self.garments.strip():
            worn = [read_shape(context, one).parts[0] for one in named_garments(self.garments)]
        else:
            # Clothes that are selected along with the bodies are the ones that are wanted.
            worn = _worn(source, [one.parts[0] for one in targets if len(one.parts) == 1])
            worn = worn or [
                *_worn_within(source),
                *_worn(source, [*nearby_parts(context, source, targets)]),
            ]
        members = {part.object for part in worn}
        body = tuple(part for part in source.parts if part.object not in members)
        targets = [one for one in targets if one.holder not in members]
        if not worn:
            raise ShapeCoreError(
                f"'{source.name}' seems to wear nothing. Put the clothes on it and show them, "
                "or name them under Options > Refit > Garments."
            )
        if not body:
            raise ShapeCoreError(f"'{source.name}' is a garment. Make the body the source.")
        if not targets:
            raise ShapeCoreError("The target is a garment. Choose the body that is to wear it.")
        return replace(source, parts=body), targets, worn


def _worn(body: Shape, parts: list[Part]) -> list[Part]:
    from shapecore.addon_api import naming_the_faulty, worn_among

    from ..scene.clothes.reading import hung_on

    with naming_the_faulty([(f"'{body.name}'", body.mesh)]):
        rows = worn_among(prepared(body.mesh), [prepared(part.mesh) for part in parts])
    hung = hung_on(body.parts, parts)
    return [part for row, part in enumerate(parts) if row in rows or part in hung]


def _worn_within(source: Shape) -> list[Part]:
    """Of a character in several objects, those hung on its bones or worn by the widest one."""
    import numpy as np

    from ..scene.clothes.reading import hung_on

    hung = hung_on(source.parts, source.parts)
    rest = [part for part in source.parts if part not in hung]
    body = max(rest, key=lambda part: np.ptp(part.mesh.vertices, axis=0).sum())
    return [*_worn(_alone(body), [part for part in rest if part is not body]), *hung]


def _alone(part: Part) -> Shape:
    from ..scene.shapes import Shape

    return Shape(part.object, part.object.name, (part,))

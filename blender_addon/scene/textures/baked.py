"""Gives a target the baked images, in copies of the source's materials."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from shapecore.addon_api import MOST_OVERLAP

from ..layers.attributes import MATERIAL
from ..layers.materials import Slots, place_in, write_materials
from ..layers.outcome import Outcome
from ..layers.receiver import Receiver, take_over_mesh
from ..layers.source import Source
from ..layers.target import Rows, spans
from ..shapes import Shape
from .channels import Channel
from .copies import MaterialCopies
from .nodes import color_material
from .pixels import add_image
from .sheets import Sheet

EVERYWHERE = SimpleNamespace(replace=True, mix=1)


@dataclass(frozen=True, eq=False)
class Baked:
    """All that is to be written for one target."""

    target: Shape
    source: Source
    carried: Mapping[str, Any]  # the source's UV maps and slots, on the target's base mesh
    tiles: dict[Sheet, dict[Channel, dict[int, np.ndarray]]]


def write_baked(baked: Baked) -> Outcome:
    name, outcome = baked.target.name, Outcome()
    copies, plain = MaterialCopies(name, baked.source, baked.carried), cache(color_material)
    images: dict[Sheet, dict[Channel, Any]] = {sheet: {} for sheet in baked.tiles}
    for sheet, channels in baked.tiles.items():
        for channel, tiles in channels.items():
            images[sheet][channel] = add_image(f"{name} {channel.name}", tiles, channel.encoding)
            outcome.written["images"].add(images[sheet][channel].name)
        if sheet.overlap > MOST_OVERLAP:
            outcome.notes.append(
                f"{sheet.overlap:.0%} of '{name}' overlaps in its UV map, and shows what the first "
                "faces there do. If that is not meant, unwrap it and bake again."
            )

    def material(receiver: Receiver, rows: Rows, sheet: Sheet, slot: int) -> Any:
        own = {one: image for one, image in images[sheet].items() if slot in one.parts}
        if baked.source.slots[slot] is None:
            return plain(name, *own.values()) if own else None
        shown = {place: image for one, image in own.items() for place in one.places[slot]}
        turned = {place for one in own for place in one.turned.get(slot, ())}
        return copies.fitted(receiver, rows, baked.source.slots[slot], shown, turned)

    for part, rows in spans(baked.target):
        if not part.object.data.uv_layers:
            outcome.notes.append(f"'{part.object.name}' has no UV map, so it got nothing.")
            continue
        take_over_mesh(part.object)
        strength = np.ones(len(part.base.vertices))
        receiver = Receiver(part.object, part.base, strength, True, EVERYWHERE, outcome)
        theirs = baked.carried[MATERIAL].values[rows["face"]]
        slots: Slots = []
        faces = np.zeros_like(theirs)
        for sheet in baked.tiles:
            is_own = sheet.faces[rows["face"]]
            for slot in np.unique(theirs[is_own]).tolist():
                faces[is_own & (theirs == slot)] = place_in(
                    slots, material(receiver, rows, sheet, slot)
                )
        write_materials(receiver, slots, faces)
        part.object.data.update()
    return outcome

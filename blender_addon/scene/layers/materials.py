"""Material slots, and the slot of each face."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bpy.types import Material

from shapecore.addon_api import strength_on

from ..arrays import read_array
from .attributes import MATERIAL
from .receiver import Receiver

Slots = list[Material | None]


def read_materials(member: Any, slots: Slots) -> np.ndarray:
    """Each face's place in `slots`, which gains the object's materials that it lacks."""
    own = [slot.material and slot.material.original for slot in member.material_slots] or [None]
    if slots:
        places = [place_in(slots, material) for material in own]
    else:
        slots.extend(own)
        places = list(range(len(own)))
    return np.array(places, np.int32).take(face_slots(member.data), mode="clip")


def write_materials(
    receiver: Receiver,
    slots: Slots,
    faces: np.ndarray,
    fitted: Callable[[Any], Any] = lambda same: same,
) -> None:
    """Gives the faces the materials that `faces` names among `slots`, each as `fitted` makes it."""
    member, options, outcome = receiver.object, receiver.options, receiver.outcome
    covered = strength_on(receiver.mesh, receiver.strength / options.mix, "face") >= 0.5
    own = [slot.material for slot in member.material_slots]
    if not any(slots) or not covered.any():
        return
    if any(own) and not options.replace:
        outcome.kept["materials"].update(material.name for material in own if material)
        return
    takes_all = receiver.is_whole and covered.all()
    used = np.arange(len(slots)) if takes_all else np.unique(faces[covered])
    slots = [fitted(one) if one and slot in used else None for slot, one in enumerate(slots)]
    places, before = np.zeros(len(slots), np.int32), face_slots(member.data)
    if covered.all():
        member.data.materials.clear()
        places[used], added = np.arange(len(used)), [slots[slot] for slot in used]
    else:
        extended = list(own) or [None]
        places[used] = [place_in(extended, slots[slot]) for slot in used]
        added = extended[len(own) :]
    for material in added:
        member.data.materials.append(material)
    attributes = member.data.attributes
    layer = attributes.get(MATERIAL) or attributes.new(MATERIAL, "INT", "FACE")
    layer.data.foreach_set("value", np.where(covered, places[faces], before))
    outcome.written["materials"].update(one.name for slot in used if (one := slots[slot]))


def face_slots(data: Any) -> np.ndarray:
    layer = data.attributes.get(MATERIAL)
    if layer is None:
        return np.zeros(len(data.polygons), np.int32)
    return read_array(layer.data, "value", np.int32)


def place_in(slots: Slots, material: Material | None) -> int:
    """The material's place in `slots`, which gains it if need be."""
    if material not in slots:
        slots.append(material)
    return slots.index(material)

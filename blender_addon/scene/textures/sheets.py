"""The target's own UV layouts, in sets of faces that can share an image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context

from shapecore import TransferError
from shapecore.addon_api import Layout, faces_in, texture_sets, uvs_of_faces

from ..evaluation import evaluated
from ..layers.attributes import active_names, own_uvs
from ..layers.materials import face_slots
from ..shapes import Shape

Columns = tuple[np.ndarray, np.ndarray]
"""Each corner's UV. For each face, its object's number and its slot."""


@dataclass(frozen=True, eq=False)
class Sheet:
    faces: np.ndarray  # (base faces,) True for its own
    uvs: np.ndarray  # (evaluated corners, 2), NaN outside it
    overlap: float  # of all the sheets


def read_sheets(context: Context, shape: Shape) -> list[Sheet]:
    """One for the whole shape if its UVs do not overlap; else one an object, or one a material.

    Raises TransferError if it has no UVs that can be baked into.
    """
    base: list[Columns] = []
    shown: list[Columns] = []
    for number, part in enumerate(shape.parts):
        name = active_names(part.object.data)["render uv"]
        base.append(_columns(part.object.data, name, number))
        with evaluated(context, part.object) as result:
            shown.append(_columns(result.data, name, number))
    uvs, labels = map(np.concatenate, zip(*base, strict=True))
    shown_uvs, shown_labels = map(np.concatenate, zip(*shown, strict=True))

    # Overlap is judged before the modifiers, since a Mirror's halves are meant to share texels.
    sets, overlap = texture_sets(shape.base, uvs, labels)
    sheets = [
        Sheet(
            faces_in(labels, one),
            uvs_of_faces(shape.mesh, shown_uvs, faces_in(shown_labels, one)),
            overlap,
        )
        for one in sets
    ]
    if not sheets or not all(Layout(shape.mesh, one.uvs).is_bakeable for one in sheets):
        raise TransferError(f"'{shape.name}' has no UV layout to bake into. Unwrap it first.")
    return sheets


def _columns(data: Any, name: str, number: int) -> Columns:
    slots = face_slots(data)
    labels = np.c_[np.full_like(slots, number), slots]
    return own_uvs(data, name), labels

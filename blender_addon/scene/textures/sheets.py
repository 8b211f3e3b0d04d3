"""The target's own UV layouts, in sets of faces that can share an image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context

from shapecore import TransferError
from shapecore.addon_api import Layout

from ..evaluation import evaluated
from ..layers.attributes import active_names, own_uvs
from ..layers.materials import face_slots
from ..shapes import Shape

# Above this share of the surface without texels of its own, a layout needs more images.
MOST_OVERLAP = 0.02

Columns = tuple[np.ndarray, np.ndarray]
"""Each corner's UV. For each face: whether it has UVs, its object's number, and its slot."""


@dataclass(frozen=True, eq=False)
class Sheet:
    faces: np.ndarray  # (base faces,) True for its own
    uvs: np.ndarray  # (evaluated corners, 2), NaN outside it
    overlap: float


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

    def sheet(label: np.ndarray) -> Sheet:
        faces, seen = (
            (one[:, : len(label)] == label).all(axis=1) for one in (labels, shown_labels)
        )
        # Overlap is judged before the modifiers, since a Mirror's halves are meant to share texels.
        own = Layout(shape.base, np.where(faces[shape.base.corner_faces, None], uvs, np.nan))
        return Sheet(
            faces, np.where(seen[shape.mesh.corner_faces, None], shown_uvs, np.nan), own.overlap()
        )

    unwrapped = labels[labels[:, 0] > 0]
    options = [[sheet(label) for label in np.unique(unwrapped[:, :1], axis=0)]]
    for depth in (2, 3):
        if _overlap(options[-1]) > MOST_OVERLAP:
            options.append([sheet(label) for label in np.unique(unwrapped[:, :depth], axis=0)])
    least = min(map(_overlap, options))
    sheets = next(one for one in options if _overlap(one) <= least + MOST_OVERLAP)
    if not sheets or not all(Layout(shape.mesh, one.uvs).is_bakeable for one in sheets):
        raise TransferError(f"'{shape.name}' has no UV layout to bake into. Unwrap it first.")
    return sheets


def _overlap(sheets: list[Sheet]) -> float:
    sizes = [sheet.faces.sum() for sheet in sheets]
    return float(np.average([sheet.overlap for sheet in sheets], weights=sizes)) if sheets else 0.0


def _columns(data: Any, name: str, number: int) -> Columns:
    slots = face_slots(data)
    labels = np.c_[np.full_like(slots, bool(name)), np.full_like(slots, number), slots]
    return own_uvs(data, name), labels

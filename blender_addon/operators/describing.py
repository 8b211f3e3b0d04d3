"""The step that every search and training starts with: describing what is not yet known."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.choice import Holder

if TYPE_CHECKING:
    from shapecore import Index
    from shapecore.addon_api import Catalogue

# Each shape costs as much as this many vertices, and this many are done before a process starts.
SHAPE_COST, BRIEF_COST = 15_000, 300_000

# By the fingerprints of meshes, so that no edit, undo or pose can make an entry wrong.
_catalogue: Catalogue | None = None


def _forget(*_handler_arguments: Any) -> None:
    global _catalogue
    _catalogue = None


HANDLERS = {"load_pre": _forget}


def described(context: Context, holders: Mapping[str, Holder]) -> Steps[tuple[Index, int]]:
    """An index of the holders that have a surface, and how many had to be described for it."""
    from shapecore import Index
    from shapecore.addon_api import Catalogue, catalogue_of

    from ..scene.searchable import MeshReader

    global _catalogue
    catalogue = _catalogue = _catalogue or Catalogue()
    reader, fingerprints, new, unreadable = MeshReader(context), {}, {}, {}
    for name, holder in holders.items():
        try:
            mesh = reader.read(holder)
        except ShapeCoreError as problem:
            unreadable[name] = str(problem)
            continue
        fingerprints[name] = mesh.fingerprint
        if mesh.fingerprint not in catalogue:
            new[mesh.fingerprint] = mesh
    if new:
        cost = sum(SHAPE_COST + len(mesh.vertices) for mesh in new.values())
        catalogue.update((yield Job(partial(catalogue_of, new), is_brief=cost < BRIEF_COST)))
    return Index.from_catalogue(catalogue, fingerprints, unreadable), len(new)


def skipped_report(operator: bpy.types.Operator, index: Index) -> dict[str, str]:
    """Tells the artist what was left out, and returns the same for scripts."""
    if index.skipped:
        name, fault = next(iter(index.skipped.items()))
        others = f" and {len(index.skipped) - 1} more" if len(index.skipped) > 1 else ""
        operator.report({"WARNING"}, f"Left out '{name}'{others}. {fault}")
    return dict(index.skipped)


def collection_named(context: Context, name: str) -> bpy.types.Collection:
    """With no name, the whole scene's."""
    collection = bpy.data.collections.get(name) if name else context.scene.collection
    if collection is None:
        raise ShapeCoreError(f"There is no collection named '{name}'.")
    return collection

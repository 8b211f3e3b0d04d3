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
    from shapecore.addon_api import DescriptionCache

# Each shape costs as much as this many vertices, and this many are done before a process starts.
SHAPE_COST, BRIEF_COST = 15_000, 300_000

# By the fingerprints of meshes, so that no edit, undo or pose can make an entry wrong.
_cache: DescriptionCache | None = None


def _forget(*_handler_arguments: Any) -> None:
    global _cache
    _cache = None


HANDLERS = {"load_pre": _forget}


def described(context: Context, holders: Mapping[str, Holder]) -> Steps[tuple[Index, int]]:
    """An index of the holders that have a surface, and how many had to be described for it."""
    from shapecore import Index
    from shapecore.addon_api import DescriptionCache, Task, describe_all

    from ..scene.searchable import MeshReader, up_axis

    global _cache
    cache = _cache = _cache or DescriptionCache()
    reader, fingerprints, new, unreadable = MeshReader(context), {}, {}, {}
    cost = 0
    for name, holder in holders.items():
        try:
            mesh = reader.read(holder)
        except ShapeCoreError as problem:
            unreadable[name] = str(problem)
            continue
        fingerprints[name] = mesh.fingerprint
        if mesh.fingerprint not in cache:
            new[mesh.fingerprint] = Task(mesh, True, up_axis(holder))
            cost += SHAPE_COST + len(mesh.vertices)
    if new:
        cache.update((yield Job(partial(describe_all, new), is_brief=cost < BRIEF_COST)))
    outcomes = {name: (key, cache[key]) for name, key in fingerprints.items()}
    return Index.from_outcomes(outcomes, unreadable), len(new)


def skipped_report(operator: bpy.types.Operator, skipped: Mapping[str, str]) -> dict[str, str]:
    """Tells the artist what was left out, and returns the same for scripts."""
    if skipped:
        name, fault = next(iter(skipped.items()))
        others = f" and {len(skipped) - 1} more" if len(skipped) > 1 else ""
        operator.warn(f"Left out '{name}'{others}. {fault}")
    return dict(skipped)


def collection_named(context: Context, name: str) -> bpy.types.Collection:
    """With no name, the whole scene's."""
    collection = bpy.data.collections.get(name) if name else context.scene.collection
    if collection is None:
        raise ShapeCoreError(f"There is no collection named '{name}'.")
    return collection

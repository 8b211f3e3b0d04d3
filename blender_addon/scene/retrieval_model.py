"""The retrieval model that a scene keeps."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from shapecore import ShapeCoreError

from .storage import store, stored_data

if TYPE_CHECKING:
    from shapecore import RetrievalModel

RECORD = "retrieval model"


def keep_model(context: Context, model: RetrievalModel) -> dict[str, Any]:
    """Stores it in place of any other, turns it on, and returns its summary."""
    store(context.scene, RECORD, asdict(model.report), model.to_bytes())
    context.scene.shapecore_search.use_model = True
    return asdict(model.report)


def stored_model(context: Context) -> RetrievalModel:
    from shapecore import RetrievalModel

    data = stored_data(context.scene, RECORD)
    if data is None:
        raise ShapeCoreError("This scene has no trained search. Train or import one first.")
    return RetrievalModel.load(data)


def model_for_searching(context: Context) -> RetrievalModel | None:
    """The scene's model, if it has one and the artist has not turned it off."""
    is_used = context.scene.shapecore_search.use_model and RECORD in context.scene.shapecore_records
    return stored_model(context) if is_used else None

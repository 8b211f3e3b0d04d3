"""The descriptor model that a scene keeps."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from shapecore import ShapeCoreError

from .storage import store, stored_data, stored_summary

if TYPE_CHECKING:
    from shapecore import DescriptorModel

RECORD = "descriptor model"


def keep_model(context: Context, model: DescriptorModel) -> dict[str, Any]:
    """Stores it in place of any other, turns it on, and returns its summary."""
    data = model.to_bytes()
    summary = asdict(model.report) | {
        "misplaced": [{"pose": pose, "landmark": name} for pose, name in model.report.misplaced],
        "warning": model.report.warning,
        "fingerprint": hashlib.sha256(data).hexdigest()[:32],
    }
    store(context.scene, RECORD, summary, data)
    context.scene.shapecore_use_model = True
    return summary


def model_summary(context: Context) -> dict[str, Any] | None:
    """What `keep_model` returned, which is cheap enough for a panel to read."""
    return stored_summary(context.scene, RECORD, poses=int, warning=str)


def stored_model(context: Context) -> DescriptorModel:
    from shapecore import DescriptorModel

    data = stored_data(context.scene, RECORD)
    if data is None:
        raise ShapeCoreError("This scene has no model of a character. Train or import one first.")
    return DescriptorModel.load(data)


def model_for_matching(context: Context) -> DescriptorModel | None:
    """The scene's model, if it has one and the artist has not turned it off."""
    scene = context.scene
    is_used = scene.shapecore_use_model and RECORD in scene.shapecore_records
    return stored_model(context) if is_used else None

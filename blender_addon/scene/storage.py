"""What we keep in the .blend: named records on any data-block.

A record has a small summary, cheap enough to read while a panel draws, and may have the bytes
of a library archive, which carries its own kind and version.
"""

import base64
import json
from typing import Any

import bpy
from bpy.props import CollectionProperty, IntProperty, StringProperty

from shapecore import FileError

VERSION = 1


class ShapeCoreRecord(bpy.types.PropertyGroup):
    version: IntProperty()
    summary: StringProperty()  # JSON
    data: StringProperty()  # base64


PROPERTIES = {
    (bpy.types.ID, "shapecore_records"): CollectionProperty(
        type=ShapeCoreRecord, options={"HIDDEN"}
    )
}


def store(owner: Any, name: str, summary: dict[str, Any], data: bytes = b"") -> None:
    """Keeps a record on the data-block `owner`, in place of any other of that name."""
    record = owner.shapecore_records.get(name) or owner.shapecore_records.add()
    record.name = name
    record.version = VERSION
    record.summary = json.dumps(summary)
    record.data = base64.b64encode(data).decode()


def update_summary(owner: Any, name: str, changes: dict[str, Any]) -> None:
    """Changes some of the summary, if there is one, and leaves the bytes."""
    if (summary := stored_summary(owner, name)) is not None:
        owner.shapecore_records[name].summary = json.dumps(summary | changes)


def stored_summary(owner: Any, name: str, **fields: type) -> dict[str, Any] | None:
    """The record's summary, or None unless this release can read it and it has these fields."""
    record = owner.shapecore_records.get(name)
    if record is None or record.version > VERSION:
        return None
    try:
        summary = json.loads(record.summary)
    except ValueError:
        return None
    is_whole = isinstance(summary, dict) and all(
        isinstance(summary.get(field), kind) for field, kind in fields.items()
    )
    return summary if is_whole else None


def stored_data(owner: Any, name: str) -> bytes | None:
    """The record's bytes, or None if there is no such record."""
    record = owner.shapecore_records.get(name)
    if record is None:
        return None
    what = f"The {name} kept on '{owner.name}'"
    if record.version > VERSION:
        raise FileError(
            f"{what} has format version {record.version}, and this ShapeCore reads up to "
            f"{VERSION}. Update the add-on."
        )
    try:
        return base64.b64decode(record.data, validate=True)
    except ValueError as problem:
        raise FileError(f"{what} is damaged. Make it again.") from problem


def forget(owner: Any, name: str) -> None:
    position = owner.shapecore_records.find(name)
    if position >= 0:
        owner.shapecore_records.remove(position)

"""Choosing and changing landmarks' names. All of it works in Edit Mode too."""

from collections.abc import Iterable
from itertools import count

from bpy.types import Context, Object

from shapecore import LandmarkError

from .landmark_dots import dots_of, marked_objects


def active_landmark(context: Context, member: Object | None) -> str:
    """The name that is highlighted in a mesh object's list, or nothing."""
    if member is None or member.type != "MESH":
        return ""
    entries, row = member.data.shapecore_landmarks, member.data.shapecore_landmark_index
    name = entries[row].name if 0 <= row < len(entries) else ""
    return name if name in dots_of(context, member) else ""


def highlight(members: Iterable[Object], name: str) -> None:
    for member in members:
        if name in member.data.shapecore_landmarks:
            member.data.shapecore_landmark_index = member.data.shapecore_landmarks.find(name)


def names_on(context: Context, members: Iterable[Object]) -> set[str]:
    return {name for member in members for name in dots_of(context, member)}


def unused_name(context: Context) -> str:
    """One that no object has, with or without a side, so that it pairs with nothing by chance."""
    used = {name.partition(".")[0] for name in names_on(context, marked_objects(context))}
    return next(name for number in count(1) if (name := f"Mark {number}") not in used)


def rename_landmark(context: Context, members: Iterable[Object], name: str, new_name: str) -> None:
    """On each of the mesh objects that has it."""
    if not new_name or new_name != new_name.strip():
        raise LandmarkError("A landmark needs a name, with no space at either end.")
    meshes = set()
    for member in members:
        names = dots_of(context, member)
        if name in names and name != new_name and member.data.is_editable:
            if new_name in names:
                raise LandmarkError(f"'{member.name}' has a landmark '{new_name}' already.")
            meshes.add(member.data)
    for data in meshes:
        entries = data.shapecore_landmarks
        if new_name in entries:  # of a landmark that was removed
            entries.remove(entries.find(new_name))
        entries[name].name = new_name
        data.shapecore_landmark_index = entries.find(new_name)
        data.update_tag()

"""A source as it is beneath the modifiers that rebuild its mesh."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bpy.types import Context

from shapecore.addon_api import lies_on

from ..shapes import Part, Shape, read_part

# These drop layers, or make other vertices when the shape changes.
REBUILDING = {"BEVEL", "BOOLEAN", "DECIMATE", "EDGE_SPLIT", "NODES", "REMESH", "WELD"}


def shapes_beneath(context: Context, shape: Shape, parts: set[Part]) -> Iterator[Shape]:
    """The shape with such modifiers off in `parts`, as long as that leaves the same surface.

    Geometry Nodes go last, since most of them only add layers.
    """
    tried = [[() for _ in shape.parts]]
    for kinds in (REBUILDING - {"NODES"}, REBUILDING):
        names: Any = [_named(part.object, kinds) if part in parts else () for part in shape.parts]
        if names not in tried:
            tried.append(names)
            under = [_beneath(context, *pair) for pair in zip(shape.parts, names, strict=True)]
            if any(part.without for part in under):
                yield replace(shape, parts=tuple(under))


def _beneath(context: Context, part: Part, names: tuple[str, ...]) -> Part:
    under = read_part(context, part.object, (*part.without, *names)) if names else None
    return under if under and lies_on(part.mesh, under.mesh) else part


def _named(member: Any, kinds: set[str]) -> tuple[str, ...]:
    """An armature after a Remesh finds no weights and moves nothing, so it goes too."""
    shown = [one for one in member.modifiers if one.show_viewport]
    remesh = next((place for place, one in enumerate(shown) if one.type == "REMESH"), len(shown))
    idle = [one.name for one in shown[remesh:] if one.type == "ARMATURE"]
    return (*(one.name for one in shown if one.type in kinds), *idle)

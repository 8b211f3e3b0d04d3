"""A body with the skin that its Mask modifiers hide under its clothes."""

from dataclasses import replace

from bpy.types import Context

from shapecore.addon_api import fills_holes

from .shapes import Part, Shape, read_part


def uncovered(context: Context, shape: Shape) -> Shape:
    """The shape with its holes closed, or the same shape if it has none."""
    parts = tuple(_uncovered(context, part) for part in shape.parts)
    return shape if parts == shape.parts else replace(shape, parts=parts)


def _uncovered(context: Context, part: Part) -> Part:
    """A mask that hides whole loose parts, such as helpers for fitting, stays on."""
    for mask in part.object.modifiers:
        if mask.type == "MASK" and mask.show_viewport:
            more = read_part(context, part.object, (*part.without, mask.name))
            if more and len(more.mesh.face_sizes) > len(part.mesh.face_sizes):
                part = more if fills_holes(more.mesh, part.mesh) else part
    return part

"""What a shape has, told cheaply enough for a panel to show only what applies."""

from typing import Any

from shapecore import MeshError

from .choice import Holder, mesh_objects


def armature_in(holder: Holder) -> Any:
    """The armature that the shape is or has, or None."""
    if getattr(holder, "type", None) == "ARMATURE":
        return holder
    options = (
        one for member in meshes_in(holder) for one in (member.find_armature(), member.parent)
    )
    return next((one for one in options if one and one.type == "ARMATURE"), None)


def has_textures(holder: Holder) -> bool:
    """Whether it has materials, and the UVs or colours by which they may show something."""
    return any(
        member.material_slots and (member.data.uv_layers or member.data.color_attributes)
        for member in meshes_in(holder)
    )


def meshes_in(holder: Holder) -> list[Any]:
    """Like `mesh_objects`, but there may be none."""
    try:
        return mesh_objects(holder)
    except MeshError:
        return []

"""What a shape has, told cheaply enough for a panel to show only what applies."""

from typing import Any

from shapecore import MeshError

from .choice import Holder, mesh_objects

TEXTURE_NODES = {"TEX_IMAGE", "VERTEX_COLOR", "ATTRIBUTE", "GROUP"}
STILL_MODIFIERS = {"SUBSURF", "MULTIRES", "MIRROR", "SOLIDIFY", "BEVEL", "EDGE_SPLIT", "MASK"}


def armature_in(holder: Holder) -> Any:
    """The armature that the shape is or has, or None."""
    if getattr(holder, "type", None) == "ARMATURE":
        return holder
    options = (
        one for member in meshes_in(holder) for one in (member.find_armature(), member.parent)
    )
    return next((one for one in options if one and one.type == "ARMATURE"), None)


def has_textures(holder: Holder) -> bool:
    """Whether its materials seem to show an image or a colour attribute."""
    materials = {slot.material for one in meshes_in(holder) for slot in one.material_slots}
    trees = (material.node_tree for material in materials if material and material.node_tree)
    return any(node.type in TEXTURE_NODES for tree in trees for node in tree.nodes)


def may_move(holder: Holder) -> bool:
    """Whether it has animation, or a modifier or a constraint through which some may come."""
    return any(
        member.animation_data
        or member.constraints
        or (member.parent and member.parent.animation_data)
        or (member.data.shape_keys and member.data.shape_keys.animation_data)
        or any(modifier.type not in STILL_MODIFIERS for modifier in member.modifiers)
        for member in meshes_in(holder)
    )


def meshes_in(holder: Holder) -> list[Any]:
    """Like `mesh_objects`, but there may be none."""
    try:
        return mesh_objects(holder)
    except MeshError:
        return []

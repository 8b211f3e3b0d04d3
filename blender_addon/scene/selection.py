"""The shapes that are selected, for operators that take any number of them."""

from bpy.types import Context

from .choice import HOLDER_TYPES, Holder


def selected_holders(context: Context) -> list[Holder]:
    """By name. A selected armature or empty stands for all the meshes under it."""
    selected = [
        member for member in context.view_layer.objects.selected if member.type in HOLDER_TYPES
    ]
    parts = {member: member.children_recursive for member in selected if member.type != "MESH"}
    covered = {child for children in parts.values() for child in children}
    meshless = {member for member in parts if all(part.type != "MESH" for part in parts[member])}
    return sorted(set(selected) - covered - meshless, key=lambda member: member.name_full)

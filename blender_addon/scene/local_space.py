"""What in a scene depends on an object's own space, or on how its vertices are numbered."""

from typing import Any

import bpy
from bpy.types import Object

from shapecore.addon_api import Freedom

# Any other may go by the object's axes, origin or size. Even Bevel's UVs change with a turn.
MODIFIER_FREEDOMS = {
    "SUBSURF": Freedom.AFFINE,
    "ARMATURE": Freedom.SIMILAR,
    "EDGE_SPLIT": Freedom.SIMILAR,
    "WEIGHTED_NORMAL": Freedom.SIMILAR,
}
# These keep data for each vertex by its number, or in the mesh where it cannot be read.
BOUND_MODIFIERS = {
    *("HOOK", "MULTIRES", "SKIN", "MESH_CACHE", "MESH_DEFORM", "SURFACE_DEFORM"),
    *("LAPLACIANDEFORM", "CORRECTIVE_SMOOTH", "PARTICLE_SYSTEM", "CLOTH", "SOFT_BODY"),
}
PLAIN_HOLDERS = bpy.types.Collection, bpy.types.Scene
LOCAL_OUTPUTS = {
    "TEX_COORD": ("Generated", "Normal", "Object"),
    "OBJECT_INFO": ("Location",),
    "NEW_GEOMETRY": ("Tangent", "Parametric", "Random Per Island"),
    "VECT_TRANSFORM": ("Vector",),
    "DISPLACEMENT": ("Displacement",),
    "VECTOR_DISPLACEMENT": ("Displacement",),
}


class Dependence:
    """Answers for the file as it is now."""

    def __init__(self) -> None:
        self._users: Any = bpy.data.user_map(key_types={"OBJECT", "COLLECTION"})
        self._local_trees: dict[Any, bool] = {}

    def obstacle(self, member: Object) -> str | None:
        """Why it must keep its mesh, however alike another is."""
        data = member.data
        if any(b.library or b.override_library or b.asset_data for b in (member, data)):
            return "It is an asset, or is linked from another file."
        if data.shape_keys or data.animation_data:
            return "It has shape keys or animation on its mesh, which linking would share."
        if member.shapecore_records or data.shapecore_records:
            return "It has a stored match, which goes by its vertex numbers."
        others = [user for user in self._users[member] if isinstance(user, Object)]
        if any(modifier.type in BOUND_MODIFIERS for modifier in member.modifiers) or any(
            (other.parent == member and other.parent_type.startswith("VERTEX"))
            or any(m.type in ("SURFACE_DEFORM", "MESH_DEFORM") for m in other.modifiers)
            for other in others
        ):
            return "A modifier or a child is bound to its vertices."
        return None

    def freedom(self, member: Object) -> Freedom:
        """How its space may change."""
        animation = member.animation_data
        is_moved = animation and (animation.action or animation.drivers or animation.nla_tracks)
        materials = (slot.material for slot in member.material_slots if slot.material)
        if (
            is_moved
            or member.constraints
            or member.rigid_body
            or member.instance_type != "NONE"
            or (member.field and member.field.type != "NONE")
            or member.parent_type in ("ARMATURE", "LATTICE")
            or any(self._follows(user, member) for user in self._users[member])
            or any(self._is_local(material.node_tree) for material in materials)
        ):
            return Freedom.NONE
        return min(map(modifier_freedom, member.modifiers), default=Freedom.AFFINE)

    def _follows(self, user: Any, member: Object) -> bool:
        """Whether `user` may read the member's transform, other than as a plain child."""
        if isinstance(user, bpy.types.Collection):
            # Nodes and particles that scatter a collection go by its objects' origins.
            return any(not isinstance(u, PLAIN_HOLDERS) for u in self._users.get(user, ()))
        if isinstance(user, Object) and user.parent == member:
            is_driven = user.animation_data and user.animation_data.drivers
            targets = (
                getattr(rule, field.identifier)
                for rule in (*user.modifiers, *user.constraints)
                for field in rule.bl_rna.properties
                if field.type == "POINTER"
            )
            has_nodes = any(not modifier_freedom(m) and m.type == "NODES" for m in user.modifiers)
            return bool(is_driven or has_nodes or member in targets)
        return not isinstance(user, bpy.types.Scene)

    def _is_local(self, tree: Any) -> bool:
        """Whether a shader lays a pattern out in the object's own space."""
        if tree is not None and tree not in self._local_trees:
            self._local_trees[tree] = any(map(self._is_local_node, tree.nodes))
        return self._local_trees.get(tree, False)

    def _is_local_node(self, node: Any) -> bool:
        used = {output.name for output in node.outputs if output.is_linked}
        if node.type == "GROUP":
            return self._is_local(node.node_tree)
        if node.type == "NORMAL_MAP":
            return "OBJECT" in node.space
        # A procedural texture with no input takes Generated coordinates.
        if node.type.startswith("TEX_") and node.type not in ("TEX_IMAGE", "TEX_COORD"):
            return bool(used) and "Vector" in node.inputs and not node.inputs["Vector"].is_linked
        return not used.isdisjoint(LOCAL_OUTPUTS.get(node.type, ()))


def modifier_freedom(modifier: Any) -> Freedom:
    """What it allows. Those that allow nothing may also go by the order of the vertices."""
    group = getattr(modifier, "node_group", None)
    if group and group.name.startswith("Smooth by Angle"):
        return Freedom.SIMILAR
    return MODIFIER_FREEDOMS.get(modifier.type, Freedom.NONE)

"""A scene to try things on: a finished creature, a bare one, and a shelf of others."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object

from shapecore import Mesh
from shapecore.addon_api import (
    KINDS,
    POSES,
    length,
    load_sample,
    load_sample_rig,
    load_sample_with_truth,
    sample_walk,
    vertex_normals,
)

from .objects import add_mesh, select_only
from .rigging import curves
from .rigging.settling import editing

FINISHED, BARE = "cat_rest", "cat_walk"
# The pair stands three-quarters on to the front view, this many degrees round.
TURN = -50
FUR, STRIPE, BELLY = np.array([[0.93, 0.58, 0.22], [0.55, 0.25, 0.1], [0.98, 0.94, 0.86]])


def add_samples(context: Context) -> tuple[Object, Object]:
    """Fills the context's scene, and returns the finished creature and the bare one."""
    root, mesh = context.scene.collection, load_sample(FINISHED)
    size = float(np.ptp(mesh.vertices, axis=0).max())
    finished, rig = add_rigged(context, "cat", "Finished Cat")
    _unwrap(context, finished)
    _add_fur(finished, mesh)
    _add_shape_key(finished, mesh)
    bare = add_mesh("Bare Cat", load_sample(BARE), root)
    for member, side in ((rig, -1), (bare, 1)):
        member.location.x = 0.55 * side * size
        member.rotation_euler.z = np.radians(TURN)
    _add_people(context, size)
    _add_shelf(root, size)
    select_only(context, bare, finished)
    return finished, bare


def add_rigged(context: Context, kind: str, name: str) -> tuple[Any, Any]:
    """The creature at rest, and its armature with a walk that begins and ends so."""
    root, rig = context.scene.collection, load_sample_rig(kind)
    body = add_mesh(name, load_sample(f"{kind}_rest"), root)
    armature: Any = bpy.data.objects.new(
        f"{kind} rig".title(), bpy.data.armatures.new(f"{kind} rig".title())
    )
    armature.data.display_type = "STICK"
    root.objects.link(armature)
    with editing(context, armature) as bones:
        for number, parent in enumerate(rig.parents):
            bone = bones.new(rig.names[number])
            bone.head, bone.tail = rig.heads[number], rig.tails[number]
            bone.parent = bones[rig.names[parent]] if parent >= 0 else None
            bone.use_deform = bool(rig.is_skinned[number])
            bone.align_roll(rig.frames[number, 2])
    for number in np.flatnonzero(rig.is_skinned):
        group, column = (
            body.vertex_groups.new(name=rig.names[number]),
            rig.weights[:, number].tocoo(),
        )
        for vertex, weight in zip(column.row.tolist(), column.data.tolist(), strict=True):
            group.add([vertex], weight, "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = armature

    walk, (action, bag) = sample_walk(kind), curves.new_action(f"{kind} walk".title())
    posed = [armature.pose.bones[name] for name in rig.names]
    curves.write_poses(bag, posed, np.arange(len(walk)) + 1.0, walk)
    curves.play(armature.animation_data_create(), action)
    context.scene.frame_end = len(walk)
    return body, armature


def _add_people(context: Context, size: float) -> None:
    """Above the cats: a rigged person in unbound clothes, a finished head, and two bare ones."""
    root = context.scene.collection
    _, rig = add_rigged(context, "person", "Rigged Person")
    worn = [add_mesh(name.title(), load_sample(name), root) for name in ("shirt", "skirt")]
    for member in (rig, *worn):
        member.location = -0.55 * size, 0, 0.85 * size
    add_mesh("Bare Person", load_sample("person_wave"), root).location = 0.15 * size, 0, 0.85 * size
    truth = load_sample_with_truth("head")
    head = add_mesh("Finished Head", truth.mesh, root)
    for place, member in (
        (0.65, head),
        (1.1, add_mesh("Bare Head", load_sample("other_head"), root)),
    ):
        member.location, member.scale = (place * size, 0, 1.3 * size), (3, 3, 3)
    head.shape_key_add(name="Basis")
    for name, offsets in truth.expressions.items():
        key = head.shape_key_add(name=name, from_mix=False)
        key.data.foreach_set("co", (truth.mesh.vertices + offsets).ravel())
        key.value = 0


def _unwrap(context: Context, body: Object) -> None:
    select_only(context, body)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.uv.smart_project(island_margin=0.02)
    bpy.ops.object.mode_set(mode="OBJECT")


def _add_fur(body: Any, mesh: Mesh) -> None:
    """Tabby stripes and a pale belly, as a colour attribute and a material that shows it."""
    _, along, up = (mesh.vertices / np.ptp(mesh.vertices, axis=0).max()).T
    facing_up = vertex_normals(mesh.vertices, mesh.triangles)[:, 2]
    stripes = np.clip(2 * np.sin(55 * along + 25 * up), 0, 1)[:, None]
    underside = np.clip(-2.5 * facing_up - 0.5, 0, 1)[:, None]
    colors = (FUR + stripes * (STRIPE - FUR)) * (1 - underside) + BELLY * underside
    layer = body.data.color_attributes.new("Fur", "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color_srgb", np.c_[colors, np.ones(len(colors))].ravel())
    body.data.color_attributes.active_color_name = layer.name
    body.data.color_attributes.default_color_name = layer.name

    material = bpy.data.materials.new("Fur")
    material.diffuse_color = (*FUR**2.2, 1)
    if material.node_tree is None:  # before Blender 5
        material.use_nodes = True
    nodes = material.node_tree.nodes
    reader = nodes.new("ShaderNodeVertexColor")
    reader.layer_name, reader.location = "Fur", (-250, 300)
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    material.node_tree.links.new(reader.outputs["Color"], shader.inputs["Base Color"])
    body.data.materials.append(material)


def _add_shape_key(body: Any, mesh: Mesh) -> None:
    size = np.ptp(mesh.vertices, axis=0).max()
    from_middle = mesh.vertices - np.median(mesh.vertices, axis=0)
    swelling = 0.06 * size * np.exp(-((length(from_middle) / (0.2 * size)) ** 2))
    normals = vertex_normals(mesh.vertices, mesh.triangles)
    body.shape_key_add(name="Basis")
    key = body.shape_key_add(name="Well Fed")
    key.data.foreach_set("co", (mesh.vertices + swelling[:, None] * normals).ravel())
    key.value = 0


def _add_shelf(root: Collection, size: float) -> None:
    """Every other sample in small, under the pair, with a collection for each kind."""
    shelf = bpy.data.collections.new("Creatures")
    root.children.link(shelf)
    for column, kind in enumerate(KINDS):
        collection = bpy.data.collections.new(kind.title())
        shelf.children.link(collection)
        poses = [pose for pose in POSES if f"{kind}_{pose}" not in (FINISHED, BARE)]
        for row, pose in enumerate(poses):
            mesh = load_sample(f"{kind}_{pose}")
            added = add_mesh(f"{kind} {pose}".title(), mesh, collection)
            added.scale = [0.24 * size / np.ptp(mesh.vertices, axis=0).max()] * 3
            place = 2 * column + row % 2 - 3.5, 0, -1.4 - row // 2
            added.location = 0.27 * size * np.array(place)
            added.rotation_euler.z = np.radians(TURN)

"""A scene to try things on: a finished creature, a bare one, and a shelf of others."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object

from shapecore import Mesh
from shapecore.addon_api import (
    KINDS,
    POSES,
    Sample,
    length,
    load_sample,
    load_sample_with_truth,
    vertex_normals,
)

from .objects import add_mesh, select_only

FINISHED, BARE = "cat_rest", "cat_walk"
# The pair stands three-quarters on to the front view, this many degrees round.
TURN = -50
SWAY = 25  # degrees at most, for each joint
FUR, STRIPE, BELLY = np.array([[0.93, 0.58, 0.22], [0.55, 0.25, 0.1], [0.98, 0.94, 0.86]])


def add_samples(context: Context) -> tuple[Object, Object]:
    """Fills the context's scene, and returns the finished creature and the bare one."""
    root = context.scene.collection
    sample = load_sample_with_truth(FINISHED)
    size = float(np.ptp(sample.mesh.vertices, axis=0).max())
    finished = add_mesh("Finished Cat", sample.mesh, root)
    rig = _bind(context, finished, sample)
    _animate(context, rig)
    _unwrap(context, finished)
    _add_fur(finished, sample.mesh)
    _add_shape_key(finished, sample.mesh)
    bare = add_mesh("Bare Cat", load_sample(BARE), root)
    for member, side in ((rig, -1), (bare, 1)):
        member.location.x = 0.55 * side * size
        member.rotation_euler.z = np.radians(TURN)
    _add_shelf(root, size)
    select_only(context, bare, finished)
    return finished, bare


def _bind(context: Context, body: Object, sample: Sample) -> Object:
    armature = bpy.data.armatures.new("Cat Rig")
    armature.display_type = "STICK"
    rig = bpy.data.objects.new(armature.name, armature)
    context.scene.collection.objects.link(rig)
    select_only(context, rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in sample.bones:
        added = armature.edit_bones.new(bone.name)
        added.head, added.tail = bone.head, bone.tail
        added.parent = armature.edit_bones.get(bone.parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    select_only(context, body, rig)
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    return rig


def _animate(context: Context, rig: Any) -> None:
    """A loop that begins at rest, in which every joint below the root sways a little."""
    bones = [bone for bone in rig.pose.bones if bone.parent]
    swings = np.random.default_rng(0).uniform(-SWAY, SWAY, (4, len(bones), 3)) * [1, 0, 0.4]
    swings[[0, -1]] = 0
    for step, angles in enumerate(swings):
        context.scene.frame_end = 1 + 24 * step
        for bone, angle in zip(bones, np.radians(angles), strict=True):
            bone.rotation_mode, bone.rotation_euler = "XYZ", angle
            bone.keyframe_insert("rotation_euler", frame=context.scene.frame_end)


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

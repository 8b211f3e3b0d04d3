"""A rigged tube with every kind of layer, and readers that use only Blender's plain API."""

import bpy
import numpy as np
from transfer.tubes import bone_weights, tube_uvs

BONES = ["root", "middle", "tip"]
FIELDS = {
    "FLOAT2": "vector",
    "FLOAT_VECTOR": "vector",
    "BYTE_COLOR": "color",
    "FLOAT_COLOR": "color",
}


def add_rig(joints=None):
    joints = joints or {name: (0, 0, 2 * row / 3) for row, name in enumerate(BONES)}
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for name, head in joints.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, np.add(head, (0, 0, 0.6)), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def pose(rig, angle):
    for bone in rig.pose.bones[1:]:
        bone.rotation_mode, bone.rotation_euler = "XYZ", (angle, 0, angle / 2)
    bpy.context.view_layer.update()


def add_group(member, name, weights):
    group = member.vertex_groups.new(name=name)
    for vertex, weight in enumerate(np.broadcast_to(weights, len(member.data.vertices))):
        if weight:
            group.add([vertex], weight, "REPLACE")
    return group


def add_attribute(member, name, kind, domain, values):
    layer = member.data.attributes.new(name, kind, domain)
    layer.data.foreach_set(FIELDS.get(kind, "value"), np.ravel(values).tolist())


def add_key(member, name, offsets):
    if not member.data.shape_keys:
        member.shape_key_add(name="Basis")
    key = member.shape_key_add(name=name, from_mix=False)
    key.data.foreach_set("co", (positions(member) + offsets).ravel())
    key.value = 0
    return key


def finish(member, mesh, rig):
    """Gives the object of a tube its skin, UVs, colours, materials and shape keys."""
    heights = mesh.vertices[:, 2]
    for name, weights in zip(BONES, bone_weights(mesh.vertices).T, strict=True):
        add_group(member, name, weights)
    add_group(member, "Fur", heights / 2)
    member.modifiers.new("Armature", "ARMATURE").object = rig
    member.parent = rig
    add_attribute(member, "UVMap", "FLOAT2", "CORNER", tube_uvs(mesh))
    add_attribute(member, "Paint", "FLOAT_COLOR", "POINT", np.outer(heights / 2, np.ones(4)))
    add_attribute(member, "Zone", "INT", "POINT", np.where(heights > 1, 100, 5))
    for name in ("Skin", "Cloth"):
        member.data.materials.append(bpy.data.materials.new(name))
    for face in member.data.polygons:
        face.material_index = face.center.z > 1
    add_key(member, "Fat", mesh.vertices * [0.3, 0.3, 0])
    fatter = add_key(member, "Fatter", mesh.vertices * [0.5, 0.5, 0])
    fatter.relative_key = member.data.shape_keys.key_blocks["Fat"]
    fatter.slider_max, fatter.slider_min, fatter.vertex_group = 3, -2, "Fur"
    return member


def positions(member):
    return np.array([vertex.co for vertex in member.data.vertices])


def seen(member):
    """The evaluated vertices, in the world."""
    result = member.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([result.matrix_world @ vertex.co for vertex in result.data.vertices])


def weights_of(member, names):
    weights = np.zeros((len(member.data.vertices), len(member.vertex_groups)))
    for vertex in member.data.vertices:
        for entry in vertex.groups:
            weights[vertex.index, entry.group] = entry.weight
    return weights[:, [member.vertex_groups[name].index for name in names]]


def values_of(member, name):
    layer = member.data.attributes[name]
    return np.array([getattr(item, FIELDS.get(layer.data_type, "value")) for item in layer.data])


def offsets_of(member, name):
    key = member.data.shape_keys.key_blocks[name]
    return np.array([point.co for point in key.data]) - positions(member)


def materials_of(member):
    slots = member.material_slots
    return np.array([slots[face.material_index].name for face in member.data.polygons])


def is_bare(member):
    data = member.data
    return not (member.vertex_groups or data.uv_layers or data.shape_keys or data.materials)


def store_match(addon, source, target, match):
    """Keeps `match(source mesh, target mesh)` on the target, so that no test waits for matching."""
    read, matches = addon("scene.shapes").read_shape, addon("scene.matches")
    shapes = read(bpy.context, source), read(bpy.context, target)
    found = match(*(shape.mesh for shape in shapes))
    matches.keep_match(bpy.context, matches.Match(*shapes, found, matches.fingerprint([], None)))

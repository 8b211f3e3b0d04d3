"""Make the bundled samples: `python scripts/make_samples.py [KIND...]`. It needs bpy.

A kind is a creature of `creatures.py`, "heads" or "skins". By default all are made.

Each creature is sculpted once. For each pose the sculpt is remeshed anew, then rigged and posed,
so that no two poses share a topology and each vertex's place at rest is known exactly.
"""

import bpy  # isort: skip  (it must load before bmesh and mathutils can)
import sys
from itertools import pairwise

import bmesh
import numpy as np
from clothes import shirt, skirt
from creatures import CREATURES, Creature
from heads import head
from mathutils import Euler, Matrix, Vector
from mathutils.bvhtree import BVHTree
from scipy.spatial import KDTree

from shapecore.samples import POSES, Bone, Sample, load_sample, load_sample_with_truth, store_sample
from shapecore.samples.rigs import RIGGED, store_weights
from shapecore.surface.mesh import Mesh

# Fine enough to keep toes apart.
VOXEL = 0.009
# Rounds the creases between limbs, and thins the smallest ones.
SMOOTHING_STEPS = 22
# Fingers need a finer grid, and stay as they are when the body has this many times its triangles.
DIGIT_VOXEL, DIGIT_DETAIL = 0.004, 3
# The samples must stay under 2 MB.
TRIANGLE_COUNTS = dict(zip(POSES, (5200, 4600, 5800, 4200), strict=True))
# Evener triangles against more of them.
LONGEST_EDGE = 0.085
# In radians. Turning an edge that is sharper than this would change the shape.
FLAT_ANGLE = 0.3
# How many times thicker than its end a limb may begin; a nose is not as wide as the head.
MOST_TAPER = 2.4
# Ears, which are thinner than this at the tip, begin much wider.
POINTED_RADIUS = 0.02

Joints = dict[str, tuple[str | None, Vector, float]]


def both_sides(creature: Creature) -> Joints:
    joints: Joints = {}
    for name, (parent, (x, y, z), radius) in creature.joints.items():
        for side, sign in ((".L", 1), (".R", -1)) if x else (("", 1),):
            above = parent if parent is None or parent in joints else parent + side
            joints[name + side] = above, Vector((sign * x, y, z)), radius
    return joints


def digits(creature: Creature) -> dict[str, tuple[str, list[Vector], float]]:
    return {
        name + side: (parent + side, [Vector((sign * x, y, z)) for x, y, z in places], radius)
        for name, (parent, places, radius) in creature.digits.items()
        for side, sign in ((".L", 1), (".R", -1))
    }


def new_object(data: bpy.types.ID) -> bpy.types.Object:
    made = bpy.data.objects.new(data.name, data)
    bpy.context.collection.objects.link(made)
    return made


def apply(body: bpy.types.Object, kind: str, **settings: object) -> None:
    modifier = body.modifiers.new(kind, kind)
    for name, value in settings.items():
        setattr(modifier, name, value)
    bpy.context.view_layer.objects.active = body
    bpy.ops.object.modifier_apply(modifier=modifier.name)


def sculpt(creature: Creature, joints: Joints) -> bpy.types.Object:
    """The limbs and bulges, melted into one dense, symmetric surface."""
    clay = bmesh.new()

    def add_hull(*ellipsoids: tuple[Vector, Vector]) -> None:
        points = [
            clay.verts.new(centre + Vector(direction * radii))
            for centre, radii in ellipsoids
            for direction in directions
        ]
        hull = bmesh.ops.convex_hull(clay, input=points)
        bmesh.ops.delete(clay, geom=list({*hull["geom_interior"], *hull["geom_unused"]}))

    heights, turns = np.linspace(-1, 1, 600), 2.39996 * np.arange(600)
    rings = np.sqrt(1 - heights**2)
    directions = np.c_[rings * np.cos(turns), rings * np.sin(turns), heights]
    for parent, place, radius in joints.values():
        if parent is not None:
            _, root, root_radius = joints[parent]
            leaves_the_trunk = place.x != 0 and root.x == 0
            widest = radius * (1.1 if leaves_the_trunk else MOST_TAPER)
            if radius > POINTED_RADIUS:
                root_radius = min(root_radius, widest)
            add_hull((root, root_radius), (place, radius))
    for (x, y, z), radii in creature.bulges:
        for side in {x, -x}:
            add_hull((Vector((side, y, z)), radii))
    body = new_object(bpy.data.meshes.new("sculpt"))
    clay.to_mesh(body.data)
    apply(body, "REMESH", voxel_size=VOXEL)
    apply(body, "SMOOTH", iterations=SMOOTHING_STEPS, factor=0.9)
    if creature.digits:
        clay.clear()
        for side in (".L", ".R"):
            own = [digit for name, digit in digits(creature).items() if name.endswith(side)]
            knuckles = [(places[0], 1.25 * radius) for _, places, radius in own[1:]]
            add_hull((joints["wrist" + side][1], 0.033), *knuckles)
            for _, places, radius in own:
                for ends in pairwise(
                    zip(places, np.linspace(1.1, 0.85, len(places)) * radius, strict=True)
                ):
                    add_hull(*ends)
        clay.from_mesh(body.data)
        clay.to_mesh(body.data)
        apply(body, "REMESH", voxel_size=DIGIT_VOXEL)
        apply(body, "SMOOTH", iterations=SMOOTHING_STEPS // 2, factor=0.9)
    return body


def remeshed(sculpted: bpy.types.Object, pose: str, knuckles: np.ndarray) -> bpy.types.Object:
    """A light copy with a topology of its own. At rest that is symmetric, as an artist's is."""
    body = new_object(sculpted.data.copy())
    if pose != "rest":
        turn = Euler(np.random.default_rng(POSES.index(pose)).uniform(0, 6, 3)).to_matrix().to_4x4()
        body.data.transform(turn)
        apply(body, "REMESH", voxel_size=DIGIT_VOXEL if len(knuckles) else VOXEL)
        body.data.transform(turn.inverted())
    count = TRIANGLE_COUNTS[pose]
    if len(knuckles):
        apply(body, "DECIMATE", ratio=DIGIT_DETAIL * count / len(body.data.loop_triangles))
        is_body = KDTree(knuckles).query(coordinates(body))[0] > 0.035
        body.vertex_groups.new(name="body").add(np.flatnonzero(is_body).tolist(), 1, "REPLACE")
        count += 2 * np.count_nonzero(~is_body) - 500
    ratio = count / len(body.data.loop_triangles)
    apply(body, "DECIMATE", ratio=ratio, vertex_group="body" if len(knuckles) else "")
    body.vertex_groups.clear()
    if len(knuckles):
        even_out(body, sculpted)
    split_long_edges(body)
    if pose == "rest":
        apply(body, "MIRROR", use_bisect_axis=(True, False, False), merge_threshold=0.002)
    apply(body, "TRIANGULATE")
    return body


def even_out(body: bpy.types.Object, sculpted: bpy.types.Object) -> None:
    """Slides vertices over the sculpt and turns edges, until no sliver is left to fold over."""
    skin, tree = bmesh.new(), BVHTree.FromObject(sculpted, bpy.context.evaluated_depsgraph_get())
    skin.from_mesh(body.data)
    for _ in range(4):
        flat = [edge for edge in skin.edges if edge.calc_face_angle() < 2 * FLAT_ANGLE]
        bmesh.ops.beautify_fill(skin, faces=skin.faces, edges=flat, method="ANGLE")
        axes = dict.fromkeys(("use_axis_x", "use_axis_y", "use_axis_z"), True)
        bmesh.ops.smooth_vert(skin, verts=skin.verts, factor=0.4, **axes)
        for vertex in skin.verts:
            vertex.co = tree.find_nearest(vertex.co)[0]
        skin.normal_update()
    skin.to_mesh(body.data)


def split_long_edges(body: bpy.types.Object) -> None:
    """Decimation leaves slivers along straight limbs, which would crumple at a bent knee."""
    skin = bmesh.new()
    skin.from_mesh(body.data)
    while long := [edge for edge in skin.edges if edge.calc_length() > LONGEST_EDGE]:
        bmesh.ops.subdivide_edges(skin, edges=long, cuts=1)
        bmesh.ops.triangulate(skin, faces=skin.faces)
        flat = [edge for edge in skin.edges if edge.calc_face_angle() < FLAT_ANGLE]
        bmesh.ops.beautify_fill(skin, faces=skin.faces, edges=flat, method="ANGLE")
    skin.to_mesh(body.data)


def skeleton(creature: Creature, joints: Joints) -> tuple[Bone, ...]:
    limbs = {name: parent for name, (parent, _, _) in joints.items() if parent is not None}
    bones = [
        Bone(name, parent if parent in limbs else None, joints[parent][1][:], joints[name][1][:])
        for name, parent in limbs.items()
    ]
    for name, (parent, places, _) in digits(creature).items():
        for number, (start, end) in enumerate(pairwise(places), 1):
            bones.append(Bone(name.replace(".", f"{number}."), parent, start[:], end[:]))
            parent = bones[-1].name
    return tuple(bones)


def build_rig(bones: tuple[Bone, ...]) -> bpy.types.Object:
    rig = new_object(bpy.data.armatures.new("rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in bones:
        made = rig.data.edit_bones.new(bone.name)
        made.head, made.tail = bone.head, bone.tail
        made.parent = rig.data.edit_bones.get(bone.parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def bind(body: bpy.types.Object, rig: bpy.types.Object) -> None:
    bpy.ops.object.select_all(action="DESELECT")
    body.select_set(True)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.parent_set(type="ARMATURE_AUTO")
    body.modifiers.clear()


def strike_pose(
    body: bpy.types.Object, rig: bpy.types.Object, creature: Creature, pose: str
) -> None:
    bind(body, rig)
    turns, curls = creature.poses[pose], creature.curls.get(pose, {})
    for bone in rig.pose.bones:
        x, y, z = turns.get(bone.name.partition(".")[0], (0, 0, 0))
        degrees = turns.get(bone.name, (x, -y, -z) if bone.name.endswith(".R") else (x, y, z))
        axes: Matrix = bone.bone.matrix_local.to_3x3()
        turn = axes.inverted() @ Euler(np.radians(degrees)).to_matrix() @ axes
        digit, side = bone.name[:-3], bone.name[-2:]
        if digit in creature.digits:
            curl = curls.get(digit + side, curls.get(side, 0)) / (2 if digit == "thumb" else 1)
            back = Vector((0.414 if side == ".L" else -0.414, -0.059, 0.908))
            turn = Matrix.Rotation(np.radians(curl), 3, axes.inverted() @ back.cross(axes.col[1]))
        bone.rotation_quaternion = turn.to_quaternion()
    apply(body, "ARMATURE", object=rig, use_deform_preserve_volume=True)


def landmark_places(
    sculpted: bpy.types.Object, creature: Creature, joints: Joints
) -> dict[str, np.ndarray]:
    """A point of the skin for each joint: beyond a tip, and otherwise in front of it or above."""
    places, parents = {}, {parent for parent, _, _ in joints.values()}
    for name, (parent, place, _) in joints.items():
        if parent is not None:
            outwards = (place - joints[parent][1]).normalized()
            if name in parents:
                aside = Vector((np.sign(place.x), -0.5, 0.5))
                outwards = aside - aside.project(outwards)
            if name[:-2] in creature.tips:
                before, place = digits(creature)[creature.tips[name[:-2]] + name[-2:]][1][-2:]
                outwards = place - before
            places[name] = np.array(sculpted.ray_cast(place, outwards)[1])
    return places


def coordinates(body: bpy.types.Object) -> np.ndarray:
    return np.array([vertex.co for vertex in body.data.vertices])


def require_clean(name: str) -> None:
    """A sample is one closed surface without handles, and does not pass through itself."""
    mesh = load_sample(name)
    tree = BVHTree.FromPolygons(mesh.vertices.tolist(), mesh.triangles.tolist())
    crossings = tree.overlap(tree)
    if crossings or len(mesh.triangles) != 2 * len(mesh.vertices) - 4:
        places = mesh.vertices[mesh.triangles[[one for one, _ in crossings[:4]], 0]].round(2)
        raise SystemExit(
            f"{name} has a handle, or crosses itself at {places}. Change creatures.py."
        )


def make_creature(kind: str) -> None:
    creature = CREATURES[kind]
    joints = both_sides(creature)
    sculpted = sculpt(creature, joints)
    places, bones = landmark_places(sculpted, creature, joints), skeleton(creature, joints)
    knuckles = np.reshape(
        [place for digit in digits(creature).values() for place in digit[1][:-1]], (-1, 3)
    )
    for pose in POSES:
        body = remeshed(sculpted, pose, knuckles)
        posed = rest = coordinates(body)
        if pose != "rest":
            strike_pose(body, build_rig(bones), creature, pose)
            posed = coordinates(body)
            posed[:, 2] -= posed[:, 2].min()
        mesh = Mesh(posed, [face.vertices for face in body.data.polygons])
        nearest = {n: int(((rest - at) ** 2).sum(axis=1).argmin()) for n, at in places.items()}
        store_sample(f"{kind}_{pose}", Sample(mesh, rest, nearest, bones))
        require_clean(f"{kind}_{pose}")
    if kind == "person":
        for name, sew in (("shirt", shirt), ("skirt", skirt)):
            mesh = sew(load_sample("person_rest"))
            store_sample(name, Sample(mesh, mesh.vertices, {}, ()))


def make_skins() -> None:
    for kind in RIGGED:
        sample, data = load_sample_with_truth(f"{kind}_rest"), bpy.data.meshes.new(kind)
        data.from_pydata(sample.mesh.vertices.tolist(), [], sample.mesh.triangles.tolist())
        bind(body := new_object(data), build_rig(sample.bones))
        names = [bone.name for bone in sample.bones]
        weights = np.zeros((len(data.vertices), len(names)))
        for vertex in data.vertices:
            for entry in vertex.groups:
                weights[vertex.index, names.index(body.vertex_groups[entry.group].name)] = (
                    entry.weight
                )
        store_weights(kind, weights)


def main() -> None:
    for kind in sys.argv[1:] or [*CREATURES, "heads", "skins"]:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        if kind == "heads":
            store_sample("head", head(is_other=False))
            store_sample("other_head", head(is_other=True))
        elif kind == "skins":
            make_skins()
        else:
            make_creature(kind)


if __name__ == "__main__":
    main()

"""Makes the fitted copy of an armature. It is a real copy, so nothing of the rig is left out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix, Vector

from shapecore.addon_api import Retargeting

from ..arrays import transformed
from ..objects import select_only
from . import metarigs
from .settling import editing, settle
from .skeletons import Skeleton, aims
from .updating import remember_bones

WIDTHS = ("bbone_x", "bbone_z", "envelope_distance", "head_radius", "tail_radius")


def add_fitted(
    context: Context, skeleton: Skeleton, fit: Retargeting, beside: Object, name: str
) -> tuple[Any, Any, list[str]]:
    """The new armature at rest, in the collection of `beside`; its metarig or None; warnings."""
    template, meta, notes = skeleton.armature, None, []
    matrix = fit.placed(skeleton.matrices[template])
    first = len(template.data.bones)
    with _selection_kept(context):
        copy = _bare_copy(context, template, f"{name} Rig", matrix)
        _place_bones(context, copy, fit, 0)
        copies = {template: copy, template.data: copy.data}
        if skeleton.metarig:
            meta = _bare_copy(context, skeleton.metarig, f"{name} Metarig", matrix)
            _place_bones(context, meta, fit, first)
            _follow_copies(meta, {skeleton.metarig: meta, skeleton.metarig.data: meta.data})
            metarigs.link(meta, copy)
            first += len(meta.data.bones)
        for bone, helper in enumerate(skeleton.helpers, first):
            copies[helper] = _helper_copy(context, helper, copy, fit, bone, skeleton)
            if helper.animation_data:
                notes.append(f"The keys of '{helper.name}' were not copied. Use a bone for it.")
        for constraint in _follow_copies(copy, copies):
            constraint.enabled = False
            notes.append(
                f"The constraint '{constraint.name}' of '{copy.name}' is turned off, since it aims "
                "at an object of the template. Give it one of its own."
            )
        _scale_settings(copy, fit)
        settle(context, copy)
    holder = None
    if metarigs.is_metarig(copy) and not np.allclose(matrix, np.eye(4), atol=1e-4):
        # Rigify generates at the world's origin, unless it is given an armature to fill.
        holder = bpy.data.objects.new(f"RIG-{name}", bpy.data.armatures.new(f"RIG-{name}"))
        holder.matrix_world = copy.matrix_basis
        context.scene.collection.objects.link(holder)
        metarigs.link(copy, holder)
    for made in filter(None, (copy, meta, holder, *(copies[one] for one in skeleton.helpers))):
        _move_beside(context, made, beside)
    remember_bones(copy)
    return copy, meta, notes


@contextmanager
def _selection_kept(context: Context) -> Iterator[None]:
    """Bones are edited in Edit Mode, which takes the selection and leaves Pose or Paint Mode."""
    objects = context.view_layer.objects
    selected, active = list(objects.selected), objects.active
    mode = active.mode if active else "OBJECT"
    set_mode: Any = bpy.ops.object.mode_set
    if mode != "OBJECT":
        set_mode(mode="OBJECT")
    try:
        yield
    finally:
        if active:
            select_only(context, *selected, active)
        for member in list(objects.selected):
            member.select_set(member in selected)
        objects.active = active
        if mode != "OBJECT":
            set_mode(mode=mode)


def _bare_copy(context: Context, template: Any, name: str, matrix: np.ndarray) -> Any:
    """Unparented, unposed and visible. It keeps its drivers, but plays nothing yet."""
    copy = template.copy()
    copy.data = template.data.copy()
    for block in (copy, copy.data):
        if block.override_library:
            block.make_local(clear_liboverride=True)
        block.name = name
        block.shapecore_records.clear()
        if animation := block.animation_data:
            animation.use_tweak_mode, animation.action = False, None
            for track in list(animation.nla_tracks):
                animation.nla_tracks.remove(track)
    metarigs.link(copy, None)
    copy.constraints.clear()
    copy.parent, copy.data.pose_position = None, "POSE"
    copy.hide_viewport = copy.hide_select = False
    copy.matrix_basis = Matrix(matrix.tolist())
    context.scene.collection.objects.link(copy)
    for bone in copy.pose.bones:
        bone.matrix_basis = Matrix()
    return copy


def _place_bones(context: Context, copy: Any, fit: Retargeting, first: int) -> None:
    rig, inward = fit.fitted, np.array(copy.matrix_basis.inverted_safe())
    rows = {name: first + number for number, name in enumerate(copy.data.bones.keys())}
    heads, tails = transformed(rig.heads, inward), transformed(rig.tails, inward)
    axes = rig.frames @ inward[:3, :3].T
    with editing(context, copy) as bones:
        lengths = [bone.length for bone in bones]
        for bone, length in zip(bones, lengths, strict=True):
            row = rows[bone.name]
            bone.head, bone.tail = heads[row], tails[row]
            # Blender deletes a bone of no length.
            if bone.length < max(0.02 * fit.size * length, 2e-5):
                way = Vector(axes[row, 1]).normalized()
                tails[row] = heads[row] + np.array(way) * max(0.02 * fit.size * length, 2e-5)
                for child in (one for one in bone.children if one.use_connect):
                    heads[rows[child.name]] = tails[row]
                bone.tail = tails[row]
        for bone in bones:
            y, z = (Vector(axis) for axis in axes[rows[bone.name], 1:])
            bone.align_roll(y.rotation_difference(bone.vector) @ z)
            for width in WIDTHS:
                if not (width == "head_radius" and bone.use_connect):
                    setattr(bone, width, getattr(bone, width) * fit.size)


def _helper_copy(
    context: Context, helper: Any, armature: Any, fit: Retargeting, bone: int, skeleton: Skeleton
) -> Any:
    copy = helper.copy()
    copy.animation_data_clear()
    context.scene.collection.objects.link(copy)
    if helper.parent != skeleton.armature:
        copy.parent_type = "OBJECT"
    copy.parent, copy.empty_display_size = armature, helper.empty_display_size * fit.size
    context.view_layer.update()
    placed = Matrix(fit.fitted.matrices[bone].tolist())
    copy.matrix_world = placed @ Matrix.Diagonal((*helper.matrix_world.to_scale(), 1))
    return copy


def _follow_copies(copy: Any, copies: dict[Any, Any]) -> set[Any]:
    """Constraints and drivers read the copies. Returns the constraints that have none to read."""
    strays = set()
    for constraint, owner, name in aims(copy):
        target = copies.get(getattr(owner, name), getattr(owner, name))
        setattr(owner, name, target)
        if target not in copies.values():
            strays.add(constraint)
    animations = filter(None, (copy.animation_data, copy.data.animation_data))
    for curve in (one for animation in animations for one in animation.drivers):
        for target in (one for variable in curve.driver.variables for one in variable.targets):
            if target.id in copies:
                target.id = copies[target.id]
    return strays


def _scale_settings(copy: Any, fit: Retargeting) -> None:
    """What is measured in lengths, and does not grow with its bone."""
    for bone in copy.pose.bones:
        bone.custom_shape_translation *= fit.size
        if not bone.use_custom_shape_bone_size:
            bone.custom_shape_scale_xyz *= fit.size
        for constraint in bone.constraints:
            sides = {"LIMIT_LOCATION": [""]}.get(constraint.type, [])
            if constraint.type == "TRANSFORM":
                sides = [
                    f"{s}_" for s in ("from", "to") if getattr(constraint, f"map_{s}") == "LOCATION"
                ]
            for name in (
                f"{side}{end}_{axis}" for side in sides for end in ("min", "max") for axis in "xyz"
            ):
                setattr(constraint, name, getattr(constraint, name) * fit.size)


def _move_beside(context: Context, made: Object, beside: Object) -> None:
    homes = [one for one in beside.users_collection if one.is_editable]
    if homes and context.scene.collection not in homes:
        homes[0].objects.link(made)
        context.scene.collection.objects.unlink(made)

"""The poses that a shape's animation goes through."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from bpy.types import Context, Object

from shapecore import Mesh

from .choice import Holder, mesh_objects
from .shapes import read_shape


def animation_poses(context: Context, holder: Holder, count: int) -> dict[int, Mesh]:
    """The shape at up to `count` frames spread over its animation, without repeats."""
    movers = _movers(holder)
    frames = np.unique(np.linspace(*_frame_range(context, movers), count).round()).astype(int)
    poses: dict[str, tuple[int, Mesh]] = {}
    with _pose_kept(context, movers):
        for frame in frames.tolist():
            context.scene.frame_set(frame)
            mesh = read_shape(context, holder).mesh
            poses.setdefault(mesh.fingerprint, (frame, mesh))
    return dict(poses.values())


def _movers(holder: Holder) -> set[Object]:
    """The shape's meshes and their armatures."""
    members = mesh_objects(holder)
    rigs = [member.find_armature() or member.parent for member in members]
    return {*members, *filter(None, rigs)}


def _frame_range(context: Context, movers: set[Object]) -> tuple[float, float]:
    """That of the actions and strips in use, or else the scene's."""
    owners = [*movers, *(getattr(mover.data, "shape_keys", None) for mover in movers)]
    animations = [owner.animation_data for owner in owners if owner and owner.animation_data]
    ranges = [animation.action.frame_range for animation in animations if animation.action]
    tracks = [track for animation in animations for track in animation.nla_tracks if not track.mute]
    ranges += [(strip.frame_start, strip.frame_end) for track in tracks for strip in track.strips]
    if not ranges:
        return context.scene.frame_start, context.scene.frame_end
    return min(span[0] for span in ranges), max(span[1] for span in ranges)


@contextmanager
def _pose_kept(context: Context, movers: set[Object]) -> Iterator[None]:
    """Changing the frame throws away posing that is not keyed yet, so that is put back too."""
    scene = context.scene
    frame, subframe = scene.frame_current, scene.frame_subframe
    bones = [bone for mover in movers if mover.pose for bone in mover.pose.bones]
    matrices = [(posed, posed.matrix_basis.copy()) for posed in (*movers, *bones)]
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        for posed, matrix in matrices:
            if posed.matrix_basis != matrix:
                posed.matrix_basis = matrix

"""The poses that a shape's animation goes through."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from bpy.types import Context, Object

from shapecore import Mesh, MeshError, TransferError

from .arrays import read_positions, transformed
from .choice import Holder, mesh_objects
from .evaluation import evaluated, stand_in
from .shapes import Shape, read_shape

# These need each frame from their start on.
SIMULATIONS = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "NODES"}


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


def motion_of(
    context: Context, shape: Shape, frames: range, others: Sequence[Shape]
) -> tuple[np.ndarray, set[Shape]]:
    """The shape's vertices, (frames, vertices, 3), and those of `others` that move meanwhile.

    Raises TransferError if it keeps still, or changes its vertices.
    """
    motion, moving = np.empty((len(frames), *shape.mesh.vertices.shape), np.float32), set()
    with _playing(context, shape.holder, frames) as steps:
        for frame in steps:
            if (vertices := _vertices_now(context, shape)) is None:
                raise TransferError(
                    f"'{shape.name}' has other vertices at frame {frame}. Turn off the modifiers "
                    "that rebuild it, or make one mesh of it with Track Sequence."
                )
            motion[frame - frames[0]] = vertices
            moving |= {one for one in others if one not in moving and _has_moved(context, one)}
    if len(frames) > 1 and all(np.array_equal(one, motion[0]) for one in motion):
        raise TransferError(
            f"'{shape.name}' does not move from frame {frames[0]} to {frames[-1]}. Give it an "
            "action, take its armature out of Rest Position, or change the frame range."
        )
    return motion, moving


def shapes_over(context: Context, holder: Holder, frames: range) -> list[Shape]:
    """The shape at each frame. Raises MeshError if it has no faces at one, or never changes."""
    shapes = []
    with _playing(context, holder, frames) as steps:
        for frame in steps:
            try:
                shapes.append(read_shape(context, holder))
            except MeshError as problem:
                raise MeshError(f"At frame {frame}, {problem}") from problem
    if len(frames) > 1 and all(
        one.mesh.fingerprint == shapes[0].mesh.fingerprint for one in shapes
    ):
        raise MeshError(
            f"'{holder.name}' does not change from frame {frames[0]} to {frames[-1]}. "
            "Select an object for each frame, or choose their collection as the target."
        )
    return shapes


def _vertices_now(context: Context, shape: Shape) -> np.ndarray | None:
    """In the world; or None if there are no longer as many."""
    rows = []
    for part in shape.parts:
        with evaluated(context, part.object, part.without) as result:
            rows.append(transformed(read_positions(result.data), np.array(result.matrix_world)))
            sizes = len(result.data.vertices), len(result.data.loops)
        if sizes != (len(part.mesh.vertices), len(part.mesh.corner_vertices)):
            return None
    return np.concatenate(rows)


def _has_moved(context: Context, shape: Shape) -> bool:
    now, then = _vertices_now(context, shape), shape.mesh.vertices
    return now is None or bool(np.abs(now - then).max() > 1e-5 * np.ptp(then, axis=0).max())


@contextmanager
def _playing(context: Context, holder: Holder, frames: range) -> Iterator[Iterator[int]]:
    """Gives the frames, each once the scene is at it, and then puts the scene back."""
    scene = context.scene
    kinds = {one.type for member in mesh_objects(holder) for one in member.modifiers}
    is_simulated = kinds & SIMULATIONS or scene.rigidbody_world

    def steps() -> Iterator[int]:
        for frame in range(min(frames[0], 1) if is_simulated else frames[0], frames.stop):
            scene.frame_set(frame)
            if frame in frames:
                yield frame

    movers = {one for one in scene.objects if one.animation_data}
    with _animated(context, holder), _pose_kept(context, movers):
        yield steps()


@contextmanager
def _animated(context: Context, holder: Holder) -> Iterator[None]:
    """Blender plays an armature outside the view layer only while something inside needs it."""
    graph = context.evaluated_depsgraph_get()
    absent = [one for one in mesh_objects(holder) if not one.evaluated_get(graph).is_evaluated]
    with ExitStack() as stack:
        for member in absent:
            stack.enter_context(stand_in(context, member))
        yield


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

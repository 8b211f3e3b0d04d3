"""Transfer Animation, and its reverse, Track Sequence."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.props import IntProperty, StringProperty
from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.choice import Holder, mesh_objects
from ..scene.descriptor_model import model_for_matching
from ..scene.matches import Match, keep_match
from ..scene.paint import clear_paint
from .base import Report
from .matching import MatchingOperator
from .messages import plural
from .transfer_options import FRESH, MotionOptions
from .transferring import TransferOperator

if TYPE_CHECKING:
    from pathlib import Path

    from shapecore import Correspondence

    from ..scene.shapes import Part, Shape

UP = (0, 0, 1)
# Frames times vertices: 2.4 GB, which is held twice on the way to the child process.
MOST_POINTS = 200_000_000
MOST_NAMED = 5


class Playing(MotionOptions):
    """What the operators that make an object play share."""

    frame_start: IntProperty(
        name="Start", description="The first frame. If not set, the scene's", options=FRESH
    )
    frame_end: IntProperty(
        name="End", description="The last frame. If not set, the scene's", options=FRESH
    )
    directory: StringProperty(
        name="Folder",
        description="Where a mesh cache goes. If empty, beside the .blend file",
        options=FRESH,
    )
    properties: Any

    def frames(self, context: Context, shapes: list[Shape]) -> range:
        first, last = (
            getattr(self if self.properties.is_property_set(name) else context.scene, name)
            for name in ("frame_start", "frame_end")
        )
        if last < first:
            raise ShapeCoreError(f"The last frame, {last}, is before the first, {first}.")
        if (last + 1 - first) * sum(len(one.mesh.vertices) for one in shapes) > MOST_POINTS:
            raise ShapeCoreError(
                f"{last + 1 - first} frames of these meshes are over {MOST_POINTS:,} points. "
                "Shorten the frame range, or lower the subdivision."
            )
        return range(first, last + 1)

    def folder(self) -> Path | None:
        from ..scene.playback import cache_folder

        return cache_folder(self.directory) if self.cache else None


class SHAPECORE_OT_transfer_animation(Playing, TransferOperator):
    bl_idname = "shapecore.transfer_animation"
    bl_label = "Transfer Animation"
    bl_description = (
        "Make the target perform whatever the source does in the scene's frame range, "
        "with its own proportions"
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import animate_each

        from ..scene.animation import motion_of
        from ..scene.playback import Performance, play

        source, targets = self.shapes(context)
        frames, folder = self.frames(context, [source, *targets]), self.folder()
        matches = yield from self.usable_matches(context, source, targets)
        motion, moving = motion_of(context, source, frames, targets)
        casts = [_cast(context, match, match.target in moving) for match in matches]
        work = partial(animate_each, [found for found, *_ in casts], motion, UP)
        results = yield Job(work, [source, *targets])

        performances = []
        for (_, parts, is_copy), vertices in zip(casts, results, strict=True):
            for part, rows in zip(parts, _split(vertices, parts), strict=True):
                name = f"{part.object.name} animated" if is_copy else ""
                performances.append(Performance(part, rows, name))
        clear_paint(context)
        members = iter(play(context, performances, frames[0], folder))
        reports = []
        for match, (_, parts, is_copy) in zip(matches, casts, strict=True):
            keep_match(context, match)
            names = [next(members).name for _ in parts]
            reports.append({**match.report(), "objects": names})
            done = f"'{names[0] if is_copy else match.target.name}' plays "
            done += f"frames {frames[0]} to {frames[-1]}"
            why = ". It is a copy, since the target's own animation or modifiers would interfere"
            self.say(done + why * is_copy)
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}


class SHAPECORE_OT_track_sequence(Playing, MatchingOperator):
    bl_idname = "shapecore.track_sequence"
    bl_label = "Track Sequence"
    bl_description = (
        "Add one animated mesh with the source's topology and UVs, from a target whose mesh "
        "changes in every frame, or from a target object for each frame, in the order of the names"
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore import track

        from ..scene.landmarks import landmark_pairs
        from ..scene.playback import Performance, play
        from ..scene.shapes import read_shape

        holder, targets = self.pair(context)
        source = read_shape(context, holder)
        frames, folder = self.frames(context, [source]), self.folder()
        names, scans = _sequence(context, source, targets, frames)
        meshes, model = [scan.mesh for scan in scans], model_for_matching(context)
        ready, landmarks = prepared(source.mesh), landmark_pairs(source, scans[0]) or None
        tracked = yield Job(partial(track, ready, meshes, landmarks, model), [source], [ready])

        performances = [
            Performance(part, rows, f"{part.object.name} tracked")
            for part, rows in zip(source.parts, _split(tracked.vertices, source.parts), strict=True)
        ]
        members = play(context, performances, frames[0], folder)
        self.say(f"'{members[0].name}' plays {plural(len(scans), 'frame')}")
        doubts = {names[number]: reason for number, reason in tracked.doubts.items()}
        if doubts:
            listed = ", ".join([*doubts][:MOST_NAMED]) + " and more" * (len(doubts) > MOST_NAMED)
            self.warn(f"Check {listed}. {next(iter(doubts.values()))}")
        objects = [member.name for member in members]
        return {"trusted": not doubts, "doubts": doubts, "frames": names, "objects": objects}


def _cast(
    context: Context, match: Match, is_moving: bool
) -> tuple[Correspondence, list[Part], bool]:
    """The match of the vertices that are to move, their parts, and whether copies must play."""
    from shapecore import Mesh

    from ..scene.playback import cage_of

    target = match.target
    cages = [] if is_moving else [cage for part in target.parts if (cage := cage_of(context, part))]
    if len(cages) < len(target.parts):
        return match.found, list(target.parts), True
    if all(cage is part for cage, part in zip(cages, target.parts, strict=True)):
        return match.found, cages, False
    joined = Mesh.join([cage.mesh for cage in cages])
    return match.found.onto(joined, target.vertex_of_base), cages, False


def _split(frames: Any, parts: Any) -> list[Any]:
    import numpy as np

    return np.split(frames, np.cumsum([len(part.mesh.vertices) for part in parts])[:-1], axis=1)


def _sequence(
    context: Context, source: Shape, targets: list[Holder], frames: range
) -> tuple[list[str], list[Shape]]:
    """What each frame is called, and its shape."""
    from shapecore.addon_api import natural_order

    from ..scene.animation import shapes_over
    from ..scene.shapes import read_shape

    own = {part.object for part in source.parts}
    members: set[Any] = set()
    for holder in targets:
        # Hidden ones count, since all but one frame of a sequence usually are.
        inside = getattr(holder, "all_objects", None) or (holder, *holder.children_recursive)
        members.update([one for one in inside if one.type == "MESH"] or mesh_objects(holder))
    ordered = sorted(members - own, key=lambda member: natural_order(member.name))
    if not ordered:
        raise ShapeCoreError("The target is part of the source. Choose the frames as the target.")
    if len(ordered) > 1:
        return [one.name for one in ordered], [read_shape(context, one) for one in ordered]
    return [f"frame {frame}" for frame in frames], shapes_over(context, ordered[0], frames)

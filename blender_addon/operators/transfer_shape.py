"""Transfer Shape: wrap the source, pose the target, or restore the vertex order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from bpy.props import EnumProperty
from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.matches import Match, keep_match
from ..scene.paint import clear_paint
from .base import Report
from .transfer_options import FRESH, ShapeOptions
from .transferring import TransferOperator, between_bases, is_brief

if TYPE_CHECKING:
    import numpy as np


MODES = (
    ("WRAP", "Wrap Source onto Target", "Give the source's topology the target's shape"),
    ("POSE", "Pose Target like Source", "Give the target the source's pose, and keep its detail"),
    (
        "ORDER",
        "Restore Vertex Order",
        "Renumber the target's vertices and faces like the source's. Both need the same faces",
    ),
)


class SHAPECORE_OT_transfer_shape(ShapeOptions, TransferOperator):
    bl_idname = "shapecore.transfer_shape"
    bl_label = "Wrap"
    bl_description = "Give one mesh the shape, the pose or the vertex order of the other"

    mode: EnumProperty(name="Mode", description="What to transfer", items=MODES, options=FRESH)

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return next(about for mode, _, about in MODES if mode == properties.mode)

    def run(self, context: Context) -> Steps[Report]:
        from ..scene.layers.source import read_group
        from ..scene.layers.target import require_writable

        source, targets = self.shapes(context)
        if self.mode == "ORDER" or self.result == "KEY":
            for shape in [source] if self.mode == "WRAP" else targets:
                require_writable(shape)
        held = read_group(context, source, self.hold) if self.hold and self.mode == "WRAP" else None
        matches = yield from self.usable_matches(context, source, targets)
        if self.mode == "ORDER":
            verb, made = "Renumbered", _restore_orders(matches)
        else:
            verb, made = "Added", (yield from self._reshape(context, matches, held))
        names = dict.fromkeys(f"'{one.name}'" for own in made for one in own)
        self.say(f"{verb} {', '.join(names)}")
        kind = "shape_keys" if self.result == "KEY" and self.mode != "ORDER" else "objects"
        reports = [
            {**match.report(), kind: [one.name for one in own]}
            for match, own in zip(matches, made, strict=True)
        ]
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}

    def _reshape(
        self, context: Context, matches: list[Match], held: np.ndarray | None
    ) -> Steps[list[list[Any]]]:
        """The new objects or shape keys of each match."""
        from shapecore.addon_api import reshape_each

        source, targets = matches[0].source, [match.target for match in matches]
        tasks = [(match.found.in_pose(), _usual_placements(match)) for match in matches]
        work = partial(reshape_each, tasks, self.mode == "WRAP", held)
        shapes = yield Job(work, [source, *targets], is_brief=is_brief(source, targets))
        clear_paint(context)
        made = [
            list(self._write(context, match, *shape))
            for match, shape in zip(matches, shapes, strict=True)
        ]
        if self.result == "KEY":
            # Keys add up, so of several on the source only the first is turned on.
            for key in made[0] if self.mode == "WRAP" else chain(*made):
                key.value = 1
        return made

    def _write(
        self, context: Context, match: Match, points: np.ndarray, placement: np.ndarray
    ) -> Iterator[Any]:
        """A new object lies on the other mesh. A key leaves its object standing where it is."""
        from shapecore.addon_api import inverted, moved, to_matrices

        from ..scene.layers.reshaping import add_object, add_shape_key

        keep_match(context, match)
        wraps = self.mode == "WRAP"
        shape, other = (match.source, match.target) if wraps else (match.target, match.source)
        to_other = placement if wraps else inverted(placement)
        for part, first in shape.spans():
            goal = points[first : first + len(part.mesh.vertices)]
            if self.result == "OBJECT":
                name = f"{part.object.name} {'on' if wraps else 'as'} {other.name}"
                yield add_object(context, part, goal, to_matrices(to_other) @ part.matrix, name)
            else:
                yield add_shape_key(context, part, moved(goal, inverted(to_other)), other.name)


def _usual_placements(match: Match) -> list[np.ndarray]:
    """The two meshes share their coordinates, as a sculpt and its base do; or they overlap."""
    import numpy as np

    from shapecore.addon_api import from_matrices

    source, target = match.source.parts[0].matrix, match.target.parts[0].matrix
    return [from_matrices(target @ np.linalg.pinv(source)), np.eye(4, 3)]


def _restore_orders(matches: list[Match]) -> list[list[Any]]:
    import numpy as np

    from shapecore.addon_api import vertex_order

    from ..scene.layers.reshaping import reorder

    ranks = []
    for match in matches:
        if len(match.target.parts) > 1:
            raise ShapeCoreError(f"'{match.target.name}' is several objects. Choose one of them.")
        found = between_bases(match) or match.found.onto(
            match.target.base, match.target.vertex_of_base
        )
        ranks.append((np.argsort(vertex_order(found)), found.overlay.faces))
    for match, (vertices, faces) in zip(matches, ranks, strict=True):
        reorder(match.target.parts[0].object, vertices, faces)
    return [[match.target.parts[0].object] for match in matches]

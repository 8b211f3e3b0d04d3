"""Transfer Shape: wrap the source, pose the target, or restore the vertex order."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.props import EnumProperty
from bpy.types import Context

from shapecore.errors import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.matches import Match, keep_match
from .base import Report
from .transfer_options import FRESH, ShapeOptions
from .transferring import TransferOperator, between_bases, is_brief

if TYPE_CHECKING:
    import numpy as np

    from shapecore.transfer.placing import Placement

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
    bl_label = "Transfer Shape"
    bl_description = "Give one mesh the shape, the pose or the vertex order of the other"

    mode: EnumProperty(name="Mode", description="What to transfer", items=MODES, options=FRESH)

    @classmethod
    def description(cls, _context: Context, properties: Any) -> str:
        return next(about for mode, _, about in MODES if mode == properties.mode)

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.transfer.shape import reshape_each

        from ..scene.layers.target import require_writable

        source, targets = self.shapes(context)
        if self.mode == "ORDER" or self.result == "KEY":
            for shape in [source] if self.mode == "WRAP" else targets:
                require_writable(shape)
        matches = yield from self.usable_matches(context, source, targets)
        if self.mode == "ORDER":
            made = _restore_orders(matches)
        else:
            tasks = [(match.found.in_pose(), _usual_placements(match)) for match in matches]
            work = partial(reshape_each, tasks, self.mode == "WRAP")
            shapes = yield Job(work, [source, *targets], is_brief=is_brief(source, targets))
            made = [
                self._write(context, match, points, placement, shown=match is matches[0])
                for match, (points, placement) in zip(matches, shapes, strict=True)
            ]
        reports = [{**match.report(), **new} for match, new in zip(matches, made, strict=True)]
        verb = "Renumbered" if self.mode == "ORDER" else "Added"
        names = dict.fromkeys(name for new in made for kind in new.values() for name in kind)
        self.report({"INFO"}, f"{verb} " + ", ".join(f"'{name}'" for name in names))
        return {"trusted": all(match.found.trusted for match in matches), "transfers": reports}

    def _write(
        self, context: Context, match: Match, points: np.ndarray, placement: Placement, shown: bool
    ) -> dict[str, list[str]]:
        """A new object lies on the other mesh. A key leaves its object standing where it is."""
        from ..scene.layers.receiver import take_over_mesh
        from ..scene.layers.reshaping import add_object, add_shape_key

        keep_match(context, match)
        wraps = self.mode == "WRAP"
        shape, other = (match.source, match.target) if wraps else (match.target, match.source)
        to_other, names = placement if wraps else placement.inverse(), []
        for part, first in shape.spans():
            goal = points[first : first + len(part.mesh.vertices)]
            if self.result == "OBJECT":
                name = f"{part.object.name} {'on' if wraps else 'as'} {other.name}"
                names.append(add_object(context, part, goal, to_other.matrix @ part.matrix, name))
            else:
                take_over_mesh(part.object)
                key = add_shape_key(context, part, to_other.inverse()(goal), other.name)
                # Keys add up, so of several on the source only one can show.
                key.value = shown or not wraps
                names.append(key.name)
        return {"objects" if self.result == "OBJECT" else "shape_keys": names}


def _usual_placements(match: Match) -> list[Placement]:
    """The two meshes share their coordinates, as a sculpt and its base do; or they overlap."""
    import numpy as np

    from shapecore.transfer.placing import Placement

    source, target = match.source.parts[0].matrix, match.target.parts[0].matrix
    return [Placement.from_matrix(target @ np.linalg.pinv(source)), Placement()]


def _restore_orders(matches: list[Match]) -> list[dict[str, list[str]]]:
    import numpy as np

    from shapecore.transfer.shape import vertex_order

    from ..scene.layers.receiver import take_over_mesh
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
        take_over_mesh(match.target.parts[0].object)
        reorder(match.target.parts[0].object, vertices, faces)
    return [{"objects": [match.target.name]} for match in matches]

"""Rig, which gives a character its own fitted copy of another's armature; and Update Weights."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event

from shapecore import RigError

from ..jobs.job import Steps
from ..scene.choice import WEIGHTED, holder_named, shown_pair
from ..scene.glance import armature_in
from ..scene.layers.outcome import Outcome
from ..scene.matches import Match, keep_match
from ..scene.paint import clear_paint
from .base import Report, ShapeCoreOperator
from .rigging import Fitting, Template, fitted, require_same_bones
from .transfer_options import FRESH, RigOptions
from .transferring import TransferOperator

if TYPE_CHECKING:
    from shapecore.addon_api import Weights

    from ..scene.shapes import Shape

# What Transfer's readers and writers are told, so that they see to the bones' groups alone.
ONLY_WEIGHTS = SimpleNamespace(
    **dict.fromkeys(("uvs", "colors", "attributes", "materials", "shape_keys", "bind"), False),
    **{"vertex_groups": True, "groups": "ALL", "replace": True, "mask": "", "limit": 0},
)


class SHAPECORE_OT_rig(RigOptions, TransferOperator):
    bl_idname = "shapecore.rig"
    bl_label = "Rig"
    bl_description = (
        "Give the target its own copy of the source's armature, fitted to it, with the actions. "
        "No vertex moves. Vertex groups named after the bones are replaced"
    )

    limit: IntProperty(
        name="Max Bones",
        description="The most bones that may move one vertex. 0 sets no limit, and glTF holds 4",
        default=4,
        min=0,
        soft_max=8,
        options=FRESH,
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        source, _ = shown_pair(context)
        lack = source and not armature_in(source) and f"'{source.name}' has no armature"
        return super().obstacle(context) or lack or None

    def invoke(self, context: Context, event: Event) -> set[str]:
        return self.start(context)

    def run(self, context: Context) -> Steps[Report]:
        template, shapes = self._read(context)
        matches = yield from self.usable_matches(context, template.shape, shapes, template.guide)
        founds = [template.resting(match.found) for match in matches]
        fittings = yield from fitted(template, matches, founds, self.limit)
        require_same_bones(template)
        clear_paint(context)
        reports = [self._write(context, *pair) for pair in zip(matches, fittings, strict=True)]
        return {"trusted": all(match.found.trusted for match in matches), "rigs": reports}

    def _read(self, context: Context) -> tuple[Template, list[Shape]]:
        from ..scene.layers.source import read_source
        from ..scene.layers.target import require_writable
        from ..scene.rigging.skeletons import armature_of, at_rest, template_holder
        from ..scene.shapes import read_shape

        holder, targets = self.pair(context)
        holder = template_holder(holder)
        with at_rest(context, [holder, *targets]):
            shape, *shapes = (read_shape(context, one) for one in (holder, *targets))
            armature = next(filter(None, (armature_of(part.object) for part in shape.parts)), None)
            if armature is None:
                raise RigError(
                    f"'{shape.name}' has no armature. Choose a rigged character as the source, "
                    "such as one from Add Sample Scene."
                )
            for one in shapes:
                require_writable(one)
                _ = one.vertex_of_base
            source = read_source(context, shape, ONLY_WEIGHTS, as_base=False)
        return Template.read(shape, source, armature), shapes

    def _write(self, context: Context, match: Match, fitting: Fitting) -> Report:
        keep_match(context, match)
        rig = fitting.template.skeleton.armature
        bones = [bone.name for bone in rig.data.bones if bone.use_deform]
        outcome = write_skin(match.target, fitting.weights(bones), bones)
        report, notes = fitting.hand_over(context, self.actions)
        outcome.notes += notes
        for note in outcome.notes:
            self.warn(note)
        count = len(report["actions"])
        with_actions = f", with {count} action{'s' * (count > 1)}" * bool(count)
        self.say(f"'{match.target.name}' got the armature '{report['armature']}'{with_actions}")
        return {**match.report(), **report, "notes": outcome.notes}


class SHAPECORE_OT_update_weights(ShapeCoreOperator):
    bl_idname = "shapecore.update_weights"
    bl_label = "Update Weights"
    bl_description = (
        "After you have moved joints of a fitted armature in Edit Mode, slide the weights of its "
        "meshes along with them"
    )

    armature: StringProperty(
        name="Armature",
        description="Name of a fitted armature, or of its mesh. If empty, the active object",
        options=FRESH,
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if fitted_armature(context.active_object) else "Select a fitted armature"

    def run(self, context: Context) -> Report:
        from ..scene.rigging.updating import moved_bones, remember_bones, updated_weights

        armature = fitted_armature(
            holder_named(self.armature) if self.armature else context.active_object
        )
        if armature is None:
            raise RigError("Select an armature that Rig made, or one of its meshes.")
        moved = moved_bones(armature)
        updates = list(updated_weights(context, armature)) if moved else []
        for shape, weights, bones in updates:
            write_skin(shape, weights, bones)
        remember_bones(armature)
        self.say(
            f"The weights follow {len(moved)} moved bones" if moved else "No bone has moved",
        )
        return {
            "armature": armature.name,
            "moved": moved,
            "meshes": [one[0].name for one in updates],
        }


def fitted_armature(holder: Any) -> Any:
    """The armature that Rig made, given it or one of its meshes; or None."""
    kind = getattr(holder, "type", None)
    armature = holder.find_armature() if kind == "MESH" else holder if kind == "ARMATURE" else None
    return armature if armature and WEIGHTED in armature.data.shapecore_records else None


def write_skin(shape: Shape, weights: Weights, bones: list[str]) -> Outcome:
    """Replaces the groups of the `bones` by `weights`, (base vertices, bones), unless locked."""
    import numpy as np

    from ..scene.layers.groups import write_groups
    from ..scene.layers.receiver import Receiver, take_over_mesh
    from ..scene.layers.target import spans

    outcome = Outcome()
    for part, rows in spans(shape):
        take_over_mesh(part.object)
        strength = np.ones(len(part.object.data.vertices))
        receiver = Receiver(part.object, part.base, strength, True, ONLY_WEIGHTS, outcome)
        write_groups(receiver, weights[rows["point"]], bones, set(bones), set(bones))
        part.object.data.update()
    return outcome

"""The steps that Rig and Bind to Armature share: fitting an armature, and handing it over."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.storage import store
from .transferring import is_brief

if TYPE_CHECKING:
    from shapecore import Correspondence, Rig
    from shapecore.addon_api import Retargeting, Weights

    from ..scene.layers.source import Source
    from ..scene.matches import Match
    from ..scene.rigging.skeletons import Skeleton
    from ..scene.shapes import Shape

# On a fitted armature: which one it is a copy of.
FITTED = "fitted from"


@dataclass(frozen=True, eq=False)
class Template:
    """The source at rest, with its armature."""

    shape: Shape
    source: Source
    skeleton: Skeleton

    @classmethod
    def read(cls, shape: Shape, source: Source, armature: Any) -> Template:
        from shapecore import Mesh

        from ..scene.rigging.skeletons import read_skeleton

        layers, shown = source.layers, source.beneath or shape.mesh
        mesh = Mesh.from_corners(layers.rest, shown.corner_vertices, shown.face_sizes)
        return cls(shape, source, read_skeleton(armature, mesh, layers.weights, source.groups))

    @property
    def guide(self) -> Rig | None:
        """The rig, for a match to go by, if the source is shown as it rests."""
        import numpy as np

        shown, rest = self.shape.mesh.vertices, self.source.layers.rest
        is_resting = not self.source.beneath and np.abs(shown - rest).max() < 0.01 * np.ptp(rest)
        return self.skeleton.rig if is_resting else None

    def resting(self, found: Correspondence) -> Correspondence:
        """A match of the source as it is shown, on the mesh that has the weights and at rest."""
        from shapecore.addon_api import matched_beneath

        if self.source.beneath:
            found = matched_beneath(found, self.source.beneath)
        return found.in_pose(source=self.source.layers.rest)


@dataclass(frozen=True, eq=False)
class Fitting:
    """An armature that has been fitted to a target, and not yet made."""

    template: Template
    target: Shape
    fit: Retargeting

    def weights(self, groups: list[str]) -> Weights:
        """(the target's base vertices, `groups`), where a bone that is not among them has none."""
        from ..scene.layers.groups import renamed

        rig = self.fit.fitted
        bones = [
            bone for bone, name in enumerate(rig.names) if rig.is_skinned[bone] and name in groups
        ]
        names = [rig.names[bone] for bone in bones]
        return renamed(rig.weights[self.target.vertex_of_base][:, bones], names, groups)

    def hand_over(self, context: Context, actions: bool = True) -> tuple[dict[str, Any], list[str]]:
        """Makes the armature, and binds the target to it. Returns the report and the warnings."""
        from ..scene.layers import rigs
        from ..scene.rigging.actions import give_actions
        from ..scene.rigging.copies import add_fitted

        skeleton, name = self.template.skeleton, self.target.name
        members = [part.object for part in self.target.parts]
        notes = [
            f"'{old.name}' no longer moves '{name}'. Delete it if nothing else needs it."
            for old in dict.fromkeys(filter(None, map(rigs.rig_of, members)))
            if old != skeleton.armature
        ]
        armature, metarig, own_notes = add_fitted(context, skeleton, self.fit, members[0], name)
        store(armature, FITTED, {"template": skeleton.armature.name})
        like = [part.object for part in self.template.shape.parts]
        rigs.adopt(context, armature, self.target.parts, rigs.preserves_volume(like))
        made = give_actions(context, skeleton, self.fit, armature, name) if actions else []
        report = {"armature": armature.name, "metarig": metarig and metarig.name, "actions": made}
        return report, notes + own_notes


def fitted(
    template: Template, matches: list[Match], founds: list[Correspondence], limit: int
) -> Steps[list[Fitting]]:
    """A fitting for each match, of which `founds` are the forms with both sides at rest."""
    from shapecore.addon_api import rig_each

    from ..scene.rigging.skeletons import UP

    if not matches:
        return []
    targets = [match.target for match in matches]
    work = partial(rig_each, founds, template.skeleton.rig, UP, limit)
    fits = yield Job(work, [template.shape, *targets], is_brief=is_brief(template.shape, targets))
    return [Fitting(template, *pair) for pair in zip(targets, fits, strict=True)]


def require_same_bones(template: Template) -> None:
    if not template.skeleton.is_unchanged():
        raise ShapeCoreError(
            "The armature was edited meanwhile, so nothing was changed. Run it again."
        )

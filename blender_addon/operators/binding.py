"""Bind to Armature. A target on the source shares its armature, and others get a fitted copy."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from ..jobs.job import Steps
from ..scene.layers.outcome import Outcome
from ..scene.storage import stored_summary
from .rigging import FITTED, Fitting, Template, fitted, require_same_bones

if TYPE_CHECKING:
    from shapecore import Rig
    from shapecore.addon_api import Delivery

    from ..scene.layers.source import Source
    from ..scene.matches import Match
    from ..scene.shapes import Shape


class Binder:
    """Follows a Transfer from reading to writing. It does nothing if the source has no binding."""

    def __init__(
        self, context: Context, shape: Shape, source: Source, targets: list[Shape], bend: bool
    ) -> None:
        from ..scene.layers.rigs import rig_of
        from ..scene.rigging.skeletons import at_rest
        from ..scene.shapes import read_shape

        self._armature: Any = source.binding and source.binding.rig
        self._template = None
        self._fittings: dict[Shape, Fitting] = {}
        self._kept: dict[Shape, Any] = {}  # the fitted armature that an earlier run gave it
        self._in_pose: set[Shape] = set()
        if bend or not self._armature:
            return
        self._template = Template.read(shape, source, self._armature)
        rigged = []
        for target in targets:
            for own in filter(None, (rig_of(part.object) for part in target.parts)):
                rigged.append(target)
                if stored_summary(own, FITTED) == {"template": self._armature.name}:
                    self._kept[target] = own
        with at_rest(context, [one.holder for one in rigged]):
            self._rests = {
                one: read_shape(context, one.holder).mesh.vertices for one in set(rigged)
            }

    @property
    def guide(self) -> Rig | None:
        return self._template.guide if self._template else None

    def decide(self, matches: list[Match], limit: int) -> Steps[None]:
        from shapecore.addon_api import is_in_present_pose, lies_on_source

        if self._template is None:
            return
        strangers, founds = [], []
        for match in (one for one in matches if one.target not in self._kept):
            posed, rest = match.found, self._rests.get(match.target)
            if rest is not None and rest.shape == posed.target.vertices.shape:
                posed = posed.in_pose(target=rest)
            resting = self._template.resting(posed)
            if not (lies_on_source(resting) or lies_on_source(posed)):
                strangers.append(match)
                founds.append(resting)
            elif is_in_present_pose(resting, posed):
                self._in_pose.add(match.target)
        fittings = yield from fitted(self._template, strangers, founds, limit)
        self._fittings = {one.target: one for one in fittings}

    def require_unchanged(self) -> None:
        if self._template:
            require_same_bones(self._template)

    def source_for(self, target: Shape, source: Source) -> Source:
        """Without its binding, unless the target shares the armature."""
        is_own = target in self._fittings or target in self._kept
        return replace(source, binding=None) if is_own else source

    def delivered(self, target: Shape, source: Source, delivery: Delivery) -> Delivery:
        """With the weights that suit the fitted bones, in place of those carried across."""
        if target not in self._fittings:
            return delivery
        fitting, layers = self._fittings[target], delivery.layers
        weights = layers.weights.multiply(~source.is_bone).tocsr() + fitting.weights(source.groups)
        return replace(delivery, layers=replace(layers, weights=weights))

    def finish(self, context: Context, target: Shape, outcome: Outcome) -> dict[str, Any]:
        """Does what is left once the layers are written. Returns its part of the report."""
        from ..scene.layers.reshaping import restore_look

        if target in self._fittings:
            report, notes = self._fittings[target].hand_over(context)
            outcome.notes += notes
            return report
        for part in target.parts if target in self._in_pose else ():
            restore_look(context, part)
        armature = self._kept.get(target, self._armature)
        return {"armature": armature and armature.name}

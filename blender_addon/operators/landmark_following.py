"""Keeps the match and its colours up with the landmarks, while the artist places them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs import running
from ..jobs.job import Job, Steps
from ..jobs.prepared import keep, prepared
from ..scene.choice import Holder, holder_named
from ..scene.landmark_clicks import Clicks
from ..scene.landmarks import landmark_pairs, rest_mesh, shape_landmarks
from ..scene.matches import compare, compare_match, shown_style
from . import messages
from .matching import MatchingOperator, matched

if TYPE_CHECKING:
    from ..scene.shapes import Shape

# A sketch is made in Blender's own process, and with more in a pair it would stall the window.
MOST_SKETCHED_VERTICES = 300_000


class FollowingOperator(MatchingOperator):
    """A change shows at once as a sketch, and the real match takes its place when it is ready."""

    bl_options = set()
    gives_way = True

    def begin_following(self, context: Context, holders: list[Holder]) -> None:
        """`holders` are the source and its targets, or none."""
        self._names, self._clicks = [holder.name for holder in holders], Clicks()
        self._may_wait, self._is_finding_twins, self._child = True, False, None
        self._followed: dict[str, Any] | None = None  # each target's pairs, as last matched
        self._resumes = False
        self.follow(context)

    def holders(self) -> list[Holder]:
        return [holder_named(name) for name in self._names]

    @property
    def is_working(self) -> bool:
        return self._child is not None and running.child is self._child

    def follow(self, context: Context, is_lost: bool = False) -> None:
        """Call it after any change of the landmarks. `is_lost` says that undo took the match."""
        if not self._names:
            return
        try:
            source, *targets = self._shapes(context)
            pairs = {target.name: landmark_pairs(source, target) for target in targets}
            before, self._followed = self._followed, pairs
            if pairs == before and not is_lost:
                return
            # The last match is no start if a landmark that may have misled it is gone.
            if is_lost or any(
                pairs[name].keys() < old.keys() for name, old in (before or {}).items()
            ):
                self._resumes = False
            messages.forget()
            if self.is_working and not self._is_finding_twins:
                running.stop()
            for target in targets if before else ():
                if pairs[target.name] not in ({}, before[target.name]):
                    _sketch(context, source, target, pairs[target.name])
        except ShapeCoreError as problem:
            self.refuse(problem)
            return
        if not self.is_working:
            self._steps = self._catch_up(context)
            self._advance(context, None)

    def refuse(self, problem: ShapeCoreError) -> None:
        """A pop-up would swallow the next click."""
        self.warn(str(problem))

    def _shapes(self, context: Context) -> list[Shape]:
        from ..scene.shapes import read_shape

        return [read_shape(context, holder) for holder in self.holders()]

    def _catch_up(self, context: Context) -> Steps[None]:
        self._is_finding_twins = False
        if context.scene.shapecore_clicking.mirror and not self._clicks.finders:
            yield from self._find_twins(context)
        source, *targets = self._shapes(context)
        self._followed = {target.name: landmark_pairs(source, target) for target in targets}
        source = self.wearer(context, source, targets)
        matches = yield from matched(context, source, targets, resumes=self._resumes, **self.asked)
        self._resumes = True
        for match in matches:
            compare_match(context, match, _style(context, match.target, "AUTO"))

    def _find_twins(self, context: Context) -> Steps[None]:
        from shapecore.addon_api import twin_finders

        shapes = self._shapes(context)
        meshes = [prepared(rest_mesh(shape)) for shape in shapes]
        self._is_finding_twins = True
        finders = yield Job(
            partial(twin_finders, meshes, list(map(shape_landmarks, shapes))), shapes
        )
        self._is_finding_twins = False
        self._clicks.finders = dict(zip(self._names, finders, strict=True))
        if self._clicks.add_twins(context):
            source, *targets = self._shapes(context)
            for target in targets:
                if pairs := landmark_pairs(source, target):
                    _sketch(context, source, target, pairs)


def _sketch(context: Context, source: Shape, target: Shape, pairs: dict[str, Any]) -> None:
    from shapecore.addon_api import sketch_match

    if len(source.mesh.vertices) + len(target.mesh.vertices) <= MOST_SKETCHED_VERTICES:
        meshes = prepared(source.mesh), prepared(target.mesh)
        found = sketch_match(*meshes, pairs)
        for ready in meshes:
            keep(ready)
        compare(context, source, target, found, _style(context, target, "GRADIENT"))


def _style(context: Context, target: Shape, usual: str) -> str:
    """The artist's choice of the pattern stays. The doubt comes and goes with the verdict."""
    return "PATTERN" if shown_style(context, target.holder) == "PATTERN" else usual

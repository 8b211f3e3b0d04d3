"""What the kinds of transfer share: their settings, and a match that may be applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Steps
from ..jobs.prepared import prepared
from ..scene.layers.outcome import Outcome, counted
from ..scene.matches import Match, compare_match, keep_match
from .base import ShownError
from .matching import MatchingOperator, matched
from .transfer_options import switch

if TYPE_CHECKING:
    from shapecore import Correspondence, Rig

    from ..scene.layers.source import Source
    from ..scene.layers.target import Target
    from ..scene.shapes import Shape

# Below this many vertices in all, the work is over before a child process would have started.
BRIEF_VERTICES = 40_000


class TransferOperator(MatchingOperator):
    insist: switch("Transfer Anyway", "Apply the match even if it is not trusted")

    def shapes(self, context: Context) -> tuple[Shape, list[Shape]]:
        from ..scene.shapes import read_shape

        source, targets = self.pair(context)
        return read_shape(context, source), [read_shape(context, target) for target in targets]

    def usable_matches(
        self, context: Context, source: Shape, targets: list[Shape], rig: Rig | None = None
    ) -> Steps[list[Match]]:
        """A match that is not trusted is shown and explained, and nothing is transferred."""
        matches = yield from matched(context, source, targets, rig=rig, **self.asked)
        matches = [_with_prepared(match) if match.is_reused else match for match in matches]
        doubtful = [match for match in matches if not match.found.trusted]
        if not doubtful or self.insist:
            return matches
        for match in matches:
            (compare_match if match in doubtful else keep_match)(context, match)
        if self.is_watched:
            raise ShownError("Nothing was changed, as the match is doubtful")
        reasons = " ".join(f"'{match.target.name}': {match.found.reason}" for match in doubtful)
        cure = "press the button again in the sidebar" if self._may_wait else "pass insist=True"
        raise ShownError(
            f"The match is not trusted, so nothing was changed. {reasons} "
            f"If the colors look right, {cure}. For clothes, try As Placed."
        )

    def tell(self, target: Shape, outcome: Outcome) -> None:
        for note in dict.fromkeys(outcome.notes):
            self.warn(note)
        done = f"'{target.name}' got {counted(outcome.written) or 'nothing new'}"
        if not outcome.kept:
            self.say(done)
            return
        cure = "which cannot be overwritten" if self.replace else "as Replace Existing is off"
        self.warn(f"{done}. It kept its own {counted(outcome.kept)}, {cure}")


def _with_prepared(match: Match) -> Match:
    """With the work that the last match did on its meshes, if they have not moved since."""
    source, target = both = prepared(match.found.source), prepared(match.found.target)
    found = replace(match.found, source=source.mesh, target=target.mesh, prepared=both)
    return replace(match, found=found)


def require_unchanged(sides: Sequence[Source | Target]) -> None:
    if not all(side.is_unchanged() for side in sides):
        raise ShapeCoreError(
            "A material, shape key or armature changed meanwhile, so nothing was transferred. "
            "Run it again."
        )


def is_brief(source: Shape, targets: list[Shape]) -> bool:
    return (
        sum(len(source.mesh.vertices) + len(one.mesh.vertices) for one in targets) < BRIEF_VERTICES
    )


def between_bases(match: Match) -> Correspondence | None:
    """The match from base mesh to base mesh, if those have the same faces under their modifiers."""
    import numpy as np

    from shapecore import Correspondence

    source, target = match.source, match.target
    if not match.found.exact or not all(part.object.data.polygons for part in source.parts):
        return None
    bases = np.full(len(source.mesh.vertices), -1)
    bases[source.vertex_of_base] = np.arange(len(source.vertex_of_base))
    vertices = bases[match.found.overlay.twin_vertices[target.vertex_of_base]]
    found = Correspondence.from_vertices(source.base, target.base, vertices)
    return found if vertices[target.base.corner_vertices].min() >= 0 and found.exact else None


def keep_after_binding(context: Context, match: Match) -> None:
    """Stores the match for the target as binding left it, which does not make it stale."""
    from ..scene.shapes import read_shape

    holder = match.target.holder
    if getattr(holder, "type", "MESH") != "MESH":
        return  # its meshes have left it for the source's armature
    target = read_shape(context, holder)
    if target.mesh.topology_fingerprint == match.target.mesh.topology_fingerprint:
        keep_match(context, replace(match, target=target, is_reused=False))

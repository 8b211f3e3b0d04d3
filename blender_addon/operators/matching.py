"""The step that Match and Transfer share: the stored match if it still holds, or else a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.types import Context, Event

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.descriptor_model import model_for_matching, model_summary
from ..scene.matches import Match, fingerprint, stored_match
from .base import PairOperator
from .transfer_options import MatchOptions

if TYPE_CHECKING:
    from shapecore import Rig

    from ..scene.shapes import Shape

Variant = tuple[bool, int]
"""Whether a match is mirrored, and which candidate it is."""


class MatchingOperator(MatchOptions, PairOperator):
    """An operator that needs a match."""

    def invoke(self, context: Context, event: Event) -> set[str]:
        """Buttons and menus take the sidebar's settings. Scripts get the defaults."""
        settings = context.scene.shapecore_transfer
        for name in settings.bl_rna.properties.keys():  # noqa: SIM118
            is_shared = name != "rna_type" and name in self.properties.bl_rna.properties
            if is_shared and not self.properties.is_property_set(name):
                setattr(self, name, getattr(settings, name))
        return self.start(context)

    @property
    def asked(self) -> str | None:
        """The placement, unless the caller left it open."""
        return self.placement if self.properties.is_property_set("placement") else None

    def wearer(self, context: Context, source: Shape, targets: Sequence[Shape]) -> Shape:
        """The source, with the skin that its Mask modifiers hide if a target is worn over it."""
        from shapecore.addon_api import is_in_place, naming_the_faulty

        from ..scene.masks import uncovered

        whole = source if self.placement == "ANY_POSE" else uncovered(context, source)
        if whole is source or self.placement == "AS_PLACED":
            return whole
        with naming_the_faulty((f"'{one.name}'", one.mesh) for one in (whole, *targets)):
            body = prepared(whole.mesh)
            is_worn = any(is_in_place(body, prepared(one.mesh)) for one in targets)
        return whole if is_worn else source


def matched(
    context: Context,
    source: Shape,
    targets: Sequence[Shape],
    wanted: Callable[[Variant], Variant] | None = None,
    rig: Rig | None = None,
    placement: str | None = None,
) -> Steps[list[Match]]:
    """A match for each target. It writes nothing.

    Without `wanted`, any stored match that still holds will do. With it, the meshes are matched
    in their present pose, as the variant that it chooses given the stored match's. The source's
    `rig` guides a new match, and a doubtful one is tried again with it. A `placement` rules out
    a stored match that was made with another.
    """
    from shapecore.addon_api import Request, as_prepared, match_each

    from ..scene.landmarks import landmark_pairs

    _require_separate(source, targets)
    model = model_for_matching(context)
    summary = model and model_summary(context)
    matches, pending = {}, []
    for target in targets:
        landmarks = landmark_pairs(source, target)
        guidance = fingerprint(sorted(landmarks.items()), summary)
        kept = stored_match(source, target, guidance, same_pose=wanted is not None)
        kept = kept if kept and kept.placement == (placement or kept.placement or "AUTO") else None
        variant = (kept.mirrored, kept.candidate) if kept else (False, 0)
        wanted_variant = wanted(variant) if wanted else variant
        may_improve = rig and kept and not kept.found.trusted and variant == (False, 0)
        if kept and not may_improve and wanted_variant == variant:
            matches[target] = kept
        else:
            way: Any = (placement or "AUTO").lower()
            request = Request(target.name, prepared(target.mesh), landmarks, *wanted_variant, way)
            pending.append((target, guidance, request))
    if pending:
        ready, requests = prepared(source.mesh), [request for *_, request in pending]
        results = yield Job(
            partial(match_each, ready, requests, model, rig),
            shapes=[source, *targets],
            keep=[*(as_prepared(request.target) for request in requests), ready],
        )
        for (target, guidance, request), (found, candidate) in zip(pending, results, strict=True):
            matches[target] = Match(
                source,
                target,
                found,
                guidance,
                request.mirrored,
                candidate,
                placement=placement or "AUTO",
            )
    return [matches[target] for target in targets]


def _require_separate(source: Shape, targets: Sequence[Shape]) -> None:
    own = {part.object for part in source.parts}
    for target in targets:
        for part in target.parts:
            if part.object in own:
                raise ShapeCoreError(
                    f"'{part.object.name}' is part of the source '{source.name}' as well as the "
                    "target. Choose the source's own mesh, or put its parts in a collection."
                )

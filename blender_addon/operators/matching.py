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
    from shapecore import Correspondence, Rig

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
    def asked(self) -> dict[str, Any]:
        """The placement and the method, unless the caller left them open."""
        given = filter(self.properties.is_property_set, ("placement", "method"))
        return {name: getattr(self, name) for name in given}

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
    method: str | None = None,
    resumes: bool = False,
) -> Steps[list[Match]]:
    """A match for each target. It writes nothing.

    Without `wanted`, any stored match that still holds will do. With it, the meshes are matched
    in their present pose, as the variant that it chooses given the stored match's. The source's
    `rig` guides a new match, and a doubtful one is tried again with it. A `placement` or a
    `method` rules out a stored match that was made with another. If it `resumes`, a match starts
    from the one stored before the landmarks changed.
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
        kept = kept if kept and kept.method == (method or kept.method) else None
        variant = (kept.mirrored, kept.candidate) if kept else (False, 0)
        wanted_variant = wanted(variant) if wanted else variant
        may_improve = rig and kept and not kept.found.trusted and variant == (False, 0)
        if kept and not may_improve and wanted_variant == variant:
            matches[target] = kept
        else:
            way: Any = (placement or "AUTO").lower()
            how: Any = (method or (kept.method if kept and wanted else "FIT")).lower()
            start, ready = _start(source, target) if resumes else None, prepared(target.mesh)
            request = Request(target.name, ready, landmarks, *wanted_variant, way, how, start)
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
                method=request.method.upper(),
            )
    return [matches[target] for target in targets]


def _start(source: Shape, target: Shape) -> Correspondence | None:
    last = stored_match(source, target, None, same_pose=True)
    is_usual = last and (last.mirrored, last.candidate, last.method) == (False, 0, "FIT")
    return last.found if last and is_usual and last.found.gaps is None else None


def _require_separate(source: Shape, targets: Sequence[Shape]) -> None:
    own = {part.object for part in source.parts}
    for target in targets:
        for part in target.parts:
            if part.object in own:
                raise ShapeCoreError(
                    f"'{part.object.name}' is part of the source '{source.name}' as well as the "
                    "target. Choose the source's own mesh, or put its parts in a collection."
                )

"""The step that Match and Transfer share: the stored match if it still holds, or else a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.descriptor_model import model_for_matching, model_summary
from ..scene.matches import Match, fingerprint, stored_match

if TYPE_CHECKING:
    from shapecore import Rig

    from ..scene.shapes import Shape

Variant = tuple[bool, int]
"""Whether a match is mirrored, and which candidate it is."""


def matched(
    context: Context,
    source: Shape,
    targets: Sequence[Shape],
    wanted: Callable[[Variant], Variant] | None = None,
    rig: Rig | None = None,
) -> Steps[list[Match]]:
    """A match for each target. It writes nothing.

    Without `wanted`, any stored match that still holds will do. With it, the meshes are matched
    in their present pose, as the variant that it chooses given the stored match's. The source's
    `rig` guides a new match, and a doubtful one is tried again with it.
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
        variant = (kept.mirrored, kept.candidate) if kept else (False, 0)
        wanted_variant = wanted(variant) if wanted else variant
        may_improve = rig and kept and not kept.found.trusted and variant == (False, 0)
        if kept and not may_improve and wanted_variant == variant:
            matches[target] = kept
        else:
            request = Request(target.name, prepared(target.mesh), landmarks, *wanted_variant)
            pending.append((target, guidance, request))
    if pending:
        ready, requests = prepared(source.mesh), [request for *_, request in pending]
        results = yield Job(
            partial(match_each, ready, requests, model, rig),
            shapes=[source, *targets],
            keep=[*(as_prepared(request.target) for request in requests), ready],
        )
        for (target, guidance, request), (found, candidate) in zip(pending, results, strict=True):
            matches[target] = Match(source, target, found, guidance, request.mirrored, candidate)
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

"""One source matched to many targets, as a call whose arguments and results pickle."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from shapecore.errors import ShapeCoreError
from shapecore.maps.correspondence import Correspondence
from shapecore.maps.face_points import Landmark
from shapecore.matching.in_place import PlacementMode
from shapecore.matching.match import Method, match
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, as_prepared


@dataclass(frozen=True)
class Request:
    """One target, and which of its matches is wanted."""

    name: str  # for messages
    target: AnyMesh
    landmarks: dict[str, tuple[Landmark, Landmark]] = field(default_factory=dict)
    mirrored: bool = False
    candidate: int = 0  # 0 is the best and 1 the runner-up; after the last comes the best again
    placement: PlacementMode = "auto"
    method: Method = "fit"
    start: Correspondence | None = None


def match_each(
    source: AnyMesh,
    requests: Sequence[Request],
    model: Any = None,
    rig: Any = None,
    progress: Progress | None = None,
) -> list[tuple[Correspondence, int]]:
    """For each request its match, without runners-up, and which candidate that is."""
    ready = as_prepared(source)
    results = []
    for done, request in enumerate(requests):
        report = stage(progress, done / len(requests), (done + 1) / len(requests))
        try:
            best = match(
                ready,
                request.target,
                request.landmarks or None,
                model,
                rig=rig,
                start=request.start,
                mirrored=request.mirrored,
                placement=request.placement,
                method=request.method,
                progress=report,
            )
        except ShapeCoreError as problem:
            raise type(problem)(f"Cannot match '{request.name}'. {problem}") from problem
        candidate = request.candidate and request.candidate % (len(best.alternatives) + 1)
        found = best.alternatives[candidate - 1] if candidate else best
        results.append((replace(found, alternatives=()), candidate))
    return results

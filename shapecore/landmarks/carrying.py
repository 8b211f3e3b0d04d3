"""Taking landmarks from one mesh to others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.poses import Landmarks, named_pairs, require_on_mesh
from shapecore.matching.exact import numbered_alike
from shapecore.matching.hints import Describer
from shapecore.matching.match import match
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared

# At unit area: how far apart an artist may click what is meant to be one vertex.
CLICK_SLACK = 0.05


@dataclass(frozen=True)
class Carried:
    landmarks: dict[str, int]  # the target's own, and the rest carried over
    trusted: bool = True
    reason: str = ""  # why the artist should look at them closely


def carry_landmarks(
    source: AnyMesh,
    landmarks: Landmarks,
    targets: Sequence[AnyMesh],
    existing: Sequence[Landmarks] | None = None,
    model: Describer | None = None,
    progress: Progress | None = None,
) -> list[Carried]:
    """The source's landmarks on each target: exact if it has the same vertices, or else matched.

    `existing` has each target's own landmarks, which stay where they are and guide the match.
    """
    ready = as_prepared(source)
    require_on_mesh(landmarks, ready.mesh, "the source")
    if isinstance(targets, AnyMesh) or (existing is not None and len(existing) != len(targets)):
        raise LandmarkError("Give a list of targets, and existing landmarks for all or for none.")
    existing = [{}] * len(targets) if existing is None else existing
    results = []
    for done, (target, own) in enumerate(zip(map(as_prepared, targets), existing, strict=True)):
        require_on_mesh(own, target.mesh, f"target {done}")
        pairs = named_pairs(landmarks, own)
        if share_vertices(ready, target, pairs):
            results.append(Carried({**landmarks, **own}))
            continue
        report = stage(progress, done / len(targets), (done + 1) / len(targets))
        found = match(ready, target, pairs or None, model, progress=report)
        places = found.inverse().transfer(np.arange(len(target.mesh.vertices)))
        carried = {name: int(places[vertex]) for name, vertex in landmarks.items()}
        results.append(Carried({**carried, **own}, found.trusted, found.reason))
    return results


def share_vertices(
    one: PreparedMesh, other: PreparedMesh, pairs: dict[str, tuple[int, int]]
) -> bool:
    """Whether the two are one mesh in two poses, with the landmark `pairs` not saying otherwise."""
    if not numbered_alike(one, other):
        return False
    if not pairs:
        return True
    first, second = one.welded.points[one.welded.point_of_vertex[np.array([*pairs.values()]).T]]
    return bool(np.linalg.norm(first - second, axis=1).max() < CLICK_SLACK)

"""Taking landmarks from one mesh to others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from shapecore.errors import LandmarkError
from shapecore.landmarks.poses import named_pairs, nearest_vertices, require_on_mesh
from shapecore.landmarks.proxy import proxies
from shapecore.maps.face_points import Landmark, located
from shapecore.matching.exact import numbered_alike
from shapecore.matching.hints import Describer, Landmarks
from shapecore.matching.match import match
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geometry

# At unit area: how far apart an artist may click what is meant to be one vertex.
CLICK_SLACK = 0.05


@dataclass(frozen=True)
class Carried:
    points: dict[str, Landmark]  # the target's own, and the rest carried over
    trusted: bool = True
    reason: str = ""  # why the artist should look at them closely

    @cached_property
    def landmarks(self) -> dict[str, int]:
        """The vertices nearest to `points`."""
        return nearest_vertices(self.points)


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
    Raises LandmarkError for landmarks that are off their mesh, or contradict each other.
    """
    ready = as_prepared(source)
    require_on_mesh(landmarks, ready.mesh, "the source")
    if isinstance(targets, AnyMesh) or (existing is not None and len(existing) != len(targets)):
        raise LandmarkError("Give a list of targets, and existing landmarks for all or for none.")
    existing = [{}] * len(targets) if existing is None else existing
    meshes = [as_prepared(target) for target in targets]
    for number, (one, own) in enumerate(zip(meshes, existing, strict=True)):
        require_on_mesh(own, one.mesh, f"target {number}")
    stage(progress)(0, "Preparing the surfaces")
    first, *others = proxies([ready, *meshes])
    marks, results = first.restricted(landmarks), []
    for done, (target, own) in enumerate(zip(others, existing, strict=True)):
        pairs = named_pairs(marks, target.restricted(own))
        if len(first.clusters) == len(target.clusters) and share_vertices(
            first.ready, target.ready, pairs
        ):
            results.append(Carried({**landmarks, **own}))
            continue
        report = stage(progress, done / len(targets), (done + 1) / len(targets))
        found = match(first.ready, target.ready, pairs or None, model, progress=report)
        points = found.inverse().at(located(first.ready, marks.values()))
        carried = dict(zip(marks, target.lifted(points), strict=True))
        results.append(Carried({**carried, **own}, found.trusted, found.reason))
    return results


def share_vertices(
    one: PreparedMesh, other: PreparedMesh, pairs: dict[str, tuple[Landmark, Landmark]]
) -> bool:
    """Whether the two are one mesh in two poses, with the landmark `pairs` not saying otherwise."""
    if not numbered_alike(one, other):
        return False
    first, second = (
        located(one, [pair[side] for pair in pairs.values()]).read(
            one.mesh.triangles, one.mesh.vertices
        )
        for side in (0, 1)
    )
    return bool((geometry.length(first - second) < CLICK_SLACK * one.welded.scale).all())

"""Giving landmarks their twins on the other side."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.linalg import svd

from shapecore.errors import LandmarkError
from shapecore.landmarks.mirror import find_mirror
from shapecore.landmarks.names import twin_name
from shapecore.landmarks.poses import Landmarks
from shapecore.progress import Progress
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.surface import geodesics
from shapecore.surface.working import WorkingSurface

# Along the surface at unit area: a twin this near to a landmark would only repeat it.
REPEAT = 0.04


@dataclass(frozen=True)
class Mirrored:
    twins: dict[str, int]  # the landmarks to add or move
    renamed: dict[str, str]  # for those that had no side: "ear" becomes "ear.L"
    trusted: bool  # False if the shape may have no two sides


def mirror_landmarks(
    mesh: AnyMesh,
    landmarks: Landmarks,
    names: Collection[str] | None = None,
    progress: Progress | None = None,
) -> Mirrored:
    """The twins of the landmarks called `names`, or else of all that have none yet.

    A name without a side gets one, unless its landmark is on the midline or opposite another.
    """
    ready = as_prepared(mesh)
    if names is None:
        names = [name for name in landmarks if twin_name(name) not in landmarks]
    if not landmarks or not set(names) <= set(landmarks):
        raise LandmarkError("There is no such landmark to mirror. Add it first.")
    replaced = set(map(twin_name, names))
    guides = {name: at for name, at in landmarks.items() if name in names or name not in replaced}
    mirror = find_mirror(ready, guides, progress)
    opposite = {name: int(mirror.twins[landmarks[name]]) for name in names}
    twins = {twin: at for name, at in opposite.items() if (twin := twin_name(name))}

    cell_of = ready.surface.cell_of_vertex
    gaps = geodesics.nearest_seeds(ready.surface.graph, cell_of[[*landmarks.values()]])[0]
    pairs = {
        name: [landmarks[name], at]
        for name, at in opposite.items()
        if not twin_name(name)
        and gaps[cell_of[at]] > REPEAT
        and landmarks.keys().isdisjoint([f"{name}.L", f"{name}.R"])
    }
    renamed = {}
    for name, (left, _) in zip(pairs, left_first(ready.surface, [*pairs.values()]), strict=True):
        own, other = "LR" if left == landmarks[name] else "RL"
        renamed[name], twins[f"{name}.{other}"] = f"{name}.{own}", opposite[name]
    return Mirrored(twins, renamed, mirror.trusted)


def left_first(surface: WorkingSurface, pairs: list[list[int]]) -> list[list[int]]:
    """Each pair of twin vertices with the left one first. The left half lies further along x.

    Along the surface every point is nearer to the twin on its own side, however limbs cross.
    """
    if not pairs:
        return []
    one, other = geodesics.distances(surface.graph, surface.cell_of_vertex[np.array(pairs).T])
    orders, _, halves = svd(np.tanh((other - one) / surface.spacing), full_matrices=False)
    leftness = orders[:, 0] * ((halves[0] * surface.areas) @ surface.points[:, 0])
    return [pair if left >= 0 else pair[::-1] for pair, left in zip(pairs, leftness, strict=True)]

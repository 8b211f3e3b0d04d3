"""Each vertex's twin on the other side, and the twins of landmarks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.poses import nearest_vertices, require_on_mesh, working_points
from shapecore.landmarks.proxy import Proxy, proxies
from shapecore.maps.correspondence import Correspondence
from shapecore.maps.face_points import Landmark, located
from shapecore.matching.hints import Landmarks
from shapecore.matching.side_names import twin_name
from shapecore.matching.symmetry import symmetry
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.surface import geodesics
from shapecore.surface.mesh import Mesh
from shapecore.transfer.sides import sides

# Along the surface at unit area: a twin this near to a landmark would only repeat it.
REPEAT = 0.04


@dataclass(frozen=True, eq=False)
class Mirror:
    twins: np.ndarray  # (n,) for each vertex, the vertex opposite
    trusted: bool  # False if the shape may have no two sides


@dataclass(frozen=True)
class Mirrored:
    points: dict[str, Landmark]  # the landmarks to add or move
    renamed: dict[str, str]  # for those that had no side: "ear" becomes "ear.L"
    trusted: bool  # False if the shape may have no two sides

    @cached_property
    def twins(self) -> dict[str, int]:
        """The vertices nearest to `points`."""
        return nearest_vertices(self.points)


class Twin(NamedTuple):
    point: Landmark
    side: str  # "L" or "R": that of the landmark whose twin this is
    gap: float  # to the nearest landmark, along the surface at unit area


@dataclass(frozen=True, eq=False)
class TwinFinder:
    """A mesh's symmetry, ready to give the twin of any landmark in a moment."""

    proxy: Proxy
    mirror: Correspondence
    depths: np.ndarray  # of the proxy's vertices from the midline, above 0 on the left

    @classmethod
    def of(cls, mesh: AnyMesh, guides: Landmarks, progress: Progress | None = None) -> "TwinFinder":
        """Takes and raises what `symmetry` does."""
        [proxy] = proxies([as_prepared(mesh)])
        mirror = symmetry(proxy.ready, proxy.restricted(guides), progress)
        return cls(proxy, mirror, sides(mirror))

    @property
    def trusted(self) -> bool:
        return self.mirror.trusted

    def is_usable_on(self, mesh: Mesh) -> bool:
        """Whether it is trusted, and `mesh` is its own in any pose."""
        own = self.proxy.full.mesh
        return self.trusted and mesh.topology_fingerprint == own.topology_fingerprint

    def twins(self, landmarks: Sequence[Landmark], placed: Sequence[Landmark]) -> list[Twin]:
        """One for each of `landmarks`. `placed` are all that the mesh has."""
        ready = self.proxy.ready
        here, others = (
            located(ready, self.proxy.restricted(dict(enumerate(one))).values())
            for one in (landmarks, placed)
        )
        there = self.mirror.at(here)
        gaps = geodesics.nearest_seeds(ready.surface.graph, working_points(ready, others))[0]
        gaps = gaps[working_points(ready, there)]
        is_left = here.read(ready.mesh.triangles, self.depths) > 0
        return [
            Twin(point, "L" if left else "R", float(gap))
            for point, left, gap in zip(self.proxy.lifted(there), is_left, gaps, strict=True)
        ]


def twin_finders(
    meshes: Sequence[AnyMesh], guides: Sequence[Landmarks], progress: Progress | None = None
) -> list[TwinFinder]:
    """One for each mesh, guided by its own landmarks."""
    finders: list[TwinFinder] = []
    for mesh, own in zip(meshes, guides, strict=True):
        stage(progress)(len(finders) / len(meshes), "Finding left and right")
        finders.append(TwinFinder.of(mesh, own))
    return finders


def find_mirror(
    mesh: AnyMesh, landmarks: Landmarks | None = None, progress: Progress | None = None
) -> Mirror:
    """The mesh's `symmetry`, rounded to vertices. It takes and raises the same."""
    ready = as_prepared(mesh)
    require_on_mesh(landmarks or {}, ready.mesh, "the mesh")
    found = symmetry(ready, landmarks, progress)
    return Mirror(found.transfer(np.arange(len(ready.mesh.vertices))), found.trusted)


def mirror_landmarks(
    mesh: AnyMesh,
    landmarks: Landmarks,
    names: Collection[str] | None = None,
    progress: Progress | None = None,
) -> Mirrored:
    """The twins of the landmarks called `names`, or else of all that have none yet.

    A name without a side gets one, unless its landmark is on the midline or opposite another.
    Raises LandmarkError for a name or a vertex that the mesh lacks.
    """
    full = as_prepared(mesh)
    require_on_mesh(landmarks, full.mesh, "the mesh")
    if names is None:
        names = [name for name in landmarks if twin_name(name) not in landmarks]
    if not landmarks or not set(names) <= set(landmarks):
        raise LandmarkError("There is no such landmark to mirror. Add it first.")
    replaced = set(map(twin_name, names))
    guides = {name: at for name, at in landmarks.items() if name in names or name not in replaced}
    finder = TwinFinder.of(full, guides, progress)
    twins = finder.twins([landmarks[name] for name in names], list(landmarks.values()))
    points, renamed = {}, {}
    for name, twin in zip(names, twins, strict=True):
        if other := twin_name(name):
            points[other] = twin.point
        elif twin.gap > REPEAT and landmarks.keys().isdisjoint([f"{name}.L", f"{name}.R"]):
            renamed[name] = f"{name}.{twin.side}"
            points[f"{name}.{'R' if twin.side == 'L' else 'L'}"] = twin.point
    return Mirrored(points, renamed, finder.trusted)

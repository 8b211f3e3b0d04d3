"""Each vertex's twin on the other side, and the twins of landmarks."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.poses import nearest_vertices, require_on_mesh, working_points
from shapecore.landmarks.proxy import proxies
from shapecore.maps.face_points import Landmark, located
from shapecore.matching.hints import Landmarks
from shapecore.matching.side_names import twin_name
from shapecore.matching.symmetry import symmetry
from shapecore.progress import Progress
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.surface import geodesics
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
    [proxy] = proxies([full])
    ready, marks, replaced = proxy.ready, proxy.restricted(landmarks), set(map(twin_name, names))
    guides = {name: at for name, at in marks.items() if name in names or name not in replaced}
    mirror = symmetry(ready, guides, progress)

    here = located(ready, [marks[name] for name in names])
    there, graph = mirror.at(here), ready.surface.graph
    gaps = geodesics.nearest_seeds(graph, working_points(ready, located(ready, marks.values())))[0]
    is_new = gaps[working_points(ready, there)] > REPEAT
    is_left = here.read(ready.mesh.triangles, sides(mirror)) > 0
    points, renamed = {}, {}
    for row, (name, point) in enumerate(zip(names, proxy.lifted(there), strict=True)):
        if twin := twin_name(name):
            points[twin] = point
        elif is_new[row] and landmarks.keys().isdisjoint([f"{name}.L", f"{name}.R"]):
            own, other = "LR" if is_left[row] else "RL"
            renamed[name], points[f"{name}.{other}"] = f"{name}.{own}", point
    return Mirrored(points, renamed, mirror.trusted)

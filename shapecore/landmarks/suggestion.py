"""Well-spread landmarks for a mesh that has none, or too few."""

from collections.abc import Collection
from itertools import count as numbers

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.poses import MOST_LANDMARKS, nearest_vertices, require_on_mesh
from shapecore.landmarks.proxy import proxies
from shapecore.matching.hints import Landmarks
from shapecore.matching.symmetry import symmetry
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geodesics
from shapecore.transfer.sides import sides

# Twins nearer each other than this share of the gap that they fill become one, on the midline.
MIDLINE = 0.7
# Surface less exposed than this is inside another part, where nobody could click.
VISIBLE = 0.5


def suggest_landmarks(
    mesh: AnyMesh,
    count: int = 40,
    existing: Landmarks | None = None,
    reserved: Collection[str] = (),
    progress: Progress | None = None,
) -> dict[str, int]:
    """`count` new landmarks, or one more to complete a pair: extremities first, then the gaps.

    They keep away from the `existing` ones. If the shape has two sides they come as twins, such
    as "p01.L" and "p01.R", and .L is the side that lies further along x. No name is one of the
    `reserved`, which are those in use on other meshes. Raises LandmarkError for a wrong count.
    """
    if not isinstance(count, int | np.integer) or not 0 < count <= MOST_LANDMARKS:
        raise LandmarkError(f"Ask for 1 to {MOST_LANDMARKS} landmarks, not {count}.")
    full, existing = as_prepared(mesh), existing or {}
    require_on_mesh(existing, full.mesh, "the mesh")
    [proxy] = proxies([full])
    ready, placed = proxy.ready, proxy.restricted(existing)
    mirror, twins = symmetry(ready, placed, stage(progress, 0, 0.9)), np.arange(len(proxy.vertices))
    twins = mirror.transfer(twins) if mirror.trusted else twins
    groups = _farthest_points(ready, twins, count, list(nearest_vertices(placed).values()))

    used = {name.partition(".")[0] for name in (*existing, *reserved)}
    stems = (stem for number in numbers(1) if (stem := f"p{number:02}") not in used)
    leftness = sides(mirror)
    landmarks: dict[str, int] = {}
    for group, stem in zip(groups, stems, strict=False):
        names = [f"{stem}.L", f"{stem}.R"] if len(group) == 2 else [stem]
        vertices = proxy.vertices[sorted(group, key=lambda vertex: -leftness[vertex])]
        landmarks.update(zip(names, vertices.tolist(), strict=True))
    return landmarks


def _farthest_points(
    ready: PreparedMesh, twins: np.ndarray, count: int, taken: list[int]
) -> list[list[int]]:
    """Farthest-point sampling, of single vertices and pairs of twins."""
    surface = ready.surface
    options = surface.vertex_of_cell
    cell_of = surface.cell_of_vertex
    is_open = surface.exposure >= min(VISIBLE, surface.exposure.max())

    def reach(vertices: list[int]) -> np.ndarray:
        """How far each option is from the nearest of `vertices`."""
        cells = geodesics.nearest_seeds(surface.graph, cell_of[vertices])[0]
        return cells[cell_of[options]] * is_open

    # With nothing placed yet, the first is the extremity that is farthest from the middle.
    gaps = reach(taken or [options[np.square(surface.points).sum(axis=1).argmin()]])
    groups: list[list[int]] = []
    while sum(map(len, groups)) < count and gaps.max() > 0:
        farthest = gaps.argmax()
        group = [int(options[farthest]), int(twins[options[farthest]])]
        one, other = reach(group[:1]), reach(group[1:])
        if other[farthest] < MIDLINE * min(gaps[farthest], count**-0.5):
            middle = np.where(is_open & (gaps > 0), np.maximum(one, other), np.inf).argmin()
            group = [int(options[middle])]
        elif group[1] in taken:
            group.pop()
        gaps = np.minimum(gaps, reach(group)) if taken else reach(group)
        gaps[farthest] = 0
        taken += group
        groups.append(group)
    return groups

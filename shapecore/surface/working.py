"""The working surface: any mesh as one connected, evenly sampled level of a set size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.errors import MeshError
from shapecore.surface import geometry
from shapecore.surface.cells import voronoi_cells
from shapecore.surface.fine import FineSurface, fine_surface
from shapecore.surface.level import Level
from shapecore.surface.parts import bridges, exposure
from shapecore.surface.welding import WeldedSurface

# In sample spacings. Shorter edges give rounder cells, at the square of the cost.
LONGEST_EDGE = 1.25
# A mesh within the budget is resampled only if it has a longer edge than this.
LONGEST_KEPT_EDGE = 2.5
# Each part keeps a point, and work on them grows with the square of their number.
MOST_LOOSE_PARTS = 30_000


@dataclass(frozen=True, eq=False, kw_only=True)
class WorkingSurface(Level):
    """The level that spectra are solved on. It has unit area and unit normals."""

    fine: FineSurface
    triangles: np.ndarray  # (t, 3); a limb thinner than a cell has edges only

    @property
    def welded(self) -> WeldedSurface:
        return self.fine.welded

    @cached_property
    def spacing(self) -> float:
        return float(self.sides)

    @cached_property
    def cell_of_vertex(self) -> np.ndarray:
        """For each vertex of the mesh, its working point."""
        return self.cells[self.welded.point_of_vertex]

    @cached_property
    def vertex_of_cell(self) -> np.ndarray:
        """For each working point, a vertex of the mesh near it on the same part."""
        return self.fine.vertices_near(self.samples)

    def lift(self, values: np.ndarray) -> np.ndarray:
        """Values on the working points, (n,) or (n, d), at every vertex of the mesh."""
        return (self.blend @ values).take(self.welded.point_of_vertex, axis=0)


def working_surface(welded: WeldedSurface, budget: int) -> WorkingSurface:
    """About `budget` points, and at least one for each loose part.

    An even mesh of about that size is kept as it is. Raises MeshError for too many parts.
    """
    require_few_parts(welded)
    spacing = budget**-0.5
    is_kept = len(welded.points) <= 1.5 * budget
    is_kept = is_kept and welded.longest_edge <= LONGEST_KEPT_EDGE * spacing
    fine = fine_surface(welded, np.inf if is_kept else LONGEST_EDGE * spacing)
    cells = np.arange(len(fine)) if is_kept else voronoi_cells(fine, np.full(len(fine), spacing))
    level = fine.contracted(cells, spacing)
    a, b, c = (corners := cells[fine.triangles]).T
    changes = {
        "normals": geometry.unit(level.normals + 1e-3 * fine.normals[level.samples]),
        "areas": level.areas / level.areas.sum(),
        "bridges": bridges(level.points, level.parts, spacing),
        "exposure": exposure(
            level.points, level.normals * level.areas[:, None], level.parts, spacing
        ),
    }
    kept = {name: getattr(level, name) for name in Level.__dataclass_fields__}
    triangles = corners[(a != b) & (b != c) & (c != a)]
    return WorkingSurface(**kept | changes, fine=fine, triangles=triangles)


def require_few_parts(welded: WeldedSurface) -> None:
    """Raises MeshError if there are too many loose parts to resample."""
    if welded.parts.max() >= MOST_LOOSE_PARTS:
        raise MeshError(
            f"The mesh has more than {MOST_LOOSE_PARTS:,} loose parts. "
            "Leave out the small ones, or remesh it."
        )

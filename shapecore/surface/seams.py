"""Where values on corners, such as UVs, jump from one face to the next."""

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# Values closer than this share of their whole range differ by rounding alone.
SAME_VALUE = 1e-5


def wedges(places: np.ndarray, values: np.ndarray, same: float = SAME_VALUE) -> np.ndarray:
    """(corners,) a number shared by the corners at one place with one value, (corners, d)."""
    # Sorting along a slanted line keeps values together that rounding has moved apart.
    order = np.lexsort((values @ np.sqrt(np.arange(values.shape[1]) + 2.0), places))
    jumps = np.abs(np.diff(values[order], axis=0)).max(axis=1) > same * np.ptp(values)
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.r_[0, np.cumsum(jumps | (np.diff(places[order]) != 0))]
    return numbers


def seam_edges(mesh: Mesh, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which of `edges`, (e, 2), lie between faces that disagree on `values`, (corners, d)."""
    following = mesh.next_corners
    sides = geometry.edge_keys(np.c_[mesh.corner_vertices, mesh.corner_vertices[following]])
    numbers = wedges(mesh.corner_vertices, values)
    order = np.argsort(sides)
    sides, ends = sides[order], geometry.edge_keys(np.c_[numbers, numbers[following]])[order]
    disagreeing = (np.diff(sides) == 0) & (np.diff(ends) != 0)
    return np.isin(geometry.edge_keys(edges), sides[1:][disagreeing])

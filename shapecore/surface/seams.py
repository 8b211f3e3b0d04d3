"""Where values on corners, such as UVs, jump from one face to the next."""

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# Values closer than this share of their whole range differ by rounding alone.
SAME_VALUE = 1e-5


def split_places(places: np.ndarray, values: np.ndarray, same: float = SAME_VALUE) -> np.ndarray:
    """(places,) whether the corners at each disagree on `values`, (corners, d)."""
    count, rounding = places.max() + 1, same * (float(values.max()) - float(values.min()))
    is_split, usual = np.zeros(count, bool), np.empty(count, np.result_type(values, np.float32))
    for column in values.T:
        usual[places] = column
        jumps = usual[places]
        jumps -= column
        is_split[places[np.abs(jumps, out=jumps) > rounding]] = True
    return is_split


def wedges(places: np.ndarray, values: np.ndarray, same: float = SAME_VALUE) -> np.ndarray:
    """(corners,) a number shared by the corners at one place with one value, (corners, d).

    One value at each place has the place's own number.
    """
    is_split, numbers = split_places(places, values, same), places.astype(np.intp)
    rows = np.flatnonzero(is_split[places])
    # Sorting along a slanted line keeps values together that rounding has moved apart.
    rows = rows[
        np.lexsort((values[rows] @ np.sqrt(np.arange(values.shape[1]) + 2.0), places[rows]))
    ]
    jumps = np.abs(np.diff(values[rows], axis=0)).max(axis=1) > same * np.ptp(values)
    is_first = np.diff(places[rows], prepend=-1) != 0
    is_new = np.r_[False, jumps][: len(rows)] & ~is_first
    is_later = np.cumsum(is_new) > np.maximum.accumulate(np.cumsum(is_new) * is_first)
    numbers[rows[is_later]] = len(is_split) - 1 + np.cumsum(is_new)[is_later]
    return numbers


def seam_edges(mesh: Mesh, values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Which of `edges`, (e, 2), lie between faces that disagree on `values`, (corners, d)."""
    vertices, numbers = mesh.corner_vertices, wedges(mesh.corner_vertices, values)
    is_split = np.bincount(vertices[numbers != vertices], minlength=len(mesh.vertices)) > 0
    starts = np.flatnonzero(is_split[vertices] | is_split[vertices][mesh.next_corners])
    corners = np.c_[starts, mesh.next_corners[starts]]
    sides = geometry.edge_keys(vertices[corners])
    order = np.argsort(sides)
    sides, ends = sides[order], geometry.edge_keys(numbers[corners])[order]
    disagreeing = (np.diff(sides) == 0) & (np.diff(ends) != 0)
    is_seam = is_split[edges[:, 0]] | is_split[edges[:, 1]]
    is_seam[is_seam] = np.isin(geometry.edge_keys(edges[is_seam]), sides[1:][disagreeing])
    return is_seam

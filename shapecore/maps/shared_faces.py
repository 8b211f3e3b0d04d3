"""The faces and edges that two meshes have in common, given the vertices that they do."""

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import rows_of


def twin_corners(source: Mesh, target: Mesh, twins: np.ndarray) -> np.ndarray:
    """(target corners,) the same corner of the same source face, or -1.

    `twins` is the source vertex that each target vertex lies on, or -1.
    """
    found = np.full(len(target.corner_vertices), -1)
    vertices = twins[target.corner_vertices]
    pending = np.flatnonzero(np.minimum.reduceat(vertices, target.face_starts) >= 0)
    if not len(pending):
        return found
    theirs = source.corner_vertices
    is_twin = np.bincount(twins + 1, minlength=len(source.vertices) + 1)[1:] > 0
    offered = np.flatnonzero(np.logical_and.reduceat(is_twin[theirs], source.face_starts))
    if not len(offered):
        return found
    known = _outline_keys(source, offered, theirs)
    # The same winding first, so that two faces back to back each find their own.
    for way in (1, -1):
        faces = _pair_equal(_outline_keys(target, pending, vertices, way), known)
        here, there = pending[faces >= 0], offered[faces[faces >= 0]]
        runs, corners = rows_of(target.face_starts[here], target.face_sizes[here])
        source_runs, options = rows_of(source.face_starts[there], source.face_sizes[there])
        order = np.argsort(geometry.pair_keys(runs, vertices[corners]), kind="stable")
        source_order = np.argsort(geometry.pair_keys(source_runs, theirs[options]), kind="stable")
        found[corners[order]] = options[source_order]
        pending = pending[faces < 0]
    return found


def twin_edges(source_edges: np.ndarray, target_edges: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """(target edges,) the row of `source_edges` between the twins of its ends, or -1."""
    return _pair_equal(geometry.edge_keys(twins[target_edges]), geometry.edge_keys(source_edges))


def _outline_keys(mesh: Mesh, faces: np.ndarray, names: np.ndarray, way: int = 1) -> np.ndarray:
    """(faces,) a 64-bit hash of each face's directed sides, wherever its first corner is."""
    sizes = mesh.face_sizes[faces]
    corners = rows_of(mesh.face_starts[faces], sizes)[1]
    sides = names[corners], names[mesh.next_corners[corners]]
    keys = geometry.pair_keys(*sides[::way]).astype(np.uint64) + np.uint64(1)
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
        keys *= np.uint64(factor)
        keys ^= keys >> np.uint64(31)
    return np.add.reduceat(keys, np.cumsum(sizes) - sizes)


def _pair_equal(wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each of `wanted`, an equal row of `known`, or -1. Repeats are paired in order."""
    order, known_order = np.argsort(wanted, kind="stable"), np.argsort(known, kind="stable")
    wanted, known = wanted[order], known[known_order]
    first, end = (np.searchsorted(known, wanted, side) for side in ("left", "right"))
    repeats = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    found = np.empty(len(wanted), np.intp)
    found[order] = np.where(first < end, known_order[np.minimum(first + repeats, end - 1)], -1)
    return found

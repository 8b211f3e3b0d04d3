"""Cutting polygons into triangles that stay inside them."""

import numpy as np

# Clipping ears takes the square of the corner count; a larger polygon is cut as a fan.
MOST_CORNERS_TO_CLIP = 2000


def triangulate(
    vertices: np.ndarray, corner_vertices: np.ndarray, face_sizes: np.ndarray
) -> np.ndarray:
    """(triangles, 3) corner numbers, face after face, wound as the faces are."""
    if face_sizes.max() == 3:
        return np.arange(len(corner_vertices)).reshape(-1, 3)
    first_corner = np.cumsum(face_sizes) - face_sizes
    first_triangle = first_corner - 2 * np.arange(len(face_sizes))
    triangles = np.empty((len(corner_vertices) - 2 * len(face_sizes), 3), np.intp)
    for size in np.unique(face_sizes):
        faces = np.flatnonzero(face_sizes == size)
        corners = first_corner[faces, None] + np.arange(size)
        rows = first_triangle[faces, None] + np.arange(size - 2)
        triangles[rows] = first_corner[faces, None, None] + _cut(vertices[corner_vertices[corners]])
    return triangles


def _cut(polygons: np.ndarray) -> np.ndarray:
    """(faces, size - 2, 3) positions within each of `polygons`, (faces, size, 3)."""
    count, size = polygons.shape[:2]
    fan = np.c_[np.zeros(size - 2, int), np.arange(1, size - 1), np.arange(2, size)]
    cuts = np.tile(fan, (count, 1, 1))
    if not 3 < size <= MOST_CORNERS_TO_CLIP:
        return cuts
    spokes = polygons - polygons[:, :1]
    blades = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    normals = blades.sum(axis=1)
    folded = np.flatnonzero((np.einsum("ijk,ik->ij", blades, normals) <= 0).any(axis=1))
    if size == 4:
        cuts[folded] = (fan + 1) % 4
        return cuts
    for face in folded:
        axis = np.abs(normals[face]).argmax()
        flat = spokes[face, :, (axis + 1) % 3] + 1j * spokes[face, :, (axis + 2) % 3]
        cuts[face] = _clip_ears(flat if normals[face, axis] > 0 else flat.conj())
    return cuts


def _clip_ears(points: np.ndarray) -> list[list[int]]:
    """Triangles of an anticlockwise outline, given as complex numbers."""
    left, triangles, at, refused = list(range(len(points))), [], 0, 0
    while len(left) > 3:
        at %= len(left)
        ear = [left[at - 1], left[at], left[(at + 1) % len(left)]]
        # An outline that crosses itself may have no ear; any cut then does.
        if refused >= len(left) or _is_ear(points[ear], points[left]):
            triangles.append(ear)
            del left[at]
            refused = refused if refused >= len(left) + 1 else 0
        else:
            at, refused = at + 1, refused + 1
    return [*triangles, left]


def _is_ear(ear: np.ndarray, outline: np.ndarray) -> bool:
    sides = ear[[1, 2, 0]] - ear
    if (sides[0].conj() * sides[1]).imag <= 0:
        return False
    offsets = outline - ear[:, None]
    inside = ((sides.conj()[:, None] * offsets).imag >= 0).all(axis=0)
    return not (inside & (offsets != 0).all(axis=0)).any()

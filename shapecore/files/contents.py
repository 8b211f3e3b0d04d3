"""What a mesh file holds, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shapecore.errors import MeshError
from shapecore.files.parse_errors import ParseError
from shapecore.surface.mesh import MAX_TRIANGLES, MAX_VERTICES, Mesh


@dataclass(frozen=True, eq=False)
class MeshFile:
    """A mesh and its layers. Colours are sRGB from 0 to 1, with or without alpha."""

    mesh: Mesh
    colors: np.ndarray | None = None  # (vertices, 3 or 4)
    uvs: np.ndarray | None = None  # (corners, 2) with v upwards
    face_colors: np.ndarray | None = None  # (faces, 3 or 4)
    face_materials: np.ndarray | None = None  # (faces,) among those of `load_materials`, or -1

    def __post_init__(self) -> None:
        for name, rows, each, widths in (
            ("colors", len(self.mesh.vertices), "vertex", (3, 4)),
            ("uvs", len(self.mesh.corner_vertices), "corner", (2,)),
            ("face_colors", len(self.mesh.face_sizes), "face", (3, 4)),
        ):
            layer = getattr(self, name)
            if layer is not None and layer.shape not in [(rows, width) for width in widths]:
                raise MeshError(
                    f"{name} needs a row for each {each}, so the shape {(rows, widths[0])}, "
                    f"not {layer.shape}."
                )

    @classmethod
    def from_file_arrays(
        cls,
        vertices: np.ndarray,
        corner_vertices: np.ndarray,
        face_sizes: np.ndarray,
        colors: np.ndarray | None = None,
        uvs: np.ndarray | None = None,
        face_colors: np.ndarray | None = None,
        face_materials: np.ndarray | None = None,
    ) -> MeshFile:
        """Leaves out the points and edges that files list as faces. Layers' NaN becomes 0."""
        faces = face_sizes >= 3
        corners = slice(None) if faces.all() else np.repeat(faces, face_sizes)
        return cls(
            Mesh.from_corners(vertices, corner_vertices[corners], face_sizes[faces]),
            None if colors is None else np.nan_to_num(colors).clip(0, 1),
            None if uvs is None else np.nan_to_num(uvs[corners].astype(float), posinf=0, neginf=0),
            None if face_colors is None else np.nan_to_num(face_colors[faces]).clip(0, 1),
            None if face_materials is None else face_materials[faces],
        )


def require_within_limits(vertex_count: int, face_count: int) -> None:
    """Refuse counts before anything of their size is made."""
    if vertex_count < 0 or face_count < 0:
        raise ParseError("it has a negative count")
    if vertex_count > MAX_VERTICES or face_count > MAX_TRIANGLES:
        raise MeshError(
            f"It lists {vertex_count:,} vertices and {face_count:,} faces, and the limits are "
            f"{MAX_VERTICES:,} and {MAX_TRIANGLES:,}. Decimate it."
        )


def unit_colors(colors: np.ndarray) -> np.ndarray:
    """Colours from 0 to 1, for a format that allows 0 to 255 too without saying which."""
    # Bright paint can pass 1 a little.
    return colors / 255 if (colors > 2).any() else colors.astype(float)


def byte_colors(colors: np.ndarray) -> np.ndarray:
    """Colours from 0 to 255."""
    return np.rint(colors.clip(0, 1) * 255).astype(np.uint8)


def ranges(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """`counts[i]` numbers from each `starts[i]`, one range after another."""
    before = np.cumsum(counts) - counts
    return np.repeat(starts - step * before, counts) + step * np.arange(counts.sum())


def strip_triangles(vertices: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(t, 3) from strips of these lengths, one after another, each of which -1 may restart.

    Triangles that repeat a vertex only stitch strips together, and are left out.
    """
    places, is_first = np.arange(len(vertices)), np.zeros(len(vertices) + 1, bool)
    is_first[np.cumsum(lengths)] = True
    is_first[1:] |= vertices == -1
    steps = places - np.maximum.accumulate(places * is_first[:-1])
    last = np.flatnonzero((steps >= 2) & (vertices != -1))
    odd = steps[last] % 2
    triangles = vertices[np.c_[last - 2, last - 1 + odd, last - odd]]
    return triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def face_runs(mesh: Mesh, labels: np.ndarray | None = None) -> Iterator[tuple[int, slice, slice]]:
    """Each run of faces of one size and label: the size, the faces and their corners."""
    changes = np.diff(mesh.face_sizes, prepend=0, append=0) != 0
    changes[1:-1] |= labels is not None and np.diff(labels) != 0
    bounds = np.flatnonzero(changes)
    corners = np.append(mesh.face_starts, len(mesh.corner_vertices))[bounds].tolist()
    for run, size in enumerate(mesh.face_sizes[bounds[:-1]].tolist()):
        yield size, slice(*bounds[run : run + 2]), slice(*corners[run : run + 2])

"""Wavefront OBJ. All of a file's objects make one mesh; lines and points are skipped."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapecore.errors import MeshError
from shapecore.files import text
from shapecore.files.contents import MeshFile, face_runs, require_within_limits, unit_colors
from shapecore.files.parse_errors import ParseError

LAYERS = ("colors", "uvs")
SLASH = ord("/")


def read(data: bytes, folder: Path) -> MeshFile:
    lines = _joined(re.sub(rb"\n[ \t]+", b"\n", text.plain_lines(data)))
    feeds = np.flatnonzero(np.frombuffer(lines, np.uint8) == text.NEWLINE)
    vertex_lines, uv_lines, face_lines = (_find(lines, feeds, key) for key in (b"v", b"vt", b"f"))
    require_within_limits(len(vertex_lines), len(face_lines))

    numbers, firsts, counts = text.parse_rows(_contents(lines, feeds, vertex_lines, b"v"))
    if len(counts) < len(vertex_lines) or (counts < 3).any():
        raise ParseError("a vertex has fewer than 3 coordinates")
    vertices, colors = numbers[firsts[:, None] + np.arange(3)], None
    if (painted := counts >= 6).any():
        colors = np.ones_like(vertices)
        colors[painted] = unit_colors(numbers[firsts[painted, None] + np.arange(3, 6)])

    corners, corner_uvs, sizes = _corners(_contents(lines, feeds, face_lines, b"f"))
    indices = _from_zero(corners, vertex_lines, face_lines, sizes)
    if (outside := ~((indices >= 0) & (indices < len(vertices)))).any():
        raise MeshError(
            f"A face uses vertex {corners[outside][0]:.0f}, but the file's vertices are numbered "
            f"1 to {len(vertices)}. Export it again."
        )
    uvs = None
    if len(uv_lines) and corner_uvs.any():
        rows = _from_zero(corner_uvs, uv_lines, face_lines, sizes)
        uvs = _uvs(_contents(lines, feeds, uv_lines, b"vt"), rows)
    materials = None
    if len(uses := _find(lines, feeds, b"usemtl")):
        numbers = np.unique(names_after(data, "usemtl"), return_inverse=True)[1]
        latest = np.searchsorted(uses, face_lines[: len(sizes)])
        materials = np.r_[-1, numbers].take(latest, mode="clip")
    return MeshFile.from_file_arrays(vertices, indices, sizes, colors, uvs, None, materials)


def names_after(data: bytes, keyword: str) -> list[str]:
    """The rest of each line that begins with `keyword`. Materials are numbered in sorted order."""
    lines = "\n" + data.decode(text.unicode_encoding(data), "replace").replace("\r", "\n")
    return [name.strip() for name in re.findall(rf"\n[ \t]*{keyword}\b(.*)", lines)]


def write(file: BinaryIO, contents: MeshFile, library: str = "", names: Sequence[str] = ()) -> None:
    """With a `library`, the faces use its materials, which `face_materials` numbers in `names`."""
    mesh, corner = contents.mesh, " %d"
    materials = contents.face_materials if library else None
    file.write(f"mtllib {library}\n".encode() if library else b"")
    if contents.colors is None:
        text.write_rows(file, "v %r %r %r", mesh.vertices)
    else:
        painted = np.c_[mesh.vertices, contents.colors[:, :3]]
        text.write_rows(file, "v %r %r %r %.6f %.6f %.6f", painted)
    corners = mesh.corner_vertices
    if contents.uvs is not None:
        # Importers find the islands by which corners share a row.
        places, rows = np.unique(contents.uvs @ [1, 1j], return_inverse=True)
        text.write_rows(file, "vt %r %r", np.c_[places.real, places.imag])
        corners, corner = np.c_[corners, rows], " %d/%d"
    for size, faces, run in face_runs(mesh, materials):
        if materials is not None and (
            not faces.start or materials[faces.start - 1] != materials[faces.start]
        ):
            file.write(f"usemtl {names[materials[faces.start]]}\n".encode())
        text.write_rows(
            file, "f" + corner * size, corners[run].reshape(faces.stop - faces.start, -1) + 1
        )


def _joined(lines: bytes) -> bytes:
    """A backslash continues a line, but not into a keyword: a Windows path may end in one."""
    return re.sub(rb"\\[ \t]*(\n(?![A-Za-z]|\Z)|(?=\n))", b" ", lines)


def _find(lines: bytes, feeds: np.ndarray, keyword: bytes) -> np.ndarray:
    """The numbers of the lines that begin with `keyword`."""
    letters, found = np.frombuffer(lines, np.uint8), np.arange(len(feeds) - 1)
    for place, letter in enumerate(keyword, 1):
        found = found[letters[feeds[found] + place] == letter]
    return found[letters[feeds[found] + len(keyword) + 1] <= text.SPACE]


def _contents(lines: bytes, feeds: np.ndarray, chosen: np.ndarray, keyword: bytes) -> bytes:
    """The chosen lines without their keyword."""
    starts = feeds[chosen[np.diff(chosen, prepend=-2) > 1]].tolist()
    ends = feeds[chosen[np.diff(chosen, append=len(feeds) + 1) > 1] + 1].tolist()
    runs = b"".join([lines[start:end] for start, end in zip(starts, ends, strict=True)])
    return runs.replace(b"\n" + keyword, b"\n" + b" " * len(keyword)) + b"\n"


def _corners(faces: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each corner's vertex and UV (0 if none), from `v`, `v/t`, `v//n` or `v/t/n`; face sizes."""
    spaced = faces.replace(b"/", b" ")
    numbers, starts = text.parse_numbers(spaced), text.word_starts(spaced)
    letters = np.frombuffer(faces, np.uint8)
    is_vertex = letters[starts - 1] != SLASH
    is_uv = np.append(~is_vertex & (letters[starts - 2] != SLASH), False)
    vertices = np.flatnonzero(is_vertex)
    uvs = np.where(is_uv[vertices + 1], numbers.take(vertices + 1, mode="clip"), 0)
    return numbers[vertices], uvs, text.count_per_line(faces, starts[vertices])


def _from_zero(
    numbers: np.ndarray, listed_lines: np.ndarray, face_lines: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """OBJ counts from 1, or backwards from the last one listed before the face."""
    if (numbers >= 0).all():
        return numbers - 1
    listed = np.repeat(np.searchsorted(listed_lines, face_lines), sizes)
    return np.where(numbers < 0, numbers + listed, numbers - 1)


def _uvs(lines: bytes, rows: np.ndarray) -> np.ndarray:
    """(corners, 2). A corner that names no UV, or one that the file lacks, gets (0, 0)."""
    numbers, firsts, counts = text.parse_rows(lines)
    table = np.zeros((len(firsts) + 1, 2))
    table[:-1, 0] = numbers[firsts]
    table[:-1, 1][counts > 1] = numbers[firsts[counts > 1] + 1]
    return table[np.where((rows >= 0) & (rows < len(firsts)), rows, -1).astype(int)]

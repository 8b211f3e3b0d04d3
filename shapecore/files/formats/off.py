"""Geomview's OFF: text or binary is read, and text is written."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapecore.files import text
from shapecore.files.contents import (
    MeshFile,
    byte_colors,
    face_runs,
    ranges,
    require_within_limits,
    unit_colors,
)
from shapecore.files.formats.records import Column, read_records
from shapecore.files.parse_errors import CUT_SHORT, ParseError

LAYERS = ("colors", "face_colors")
# Its letters say what follows a vertex's place: a normal, then a colour, then a UV.
KEYWORD = rb"\s*(?P<uv>ST)?(?P<color>C)?(?P<normal>N)?OFF"


def read(data: bytes, folder: Path) -> MeshFile:
    if keyword := re.match(KEYWORD + rb" BINARY.*\n", data):
        return _read_binary(data, keyword)
    lines = text.plain_lines(data)
    keyword = re.match(KEYWORD, lines, re.IGNORECASE)
    numbers, firsts, counts = text.parse_rows(b"\n" + lines[keyword.end() if keyword else 0 :])
    if len(counts) == 0 or counts[0] < 2 or not np.isfinite(numbers[:2]).all():
        raise ParseError("it does not begin with its numbers of vertices and faces")
    vertex_count, face_count = int(numbers[0]), int(numbers[1])
    require_within_limits(vertex_count, face_count)
    vertex_rows = slice(1, 1 + vertex_count)
    face_rows = slice(vertex_rows.stop, vertex_rows.stop + face_count)
    sizes = numbers[firsts[face_rows]].astype(int)
    if len(counts) < face_rows.stop:
        raise ParseError(CUT_SHORT)
    if (counts[vertex_rows] < 3).any() or ((sizes < 0) | (sizes >= counts[face_rows])).any():
        raise ParseError("a line has too few numbers")

    table = numbers[firsts[vertex_rows, None] + np.arange(min(counts[vertex_rows], default=3))]
    corners = numbers[ranges(firsts[face_rows] + 1, sizes)]
    face_colors = None
    if (channels := min(counts[face_rows] - 1 - sizes, default=0)) in (3, 4):
        after_corners = firsts[face_rows] + 1 + sizes
        face_colors = unit_colors(numbers[after_corners[:, None] + np.arange(channels)])
    return _assemble(table, corners, sizes, face_colors, keyword)


def write(file: BinaryIO, contents: MeshFile) -> None:
    mesh, colors, face_colors = contents.mesh, _rgba(contents.colors), _rgba(contents.face_colors)
    keyword = "OFF" if colors is None else "COFF"
    file.write(f"{keyword}\n{len(mesh.vertices)} {len(mesh.face_sizes)} 0\n".encode())
    if colors is None:
        text.write_rows(file, "%r %r %r", mesh.vertices)
    else:
        text.write_rows(file, "%r %r %r %d %d %d %d", np.c_[mesh.vertices, colors])
    for size, faces, corners in face_runs(mesh):
        rows = mesh.corner_vertices[corners].reshape(-1, size)
        rows = rows if face_colors is None else np.c_[rows, face_colors[faces]]
        text.write_rows(file, str(size) + " %d" * rows.shape[1], rows)


def _rgba(colors: np.ndarray | None) -> np.ndarray | None:
    return None if colors is None else byte_colors(np.c_[colors, np.ones(len(colors))][:, :4])


def _read_binary(data: bytes, keyword: re.Match[bytes]) -> MeshFile:
    """Geomview's is big-endian with a colour list on each face. Other writers drop either."""
    if len(data) < keyword.end() + 12:
        raise ParseError(CUT_SHORT)
    order = min("><", key=lambda order: sum(struct.unpack_from(order + "2I", data, keyword.end())))
    vertex_count, face_count = struct.unpack_from(order + "2I", data, keyword.end())
    require_within_limits(vertex_count, face_count)
    whole, real = np.dtype(order + "i4"), np.dtype(order + "f4")
    width = 3 + 3 * bool(keyword["normal"]) + 4 * bool(keyword["color"]) + 2 * bool(keyword["uv"])
    table = read_records(data, keyword.end() + 12, vertex_count * width, [Column("all", real)])
    columns = [Column("corners", whole, whole), Column("color", real, whole)]
    try:
        faces = read_records(data, table.end, face_count, columns)
    except ParseError:
        faces = read_records(data, table.end, face_count, columns[:1])
    rows = table.values["all"].reshape(-1, width)
    return _assemble(rows, faces.values["corners"], faces.counts["corners"], None, keyword)


def _assemble(
    table: np.ndarray,
    corners: np.ndarray,
    sizes: np.ndarray,
    face_colors: np.ndarray | None,
    keyword: re.Match[bytes] | None,
) -> MeshFile:
    rest, uvs = table[:, 6 if keyword and keyword["normal"] else 3 :], None
    if keyword and keyword["uv"] and len(table):
        rest, uvs = rest[:, :-2], rest[:, -2:].take(corners.astype(int), axis=0, mode="clip")
    colors = unit_colors(rest) if keyword and keyword["color"] and rest.shape[1] in (3, 4) else None
    return MeshFile.from_file_arrays(table[:, :3], corners, sizes, colors, uvs, face_colors)

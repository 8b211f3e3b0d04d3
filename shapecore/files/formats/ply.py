"""Stanford PLY: text or binary of either byte order is read, and binary is written."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapecore.files import text
from shapecore.files.contents import (
    MeshFile,
    byte_colors,
    face_runs,
    require_within_limits,
    strip_triangles,
    unit_colors,
)
from shapecore.files.formats.records import Column, Records, read_records
from shapecore.files.parse_errors import ParseError

LAYERS = ("colors", "uvs", "face_colors")
CHANNELS = ("red", "green", "blue", "alpha")
COLOR_NAMES = (CHANNELS, [f"diffuse_{channel}" for channel in CHANNELS], "rgba")
UV_NAMES = ("st", "uv", ("texture_u", "texture_v"), ("texture_s", "texture_t"))
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"float": "f4", "double": "f8"}
TYPES |= {np.dtype(code).name: code for code in (*TYPES.values(), "i8", "u8")}

Elements = dict[str, tuple[int, list[Column]]]
NO_RECORDS = Records({}, {}, 0)


def read(data: bytes, folder: Path) -> MeshFile:
    end = re.search(rb"[\r\n]\s?end_header[ \t]*(\r\n|\r|\n|$)", data)
    if end is None or b"ply" not in data[:16].lower():
        raise ParseError("it has no header from `ply` to `end_header`")
    elements, is_text = _parse_header(data[: end.start()].decode("ascii", "replace"))
    names = {c.name for c in elements.get("vertex", (0, []))[1] if c.count_type is None}
    if not names >= set("xyz"):
        raise ParseError("its header lists no vertices with x, y and z")
    require_within_limits(elements["vertex"][0], elements.get("face", (0,))[0])
    found = _read_text(data[end.end() :], elements) if is_text else _read(data, end.end(), elements)

    vertex, face = found["vertex"], found.get("face", NO_RECORDS)
    vertices = np.stack([vertex.values[axis] for axis in "xyz"], axis=1)
    corners, sizes = _vertex_lists(face)
    face_colors = _colors(face, elements.get("face", (0, []))[1])
    if len(strips := strip_triangles(*_vertex_lists(found.get("tristrips", NO_RECORDS)))):
        corners, sizes = np.r_[corners, strips.ravel()], np.r_[sizes, np.full(len(strips), 3)]
        face, face_colors = NO_RECORDS, None
    return MeshFile.from_file_arrays(
        vertices,
        corners,
        sizes,
        _colors(vertex, elements["vertex"][1]),
        _uvs(vertex, face, corners, sizes) if len(vertices) and len(sizes) else None,
        face_colors if len(sizes) else None,
    )


def write(file: BinaryIO, contents: MeshFile) -> None:
    mesh, uvs = contents.mesh, contents.uvs
    with np.errstate(over="ignore"):
        real = "float" if (mesh.vertices.astype("f4") == mesh.vertices).all() else "double"
    count = "uchar" if mesh.face_sizes.max() < 128 else "int"
    # Each entry is some properties of the header, and their bytes.
    vertex = [([f"{real} {axis}" for axis in "xyz"], _bytes(mesh.vertices, real))]
    face = []
    if contents.colors is not None:
        vertex.append(_color_properties(contents.colors))
    if contents.face_colors is not None:
        face.append(_color_properties(contents.face_colors))
    if uvs is not None:
        vertex_uvs = np.zeros((len(mesh.vertices), 2))
        vertex_uvs[mesh.corner_vertices] = uvs
        # More programs read UVs on vertices, but those cannot have seams.
        if np.array_equal(vertex_uvs[mesh.corner_vertices], uvs):
            vertex.append((["float s", "float t"], _bytes(vertex_uvs, "float")))
            uvs = None

    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(mesh.vertices)}"]
    header += [f"property {name}" for names, _ in vertex for name in names]
    header += [f"element face {len(mesh.face_sizes)}", f"property list {count} int vertex_indices"]
    header += [] if uvs is None else [f"property list {count} float texcoord"]
    header += [f"property {name}" for names, _ in face for name in names]
    file.write("\n".join([*header, "end_header\n"]).encode())
    file.write(np.hstack([rows for _, rows in vertex]).tobytes())
    for size, faces, corners in face_runs(mesh):
        sizes = mesh.face_sizes[faces, None]
        parts = [
            _bytes(sizes, count),
            _bytes(mesh.corner_vertices[corners].reshape(-1, size), "int"),
        ]
        if uvs is not None:
            parts += [_bytes(2 * sizes, count), _bytes(uvs[corners].reshape(-1, 2 * size), "float")]
        file.write(np.hstack(parts + [rows[faces] for _, rows in face]).tobytes())


def _bytes(rows: np.ndarray, type_name: str) -> np.ndarray:
    return np.ascontiguousarray(rows, "<" + TYPES[type_name]).view(np.uint8)


def _color_properties(colors: np.ndarray) -> tuple[list[str], np.ndarray]:
    return [f"uchar {name}" for name in CHANNELS[: colors.shape[1]]], byte_colors(colors)


def _parse_header(header: str) -> tuple[Elements, bool]:
    """Each element's row count and columns, and whether the rows are text."""
    elements: Elements = {}
    columns: list[Column] = []
    encoding = ""
    for line in header.lower().splitlines():
        match line.split():
            case ["format", encoding, *_]:
                pass
            case ["element", name, rows]:
                if not (rows.isdecimal() and len(rows) < 19):
                    raise ParseError(f"{rows[:40]} is no count")
                columns = []
                elements[name] = int(rows), columns
            case ["property", "list", count, kind, name]:
                columns.append(Column(name, _type(kind, encoding), _type(count, encoding)))
            case ["property", kind, name, *_]:
                columns.append(Column(name, _type(kind, encoding)))
    if any(len({column.name for column in c}) < len(c) for _, c in elements.values()):
        raise ParseError("its header lists a property twice")
    return elements, encoding == "ascii"


def _type(name: str, encoding: str) -> np.dtype:
    if encoding not in BYTE_ORDERS:
        raise ParseError("its header names no known format")
    if name not in TYPES:
        raise ParseError(f"{name} is no type of number")
    return np.dtype(BYTE_ORDERS[encoding] + TYPES[name])


def _read(data: bytes, start: int, elements: Elements) -> dict[str, Records]:
    found = {}
    for name, (rows, columns) in elements.items():
        found[name] = read_records(data, start, rows, columns)
        start = found[name].end
    return found


def _read_text(body: bytes, elements: Elements) -> dict[str, Records]:
    """Once parsed, text is a binary file in which every number is a double."""
    data, double = text.parse_numbers(text.plain_lines(body)).tobytes(), np.dtype(float)
    as_doubles = {
        name: (rows, [Column(c.name, double, c.count_type and double) for c in columns])
        for name, (rows, columns) in elements.items()
    }
    found = _read(data, 0, as_doubles)
    if max(records.end for records in found.values()) < len(data):
        raise ParseError("it holds more numbers than its header lists")
    return found


def _vertex_lists(records: Records) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of all the faces or strips, and how many each has."""
    for name in ("vertex_indices", "vertex_index"):
        if name in records.counts:
            return records.values[name], records.counts[name]
    return np.empty(0, np.intp), np.empty(0, np.intp)


def _colors(records: Records, columns: list[Column]) -> np.ndarray | None:
    types = {column.name: column.type for column in columns if column.count_type is None}
    for names in COLOR_NAMES:
        if all(name in types for name in names[:3]):
            colors = np.stack([records.values[name] for name in names if name in types], axis=1)
            kind = types[names[0]]
            if kind.kind == "f":
                return unit_colors(colors)
            return colors / (65535 if kind.itemsize == 2 else 255)
    return None


def _uvs(
    vertex: Records, face: Records, corners: np.ndarray, sizes: np.ndarray
) -> np.ndarray | None:
    if "texcoord" in face.counts:
        mapped = face.counts["texcoord"] == 2 * sizes
        uvs = np.zeros((len(corners), 2))
        listed = face.values["texcoord"][np.repeat(mapped, face.counts["texcoord"])]
        uvs[np.repeat(mapped, sizes)] = listed.reshape(-1, 2)
        return uvs
    for names in UV_NAMES:
        if all(name in vertex.values.keys() - vertex.counts for name in names):
            uvs = np.stack([vertex.values[name] for name in names], axis=1)
            return uvs.take(corners.astype(int), axis=0, mode="clip")  # Mesh checks the range
    return None

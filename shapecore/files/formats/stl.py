"""STL, in which each triangle has three vertices of its own. Binary is written."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from shapecore.files import text
from shapecore.files.contents import MeshFile, require_within_limits
from shapecore.files.parse_errors import CUT_SHORT, ParseError
from shapecore.surface import geometry

LAYERS = ()
TITLE_BYTES = 80
HEADER_BYTES = TITLE_BYTES + 4
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


def read(data: bytes, folder: Path) -> MeshFile:
    count = int.from_bytes(data[TITLE_BYTES:HEADER_BYTES], "little")
    # Binary files begin with "solid" too, but text read as a count claims gigabytes.
    if HEADER_BYTES + count * FACET.itemsize <= len(data):
        require_within_limits(3 * count, count)
        vertices = np.frombuffer(data, FACET, count, HEADER_BYTES)["corners"].reshape(-1, 3)
    else:
        vertices = _read_text(text.plain_lines(data).lower())
    sizes = np.full(len(vertices) // 3, 3)
    return MeshFile.from_file_arrays(vertices, np.arange(len(vertices)), sizes)


def write(file: BinaryIO, contents: MeshFile) -> None:
    vertices, triangles = contents.mesh.vertices, contents.mesh.triangles
    facets = np.zeros(len(triangles), FACET)
    facets["normal"] = geometry.unit(geometry.area_vectors(vertices, triangles))
    facets["corners"] = vertices[triangles]
    file.write(b"ShapeCore".ljust(TITLE_BYTES) + len(facets).to_bytes(4, "little"))
    file.write(facets.tobytes())


def _read_text(lines: bytes) -> np.ndarray:
    if b"endsolid" not in lines and not lines.rstrip().endswith(b"endfacet"):
        raise ParseError(CUT_SHORT)
    rows = re.findall(rb"\n[ \t]*vertex[ \t](.*)", lines)
    require_within_limits(len(rows), len(rows) // 3)
    numbers = text.parse_numbers(b" ".join(rows))
    if len(numbers) != 3 * len(rows) or len(rows) != 3 * lines.count(b"endloop"):
        raise ParseError("a facet does not have 3 vertices of 3 coordinates")
    return numbers.reshape(-1, 3)

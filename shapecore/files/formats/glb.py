"""glTF 2.0 as one binary file: a header, a chunk of JSON and a chunk of numbers."""

import json
import struct
from pathlib import Path
from typing import BinaryIO

from shapecore.files.contents import MeshFile
from shapecore.files.formats.gltf_reading import read_scene
from shapecore.files.formats.gltf_schema import Json
from shapecore.files.formats.gltf_writing import build_document
from shapecore.files.parse_errors import CUT_SHORT, ParseError

LAYERS = ("colors", "uvs")
HEADER = struct.Struct("<4sII")  # "glTF", version, the file's length
CHUNK = struct.Struct("<I4s")  # length, kind


def read(data: bytes, folder: Path) -> MeshFile:
    return read_scene(*chunks(data), folder)


def chunks(data: bytes) -> tuple[bytes, bytes]:
    """The JSON and the numbers."""
    if len(data) < HEADER.size + CHUNK.size:
        raise ParseError(CUT_SHORT)
    magic, version, length = HEADER.unpack_from(data)
    if (magic, version) != (b"glTF", 2):
        raise ParseError("it does not begin as glTF 2 does")
    if length > len(data):
        raise ParseError(CUT_SHORT)
    start = HEADER.size + CHUNK.size
    end = start + CHUNK.unpack_from(data, HEADER.size)[0]
    return data[start:end], data[end + CHUNK.size :]


def write(file: BinaryIO, contents: MeshFile) -> None:
    write_document(file, *build_document(contents))


def write_document(file: BinaryIO, document: Json, buffer: bytes) -> None:
    described = json.dumps(document).encode()
    described += b" " * (-len(described) % 4)
    file.write(HEADER.pack(b"glTF", 2, HEADER.size + 2 * CHUNK.size + len(described) + len(buffer)))
    file.write(CHUNK.pack(len(described), b"JSON") + described)
    file.write(CHUNK.pack(len(buffer), b"BIN\0") + buffer)

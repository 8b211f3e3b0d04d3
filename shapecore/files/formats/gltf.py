"""glTF 2.0 as JSON, with its buffers inside it or beside it."""

import base64
import json
from pathlib import Path
from typing import BinaryIO

from shapecore.files.contents import MeshFile
from shapecore.files.formats.gltf_reading import read_scene
from shapecore.files.formats.gltf_schema import Json
from shapecore.files.formats.gltf_writing import build_document

LAYERS = ("colors", "uvs")


def read(data: bytes, folder: Path) -> MeshFile:
    return read_scene(data, b"", folder)


def write(file: BinaryIO, contents: MeshFile) -> None:
    write_document(file, *build_document(contents))


def write_document(file: BinaryIO, document: Json, buffer: bytes) -> None:
    encoded = base64.b64encode(buffer).decode()
    document["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{encoded}"
    file.write(json.dumps(document).encode())

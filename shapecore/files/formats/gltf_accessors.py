"""The arrays of a glTF document."""

import base64
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from shapecore.errors import MeshError
from shapecore.files.formats.records import CUT_SHORT

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}

Json = dict[str, Any]


class Accessors:
    """`accessors[i]` is accessor i as a (count, width) array."""

    def __init__(self, document: Json, binary_chunk: bytes, folder: Path) -> None:
        self._document = document
        uris = [buffer.get("uri") for buffer in document.get("buffers", [])]
        loaded = {uri: binary_chunk if uri is None else _load(uri, folder) for uri in set(uris)}
        self._buffers = [memoryview(loaded[uri]) for uri in uris]
        self._held = sum(map(len, loaded.values()))

    def count(self, number: int) -> int:
        """The accessor's number of rows, without reading them."""
        count = self._document["accessors"][number]["count"]
        if not 0 <= count <= self._held:
            raise ValueError(CUT_SHORT)
        return count

    def __getitem__(self, number: int) -> np.ndarray:
        accessor = self._document["accessors"][number]
        component, shape = accessor["componentType"], (self.count(number), WIDTHS[accessor["type"]])
        if "bufferView" in accessor:
            rows = self._view(accessor, component, shape)
        else:
            rows = np.zeros(shape, COMPONENTS[component])
        if sparse := accessor.get("sparse"):
            changed, count = sparse["indices"], sparse["count"]
            rows = rows.copy()
            places = self._view(changed, changed["componentType"], (count, 1))[:, 0]
            rows[places] = self._view(sparse["values"], component, (count, shape[1]))
        if accessor.get("normalized"):
            return np.maximum(rows / np.iinfo(rows.dtype).max, -1)
        return rows

    def _view(self, place: Json, component: int, shape: tuple[int, int]) -> np.ndarray:
        view, kind = (
            self._document["bufferViews"][place["bufferView"]],
            np.dtype(COMPONENTS[component]),
        )
        data = self._buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
        start, row_bytes = place.get("byteOffset", 0), shape[1] * kind.itemsize
        stride = max(view.get("byteStride", 0), row_bytes)
        if start < 0 or start + (shape[0] - 1) * stride + row_bytes > len(data):
            raise ValueError(CUT_SHORT)
        return np.ndarray(shape, kind, data, start, (stride, kind.itemsize))


def _load(uri: str, folder: Path) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    # A stranger's file must not make us read from elsewhere.
    name = Path(unquote(uri))
    try:
        if not name.anchor and ".." not in name.parts and (folder / name).is_file():
            return (folder / name).read_bytes()
    except OSError as problem:
        raise MeshError(f"Its numbers in {name} cannot be read: {problem.strerror}.") from problem
    raise MeshError(f"Its numbers are in {name}, which is not in its folder. Put that file there.")

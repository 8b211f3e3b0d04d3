"""The arrays of a glTF document."""

import base64
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from shapecore.errors import MeshError
from shapecore.files.formats.gltf_schema import COMPONENTS, WIDTHS, Json
from shapecore.files.parse_errors import CUT_SHORT, ParseError, parsing


class Accessors:
    """Reads the accessors of a checked document. The methods raise ParseError."""

    def __init__(self, document: Json, binary_chunk: bytes, folder: Path) -> None:
        self._document = document
        uris = [buffer.get("uri") for buffer in document.get("buffers", [])]
        loaded = {uri: binary_chunk if uri is None else _load(uri, folder) for uri in set(uris)}
        self._buffers = [memoryview(loaded[uri]) for uri in uris]
        self._held = sum(map(len, loaded.values()))

    def count(self, number: int) -> int:
        """The accessor's number of rows, without reading them."""
        count = self._document["accessors"][number]["count"]
        if count > self._held:
            raise ParseError(CUT_SHORT)
        return count

    def read(self, number: int, *widths: int, count: int | None = None) -> np.ndarray:
        """The accessor's rows, which must have one of these `widths`, and be `count` if given."""
        accessor = self._document["accessors"][number]
        component, shape = accessor["componentType"], (self.count(number), WIDTHS[accessor["type"]])
        if shape[1] not in widths or count not in (None, shape[0]):
            raise ParseError(f"accessor {number} has the wrong type or count for its use")
        if "bufferView" in accessor:
            rows = self._view(accessor, component, shape)
        else:
            rows = np.zeros(shape, COMPONENTS[component])
        if sparse := accessor.get("sparse"):
            changed, changes = sparse["indices"], sparse["count"]
            places = self._view(changed, changed["componentType"], (changes, 1))[:, 0]
            rows = rows.copy()
            rows[_below(places, len(rows), "sparse accessor")] = self._view(
                sparse["values"], component, (changes, shape[1])
            )
        if accessor.get("normalized") and rows.dtype.kind != "f":
            return np.maximum(rows / np.iinfo(rows.dtype).max, -1)
        return rows

    def indices(self, number: int, width: int, below: int, count: int | None = None) -> np.ndarray:
        """As `read`, for numbers of vertices or joints, of which there are `below`."""
        return _below(self.read(number, width, count=count), below, f"accessor {number}")

    def bytes_of(self, number: int) -> memoryview:
        """The contents of a buffer view."""
        view = self._document["bufferViews"][number]
        return self._buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]

    def _view(self, place: Json, component: int, shape: tuple[int, int]) -> np.ndarray:
        view = self._document["bufferViews"][place["bufferView"]]
        kind = np.dtype(COMPONENTS[component])
        data = self.bytes_of(place["bufferView"])
        start, row_bytes = place.get("byteOffset", 0), shape[1] * kind.itemsize
        stride = max(view.get("byteStride", 0), row_bytes)
        if start + max((shape[0] - 1) * stride + row_bytes, 0) > len(data):
            raise ParseError(CUT_SHORT)
        return np.ndarray(shape, kind, data, start, (stride, kind.itemsize))


def _below(numbers: np.ndarray, limit: int, what: str) -> np.ndarray:
    if not ((numbers >= 0) & (numbers < limit)).all():
        raise ParseError(f"{what} has an index out of range")
    return numbers.astype(np.intp)


def _load(uri: str, folder: Path) -> bytes:
    if uri.startswith("data:"):
        with parsing("a buffer is not base64"):
            return base64.b64decode(uri.partition(",")[2])
    # A stranger's file must not make us read from elsewhere.
    name = Path(unquote(uri))
    try:
        if not name.anchor and ".." not in name.parts and (folder / name).is_file():
            return (folder / name).read_bytes()
    except OSError as problem:
        raise MeshError(f"Its numbers in {name} cannot be read: {problem.strerror}.") from problem
    raise MeshError(f"Its numbers are in {name}, which is not in its folder. Put that file there.")

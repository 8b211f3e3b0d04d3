"""The one stored format: an uncompressed zip of `header.json` and `.npy` arrays of numbers.

Nothing in it is code, and nothing read from it can be larger than the file.
"""

import io
import json
import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import UnionType
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import FileError, MeshError
from shapecore.files.disk import PathLike, atomic_write, reading
from shapecore.files.parse_errors import ParseError, parsing, reporting_damage

HEADER = "header.json"
NUMBER_KINDS = {bool: "b", int: "iu", float: "f"}


@dataclass(frozen=True)
class Archive:
    """What a stored file holds. The methods return a part only if it is what the caller expects."""

    version: int
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def field(self, name: str, kind: type | UnionType, items: type | None = None) -> Any:
        """A header value of type `kind`; `items` is the type of a list's or dict's values."""
        self.require(name in self.header, f"{name} is missing")
        value = self.header[name]
        self.require(
            isinstance(value, kind), f"{name} is not of type {getattr(kind, '__name__', kind)}"
        )
        if items is not None:
            held = value.values() if isinstance(value, dict) else value
            self.require(all(isinstance(item, items) for item in held), f"{name} has a wrong item")
        return value

    def array(
        self, name: str, kind: type, shape: Sequence[int | None], below: int | None = None
    ) -> np.ndarray:
        """An array of bool, int or finite float, in its stored width.

        None in `shape` is any length. With `below`, the values are indices from 0 to `below` - 1.
        """
        self.require(name in self.arrays, f"{name} is missing")
        array = self.arrays[name]
        self.require(array.dtype.kind in NUMBER_KINDS[kind], f"{name} is not {kind.__name__}")
        fits = array.ndim == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
        )
        self.require(fits, f"{name} has the shape {array.shape}")
        self.require(kind is not float or np.isfinite(array).all(), f"{name} is not finite")
        if below is not None and array.size:
            self.require(array.min() >= 0 and array.max() < below, f"{name} is out of range")
        return array

    def require(self, sound: object, fault: str) -> None:
        """Refuse the file as damaged, unless `sound`."""
        if not sound:
            raise ParseError(fault)


@dataclass(frozen=True)
class Format:
    """One kind of stored thing, named as a user would ("index"), and its current version."""

    kind: str
    version: int

    def save(
        self, path: PathLike, header: Mapping[str, Any], arrays: Mapping[str, ArrayLike]
    ) -> None:
        """Write atomically. Text goes in `header`, which is JSON; `arrays` hold numbers."""
        with atomic_write(path) as file:
            self._write(file, header, arrays)

    def to_bytes(self, header: Mapping[str, Any], arrays: Mapping[str, ArrayLike]) -> bytes:
        """What `save` would write. Equal contents give equal bytes."""
        file = io.BytesIO()
        self._write(file, header, arrays)
        return file.getvalue()

    @contextmanager
    def open(self, source: PathLike | bytes) -> Iterator[Archive]:
        """Read a path or bytes. Inside the block, a failed `require` raises FileError."""
        name = f"The stored {self.kind}" if isinstance(source, bytes) else str(source)
        with reporting_damage(name, f"ShapeCore {self.kind}", "Restore a copy, or make it again."):
            with io.BytesIO(source) if isinstance(source, bytes) else reading(source) as file:
                archive = self._read(file, name)
            try:
                yield archive
            except MeshError as problem:
                raise ParseError(str(problem).rstrip(".")) from problem

    def _write(
        self, file: IO[bytes], header: Mapping[str, Any], arrays: Mapping[str, ArrayLike]
    ) -> None:
        envelope = {"kind": self.kind, "version": self.version, "header": dict(header)}
        with zipfile.ZipFile(file, "w") as bundle:
            bundle.writestr(zipfile.ZipInfo(HEADER), json.dumps(envelope, allow_nan=False))
            for name, values in arrays.items():
                with bundle.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    array = np.asarray(values, order="C")
                    np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)

    def _read(self, file: IO[bytes], name: str) -> Archive:
        size = file.seek(0, io.SEEK_END)
        with parsing("it is no whole zip file"):
            bundle = zipfile.ZipFile(file)
        members = {member.filename: member for member in bundle.infolist()}
        if sum(max(m.file_size, m.compress_size) for m in members.values()) > size:
            raise ParseError("it claims more than it holds")
        if any(member.compress_type != zipfile.ZIP_STORED for member in members.values()):
            raise ParseError("it is compressed")
        with parsing(f"its {HEADER} is missing or not valid"):
            envelope = json.loads(bundle.read(HEADER), parse_float=_finite, parse_constant=_finite)
        outer = Archive(0, envelope if isinstance(envelope, dict) else {}, {})
        self._require_readable(outer.field("kind", str), outer.field("version", int), name)
        arrays = {}
        for key in sorted(members.keys() - {HEADER}):
            with parsing(f"{key} cannot be read"):
                member = bundle.open(key)
            arrays[key.removesuffix(".npy")] = read_npy(member, members[key].file_size, key)
        return Archive(envelope["version"], outer.field("header", dict), arrays)

    def _require_readable(self, kind: str, version: int, name: str) -> None:
        if kind != self.kind:
            raise FileError(f"{name} holds a ShapeCore {kind}, not the {self.kind} needed here.")
        if version > self.version:
            raise FileError(
                f"{name} is in version {version} of the {kind} format, and this ShapeCore reads "
                f"up to version {self.version}. Update ShapeCore."
            )
        if version not in range(1, self.version + 1):
            raise ParseError(f"there is no version {version}")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ParseError(f"its header holds {text}")
    return number


def read_npy(file: IO[bytes], size: int, name: str) -> np.ndarray:
    """The array of numbers in a .npy file of `size` bytes. Raises ParseError.

    No memory is taken for more than the file holds.
    """
    npy = np.lib.format
    with parsing(f"{name} has no valid .npy header"):
        is_first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(
            file
        )
    if dtype.kind not in "biuf":
        raise ParseError(f"{name} holds something other than numbers")
    if math.prod(shape) * dtype.itemsize != size - file.tell():
        raise ParseError(f"{name} claims another size than it has")
    with parsing(f"{name} is cut short, or has a wrong checksum"):
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)

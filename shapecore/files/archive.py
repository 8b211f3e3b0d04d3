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
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import FileError, MeshError
from shapecore.files.damage import refusing_damage
from shapecore.files.disk import PathLike, atomic_write, reading

HEADER = "header.json"
NUMBER_KINDS = {bool: "b", int: "iu", float: "f"}


@dataclass(frozen=True)
class Archive:
    """What a stored file holds. The methods return a part only if it is what the caller expects."""

    version: int
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def field(self, name: str, kind: type, items: type | None = None) -> Any:
        """A header value of type `kind`; `items` is the type of a list's or dict's values."""
        value = self.header[name]
        self.require(isinstance(value, kind), f"{name} is not of type {kind.__name__}")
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
            raise ValueError(fault)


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
        """Read a path or bytes. Build the object inside the block: its faults count as damage."""
        name = f"The stored {self.kind}" if isinstance(source, bytes) else str(source)
        with refusing_damage(name, f"ShapeCore {self.kind}", "Restore a copy, or make it again."):
            with io.BytesIO(source) if isinstance(source, bytes) else reading(source) as file:
                archive = self._read(file, name)
            try:
                yield archive
            except MeshError as problem:
                raise ValueError(problem) from problem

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
        with zipfile.ZipFile(file) as bundle:
            members = bundle.infolist()
            if sum(max(member.file_size, member.compress_size) for member in members) > size:
                raise ValueError("it claims more than it holds")
            if bundle.getinfo(HEADER).compress_type != zipfile.ZIP_STORED:
                raise ValueError("it is compressed")
            envelope = json.loads(bundle.read(HEADER), parse_float=_finite, parse_constant=_finite)
            self._require_readable(envelope["kind"], envelope["version"], name)
            arrays = {
                member.filename.removesuffix(".npy"): _read_array(bundle, member)
                for member in members
                if member.filename != HEADER
            }
        return Archive(envelope["version"], dict(envelope["header"]), arrays)

    def _require_readable(self, kind: str, version: int, name: str) -> None:
        if kind != self.kind:
            raise FileError(f"{name} holds a ShapeCore {kind}, not the {self.kind} needed here.")
        if version > self.version:
            raise FileError(
                f"{name} is in version {version} of the {kind} format, and this ShapeCore reads "
                f"up to version {self.version}. Update ShapeCore."
            )
        if version not in range(1, self.version + 1):
            raise ValueError(f"there is no version {version}")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"its header holds {text}")
    return number


def _read_array(bundle: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    if member.compress_type != zipfile.ZIP_STORED:
        raise ValueError("it is compressed")
    with bundle.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biuf":
            raise ValueError(f"{member.filename} holds something other than numbers")
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{member.filename} claims another size than it has")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)

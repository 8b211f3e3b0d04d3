"""An index as it is stored."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shapecore.files.archive import Archive, Format
from shapecore.files.disk import PathLike
from shapecore.retrieval.views import WIDTHS

if TYPE_CHECKING:
    from shapecore.retrieval.index import Index

FORMAT = Format("index", 2)
# No view comes near this, and distances between such numbers stay finite.
LARGEST_ENTRY = 1e3


class Location(NamedTuple):
    """Where an indexed shape was read from."""

    folder: Path  # that was indexed
    file: str  # its path from there, with forward slashes
    item: str = ""  # such as "Object/Chair", in a file that holds several shapes

    @property
    def path(self) -> Path:
        return self.folder / self.file


def write_index(index: Index, path: PathLike) -> None:
    """Write atomically. Raises FileError."""
    numbers = {folder: number for number, folder in enumerate(index.folders)}
    header = {
        "names": list(index.names),
        "fingerprints": list(index.fingerprints),
        "skipped": dict(index.skipped),
        "folders": [_ways_to(folder, Path(path).resolve().parent) for folder in numbers],
        "files": [location.file for location in index.locations],
        "items": [location.item for location in index.locations],
    }
    arrays = {
        "descriptions": index.descriptions,
        "folder_of": np.array([numbers[place.folder] for place in index.locations], np.int32),
        "thumbnails": np.frombuffer(b"".join(index.thumbnails), np.uint8),
        "thumbnail_ends": np.cumsum(list(map(len, index.thumbnails)), dtype=np.int64),
    }
    FORMAT.save(path, header, arrays)


def read_index(path: PathLike) -> dict[str, Any]:
    """The fields of an Index, from any version of the format. Raises FileError."""
    with FORMAT.open(path) as stored:
        names, fingerprints = (stored.field(key, list, str) for key in ("names", "fingerprints"))
        stored.require(len(fingerprints) == len(set(names)) == len(names) > 0, "its names clash")
        descriptions = stored.array("descriptions", float, (len(names), None))
        stored.require(descriptions.shape[1] in WIDTHS, "its views are unknown")
        extreme = max(descriptions.max(), -descriptions.min())
        stored.require(extreme < LARGEST_ENTRY, "its numbers are out of range")
        if stored.version == 1:
            stored = _upgraded(stored, names)
        return {
            "names": names,
            "descriptions": descriptions.astype(np.float32, copy=False),
            "fingerprints": fingerprints,
            "skipped": stored.field("skipped", dict, str),
            "locations": _locations(stored, len(names), Path(path).resolve().parent),
            "thumbnails": _thumbnails(stored, len(names)),
        }


def _upgraded(stored: Archive, names: list[str]) -> Archive:
    """Version 1 has at most one folder, in which the names are paths, and no thumbnails."""
    ways = stored.field("folders", list, str)
    files, nothing = names if ways else [], np.empty(0, np.uint8)
    header = {"folders": [ways] if ways else [], "files": files, "items": [""] * len(files)}
    arrays = {"thumbnails": nothing, "thumbnail_ends": nothing}
    return Archive(2, stored.header | header, {"folder_of": np.zeros(len(files), "i4"), **arrays})


def _ways_to(folder: Path, home: Path) -> list[str]:
    """Its relative path and its absolute one, so that the index may move with it or alone."""
    with suppress(ValueError):  # no relative path leads to another drive
        return [Path(os.path.relpath(folder, home)).as_posix(), folder.as_posix()]
    return [folder.as_posix()]


def _locations(stored: Archive, count: int, home: Path) -> list[Location]:
    files, items = (stored.field(key, list, str) for key in ("files", "items"))
    ways = stored.field("folders", list, list)
    is_text = all(paths and all(isinstance(way, str) for way in paths) for paths in ways)
    stored.require(is_text and len(files) == len(items) in (0, count), "its files are wrong")
    numbers = stored.array("folder_of", int, (len(files),), below=len(ways)).tolist()
    held = defaultdict(list)
    for number, file in zip(numbers, files, strict=True):
        held[number].append(file)
    folders = []
    for number, paths in enumerate(ways):
        options = [Path(os.path.normpath(home / way)) for way in paths]
        holding = (f for file in held[number][:100] for f in options if os.path.lexists(f / file))
        folders.append(next(holding, options[-1]))
    return list(map(Location, (folders[number] for number in numbers), files, items))


def _thumbnails(stored: Archive, count: int) -> list[bytes]:
    data = stored.array("thumbnails", int, (None,)).data
    ends = stored.array("thumbnail_ends", int, (None,), below=len(data) + 1).tolist()
    stored.require(len(ends) in (0, count) and ends == sorted(ends), "its thumbnails are wrong")
    return [data[start:end].tobytes() for start, end in pairwise([0, *ends])]

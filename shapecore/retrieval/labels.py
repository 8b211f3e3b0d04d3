"""Which class each shape of an index is in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import numpy as np

from shapecore.files.disk import PathLike
from shapecore.files.spreadsheets import folded
from shapecore.files.tables import read_labels
from shapecore.retrieval.errors import LabelError
from shapecore.retrieval.index import Index


def labelled_rows(index: Index, labels: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the labelled shapes, ascending, and their classes as numbers."""
    if unknown := labels.keys() - set(index.names):
        raise LabelError(f'The index has no shape "{min(map(str, unknown))}". Remove its label.')
    rows = [row for row, name in enumerate(index.names) if name in labels]
    names = [str(labels[index.names[row]]) for row in rows]
    _, classes, sizes = np.unique(names, return_inverse=True, return_counts=True)
    if (sizes > 1).sum() < 2:
        raise LabelError(
            "At least two classes need two shapes each, but "
            f"{'only one has' if (sizes > 1).any() else 'none has'}. Label more shapes."
        )
    return np.array(rows), classes


def labels_from_folders(index: Index) -> dict[str, str]:
    """Each sub-folder is a class, and so is a .blend or FBX file that lies in none.

    Other files outside them have no label. Raises LabelError if none has one.
    """
    labels = {}
    for name, item in _items(index).items():
        file = PurePosixPath(name.removesuffix(item))
        if len(file.parts) > 1 or item:
            labels[name] = str(file.parent if len(file.parts) > 1 else file)
    if not labels:
        raise LabelError(
            "The indexed folder has no sub-folders to take as classes. Give a table of labels."
        )
    return labels


def labels_from_table(index: Index, path: PathLike) -> tuple[dict[str, str], list[str]]:
    """The labels in a CSV or .cla file by the index's names, and the names that it lacks."""
    meanings = defaultdict(list)
    for name, item in _items(index).items():
        for closeness, alias in _aliases(name, has_ending=not item):
            meanings[closeness, alias].append(name)
    labels: dict[str, str] = {}
    absent = []
    for written, label in read_labels(path).items():
        names = next((meanings[key] for key in _readings(written) if key in meanings), [])
        if len(names) > 1:
            raise LabelError(
                f'"{written}" in {path} could be {names[0]} or {names[1]}. Write it in full.'
            )
        if not names:
            absent.append(written)
        elif labels.setdefault(names[0], label) != label:
            raise LabelError(f"{path} gives {names[0]} two labels. Remove one.")
    if not labels:
        raise LabelError(f'{path} names none of the indexed shapes, such as "{index.names[0]}".')
    return labels, absent


def _items(index: Index) -> dict[str, str]:
    """For each name, the end of it that is a place inside its file."""
    items = [location.item for location in index.locations] or [""] * len(index)
    return dict(zip(index.names, items, strict=True))


def _aliases(name: str, has_ending: bool) -> Iterator[tuple[str, str]]:
    """What a table may call a shape: in full, by the end of its path, or by its number."""
    yield "exact", name
    path = PurePosixPath(folded(name))
    for start in range(len(path.parts)):
        tail = PurePosixPath(*path.parts[start:])
        for alias in {str(tail), str(tail).removesuffix(tail.suffix if has_ending else "")}:
            yield "end" if start else "whole", alias
    if number := re.search(r"0*(\d+)$", path.stem):
        yield "number", number[1]


def _readings(written: str) -> Iterator[tuple[str, str]]:
    """The aliases that a table's name may be, surest first."""
    yield "exact", written
    path = PurePosixPath(folded(written).replace("\\", "/"))
    yield from (("whole", str(path)), ("end", str(path)), ("number", written.lstrip("0") or "0"))
    # The table may start its paths above the indexed folder.
    for start in range(1, len(path.parts)):
        yield "whole", "/".join(path.parts[start:])

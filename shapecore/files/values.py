"""Arrays with a row for each vertex, as .npy or as a text table."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapecore.errors import FileError
from shapecore.files.damage import refusing_damage
from shapecore.files.disk import PathLike, atomic_write, reading
from shapecore.files.spreadsheets import read_text
from shapecore.files.text import write_rows

VALUE_SUFFIXES = (".npy", ".csv", ".txt")


@dataclass(frozen=True, eq=False)
class Values:
    """The rows, and what a text table needs to be written again in its own style."""

    rows: np.ndarray
    heading: str = ""
    delimiter: str = ","


def load_values(path: PathLike) -> Values:
    """In text, a table without any decimal point or exponent holds integers."""
    require_values_name(path)
    with refusing_damage(path, "table of plain numbers", "Correct it, or save it again."):
        values = _load_array(path) if _is_array(path) else _parse_table(read_text(path))
    if values.rows.dtype.kind not in "biuf" or not np.isfinite(values.rows).all():
        raise FileError(f"{path} holds NaN, infinity or text. Replace those values with numbers.")
    return values


def save_values(path: PathLike, values: Values) -> None:
    """Write atomically, in the format that the name ends in."""
    require_values_name(path)
    with atomic_write(path) as file:
        if _is_array(path):
            np.save(file, values.rows, allow_pickle=False)
        else:
            rows = values.rows.reshape(len(values.rows), -1)
            number = "%r" if rows.dtype.kind == "f" else "%d"
            file.write(f"{values.heading}\n".encode() if values.heading else b"")
            write_rows(file, values.delimiter.join([number] * rows.shape[1]), rows)


def require_values_name(path: PathLike) -> None:
    """Refuse a name that does not say its format."""
    if Path(path).suffix.lower() not in VALUE_SUFFIXES:
        raise FileError(
            f"{path} is not named as a file of values. Use {', '.join(VALUE_SUFFIXES)}."
        )


def _is_array(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _load_array(path: PathLike) -> Values:
    with reading(path) as file:
        np.lib.format.read_magic(file)
        # Mapped first, which fails at once if the header claims more than the file holds.
        return Values(np.array(np.load(path, mmap_mode="r", allow_pickle=False)))


def _parse_table(text: str) -> Values:
    lines = [line for line in text.splitlines() if line.strip(' \t,;"')]
    is_numbers = re.compile(r"""[\s",;]*[-+]?(\.?\d[\d.,eE+-]*|nan|inf)([\s",;]|$)""", re.I).match
    first = next((number for number, line in enumerate(lines) if is_numbers(line)), None)
    if first is None:
        raise ValueError("it has none")
    body = "\n".join(line.rstrip(" \t,;") for line in lines[first:])
    delimiter = next((mark for mark in ";\t," if mark in body), None)
    if delimiter != ",":
        body = body.replace(",", ".")  # decimal commas
    kind = float if re.search(r"[.a-zA-Z]", body) else int
    rows = np.loadtxt(io.StringIO(body), kind, delimiter=delimiter, quotechar='"', ndmin=1)
    return Values(rows, lines[first - 1] if first else "", delimiter or " ")

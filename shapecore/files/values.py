"""Arrays with a row for each vertex, as .npy or as a text table."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapecore.errors import FileError
from shapecore.files.archive import read_npy
from shapecore.files.disk import PathLike, atomic_write, reading
from shapecore.files.parse_errors import ParseError, reporting_damage
from shapecore.files.spreadsheets import read_text
from shapecore.files.text import NUMBER, write_rows

VALUE_SUFFIXES = (".npy", ".csv", ".txt")

_FILLER = ' \t,;|"'  # all that a spreadsheet's empty row holds
# The two layouts that would both give rows like 0,74.
_UNAMBIGUOUS = {("%d,%d", "."): "%d, %d", ("%r", ","): '"%r"'}
_BEGINS_WITH_NUMBER = re.compile(
    r"""[\s",;|]*[-+]?([.,]?\d[\d.,eE+-]*|nan|inf)([\s",;|]|$)""", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class Values:
    """The rows, and what a text table needs to be written again in its own style."""

    rows: np.ndarray
    heading: str = ""
    delimiter: str = ","
    decimal_mark: str = "."


def load_values(path: PathLike) -> Values:
    """The table. In text, one without any decimal mark or exponent holds integers.

    Raises FileError if it holds anything but finite numbers, or could be read in two ways.
    """
    require_values_name(path)
    with reporting_damage(path, "table of plain numbers", "Correct it, or save it again."):
        values = _load_array(path) if _is_array(path) else _load_table(path)
    if not np.isfinite(values.rows).all():
        raise FileError(f"{path} holds NaN or infinity. Replace those values with numbers.")
    return values


def save_values(path: PathLike, values: Values) -> None:
    """Write atomically, in the format that the name ends in. Raises FileError."""
    require_values_name(path)
    with atomic_write(path) as file:
        if _is_array(path):
            np.save(file, values.rows, allow_pickle=False)
            return
        rows, body = values.rows.reshape(len(values.rows), -1), io.BytesIO()
        layout = values.delimiter.join(["%r" if rows.dtype.kind == "f" else "%d"] * rows.shape[1])
        if not values.heading:
            layout = _UNAMBIGUOUS.get((layout, values.decimal_mark), layout)
        write_rows(body, layout, rows)
        file.write(f"{values.heading}\n".encode() if values.heading else b"")
        file.write(body.getvalue().replace(b".", values.decimal_mark.encode()))


def require_values_name(path: PathLike) -> None:
    """Raises FileError for a name that does not say its format."""
    if Path(path).suffix.lower() not in VALUE_SUFFIXES:
        raise FileError(
            f"{path} is not named as a file of values. Use {', '.join(VALUE_SUFFIXES)}."
        )


def _is_array(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".npy"


def _load_array(path: PathLike) -> Values:
    with reading(path) as file:
        return Values(read_npy(file, Path(path).stat().st_size, "it"))


def _load_table(path: PathLike) -> Values:
    lines = read_text(path).replace("\N{MINUS SIGN}", "-").splitlines()
    first = next((n for n, line in enumerate(lines) if _BEGINS_WITH_NUMBER.match(line)), None)
    if first is None:
        raise ParseError("it has none")
    heading = next((line for line in lines[:first][::-1] if line.strip(_FILLER)), "")
    # Tables that were pasted together repeat their heading.
    numbered = {
        number: line.strip(" \t,;|")
        for number, line in enumerate(lines[first:], first + 1)
        if line.strip(_FILLER) and line != heading
    }
    body = "\n".join(numbered.values())
    delimiter = _delimiter(body, lines[first - 1] if first else "")
    if delimiter is None:
        raise FileError(
            f'{path}: "{lines[first]}" could be one number with a decimal comma, or two whole '
            "numbers. Put a heading over each column."
        )
    bare = re.sub(r'"[^"\n]*"', "", body)
    has_decimal_commas = "," in body and (delimiter != "," or body.count(",") > bare.count(","))
    if has_decimal_commas:
        body = re.sub(r'"[^"\n]*"' if delimiter == "," else r"(?s).+", _with_points, body)
    rows = _parse_rows(body, delimiter, list(numbered))
    mark = "," if has_decimal_commas and delimiter != "," else "."
    return Values(rows, heading, delimiter, mark)


def _with_points(cells: re.Match[str]) -> str:
    return cells[0].replace(",", ".")


def _delimiter(body: str, line_above: str) -> str | None:
    """What stands between the columns, or None if a comma could be that or a decimal mark."""
    if mark := next((mark for mark in ";\t|" if mark in body), None):
        return mark
    bare = re.sub(r'"[^"\n]*"', "0", body)
    if "," not in bare or re.search(r"\d +[-+\d]", bare):
        return " "
    if re.search(r"\.|,[^\d]|,.*,", bare) or '"' in body:
        return ","
    # Each row is like 0,74 or 3. A heading counts the columns, and a comment or title does not.
    if line_above.strip(_FILLER) and not line_above.startswith("#"):
        return "," if "," in re.sub(r'"[^"]*"', "", line_above).strip(_FILLER) else " "
    # No second column has gaps, leading zeros or, beside whole numbers, exponents.
    return " " if re.search(r"^[^,\n]+$|,0\d|[eE]", bare, re.MULTILINE) else None


def _parse_rows(body: str, delimiter: str, line_numbers: list[int]) -> np.ndarray:
    kind = np.float64 if re.search(r"[.a-zA-Z]", body) else np.int64
    between = delimiter.strip(" ") or None
    try:
        return np.loadtxt(io.StringIO(body), kind, "#", between, quotechar='"', ndmin=1)
    except (ValueError, OverflowError) as problem:
        rows = [line.split(between) for line in body.split("\n")]
        for number, cells in zip(line_numbers, rows, strict=True):
            if words := [cell for cell in cells if not NUMBER.fullmatch(cell.strip(' "'))]:
                raise ParseError(f"line {number} has {words[0][:40]!r} for a number") from problem
            if len(cells) != len(rows[0]):
                fault = f"line {number} has {len(cells)} columns, not {len(rows[0])}"
                raise ParseError(fault) from problem
        raise ParseError("a number is too large") from problem

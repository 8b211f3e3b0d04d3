"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from shapecore.errors import FileError
from shapecore.files.disk import PathLike, atomic_write, reading
from shapecore.files.text import unicode_encoding

DELIMITERS = ",;\t|"
# Titles and notes above the header; a file that is no table is given up on after these.
MOST_ROWS_ABOVE_HEADER = 50
MAX_TABLE_BYTES = 200 * 10**6

# Text that a spreadsheet would run as a formula, or that reading would trim.
_NEEDS_APOSTROPHE = re.compile(r"^'*[=+\-@\s]|\s\Z")
# Bytes that it lacks, a letter in UTF-8, or more accents in a row than a Western word has.
_NOT_WINDOWS_1252 = re.compile(rb"[\0\x81\x8d\x8f\x90\x9d]|[\xc2-\xc5][\x80-\xbf]|[\x80-\xff]{3}")

Columns = Sequence[Sequence[str]]
"""For each column, the headings that it goes by, in lower case and best first."""
Rows = list[tuple[str, list[str]]]
"""For each row its file and line, for messages, and its cells."""


def read_text(path: PathLike) -> str:
    """The whole of a table in UTF-8, UTF-16 or, as Excel saves it, Windows-1252.

    Raises FileError for any other text, since its letters could only be guessed.
    """
    with reading(path) as file:
        data = file.read(MAX_TABLE_BYTES + 1)
    if len(data) > MAX_TABLE_BYTES:
        raise FileError(f"{path} is over {MAX_TABLE_BYTES // 10**6} MB, too large for a table.")
    with suppress(UnicodeDecodeError):
        return data.decode(unicode_encoding(data))
    if doubt := _NOT_WINDOWS_1252.search(data):
        line = data.count(b"\n", 0, doubt.start()) + 1
        raise FileError(
            f"{path}, line {line} is in an unknown encoding, or the file mixes two. "
            'Save it as "CSV UTF-8".'
        )
    return data.decode("cp1252")


def read_table(path: PathLike, *layouts: Columns) -> tuple[Columns, Rows]:
    """The first layout whose headings the file has, and its rows without blank ones."""
    text = read_text(path)
    try:
        for columns in layouts:
            for delimiter in DELIMITERS:
                rows = _rows(text, delimiter)
                for _, header in islice(rows, MOST_ROWS_ABOVE_HEADER):
                    if places := _places(header, columns):
                        return columns, list(_body(path, rows, header, places))
    except csv.Error as problem:
        raise FileError(f"{path} is not a CSV table ({problem}). Save it again.") from problem
    wanted = " or ".join(",".join(names[0] for names in columns) for columns in layouts)
    raise FileError(f"{path} has no header row. Save it as CSV, with the headings {wanted}.")


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV atomically. Text that looks like a formula gets a leading apostrophe."""
    table = io.StringIO()
    csv.writer(table).writerow(map(_escaped, header))
    csv.writer(table, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escaped, row) for row in rows)
    text = table.getvalue()
    with atomic_write(path) as file:
        # Excel garbles accents unless a byte-order mark comes first.
        file.write(text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace"))


def folded(name: str) -> str:
    """`name` without the differences of case and accent encoding that typing brings."""
    return unicodedata.normalize("NFKC", name).casefold()


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if "".join(row).strip())


def _places(header: list[str], columns: Columns) -> list[int] | None:
    """Where each column is in `header`, if all are."""
    headings = [re.sub(r"[\W_]", "", folded(cell)) for cell in header]
    places: list[int] = []
    for names in columns:
        free = [
            i for name in names for i, h in enumerate(headings) if h == name and i not in places
        ]
        if not free:
            return None
        places.append(free[0])
    return places


def _body(
    path: PathLike, rows: Iterator[tuple[int, list[str]]], header: list[str], places: list[int]
) -> Iterator[tuple[str, list[str]]]:
    for line, row in rows:
        where = f"{path}, line {line}"
        if "".join(row[len(header) :]).strip():
            raise FileError(f"{where} has more cells than the header. Quote cells with commas.")
        if row != header:  # tables pasted together repeat it
            yield where, [_unescaped(row[place]) if place < len(row) else "" for place in places]


def _escaped(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_APOSTROPHE.search(cell) else cell


def _unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_APOSTROPHE.search(cell[1:]) else cell.strip()

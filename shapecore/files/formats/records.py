"""Binary rows of numbers and counted lists, as PLY and binary OFF store them."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapecore.files.contents import ranges
from shapecore.files.parse_errors import CUT_SHORT, ParseError


@dataclass(frozen=True)
class Column:
    """One number a row or, with a `count_type`, a count and then that many numbers."""

    name: str
    type: np.dtype
    count_type: np.dtype | None = None


@dataclass(frozen=True, eq=False)
class Records:
    """Rows that have been read."""

    values: dict[str, np.ndarray]  # by column; lists come one after another
    counts: dict[str, np.ndarray]  # by list column, each row's count
    end: int  # the byte after the last row


def read_records(data: bytes, start: int, rows: int, columns: Sequence[Column]) -> Records:
    """`rows` rows from byte `start` on."""
    least = sum((c.type if c.count_type is None else c.count_type).itemsize for c in columns)
    if not 0 <= rows * least <= len(data) - start:
        raise ParseError(CUT_SHORT)
    if not rows * least:
        return _uneven(data, start, 0, columns)
    return _even(data, start, rows, columns) or _uneven(data, start, rows, columns)


def _even(data: bytes, start: int, rows: int, columns: Sequence[Column]) -> Records | None:
    """The rows at one stroke, if all their lists are as long as the first row's."""
    first = _uneven(data, start, 1, columns)
    stride = first.end - start
    if rows * stride > len(data) - start:
        return None
    values: dict[str, np.ndarray] = {}
    counts, at = {}, start
    for column in columns:
        width = len(first.values[column.name])
        if column.count_type is not None:
            if (np.ndarray(rows, column.count_type, data, at, (stride,)) != width).any():
                return None
            counts[column.name] = np.full(rows, width)
            at += column.count_type.itemsize
        strides = stride, column.type.itemsize
        values[column.name] = np.ndarray((rows, width), column.type, data, at, strides).reshape(-1)
        at += width * column.type.itemsize
    return Records(values, counts, start + rows * stride)


def _uneven(data: bytes, start: int, rows: int, columns: Sequence[Column]) -> Records:
    places, end = _row_starts(data, start, rows, columns)
    values, counts = {}, {}
    for column in columns:
        widths = np.ones(rows, int)
        if column.count_type is not None:
            widths = counts[column.name] = _gather(data, column.count_type, places).astype(int)
            places = places + column.count_type.itemsize
        size = column.type.itemsize
        values[column.name] = _gather(data, column.type, ranges(places, widths, size))
        places = places + widths * size
    return Records(values, counts, end)


def _row_starts(
    data: bytes, at: int, rows: int, columns: Sequence[Column]
) -> tuple[np.ndarray, int]:
    """Where each row begins, and where the last ends. Each depends on the one before."""
    lists, plain_bytes = [], 0
    for column in columns:
        if column.count_type is None:
            plain_bytes += column.type.itemsize
        else:
            count = struct.Struct(
                column.count_type.str[0].replace("|", "<") + column.count_type.char
            )
            lists.append((plain_bytes, count.unpack_from, count.size, column.type.itemsize))
            plain_bytes = 0
    starts = []
    try:
        for _ in range(rows):
            starts.append(at)
            for skipped, read_count, count_size, item_size in lists:
                length = read_count(data, at + skipped)[0]
                if length < 0 or length % 1:
                    raise ParseError(f"a list is {length} long")
                at += skipped + count_size + int(length) * item_size
            at += plain_bytes
    except struct.error as problem:
        raise ParseError(CUT_SHORT) from problem
    if at > len(data):
        raise ParseError(CUT_SHORT)
    return np.array(starts, int), at


def _gather(data: bytes, kind: np.dtype, places: np.ndarray) -> np.ndarray:
    """The numbers that begin at these bytes."""
    return np.ndarray(max(len(data) - kind.itemsize + 1, 0), kind, data, 0, (1,))[places]

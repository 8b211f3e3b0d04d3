"""Text as numbers and numbers as text, a block at a time, since files have millions of lines."""

import codecs
import re
from itertools import filterfalse
from typing import BinaryIO

import numpy as np

from shapecore.files.parse_errors import ParseError

NEWLINE, SPACE = b"\n "
# Parsed or formatted at once: small enough to stay in the processor's cache.
BLOCK_BYTES = 1 << 16
BLOCK_ROWS = 1 << 14

NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.I | re.ASCII)

_BLANKS_TO_SPACES = bytes.maketrans(bytes(range(SPACE)), b" " * SPACE)


def unicode_encoding(data: bytes) -> str:
    """The codec that reads these bytes without their byte-order mark."""
    return "utf-16" if data.startswith((codecs.BOM_LE, codecs.BOM_BE)) else "utf-8-sig"


def plain_lines(data: bytes) -> bytes:
    """A mesh file as ASCII without `#` comments, with a line feed before and after each line."""
    text = data.decode(unicode_encoding(data), "replace").encode("ascii", "replace")
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # Microsoft's C library prints NaN and infinity as -nan(ind), 1.#QNAN0, -1.#IND00 or 1.#INF.
    text = re.sub(rb"nan\(\w*\)", b"nan", re.sub(rb"1\.#(IND|INF|[QS]NAN)\w*", b"nan", text))
    return b"\n%b\n" % re.sub(rb"#.*", b"", text)


def parse_numbers(text: bytes) -> np.ndarray:
    """Every word of `text`, as a float. Raises ParseError with the first that is no number."""
    text = text.translate(_BLANKS_TO_SPACES) + b" "
    blocks, start = [np.empty(0)], 0
    while start < len(text):
        end = text.index(b" ", min(start + BLOCK_BYTES, len(text) - 1)) + 1
        block, start = text[start:end].decode("ascii", "replace"), end
        try:
            if not block.isspace():
                blocks.append(np.loadtxt([block], comments=None, ndmin=1))
        except ValueError as problem:
            word = next(filterfalse(NUMBER.fullmatch, block.split()), "text")
            raise ParseError(f"{word[:40]!r} stands where a number should") from problem
    return np.concatenate(blocks)


def word_starts(text: bytes) -> np.ndarray:
    """Where each word begins, in a text that begins with a blank."""
    blank = np.frombuffer(text, np.uint8) <= SPACE
    return np.flatnonzero(blank[:-1] > blank[1:]) + 1


def count_per_line(text: bytes, places: np.ndarray) -> np.ndarray:
    """How many of the sorted `places` lie between each line feed and the next."""
    feeds = np.flatnonzero(np.frombuffer(text, np.uint8) == NEWLINE)
    return np.diff(np.searchsorted(places, feeds))


def parse_rows(text: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers of `plain_lines`, and for each line that has any, its first and its count."""
    counts = count_per_line(text, word_starts(text))
    counts = counts[counts > 0]
    return parse_numbers(text), np.cumsum(counts) - counts, counts


def write_rows(file: BinaryIO, layout: str, rows: np.ndarray) -> None:
    """A line of `layout` for each row. `%r` keeps every digit of a float."""
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        file.write(((layout + "\n") * len(block) % tuple(block.ravel().tolist())).encode())

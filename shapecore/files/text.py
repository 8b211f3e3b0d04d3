"""Text as numbers and numbers as text, a block at a time, since files have millions of lines."""

import json
import re
from typing import BinaryIO

import numpy as np

NEWLINE, SPACE = b"\n "
# Parsed or formatted at once: small enough to stay in the processor's cache.
BLOCK_BYTES = 1 << 16
BLOCK_ROWS = 1 << 14

_BLANKS_TO_SPACES = bytes.maketrans(bytes(range(SPACE)), b" " * SPACE)


def decode(data: bytes, errors: str = "strict") -> str:
    """The text of a UTF-8 or UTF-16 file, without its byte-order mark."""
    return data.decode(json.detect_encoding(data), errors)


def plain_lines(data: bytes) -> bytes:
    """A mesh file as ASCII without `#` comments, with a line feed before and after each line."""
    text = decode(data, "replace").encode("ascii", "replace")
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return b"\n%b\n" % re.sub(rb"#.*", b"", text)


def parse_numbers(text: bytes) -> np.ndarray:
    """Every word of `text`, as a float."""
    text = text.translate(_BLANKS_TO_SPACES) + b" "
    blocks, start = [np.empty(0)], 0
    while start < len(text):
        end = text.index(b" ", min(start + BLOCK_BYTES, len(text) - 1)) + 1
        block, start = text[start:end].decode("ascii", "replace"), end
        try:
            if not block.isspace():
                blocks.append(np.loadtxt([block], comments=None, ndmin=1))
        except ValueError as problem:
            word = str(problem).removeprefix("could not convert string ").partition(" to ")[0]
            raise ValueError(f"{word[:40]} stands where a number should") from problem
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

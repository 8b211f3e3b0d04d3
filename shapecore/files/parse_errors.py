"""Telling a malformed file from a fault in our own code."""

from collections.abc import Iterator
from contextlib import contextmanager

from shapecore.errors import FileError

CUT_SHORT = "it holds less than its header claims"


class ParseError(Exception):
    """What is wrong with a file, in a few words. `reporting_damage` adds the file's name."""


@contextmanager
def reporting_damage(name: object, kind: str, cure: str) -> Iterator[None]:
    """Turns a ParseError into a FileError. Any other exception is our bug, and passes through."""
    try:
        yield
    except ParseError as problem:
        raise FileError(f"{name} is damaged, or is no {kind} ({problem}). {cure}") from problem
    except MemoryError as problem:
        raise FileError(f"There is not enough memory to read {name}.") from problem


@contextmanager
def parsing(fault: str) -> Iterator[None]:
    """For a single call of another library's parser, which may raise anything on bad bytes."""
    try:
        yield
    except (MemoryError, ParseError):
        raise
    except Exception as problem:
        raise ParseError(fault) from problem

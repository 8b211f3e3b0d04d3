"""Turning what goes wrong inside a reader into one error that names the file."""

import struct
import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from shapecore.errors import FileError

# What zipfile, json, numpy and our own look-ups raise when a file is not what its header says.
_SIGNS_OF_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
)


@contextmanager
def refusing_damage(name: object, kind: str, cure: str) -> Iterator[None]:
    """Inside, a reader reports a fault by raising ValueError with a few words on it."""
    try:
        yield
    except _SIGNS_OF_DAMAGE as problem:
        fault = f"{problem} is missing" if isinstance(problem, KeyError) else str(problem)
        fault = fault.partition(";")[0].rstrip(".")  # numpy goes on to advise programmers
        raise FileError(f"{name} is damaged, or is no {kind} ({fault}). {cure}") from problem
    except MemoryError as problem:
        raise FileError(f"There is not enough memory to read {name}.") from problem

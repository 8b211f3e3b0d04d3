"""Reading and writing whole files, with errors that name the file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shapecore.errors import FileError

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """The open file."""
    try:
        if Path(path).is_dir():
            raise FileError(f"Cannot read {path}: it is a folder. Name a file.")
        with Path(path).open("rb") as file:
            yield file
    except OSError as problem:
        raise FileError(f"Cannot read {path}: {problem.strerror or problem}.") from problem


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended without an error.

    A kill or a full disk leaves the old file whole. Missing folders are made.
    """
    final = Path(os.path.realpath(path))  # so that a link keeps pointing at the new contents
    draft = final.parent / f".shapecore-{secrets.token_hex(6)}.tmp"
    try:
        if final.exists() and not final.is_file():
            raise FileError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    except OSError as problem:
        raise FileError(f"Cannot write {path}: {problem.strerror or problem}.") from problem
    finally:
        with suppress(OSError):
            draft.unlink()

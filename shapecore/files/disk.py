"""Reading and writing whole files, with errors that name the file."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shapecore.errors import FileError

PathLike = str | os.PathLike[str]

# Windows cannot replace a file that is open. A virus scanner or a reader lets go within these
# pauses, in seconds; a program that keeps it open does not.
REPLACE_PAUSES = (0.05, 0.1, 0.25, 0.5, 1.0) if os.name == "nt" else ()


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """The open file. An OSError inside the block raises FileError."""
    try:
        if Path(path).is_dir():
            raise FileError(f"Cannot read {path}: it is a folder. Name a file.")
        with Path(path).open("rb") as file:
            yield file
    except OSError as problem:
        raise FileError(f"Cannot read {path}: {explained(problem)}") from problem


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
        if os.name == "nt" and final.exists() and not os.access(final, os.W_OK):
            raise FileError(f"Cannot write {path}: it is read-only. Use another name.")
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        _replace(draft, final)
    except OSError as problem:
        raise FileError(f"Cannot write {path}: {explained(problem)}") from problem
    finally:
        with suppress(OSError):
            draft.unlink()


def explained(problem: OSError) -> str:
    """The cause as a sentence, and the cure if there is a usual one."""
    cause = f"{problem.strerror or problem}".rstrip(".")
    if os.name == "nt" and isinstance(problem, PermissionError):
        return f"{cause}. If another program has it open, close it there."
    return f"{cause}."


def _replace(draft: Path, final: Path) -> None:
    for pause in REPLACE_PAUSES:
        with suppress(PermissionError):
            draft.replace(final)
            return
        time.sleep(pause)
    draft.replace(final)

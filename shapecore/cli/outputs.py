"""Checks on the files that a command will write, made before the work starts."""

from collections.abc import Iterable
from os.path import exists, realpath, samefile
from pathlib import Path

from shapecore.errors import FileError


def require_separate(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input or another output. None is an option that was not given."""
    taken = [(path, "an input") for path in inputs if path is not None]
    for output in filter(None, outputs):
        for path, role in taken:
            if _same_file(output, path):
                raise FileError(f"{output} is also {role}, which would be lost. Use another name.")
        taken.append((output, "another output"))


def _same_file(first: Path, second: Path) -> bool:
    if exists(first) and exists(second):  # noqa: PTH110  (Path.exists raises on an overlong name)
        return samefile(first, second)  # noqa: PTH121
    return realpath(first) == realpath(second)


def require_png(picture: Path | None) -> None:
    """Refuse a picture's name that says another format."""
    if picture is not None and picture.suffix.lower() != ".png":
        raise FileError(f"Pictures are PNG files. End {picture} in .png.")

"""Which files of a folder hold shapes, and whether they have changed."""

import hashlib
import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from shapecore.errors import FileError
from shapecore.files.blender import SCENE_SUFFIXES
from shapecore.files.disk import explained, reading
from shapecore.files.meshes import MAX_FILE_BYTES, MESH_SUFFIXES, load_mesh

SUFFIXES = (*MESH_SUFFIXES, *SCENE_SUFFIXES)


def folder_names(folders: Iterable[Path]) -> dict[Path, str]:
    """The folders that lie in no other, each with what its shapes' names begin with.

    That is nothing for a single folder, and otherwise its name, numbered if another has it.
    """
    distinct = dict.fromkeys(folders)
    outermost = [folder for folder in distinct if not distinct.keys() & folder.parents]
    if len(outermost) == 1:
        return {outermost[0]: ""}
    names: dict[Path, str] = {}
    for folder in outermost:
        own = folder.name or "root"
        options = (f"{own} {number}" if number > 1 else own for number in count(1))
        names[folder] = next(name for name in options if name not in names.values())
    return names


def shape_files(folder: Path) -> tuple[list[str], dict[str, str]]:
    """The files' paths from `folder`, in a fixed order, and why any folder cannot be listed.

    Hidden files and folders are other programs' business.
    """
    files, faults = [], {}

    def note(problem: OSError) -> None:
        name = Path(problem.filename).relative_to(folder).as_posix()
        faults[name] = f"Cannot list the folder {problem.filename}: {explained(problem)}"

    for parent, folders, names in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES) and not name.startswith("."):
                files.append(Path(parent, name).relative_to(folder).as_posix())
    return files, faults


def file_fingerprint(file: Path) -> str:
    """By contents, so that a file that was only moved, copied or touched is not described again.

    Raises ShapeCoreError if it cannot be read.
    """
    if not os.path.isfile(file):  # noqa: PTH113  (Path.is_file raises on a locked file)
        raise FileError(f"{file} is a broken link, or no ordinary file.")
    suffix = file.suffix.lower()
    with reading(file) as contents:
        # A .gltf may keep its geometry in other files, and a giant is refused without reading.
        if suffix == ".gltf" or (suffix in MESH_SUFFIXES and file.stat().st_size > MAX_FILE_BYTES):
            return load_mesh(file).fingerprint
        digest = hashlib.file_digest(contents, "sha256")  # type: ignore[call-overload]
    digest.update(suffix.encode())
    return digest.hexdigest()[:32]

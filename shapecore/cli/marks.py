"""What the commands that read landmarks for several meshes share."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from shapecore.errors import FileError


def landmarks_of(meshes: Sequence[Path], table_path: Path | None) -> list[dict[str, int]]:
    """Each mesh file's rows of the table, which may have none for some of them."""
    from shapecore.files.tables import name_in_table, read_landmarks

    if table_path is None:
        return [{} for _ in meshes]
    table, owners = read_landmarks(table_path), {}
    for mesh in meshes:
        with suppress(FileError):
            owners[mesh] = name_in_table(table, mesh, table_path)
    if not owners:
        name_in_table(table, meshes[0], table_path)  # raises, and says what the table lists
    for name in owners.values():
        if len({mesh.resolve() for mesh in owners if owners[mesh] == name}) > 1:
            raise FileError(f'"{name}" in {table_path} could be several meshes. Add their folders.')
    return [table[owners[mesh]] if mesh in owners else {} for mesh in meshes]


def short_names(meshes: Sequence[Path]) -> list[str]:
    """The files' names without their endings, unless it takes the whole path to tell them apart."""
    stems = [mesh.stem for mesh in meshes]
    return (
        stems if len(set(stems)) == len(stems) else [mesh.resolve().as_posix() for mesh in meshes]
    )


def mesh_files(paths: Sequence[Path]) -> list[Path]:
    """`paths`, with each folder replaced by the mesh files in it."""
    from shapecore.files.meshes import MESH_SUFFIXES

    files = []
    for path in paths:
        # macOS leaves a hidden ._name.ply beside each file that it copies to another system.
        inside = [file for file in path.glob("[!.]*") if file.suffix.lower() in MESH_SUFFIXES]
        if path.is_dir() and not inside:
            raise FileError(f"{path} has no mesh files. Use {', '.join(MESH_SUFFIXES)}.")
        files += sorted(inside) or [path]
    return list(dict.fromkeys(files))

"""Loading and saving mesh files, with the file's own vertices in the file's own order."""

from pathlib import Path
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import FileError, MeshError
from shapecore.files.contents import MeshFile
from shapecore.files.disk import PathLike, atomic_write, reading
from shapecore.files.formats import glb, gltf, obj, off, ply, stl
from shapecore.files.parse_errors import ParseError, reporting_damage
from shapecore.surface.mesh import Mesh

# Each has `read(data, folder)`, `write(file, contents)` and the `LAYERS` that it can hold.
_FORMATS = {".obj": obj, ".ply": ply, ".off": off, ".stl": stl, ".glb": glb, ".gltf": gltf}
MESH_SUFFIXES = tuple(_FORMATS)
# Enough for the largest mesh allowed, as text with normals and UVs.
MAX_FILE_BYTES = 6 * 10**9


def load_mesh(path: PathLike) -> Mesh:
    """The mesh in an OBJ, PLY, OFF, STL, GLB or glTF file, numbered as in the file."""
    return load_mesh_file(path).mesh


def load_mesh_file(path: PathLike) -> MeshFile:
    """The mesh with the colours and UVs that the file holds."""
    with reading(path) as file:
        reader = _format_of(path)
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise MeshError(f"{path} is over {MAX_FILE_BYTES // 10**9} GB. Decimate it.")
        with reporting_damage(path, f"{Path(path).suffix[1:].upper()} file", "Export it again."):
            data = file.read()
            if not data:
                raise ParseError("it is empty")
            if data.startswith(b"version https://git-lfs"):
                raise FileError(f"{path} is only a Git LFS pointer. Run `git lfs pull`.")
            try:
                with np.errstate(all="ignore"):  # Mesh names the vertex that is not finite
                    return reader.read(data, Path(path).parent)
            except MeshError as problem:
                raise MeshError(f"{path}: {problem}") from problem


def save_mesh(
    path: PathLike,
    mesh: Mesh,
    colors: ArrayLike | None = None,
    uvs: ArrayLike | None = None,
    face_colors: ArrayLike | None = None,
) -> None:
    """Write atomically, in the format that the name ends in. `MeshFile` describes the layers."""
    given = {"colors": colors, "uvs": uvs, "face_colors": face_colors}
    layers = {name: np.asarray(rows, float) for name, rows in given.items() if rows is not None}
    require_holds(path, *layers)
    for name, rows in layers.items():
        if not np.isfinite(rows).all():
            raise MeshError(f"{name} holds NaN or infinity. Replace those values.")
    contents = MeshFile(mesh, **layers)
    with atomic_write(path) as file:
        _format_of(path).write(file, contents)


def layers_held(path: PathLike) -> tuple[str, ...]:
    """The layers of a `MeshFile` that a file of this name can hold."""
    return _format_of(path).LAYERS


def require_holds(path: PathLike, *layers: str) -> None:
    """Refuse a name that is no mesh file's, or whose format would drop one of `layers`."""
    if lost := [layer for layer in layers if layer not in layers_held(path)]:
        raise FileError(f"{path} cannot hold {' or '.join(lost)}. End the name in .ply instead.")
    _format_of(path)


def _format_of(path: PathLike) -> ModuleType:
    if (suffix := Path(path).suffix.lower()) not in _FORMATS:
        raise FileError(f"{path} is not named as a mesh file. Use {', '.join(MESH_SUFFIXES)}.")
    return _FORMATS[suffix]

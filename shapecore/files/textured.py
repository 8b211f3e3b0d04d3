"""Loading and saving the materials of OBJ and glTF files."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from shapecore.files.contents import MeshFile, ranges
from shapecore.files.disk import atomic_write, reading
from shapecore.files.formats import glb, gltf, gltf_materials, mtl, obj
from shapecore.files.formats.gltf_accessors import Accessors
from shapecore.files.formats.gltf_schema import parse_document
from shapecore.files.formats.gltf_writing import build_document
from shapecore.files.formats.material_conversion import as_gltf, as_mtl
from shapecore.files.images import Neighbours
from shapecore.files.materials import Material, untiled
from shapecore.files.parse_errors import reporting_damage
from shapecore.surface.mesh import Mesh

TEXTURED_SUFFIXES = (".glb", ".gltf", ".obj")


@dataclass(frozen=True, eq=False)
class FileMaterials:
    materials: list[Material] = field(default_factory=list)  # as `face_materials` numbers them
    files: list[Path] = field(default_factory=list)  # the further files that they were read from
    left_out: list[str] = field(default_factory=list)  # maps that could not be had, and why

    @property
    def has_images(self) -> bool:
        return any(material.maps for material in self.materials)


def load_materials(path: Path) -> FileMaterials:
    """The materials of a file that `load_mesh_file` reads. Raises FileError if they are damaged."""
    suffix, files = path.suffix.lower(), Neighbours(path.parent)
    left_out: list[str] = []
    if suffix not in TEXTURED_SUFFIXES:
        return FileMaterials()
    with reading(path) as file, reporting_damage(path, "textured mesh", "Export it again."):
        if suffix == ".obj":
            materials = mtl.read_materials(file.read(), files, left_out)
        else:
            text, chunk = glb.chunks(file.read()) if suffix == ".glb" else (file.read(), b"")
            document = parse_document(text)
            accessors = Accessors(document, chunk, path.parent)
            materials = gltf_materials.read_materials(document, accessors, files, left_out)
    return FileMaterials(materials, list(files.read), list(dict.fromkeys(left_out)))


def save_textured(
    path: Path,
    contents: MeshFile,
    materials: Sequence[Material],
    approve: Callable[[Iterable[Path]], object] = list,
) -> tuple[list[Path], list[str]]:
    """Writes a mesh with its materials: inside a glTF file, or beside an OBJ file.

    Returns the further files, which `approve` sees before any is written, and the maps that the
    format has no place for. Raises FileError.
    """
    numbers, used = untiled(contents, materials)
    left_out: list[str] = []
    if path.suffix.lower() != ".obj":
        order = np.argsort(numbers, kind="stable")
        document, buffer = build_document(_with_faces(contents, order))
        counts = np.bincount(numbers[contents.mesh.triangle_faces]).tolist()
        converted = [as_gltf(one, left_out) for one in used]
        buffer = gltf_materials.add_materials(document, buffer, converted, counts)
        with atomic_write(path) as file:
            (glb if path.suffix.lower() == ".glb" else gltf).write_document(file, document, buffer)
        return [], left_out

    stem = re.sub(r"[\s#]", "_", path.stem)
    names, files = mtl.library_files(stem, [as_mtl(one, left_out) for one in used])
    approve(beside := [path.with_name(name) for name in files])
    with atomic_write(path) as file:
        obj.write(file, replace(contents, face_materials=numbers), f"{stem}.mtl", names)
        for other, data in zip(beside, files.values(), strict=True):
            with atomic_write(other) as further:
                further.write(data)
    return beside, left_out


def _with_faces(contents: MeshFile, faces: np.ndarray) -> MeshFile:
    mesh = contents.mesh
    corners = ranges(mesh.face_starts[faces], mesh.face_sizes[faces])
    ordered = Mesh.from_corners(
        mesh.vertices, mesh.corner_vertices[corners], mesh.face_sizes[faces]
    )
    return MeshFile(
        ordered, contents.colors, None if contents.uvs is None else contents.uvs[corners]
    )

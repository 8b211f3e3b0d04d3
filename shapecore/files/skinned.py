"""Opening any mesh file as a glTF scene, and saving one that has been given a skin."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import numpy as np
from scipy.spatial import KDTree

from shapecore.errors import FileError
from shapecore.files.contents import MeshFile
from shapecore.files.disk import atomic_write, reading
from shapecore.files.formats import glb, gltf
from shapecore.files.formats.gltf_schema import INSTANCING, check
from shapecore.files.formats.gltf_skins import Builder, Scene
from shapecore.files.images import Neighbours, portable
from shapecore.files.meshes import save_mesh
from shapecore.files.parse_errors import reporting_damage
from shapecore.files.textured import load_materials, save_textured

GLTF_SUFFIXES = (".glb", ".gltf")


def require_gltf(path: Path) -> None:
    """Raises FileError for the name of a file that cannot hold a rig."""
    if path.suffix.lower() not in GLTF_SUFFIXES:
        raise FileError(f"{path} cannot hold a rig. Use a .glb or .gltf file.")


@contextmanager
def opened_scene(path: Path) -> Iterator[Scene]:
    """A glTF file that `load_mesh` has read. Damage that shows in the block raises FileError."""
    require_gltf(path)
    with reading(path) as file:
        data = file.read()
    with reporting_damage(path, "glTF file", "Export it again."):
        yield Scene(
            *(glb.chunks(data) if path.suffix.lower() == ".glb" else (data, b"")), path.parent
        )


@contextmanager
def as_scene(contents: MeshFile, path: Path | None = None) -> Iterator[Scene]:
    """The mesh loaded from `path`, with its materials. Seams may add vertices at the end."""
    if path and path.suffix.lower() in GLTF_SUFFIXES:
        with opened_scene(path) as scene:
            yield scene
        return
    with TemporaryDirectory() as folder:
        converted = Path(folder, "mesh.glb")
        if materials := path and load_materials(path).materials:
            save_textured(converted, contents, materials)
        else:
            save_mesh(converted, contents.mesh, contents.colors, contents.uvs)
        with opened_scene(converted) as scene:
            yield scene


def original_vertices(scene: Scene, count: int) -> np.ndarray:
    """For each vertex of a scene from `as_scene`, which it is of the mesh's `count`."""
    if sum(scene.accessors.count(p.attributes["POSITION"]) for p, _ in scene.copies()) <= count:
        return np.arange(count)
    stored = scene.accessors.read(scene.parts[0].attributes["POSITION"], 3)
    return np.r_[np.arange(count), KDTree(stored[:count]).query(stored[count:])[1]]


def save_built(path: Path, built: Builder, folder: Path) -> None:
    """Writes atomically, with the images that lie in `folder` put inside. Raises FileError."""
    require_gltf(path)
    document, neighbours = built.document, Neighbours(folder)
    check(document, {"images": [{"uri": str}], "extensionsUsed": [str]}, "glTF", document)
    for image in document.get("images", []):
        if not (uri := image.get("uri", "data:")).startswith("data:") and (
            data := neighbours.find(unquote(uri))
        ):
            data, kind = portable(data)
            del image["uri"]
            image |= {"bufferView": built.view(data, {}), "mimeType": f"image/{kind}"}
    for name in ("extensionsUsed", "extensionsRequired"):
        if listed := [one for one in document.pop(name, []) if one != INSTANCING]:
            document[name] = listed
    built.buffer.extend(bytes(-len(built.buffer) % 4))
    document["buffers"] = [{"byteLength": len(built.buffer)}]
    with atomic_write(path) as file:
        writer = glb if path.suffix.lower() == ".glb" else gltf
        writer.write_document(file, document, bytes(built.buffer))

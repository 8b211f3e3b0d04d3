"""What one mesh file holds, carried to the mesh of another."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np

from shapecore.errors import TransferError
from shapecore.files.contents import MeshFile
from shapecore.files.materials import Material
from shapecore.maps.correspondence import Correspondence, Domain, moved
from shapecore.progress import Progress
from shapecore.transfer.shape import reordered_target, reposed_target, vertex_order, wrapped_source
from shapecore.transfer.textures.file_materials import baked_materials
from shapecore.transfer.textures.layout import MOST_OVERLAP, faces_in, is_same_layout, texture_sets

Shape = Literal["pose", "wrap", "order"]

DOMAINS: dict[str, Domain] = {
    "colors": "point",
    "uvs": "corner",
    "face_colors": "face",
    "face_materials": "face",
}


def transferred_file(
    found: Correspondence,
    source: MeshFile,
    target: MeshFile,
    carried: Iterable[str],
    kept: Iterable[str],
    shape: Shape | None = None,
    held: np.ndarray | None = None,
) -> MeshFile:
    """The target, reshaped as asked, with the source's `carried` layers and its own `kept` ones.

    A wrap has the source's faces, and can keep nothing of the target's. `held` is as for
    `wrapped_source`.
    """
    from_source, from_target = _layers(source, carried), _layers(target, kept)
    if shape == "wrap":
        return MeshFile(moved(found.source, wrapped_source(found, held)), **from_source)
    if shape == "order":
        back = Correspondence.from_vertices(found.target, found.source, vertex_order(found))
        return MeshFile(reordered_target(found), **from_source, **_through(back, from_target))
    mesh = moved(found.target, reposed_target(found)) if shape == "pose" else found.target
    return MeshFile(mesh, **_through(found, from_source), **from_target)


def textured_file(
    found: Correspondence,
    source: MeshFile,
    materials: list[Material] | None,
    target: MeshFile,
    made: MeshFile,
    shape: Shape | None = None,
    size: int | None = None,
    may_overlap: bool = False,
    progress: Progress | None = None,
) -> tuple[MeshFile, list[Material]]:
    """`made`, from `transferred_file`, and the source's materials as they suit its UVs.

    Without `materials`, the source's vertex colours are baked. Raises TransferError if the UVs
    cannot hold a bake.
    """
    assert made.uvs is not None
    own = target.face_materials
    if shape in ("wrap", "order"):  # `made` has the source's faces
        same = np.arange(len(made.mesh.vertices))
        found, own = Correspondence.from_vertices(found.source, made.mesh, same), None
    if (
        materials
        and source.uvs is not None
        and is_same_layout(made.uvs, found.transfer(source.uvs, "corner"))
    ):
        return made, materials
    labels = np.zeros((len(made.mesh.face_sizes), 0)) if own is None else own[:, None]
    sets, overlap = texture_sets(made.mesh, made.uvs, labels)
    if overlap > MOST_OVERLAP and not may_overlap:
        raise TransferError(
            f"{overlap:.0%} of the target overlaps in its UVs, so it cannot hold a bake. "
            "Unwrap it, take the source's UVs with --replace, or bake anyway with --insist."
        )
    sheets = [faces_in(labels, one) for one in sets]
    numbers, baked = baked_materials(found, source, materials, made, sheets, size, progress)
    return replace(made, face_materials=numbers), baked


def _layers(contents: MeshFile, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Of "textures", it is each face's material that lies on the mesh."""
    fields = ("face_materials" if name == "textures" else name for name in names)
    return {name: rows for name in fields if (rows := getattr(contents, name)) is not None}


def _through(found: Correspondence, layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        name: found.transfer(rows, DOMAINS[name], fill_doubtful=True)
        for name, rows in layers.items()
    }

"""Materials and their images, whatever the file's format."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from shapecore.files.contents import MeshFile

# Roles that both formats have, named by their place in a glTF material. The others keep that
# place or their MTL keyword.
BASE_COLOR = "pbrMetallicRoughness/baseColorTexture"
METALLIC_ROUGHNESS = "pbrMetallicRoughness/metallicRoughnessTexture"
NORMAL, EMISSIVE = "normalTexture", "emissiveTexture"
FIRST_TILE, TILES_ACROSS = 1001, 10


@dataclass(frozen=True, eq=False)
class Map:
    """An image as a material uses it."""

    image: bytes | dict[int, bytes]  # an image file's contents, or one for each UDIM tile
    wrap: Literal["repeat", "extend", "mirror"] = "repeat"
    is_blocky: bool = False
    transform: np.ndarray | None = None  # (2, 3) from the mesh's UVs, with v upwards


@dataclass(frozen=True, eq=False)
class Material:
    """Beside its maps, it has the `settings` of glTF or the `statements` of MTL."""

    name: str
    maps: dict[str, Map] = field(default_factory=dict)  # by role
    settings: dict[str, Any] | None = None
    statements: dict[str, str] | None = None


def is_normal_map(role: str) -> bool:
    return role.lower().endswith("normaltexture")


def untiled(contents: MeshFile, materials: Sequence[Material]) -> tuple[np.ndarray, list[Material]]:
    """Each face's number among the materials that are used, with one for each UDIM tile.

    glTF has no tiles, and few readers of OBJ do. A tile's own image repeats into its place.
    """
    mesh, plain = contents.mesh, Material("Default")
    assert contents.face_materials is not None
    listed = [*materials, plain]  # so that -1 is none
    is_tiled = np.array(
        [any(isinstance(m.image, dict) for m in one.maps.values()) for one in listed]
    )
    tiles = np.zeros(len(mesh.face_sizes), np.intp)
    if contents.uvs is not None:
        across, up = (np.add.reduceat(contents.uvs, mesh.face_starts).T // mesh.face_sizes).clip(
            0, 99
        )
        tiles[:] = (FIRST_TILE + across + TILES_ACROSS * up) * is_tiled[contents.face_materials]
    pairs, numbers = np.unique(np.c_[contents.face_materials, tiles], axis=0, return_inverse=True)
    return numbers.ravel(), [_on_tile(listed[number], tile) for number, tile in pairs.tolist()]


def _on_tile(material: Material, tile: int) -> Material:
    maps = {
        role: replace(one, image=one.image[tile], wrap="repeat")
        if isinstance(one.image, dict)
        else one
        for role, one in material.maps.items()
        if not isinstance(one.image, dict) or tile in one.image
    }
    return replace(material, name=f"{material.name}.{tile}" if tile else material.name, maps=maps)

"""A mesh file's materials, baked into the UV layout of another file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from shapecore.files.contents import MeshFile
from shapecore.files.images import decoded, encoded
from shapecore.files.materials import BASE_COLOR, FIRST_TILE, Map, Material, is_normal_map
from shapecore.maps.correspondence import Correspondence
from shapecore.progress import Progress
from shapecore.threads import side_by_side
from shapecore.transfer.textures.baking import Part, bake_each
from shapecore.transfer.textures.images import Texture, VertexColors
from shapecore.transfer.textures.layout import uvs_of_faces

Channels = dict[tuple[str, bool], dict[int, Part]]
"""By role and whether it has 16 bits, what each material draws into the image that they share."""


def baked_materials(
    found: Correspondence,
    source: MeshFile,
    materials: Sequence[Material] | None,
    target: MeshFile,
    sheets: Sequence[np.ndarray],
    size: int | None = None,
    progress: Progress | None = None,
) -> tuple[np.ndarray, list[Material]]:
    """Each target face's number among new materials, whose images are in the target's UVs.

    Each of `sheets` marks the faces that share images. Without `materials`, the source's vertex
    colours are baked. Raises TransferError, or FileError for an image that cannot be read.
    """
    assert target.uvs is not None
    if materials is None:
        assert source.colors is not None
        materials, theirs = [Material("Colors")], np.zeros(len(found.target.face_sizes), np.intp)
        channels: Channels = {(BASE_COLOR, False): {0: VertexColors(source.colors)}}
    else:
        theirs, channels = (
            found.transfer(np.asarray(source.face_materials), "face"),
            _channels(source, materials),
        )

    used = [sorted(set(theirs[faces].tolist()) - {-1}) for faces in sheets]
    wanted = [[key for key, parts in channels.items() if parts.keys() & own] for own in used]
    tasks = [
        (uvs_of_faces(found.target, target.uvs, faces), [[*channels[key].values()] for key in keys])
        for faces, keys in zip(sheets, wanted, strict=True)
    ]
    numbers, baked = np.full_like(theirs, -1), list[Material]()
    for faces, own, keys, images in zip(
        sheets, used, wanted, bake_each(found, tasks, size, progress=progress), strict=True
    ):
        maps = dict(zip(keys, side_by_side(_as_map, images), strict=True))
        for number in own:
            numbers[faces & (theirs == number)] = len(baked)
            shown = {key[0]: one for key, one in maps.items() if number in channels[key]}
            baked.append(replace(materials[number], maps=shown))
    return numbers, baked


def _channels(source: MeshFile, materials: Sequence[Material]) -> Channels:
    assert source.uvs is not None and source.face_materials is not None
    channels: Channels = {}
    pixels_of = cache(decoded)
    for number in sorted(set(source.face_materials.tolist()) - {-1}):
        faces = source.face_materials == number
        for role, one in materials[number].maps.items():
            image = (
                {tile: pixels_of(data) for tile, data in one.image.items()}
                if isinstance(one.image, dict)
                else pixels_of(one.image)
            )
            texture = Texture(
                image, source.uvs, faces, False, one.wrap, one.is_blocky, one.transform
            )
            # A grey "bump" map holds heights, which need no turning.
            if is_normal_map(role) and any(
                np.ptp(tile[::8, ::8, :3], axis=2).any() for tile in texture.images
            ):
                texture = replace(texture, is_normal_map=True)
            channels.setdefault((role, texture.images[0].itemsize > 1), {})[number] = texture
    return channels


def _as_map(tiles: dict[int, np.ndarray]) -> Map:
    files = {number: encoded(pixels) for number, pixels in tiles.items()}
    return Map(files[FIRST_TILE] if list(files) == [FIRST_TILE] else files)

"""The materials of a glTF document."""

import base64
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any
from urllib.parse import unquote

import numpy as np

from shapecore.files.formats.gltf_accessors import Accessors
from shapecore.files.formats.gltf_schema import Json, check
from shapecore.files.images import Neighbours, portable
from shapecore.files.materials import Map, Material
from shapecore.files.parse_errors import parsing

TRANSFORM, NEAREST = "KHR_texture_transform", 9728
WRAPS: dict[int, Any] = {10497: "repeat", 33071: "extend", 33648: "mirror"}
# glTF's v runs downwards. This is its own inverse.
FLIP = np.array([[1.0, 0, 0], [0, -1, 1], [0, 0, 1]])

_SCHEMA = {
    "meshes": [{"primitives": [{"material": "materials"}]}],
    "materials": [
        {
            "name": str,
            "emissiveFactor": [float] * 3,
            "pbrMetallicRoughness": {
                "baseColorFactor": [float] * 4,
                "metallicFactor": float,
                "roughnessFactor": float,
            },
            "extensions": {},
        }
    ],
    "textures": [
        {"source": "images", "sampler": "samplers", "extensions": {"*": {"source": "images"}}}
    ],
    "samplers": [{"wrapS": tuple(WRAPS)}],
    "images": [{"uri": str, "bufferView": "bufferViews"}],
}
_PLACING = {"offset": [float] * 2, "scale": [float] * 2, "rotation": float}
_REFERENCE = {"index!": "textures", "extensions": {TRANSFORM: _PLACING}}


def read_materials(
    document: Json, accessors: Accessors, files: Neighbours, left_out: list[str]
) -> list[Material]:
    """All, by number. Maps that cannot be had are named in `left_out`. Raises ParseError."""
    check(document, _SCHEMA, "glTF", document)
    materials = []
    for number, given in enumerate(document.get("materials", [])):
        settings, maps = deepcopy(given), {}
        name = settings.pop("name", f"Material {number}")
        for role, holder, key in list(_references(settings)):
            reference = holder.pop(key)
            check(reference, _REFERENCE, f"{name}.{key}", document)
            placing = reference.pop("extensions", {}).get(TRANSFORM, {})
            texture = document["textures"][reference.pop("index")]
            if placing.get("texCoord", reference.pop("texCoord", 0)):
                left_out.append(f"{key} of {name} (on a second UV map)")
            elif image := _image(document, texture, accessors, files, left_out):
                sampler = document["samplers"][texture["sampler"]] if "sampler" in texture else {}
                wrap, is_blocky = (
                    WRAPS[sampler.get("wrapS", 10497)],
                    sampler.get("magFilter") == NEAREST,
                )
                maps[role] = Map(image, wrap, is_blocky, _matrix(placing) if placing else None)
                holder[key] = reference  # its scale or strength
        materials.append(Material(name, maps, settings=settings))
    return materials


def add_materials(
    document: Json, buffer: bytes, materials: Sequence[Material], counts: Sequence[int]
) -> bytes:
    """Splits the one primitive into runs of `counts` triangles, and gives the longer buffer."""
    grown = bytearray(buffer)
    images: dict[bytes, int] = {}
    extensions: set[str] = set()

    def added(kind: str, item: Json) -> int:
        if item not in document.setdefault(kind, []):
            document[kind].append(item)
        return document[kind].index(item)

    def texture(one: Map) -> int:
        assert isinstance(one.image, bytes)
        if one.image not in images:
            data, kind = portable(one.image)
            view = added(
                "bufferViews", {"buffer": 0, "byteOffset": len(grown), "byteLength": len(data)}
            )
            images[one.image] = added("images", {"bufferView": view, "mimeType": f"image/{kind}"})
            grown.extend(data + bytes(-len(data) % 4))
        wrap = next(code for code, name in WRAPS.items() if name == one.wrap)
        sampler = {"wrapS": wrap, "wrapT": wrap} | ({"magFilter": NEAREST} if one.is_blocky else {})
        return added(
            "textures", {"source": images[one.image], "sampler": added("samplers", sampler)}
        )

    (primitive,), indices = document["meshes"][0].pop("primitives"), document["accessors"].pop()
    primitives = document["meshes"][0]["primitives"] = []
    for material, count, end in zip(materials, counts, np.cumsum(counts).tolist(), strict=True):
        settings: Json = deepcopy(material.settings or {}) | {"name": material.name}
        for role, holder, key in list(_references(settings)):
            if role not in material.maps:
                del holder[key]
        for role, one in material.maps.items():
            reference = settings
            for key in role.split("/"):
                reference = reference.setdefault(key, {})
            reference["index"] = texture(one)
            if one.transform is not None:
                reference["extensions"] = {TRANSFORM: _placing(one.transform)}
                extensions.add(TRANSFORM)
        extensions.update(settings.get("extensions", {}))
        run = added("accessors", indices | {"byteOffset": 12 * (end - count), "count": 3 * count})
        primitives.append(primitive | {"indices": run, "material": added("materials", settings)})
    document |= {"extensionsUsed": sorted(extensions)} if extensions else {}
    document["buffers"][0]["byteLength"] = len(grown)
    return bytes(grown)


def _references(settings: Json, path: str = "") -> Iterator[tuple[str, Json, str]]:
    """The role of each texture in a material and its extensions, and where it is named."""
    for key, value in settings.items():
        if isinstance(value, dict) and key != "extras":
            if key.endswith("Texture"):
                yield path + key, settings, key
            else:
                yield from _references(value, f"{path}{key}/")


def _image(
    document: Json, texture: Json, accessors: Accessors, files: Neighbours, left_out: list[str]
) -> bytes | None:
    webp = texture.get("extensions", {}).get("EXT_texture_webp", {})
    if (number := texture.get("source", webp.get("source"))) is None:
        left_out.append("a texture compressed for the GPU")
        return None
    image = document["images"][number]
    if "bufferView" in image:
        return bytes(accessors.bytes_of(image["bufferView"]))
    if (uri := image.get("uri", "")).startswith("data:"):
        with parsing("an image is not base64"):
            return base64.b64decode(uri.partition(",")[2])
    if not (data := files.find(unquote(uri))):
        left_out.append(f"{unquote(uri)} (not in the mesh's folder)")
    return data


def _matrix(placing: Json) -> np.ndarray:
    cosine, sine = (
        np.cos(float(placing.get("rotation", 0))),
        np.sin(float(placing.get("rotation", 0))),
    )
    matrix = np.eye(3)
    matrix[:2, :2] = np.array([[cosine, sine], [-sine, cosine]]) * np.array(
        placing.get("scale", 1), float
    )
    matrix[:2, 2] = placing.get("offset", 0)
    return (FLIP @ matrix @ FLIP)[:2]


def _placing(transform: np.ndarray) -> Json:
    (a, b, across), (c, d, down), _ = (FLIP @ np.vstack([transform, [0, 0, 1]]) @ FLIP).tolist()
    angle = float(np.arctan2(-c, a))
    scale = [float(np.hypot(a, c)), float(b * np.sin(angle) + d * np.cos(angle))]
    return {"offset": [across, down], "rotation": angle, "scale": scale}

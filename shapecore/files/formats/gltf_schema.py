"""The parts of a glTF document that we read, checked once so that the reader can trust them."""

import json
from typing import Any

from shapecore.errors import MeshError
from shapecore.files.parse_errors import ParseError, parsing

Json = dict[str, Any]

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
INSTANCING = "EXT_mesh_gpu_instancing"
# The extensions that we read, and the beginnings of those that leave the geometry alone.
UNDERSTOOD = (
    *(INSTANCING, "KHR_mesh_quantization", "KHR_animation_", "KHR_techniques_", "KHR_xmp"),
    *("KHR_materials_", "KHR_texture_", "KHR_lights_", "EXT_texture_", "EXT_lights_"),
    "MSFT_texture_",
)

# A dict is an object: "!" marks a required key, and "*" stands for every key. A list of one is an
# array of any length, and a longer one has that length. A tuple lists the values allowed. A string
# names the top-level array that the value is an index of.
_ATTRIBUTES = {"*": "accessors"}
_PLACE = {"bufferView!": "bufferViews", "byteOffset": int}
_SCHEMA = {
    "scene": "scenes",
    "scenes": [{"nodes": ["nodes"]}],
    "nodes": [
        {
            "children": ["nodes"],
            "mesh": "meshes",
            "skin": "skins",
            "matrix": [float] * 16,
            "translation": [float] * 3,
            "rotation": [float] * 4,
            "scale": [float] * 3,
            "weights": [float],
            "extensions": {INSTANCING: {"attributes!": _ATTRIBUTES}},
        }
    ],
    "meshes": [
        {
            "primitives!": [
                {
                    "attributes!": _ATTRIBUTES,
                    "indices": "accessors",
                    "material": int,
                    "mode": tuple(range(7)),
                    "targets": [_ATTRIBUTES],
                }
            ],
            "weights": [float],
        }
    ],
    "skins": [{"joints!": ["nodes"], "inverseBindMatrices": "accessors"}],
    "accessors": [
        {
            "bufferView": "bufferViews",
            "byteOffset": int,
            "componentType!": tuple(COMPONENTS),
            "count!": int,
            "type!": tuple(WIDTHS),
            "sparse": {
                "count!": int,
                "indices!": {**_PLACE, "componentType!": (5121, 5123, 5125)},
                "values!": _PLACE,
            },
        }
    ],
    "bufferViews": [
        {"buffer!": "buffers", "byteOffset": int, "byteLength!": int, "byteStride": int}
    ],
    "buffers": [{"uri": str}],
}


def parse_document(text: bytes) -> Json:
    """The document. Raises ParseError if it is malformed, and MeshError if we cannot show it."""
    with parsing("its JSON is not valid"):
        document = json.loads(text, parse_float=_number)
    check(document, {"extensionsRequired": [str]}, "glTF", document)
    for extension in document.get("extensionsRequired", []):
        if extension.endswith("_compression"):
            raise MeshError(f"It is compressed with {extension}. Export it without compression.")
        if not extension.startswith(UNDERSTOOD):
            raise MeshError(
                f"It needs the extension {extension}, which ShapeCore cannot read. "
                "Export it without that."
            )
    check(document, _SCHEMA, "glTF", document)
    return document


def _number(text: str) -> float:
    """glTF allows 3.0 for 3."""
    return int(number) if (number := float(text)).is_integer() else number


def check(value: Any, schema: Any, where: str, document: Json) -> None:
    """Raises ParseError unless `value`, which is at `where` in the document, fits the schema."""
    if not _fits(value, schema, document):
        raise ParseError(f"{where} is missing or wrong")
    if isinstance(schema, list):
        for number, item in enumerate(value):
            check(item, schema[0], f"{where}[{number}]", document)
    elif isinstance(schema, dict):
        for key, inner in schema.items():
            for name in value if key == "*" else [key.rstrip("!")]:
                if name in value or key.endswith("!"):
                    check(value.get(name), inner, f"{where}.{name}", document)


def _fits(value: Any, schema: Any, document: Json) -> bool:
    """Whether `value` itself is right, whatever it contains."""
    match schema:
        case dict():
            return isinstance(value, dict)
        case list():
            return isinstance(value, list) and len(schema) in (1, len(value))
        case tuple():
            return value in schema
        case str():
            listed = document.get(schema)
            return isinstance(listed, list) and type(value) is int and 0 <= value < len(listed)
    if schema is int:
        return type(value) is int and 0 <= value < 2**53
    if schema is float:
        return type(value) in (int, float) and abs(value) < 1e300
    return isinstance(value, schema)

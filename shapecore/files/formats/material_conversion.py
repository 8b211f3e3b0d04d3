"""Between glTF's materials and MTL's, as far as both have a counterpart."""

from dataclasses import replace

import numpy as np

from shapecore.files.formats.mtl import BUMP, ROLES, numbers_in
from shapecore.files.images import decoded, encoded
from shapecore.files.materials import (
    BASE_COLOR,
    EMISSIVE,
    METALLIC_ROUGHNESS,
    NORMAL,
    Map,
    Material,
)

# The channel of glTF's one image that each of MTL's is.
PACKED = {"map_Pr": 1, "map_Pm": 2}
# MTL's highlight at a roughness of 0. As in Blender, it falls with the square of the smoothness.
SHINIEST = 1000


def as_gltf(material: Material, left_out: list[str]) -> Material:
    """The material with `settings`. Maps that glTF has no place for are named in `left_out`."""
    if material.settings is not None:
        return material
    statements, maps = material.statements or {}, dict(material.maps)

    def numbers(keyword: str, *usual: float) -> list[float]:
        given = numbers_in(statements.get(keyword, "")) or list(usual)
        return np.resize(given, len(usual)).tolist()

    def factors(keyword: str, role: str, *usual: float) -> list[float]:
        """In MTL a map takes the place of its number, and in glTF the two are multiplied."""
        return np.clip(
            np.ones(len(usual)) if role in maps else numbers(keyword, *usual), 0, 1
        ).tolist()

    roughness = 1 - np.sqrt(np.clip(numbers("Ns", 250)[0] / SHINIEST, 0, 1))
    alpha = factors("d", "map_d", 1)
    settings = {
        "pbrMetallicRoughness": {
            "baseColorFactor": factors("Kd", BASE_COLOR, 0.8, 0.8, 0.8) + alpha,
            "roughnessFactor": factors("Pr", "map_Pr", roughness)[0],
            "metallicFactor": factors("Pm", "map_Pm", 0)[0],
        },
        "emissiveFactor": factors("Ke", EMISSIVE, 0, 0, 0),
        "alphaMode": "BLEND" if "map_d" in maps or alpha < [1] else "OPAQUE",
        NORMAL: {"scale": numbers(BUMP, 1)[0]},
    }
    if opacity := maps.pop("map_d", None):
        pixels = _pixels(opacity)
        own = pixels[..., 3 if pixels[..., 3].min() < 255 else 0]
        maps[BASE_COLOR] = _with_channel(maps.get(BASE_COLOR), 3, own, opacity)
    for keyword, channel in PACKED.items():
        if one := maps.pop(keyword, None):
            maps[METALLIC_ROUGHNESS] = _with_channel(
                maps.get(METALLIC_ROUGHNESS), channel, _pixels(one)[..., 0], one
            )
    held = {*ROLES.values(), METALLIC_ROUGHNESS}
    left_out += [f"{role} of {material.name} (glTF has none)" for role in maps if role not in held]
    return Material(material.name, {role: maps[role] for role in maps if role in held}, settings)


def as_mtl(material: Material, left_out: list[str]) -> Material:
    """The material with `statements`. Maps that MTL has no place for are named in `left_out`."""
    if material.settings is None:
        return material
    settings, maps = material.settings, {}
    factors = settings.get("pbrMetallicRoughness", {})
    *color, alpha = factors.get("baseColorFactor", [1, 1, 1, 1])
    scales = {
        "map_Pr": factors.get("roughnessFactor", 1),
        "map_Pm": factors.get("metallicFactor", 1),
    }
    is_opaque = settings.get("alphaMode", "OPAQUE") == "OPAQUE"
    values = {
        "Kd": color,
        "Ke": settings.get("emissiveFactor", [0, 0, 0]),
        "Ns": [SHINIEST * (1 - scales["map_Pr"]) ** 2],
        "Pr": [scales["map_Pr"]],
        "Pm": [scales["map_Pm"]],
        "d": [1 if is_opaque else alpha],
        BUMP: numbers_in(str(settings.get(NORMAL, {}).get("scale", 1)))[:1] or [1],
    }
    for role, one in material.maps.items():
        if one.transform is not None and abs(one.transform[0, 1]) + abs(one.transform[1, 0]) > 1e-6:
            left_out.append(f"{role} of {material.name} (MTL cannot rotate it)")
        elif role == METALLIC_ROUGHNESS:
            for keyword, channel in PACKED.items():
                grey = _pixels(one)[..., [channel]] * np.float32(np.clip(scales[keyword], 0, 1))
                maps[keyword] = replace(one, image=encoded(np.rint(grey).astype(np.uint8)))
        elif role in ROLES.values():
            maps[role] = one
        else:
            left_out.append(f"{role} of {material.name} (MTL has none)")
    if not is_opaque and BASE_COLOR in maps:
        maps["map_d"] = maps[BASE_COLOR]
    statements = {key: " ".join(f"{number:.6g}" for number in row) for key, row in values.items()}
    return Material(material.name, maps, statements=statements)


def _pixels(one: Map) -> np.ndarray:
    """(height, width, 4) bytes."""
    assert isinstance(one.image, bytes)
    pixels = decoded(one.image)
    if pixels.dtype == np.uint8:
        return pixels
    grey = (pixels >> 8).astype(np.uint8)
    return np.dstack([grey, grey, grey, np.full_like(grey, 255)])


def _with_channel(base: Map | None, channel: int, values: np.ndarray, model: Map) -> Map:
    """`base`, or else a white map placed like `model`, with these values in one channel."""
    from PIL import Image

    pixels = _pixels(base).copy() if base else np.full((*values.shape, 4), 255, np.uint8)
    pixels[..., channel] = Image.fromarray(values).resize((pixels.shape[1], len(pixels)))
    return replace(base or model, image=encoded(pixels))

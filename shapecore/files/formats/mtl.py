"""The materials of an OBJ file, which are in MTL files beside it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np

from shapecore.files.formats.obj import names_after
from shapecore.files.images import Neighbours, portable
from shapecore.files.materials import BASE_COLOR, EMISSIVE, FIRST_TILE, NORMAL, Map, Material

ROLES = {"map_Kd": BASE_COLOR, "map_Ke": EMISSIVE, "map_Bump": NORMAL}
# Other spellings, in lower case. Like most programs now, we take a bump map for a normal map.
SPELLINGS = {
    **{name.lower(): name for name in (*ROLES, "map_d", "map_Pr", "map_Pm")},
    **dict.fromkeys(("bump", "norm"), "map_Bump"),
}
BUMP = "-bm"  # the normal map's strength, which we keep among the statements
NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
OPTION = re.compile(rf"-(\w+)((?:\s+{NUMBER}(?=\s))+|\s+\S+)\s+")
UDIM, TILES = "<UDIM>", range(FIRST_TILE, FIRST_TILE + 100)


def read_materials(data: bytes, files: Neighbours, left_out: list[str]) -> list[Material]:
    """Those that the OBJ `data` uses. Files that cannot be had are named in `left_out`."""
    known: dict[str, Material] = {}
    for line in names_after(data, "mtllib"):
        for name in [line] if files.find(line) else line.split():
            if (library := files.find(name)) is None:
                left_out.append(f"{name} (not in the mesh's folder)")
            else:
                known |= _parsed(library, name, files, left_out)
    return [known.get(name, Material(name)) for name in sorted({*names_after(data, "usemtl")})]


def library_files(stem: str, materials: Sequence[Material]) -> tuple[list[str], dict[str, bytes]]:
    """The materials' names, each one word of its own, and the MTL and image files by name."""
    names: list[str] = []
    images: dict[bytes, str] = {}
    lines, files = [], {}
    for material in materials:
        name = re.sub(r"[\s#\\]", "_", material.name) or "Material"
        while name in names:
            name += "_"
        names.append(name)
        own = (material.statements or {}).items()
        lines += [f"newmtl {name}", *(f"{word} {rest}" for word, rest in own if word != BUMP)]
        for role, one in material.maps.items():
            keyword = next((word for word, meant in ROLES.items() if meant == role), role)
            assert isinstance(one.image, bytes)
            if one.image not in images:
                data, kind = portable(one.image)
                images[one.image] = f"{stem}_{len(images) + 1}.{kind}"
                files[images[one.image]] = data
            lines.append(" ".join([keyword, *_options(material, role), images[one.image]]))
    return names, files | {f"{stem}.mtl": "\n".join([*lines, ""]).encode()}


def _parsed(
    library: bytes, path: str, files: Neighbours, left_out: list[str]
) -> dict[str, Material]:
    materials: dict[str, Material] = {}
    maps: dict[str, Map] = {}
    statements: dict[str, str] = {}
    for line in library.decode("utf-8-sig", "replace").splitlines():
        keyword, rest, *_ = [*line.split(None, 1), "", ""]
        keyword, rest = SPELLINGS.get(keyword.lower(), keyword), rest.strip()
        if keyword == "newmtl":
            maps, statements = {}, {}
            materials[rest] = Material(rest, maps, statements=statements)
        elif keyword.startswith(("map_", "disp", "decal")):
            options, name = _split(rest)
            if image := _image(files, name, PureWindowsPath(path).parent):
                maps[ROLES.get(keyword, keyword)] = _placed(Map(image), options)
                statements.update({BUMP: options["bm"]} if "bm" in options else {})
            else:
                left_out.append(f"{name} (not in the mesh's folder)")
        elif keyword[:1].isalpha():
            statements[keyword] = rest
    return materials


def _split(rest: str) -> tuple[dict[str, str], str]:
    """A map's options, and its file's name, which may have spaces."""
    options = {}
    while option := OPTION.match(rest):
        options[option[1]], rest = option[2].strip(), rest[option.end() :]
    return options, rest.strip('"')


def _image(
    files: Neighbours, name: str, folder: PureWindowsPath
) -> bytes | dict[int, bytes] | None:
    name = str(folder / name)
    if UDIM not in name:
        return files.find(name)
    return {tile: data for tile in TILES if (data := files.find(name.replace(UDIM, str(tile))))}


def numbers_in(text: str) -> list[float]:
    return [number for word in re.findall(NUMBER, text) if np.isfinite(number := float(word))]


def _placed(plain: Map, options: dict[str, str]) -> Map:
    scale, offset = (
        [*numbers_in(options.get(key, "")), usual, usual][:2] for key, usual in (("s", 1), ("o", 0))
    )
    transform = None if (scale, offset) == ([1, 1], [0, 0]) else np.c_[np.diag(scale), offset]
    return replace(
        plain, wrap="extend" if options.get("clamp") == "on" else "repeat", transform=transform
    )


def _options(material: Material, role: str) -> list[str]:
    one, statements = material.maps[role], material.statements or {}
    options = ["-clamp on"] * (one.wrap == "extend")
    if role == NORMAL and BUMP in statements:
        options.append(f"{BUMP} {statements[BUMP]}")
    if one.transform is not None:
        (wide, _, across), (_, high, up) = one.transform.tolist()
        options += [f"-s {wide!r} {high!r} 1", f"-o {across!r} {up!r} 0"]
    return options

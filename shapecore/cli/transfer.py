"""Carry colours, UVs, textures, shape or per-vertex values from one mesh to another.

By default the output is the target with whatever colours, UVs and textures the source has and it
lacks. Textures are baked into the target's own UVs if it has any. A match that is not trusted is
explained and not applied.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from shapecore.cli.outputs import require_separate
from shapecore.cli.pairs import (
    add_pair_arguments,
    match_pair,
    pair_inputs,
    print_result,
    require_trusted,
)
from shapecore.cli.progress_bar import progress_bar
from shapecore.errors import ShapeCoreError

if TYPE_CHECKING:
    import numpy as np

    from shapecore import Correspondence, Mesh
    from shapecore.files.contents import MeshFile
    from shapecore.files.textured import FileMaterials
    from shapecore.files.values import Values

LAYERS = ("colors", "uvs", "face_colors", "textures")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pair_arguments(parser)
    parser.add_argument("--map", type=Path, metavar="FILE", help="reuse what `match --map` wrote")
    parser.add_argument(
        "--insist", action="store_true", help="apply a doubted match, or bake into overlapping UVs"
    )
    carrying = parser.add_argument_group("what to carry")
    carrying.add_argument("-o", "--output", type=Path, metavar="MESH", help="the new mesh")
    carrying.add_argument(
        "--only", action="append", choices=LAYERS, help="just this layer; may be repeated"
    )
    carrying.add_argument(
        "--replace", action="store_true", help="also carry layers that the target already has"
    )
    carrying.add_argument(
        "--bake-colors", action="store_true", help="bake the vertex colours into a texture"
    )
    carrying.add_argument(
        "--texture-size",
        type=int,
        metavar="PIXELS",
        help="of baked images; default: keep the detail",
    )
    carrying.add_argument(
        "--shape",
        choices=("pose", "wrap", "order"),
        help="pose: the target in the source's pose; wrap: the source's topology on the target; "
        "order: the target with the source's vertex order",
    )
    carrying.add_argument(
        "--hold",
        action="append",
        default=[],
        metavar="BONE",
        help="keep out of the wrap what this bone of a glTF source moves, or what a file of "
        "values gives 1; may be repeated",
    )
    carrying.add_argument(
        "--values",
        nargs=2,
        action="append",
        default=[],
        type=Path,
        metavar=("IN", "OUT"),
        help="a .npy, .csv or .txt file with a row for each source vertex; may be repeated",
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore.files.meshes import load_mesh_file
    from shapecore.files.textured import FileMaterials, load_materials
    from shapecore.files.values import save_values
    from shapecore.transfer.mesh_files import transferred_file

    outputs = _checked_outputs(arguments)
    paths = arguments.source, arguments.target
    source, target = map(load_mesh_file, paths)
    tables = [_source_values(path, source.mesh) for path, _ in arguments.values]
    theirs, own = (load_materials(path) if arguments.output else FileMaterials() for path in paths)
    require_separate(outputs, theirs.files + own.files)
    layers = _plan_layers(arguments, source, target, theirs, own) if arguments.output else {}
    held = _held(arguments, source.mesh) if arguments.hold else None
    found = _usable_match(arguments, source.mesh, target.mesh)

    if arguments.output:
        carried, kept = layers["carried"], layers["kept_from_target"]
        made = transferred_file(found, source, target, carried, kept, arguments.shape, held)
        further, left_out = _write_mesh(arguments, found, source, target, made, theirs, own, layers)
        outputs += further
        layers |= {"images_left_out": left_out} if left_out else {}
    for table, (_, path) in zip(tables, arguments.values, strict=True):
        save_values(path, replace(table, rows=found.transfer(table.rows, fill_doubtful=True)))
    print_result(found, outputs, arguments.json, **layers)


def _write_mesh(
    arguments: argparse.Namespace,
    found: Correspondence,
    source: MeshFile,
    target: MeshFile,
    made: MeshFile,
    theirs: FileMaterials,
    own: FileMaterials,
    layers: dict[str, list[str]],
) -> tuple[list[Path], list[str]]:
    """The files written beside the output, and the images that it lacks."""
    from shapecore.files.meshes import save_mesh
    from shapecore.files.textured import save_textured
    from shapecore.transfer.mesh_files import textured_file

    carried, kept = layers["carried"], layers["kept_from_target"]
    if "textures" not in carried + kept:
        save_mesh(arguments.output, made.mesh, made.colors, made.uvs, made.face_colors)
        return [], [] if arguments.only else theirs.left_out
    materials = (own if "textures" in kept else theirs).materials
    if "textures" in carried and (arguments.bake_colors or "uvs" in kept):
        with progress_bar() as progress:
            made, materials = textured_file(
                found,
                source,
                None if arguments.bake_colors else materials,
                target,
                made,
                arguments.shape,
                arguments.texture_size,
                arguments.insist,
                progress,
            )
    taken = [*_inputs(arguments), *theirs.files, *own.files]
    further, unheld = save_textured(
        arguments.output, made, materials, partial(require_separate, inputs=taken)
    )
    return further, (own if "textures" in kept else theirs).left_out + unheld


def _inputs(arguments: argparse.Namespace) -> list[Path | None]:
    tables = [path for path, _ in arguments.values] + list(map(Path, arguments.hold))
    return [*pair_inputs(arguments), arguments.map, *tables]


def _checked_outputs(arguments: argparse.Namespace) -> list[Path]:
    from shapecore.files.values import require_values_name

    if not arguments.output and (
        arguments.shape or arguments.only or arguments.bake_colors or not arguments.values
    ):
        raise ShapeCoreError("Name the mesh to write with -o, or give only --values.")
    for _, path in arguments.values:
        require_values_name(path)
    outputs = list(filter(None, [arguments.output, *(path for _, path in arguments.values)]))
    require_separate(outputs, _inputs(arguments))
    return outputs


def _source_values(path: Path, source: Mesh) -> Values:
    from shapecore.files.values import load_values

    values = load_values(path)
    if values.rows.shape[:1] != source.vertices.shape[:1]:
        raise ShapeCoreError(
            f"{path} has the shape {values.rows.shape}. It needs a row for each of the source's "
            f"{len(source.vertices)} vertices."
        )
    return values


def _held(arguments: argparse.Namespace, source: Mesh) -> np.ndarray:
    """(source vertices,) the sum of the bones' weights and of the files' values."""
    import numpy as np

    from shapecore.files.values import VALUE_SUFFIXES

    if arguments.shape != "wrap":
        raise ShapeCoreError("--hold keeps regions out of a wrap. Add --shape wrap.")
    files = [name for name in arguments.hold if Path(name).suffix.lower() in VALUE_SUFFIXES]
    columns = [_source_values(Path(name), source).rows for name in files]
    if bones := set(arguments.hold) - set(files):
        from shapecore.rigging.characters import load_character

        rig = load_character(arguments.source).rig
        if unknown := bones - set(rig.names):
            raise ShapeCoreError(
                f"{arguments.source} has no bone '{min(unknown)}'. It has {', '.join(rig.names)}."
            )
        columns.append(rig.weights @ np.isin(rig.names, list(bones)))
    return np.sum([one.reshape(len(one), -1).sum(axis=1) for one in columns], axis=0)


def _plan_layers(
    arguments: argparse.Namespace,
    source: MeshFile,
    target: MeshFile,
    theirs: FileMaterials,
    own: FileMaterials,
) -> dict[str, list[str]]:
    """Which layers are carried from the source, kept from the target, or left out."""
    from shapecore.files.meshes import layers_held
    from shapecore.files.textured import TEXTURED_SUFFIXES

    asked, held = arguments.only or [], layers_held(arguments.output)
    held += ("textures",) * (arguments.output.suffix.lower() in TEXTURED_SUFFIXES)
    offered, owned = _layers_of(source, theirs), _layers_of(target, own)
    if arguments.bake_colors:
        if "colors" not in offered or (
            source.uvs is None and (target.uvs is None or arguments.shape == "wrap")
        ):
            raise ShapeCoreError(
                "--bake-colors needs vertex colours on the source, and UVs to bake into."
            )
        asked, offered = [*asked, "textures"], [*offered, "textures"]
    _require_holds(arguments.output, asked, held)
    if absent := [name for name in asked if name not in offered]:
        lacking = "".join(f" It lacks {one}." for one in theirs.left_out[:3])
        raise ShapeCoreError(
            f"{arguments.source} has no {' and no '.join(absent)} to carry.{lacking}"
        )
    if arguments.shape == "wrap":
        owned = []  # the output has the source's faces
    wanted = [name for name in asked or offered if arguments.replace or name not in owned]
    if "textures" in wanted and "uvs" not in owned:
        wanted.append("uvs")
    carried = [name for name in LAYERS if name in wanted and name in held]
    if not carried and not arguments.shape:
        _require_holds(arguments.output, wanted, held)
        raise ShapeCoreError(
            f"{arguments.target} has its own {' and '.join(asked or offered)}. Add --replace."
            if offered
            else f"{arguments.source} has no colours or UVs to carry. Use --shape or --values."
        )
    replaced = {*carried, *["textures"] * ("uvs" in carried)}  # its images need its own UVs
    return {
        "carried": carried,
        "kept_from_target": [name for name in owned if name in held and name not in replaced],
        "not_held_by_format": sorted({*wanted, *owned} - {*held}),
    }


def _require_holds(output: Path, layers: list[str], held: tuple[str, ...]) -> None:
    from shapecore.files.meshes import require_holds

    if "textures" in layers and "textures" not in held:
        raise ShapeCoreError(
            f"{output} cannot hold textures. End the name in .glb or .obj instead."
        )
    require_holds(output, *(name for name in layers if name != "textures"))


def _layers_of(contents: MeshFile, materials: FileMaterials) -> list[str]:
    has_textures = materials.has_images and contents.uvs is not None
    return [name for name in LAYERS[:-1] if getattr(contents, name) is not None] + [
        "textures"
    ] * has_textures


def _usable_match(arguments: argparse.Namespace, source: Mesh, target: Mesh) -> Correspondence:
    from shapecore import Correspondence

    if not arguments.map:
        found = match_pair(arguments, source, target)
    elif (
        arguments.landmarks
        or arguments.model
        or arguments.mirrored
        or arguments.candidate
        or arguments.placement != "auto"
        or arguments.method != "fit"
    ):
        raise ShapeCoreError("--map is a finished match. Give the guiding options to `match`.")
    else:
        found = Correspondence.load(arguments.map, source, target)
    require_trusted(found, arguments.insist)
    return found

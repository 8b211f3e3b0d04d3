"""Carry colours, UVs, shape or per-vertex values from one mesh to another.

By default the output is the target with whatever colours and UVs the source has and it lacks. A
match that is not trusted is explained and not applied.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shapecore.cli.outputs import require_separate
from shapecore.cli.pairs import add_pair_arguments, match_pair, pair_inputs, print_result
from shapecore.errors import ShapeCoreError

if TYPE_CHECKING:
    from shapecore import Correspondence, Mesh
    from shapecore.files.contents import MeshFile
    from shapecore.files.values import Values

LAYERS = ("colors", "uvs", "face_colors")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pair_arguments(parser)
    parser.add_argument("--map", type=Path, metavar="FILE", help="reuse what `match --map` wrote")
    parser.add_argument("--insist", action="store_true", help="apply a match that is not trusted")
    carrying = parser.add_argument_group("what to carry")
    carrying.add_argument("-o", "--output", type=Path, metavar="MESH", help="the new mesh")
    carrying.add_argument(
        "--only", action="append", choices=LAYERS, help="just this layer; may be repeated"
    )
    carrying.add_argument(
        "--replace", action="store_true", help="also carry layers that the target already has"
    )
    carrying.add_argument(
        "--shape",
        choices=("pose", "wrap", "order"),
        help="pose: the target in the source's pose; wrap: the source's topology on the target; "
        "order: the target with the source's vertex order",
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
    from shapecore.files.meshes import load_mesh_file, save_mesh
    from shapecore.files.values import save_values
    from shapecore.transfer.mesh_files import transferred_file

    outputs = _checked_outputs(arguments)
    source, target = load_mesh_file(arguments.source), load_mesh_file(arguments.target)
    tables = [_source_values(path, source.mesh) for path, _ in arguments.values]
    layers = _plan_layers(arguments, source, target) if arguments.output else {}
    found = _usable_match(arguments, source.mesh, target.mesh)

    if arguments.output:
        carried, kept = layers["carried"], layers["kept_from_target"]
        made = transferred_file(found, source, target, carried, kept, arguments.shape)
        save_mesh(arguments.output, made.mesh, made.colors, made.uvs, made.face_colors)
    for table, (_, path) in zip(tables, arguments.values, strict=True):
        save_values(path, replace(table, rows=found.transfer(table.rows, fill_doubtful=True)))
    print_result(found, outputs, arguments.json, **layers)


def _checked_outputs(arguments: argparse.Namespace) -> list[Path]:
    from shapecore.files.values import require_values_name

    if not arguments.output and (arguments.shape or arguments.only or not arguments.values):
        raise ShapeCoreError("Name the mesh to write with -o, or give only --values.")
    for _, path in arguments.values:
        require_values_name(path)
    outputs = list(filter(None, [arguments.output, *(path for _, path in arguments.values)]))
    inputs = [*pair_inputs(arguments), arguments.map, *(path for path, _ in arguments.values)]
    require_separate(outputs, inputs)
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


def _plan_layers(
    arguments: argparse.Namespace, source: MeshFile, target: MeshFile
) -> dict[str, list[str]]:
    """Which layers are carried from the source, kept from the target, or left out."""
    from shapecore.files.meshes import layers_held, require_holds

    asked, held = arguments.only or [], layers_held(arguments.output)
    require_holds(arguments.output, *asked)
    offered, owned = ([n for n in LAYERS if getattr(f, n) is not None] for f in (source, target))
    if absent := [name for name in asked if name not in offered]:
        raise ShapeCoreError(f"{arguments.source} has no {' and no '.join(absent)} to carry.")
    if arguments.shape == "wrap":
        owned = []  # the output has the source's faces
    wanted = [name for name in asked or offered if arguments.replace or name not in owned]
    carried = [name for name in wanted if name in held]
    if not carried and not arguments.shape:
        require_holds(arguments.output, *wanted)
        raise ShapeCoreError(
            f"{arguments.target} has its own {' and '.join(asked or offered)}. Add --replace."
            if offered
            else f"{arguments.source} has no colours or UVs to carry. Use --shape or --values."
        )
    return {
        "carried": carried,
        "kept_from_target": [name for name in owned if name in held and name not in carried],
        "not_held_by_format": sorted({*wanted, *owned} - {*held}),
    }


def _usable_match(arguments: argparse.Namespace, source: Mesh, target: Mesh) -> Correspondence:
    from shapecore import Correspondence

    if not arguments.map:
        found = match_pair(arguments, source, target)
    elif arguments.landmarks or arguments.model or arguments.mirrored or arguments.candidate:
        raise ShapeCoreError("--map is a finished match. Give the guiding options to `match`.")
    else:
        found = Correspondence.load(arguments.map, source, target)
    if not (found.trusted or arguments.insist):
        raise ShapeCoreError(
            f"The match is NOT TRUSTED, so nothing was written. {found.reason} "
            "Look at it with `shapecore match`, give --landmarks, or apply it anyway with --insist."
        )
    return found

"""Copy colours, weights or offsets from one side of a mesh to the other, in any pose.

The left is the half that lies further along X, or where --weights has its groups named left.
A symmetry that is not trusted is explained and not applied.
"""

from __future__ import annotations

import argparse
import csv
import io
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapecore.cli.marks import landmarks_of
from shapecore.cli.outputs import require_separate
from shapecore.cli.pairs import print_result
from shapecore.cli.progress_bar import progress_bar
from shapecore.errors import ShapeCoreError

if TYPE_CHECKING:
    from shapecore import MirrorTransfer
    from shapecore.files.contents import MeshFile
    from shapecore.files.values import Values

TABLES = {
    "values": "a .npy, .csv or .txt file with a row for each vertex",
    "weights": "a table whose heading names the groups, as in hand.L,hand.R",
    "offsets": "a shape key, as three numbers for each vertex",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mesh", type=Path, help="an OBJ, PLY, OFF, STL, GLB or glTF file")
    parser.add_argument(
        "--side",
        choices=("left", "right", "both"),
        default="left",
        help="the side to copy; with both, the two change places",
    )
    parser.add_argument("--landmarks", type=Path, metavar="CSV", help="twins in it are honoured")
    parser.add_argument("--insist", action="store_true", help="apply a doubted symmetry")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    writing = parser.add_argument_group("what to write")
    writing.add_argument("-o", "--output", type=Path, metavar="MESH", help="with mirrored colours")
    writing.add_argument("--map", type=Path, metavar="FILE", help="the symmetry, as `match` does")
    for name, about in TABLES.items():
        writing.add_argument(f"--{name}", nargs=2, type=Path, metavar=("IN", "OUT"), help=about)


def run(arguments: argparse.Namespace) -> None:
    from shapecore import MirrorTransfer, symmetry
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.files.meshes import layers_held, load_mesh_file, require_holds, save_mesh
    from shapecore.files.values import load_values, require_values_name, save_values
    from shapecore.transfer.exports import save_match_table
    from shapecore.transfer.symmetrizing import leftness_of

    paths = {name: given for name in TABLES if (given := getattr(arguments, name))}
    outputs = [*filter(None, (arguments.output, arguments.map)), *(to for _, to in paths.values())]
    if not outputs:
        raise ShapeCoreError("Say what to write: -o, --map, --values, --weights or --offsets.")
    require_separate(
        outputs, [arguments.mesh, arguments.landmarks, *(p for p, _ in paths.values())]
    )
    contents, tables = load_mesh_file(arguments.mesh), {}
    for name, (given, wanted) in paths.items():
        require_values_name(wanted)
        tables[name] = load_values(given)
    if arguments.output:
        require_holds(arguments.output, *_colored(contents, arguments.mesh))
    names = _group_names(tables["weights"], paths["weights"][0]) if "weights" in tables else []

    [landmarks] = landmarks_of([arguments.mesh], arguments.landmarks)
    with naming_the_faulty([(arguments.mesh, contents.mesh)]), progress_bar() as progress:
        found = symmetry(contents.mesh, landmarks, progress)
    if not (found.trusted or arguments.insist):
        raise ShapeCoreError(
            f"The symmetry is NOT TRUSTED, so nothing was written. {found.reason} "
            "Or apply it anyway with --insist."
        )
    mirror = MirrorTransfer(
        found, leftness_of(tables["weights"].rows.reshape(-1, len(names)), names) if names else None
    )
    mirrored = {name: _mirrored(mirror, name, tables[name], names, arguments) for name in tables}

    if arguments.output:
        colors = {
            name: mirror.values(getattr(contents, name), arguments.side, domain)
            for name, domain in _colored(contents, arguments.mesh).items()
        }
        uvs = contents.uvs if "uvs" in layers_held(arguments.output) else None
        save_mesh(arguments.output, contents.mesh, uvs=uvs, **colors)
    if arguments.map and arguments.map.suffix.lower() == ".csv":
        save_match_table(arguments.map, found)
    elif arguments.map:
        found.save(arguments.map)
    for name, table in mirrored.items():
        save_values(paths[name][1], table)
    print_result(found, outputs, arguments.json)


def _colored(contents: MeshFile, path: Path) -> dict[str, Any]:
    """The layers of colours that the file has, with their domains."""
    layers = {"colors": "point", "face_colors": "face"}
    layers = {
        name: domain for name, domain in layers.items() if getattr(contents, name) is not None
    }
    if not layers:
        raise ShapeCoreError(f"{path} has no colours to mirror. Leave out -o.")
    return layers


def _group_names(table: Values, path: Path) -> list[str]:
    names = next(csv.reader([table.heading.lstrip("# ")], delimiter=table.delimiter), [])
    if len(names) != table.rows[0].size:
        raise ShapeCoreError(f"{path} needs a heading with the name of each column's group.")
    return [name.strip() for name in names]


def _mirrored(
    mirror: MirrorTransfer,
    kind: str,
    table: Values,
    names: list[str],
    arguments: argparse.Namespace,
) -> Values:
    if kind != "weights":
        return replace(table, rows=getattr(mirror, kind)(table.rows, arguments.side))
    weights, names = mirror.weights(table.rows.reshape(-1, len(names)), names, arguments.side)
    heading = io.StringIO()
    csv.writer(heading, delimiter=table.delimiter, lineterminator="").writerow(names)
    return replace(table, rows=weights.toarray(), heading=heading.getvalue())

"""Match two meshes, and colour the target by where it lies on the source.

Points of the same colour correspond. A match that may be wrong is still written, so that you can
look at it, and is reported as NOT TRUSTED.
"""

import argparse
from pathlib import Path

from shapecore.cli.outputs import require_png, require_separate
from shapecore.cli.pairs import add_pair_arguments, match_pair, pair_inputs, print_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pair_arguments(parser)
    writing = parser.add_argument_group("what to write")
    writing.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MESH", help="the coloured target"
    )
    writing.add_argument("--source-output", type=Path, metavar="MESH", help="the coloured source")
    writing.add_argument(
        "--map",
        type=Path,
        metavar="FILE",
        help="the match, for `transfer --map`; or as a table, if the name ends in .csv",
    )
    writing.add_argument("--picture", type=Path, metavar="PNG", help="both meshes side by side")
    writing.add_argument(
        "--paint",
        choices=("gradient", "pattern", "confidence"),
        default="gradient",
        help="pattern adds checks that show local slips; confidence is red where unsure",
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore.files.meshes import load_mesh, require_holds, save_mesh
    from shapecore.transfer.colors import confidence_colors, correspondence_colors
    from shapecore.transfer.exports import save_match_picture, save_match_table

    outputs = [arguments.output, arguments.source_output, arguments.map, arguments.picture]
    require_separate(outputs, pair_inputs(arguments))
    require_png(arguments.picture)
    for path in filter(None, (arguments.output, arguments.source_output)):
        require_holds(path, "colors")

    found = match_pair(arguments, load_mesh(arguments.source), load_mesh(arguments.target))
    source_colors, target_colors = correspondence_colors(found, arguments.paint == "pattern")
    if arguments.paint == "confidence":
        target_colors = confidence_colors(found.confidence)

    save_mesh(arguments.output, found.target, target_colors)
    if arguments.source_output:
        save_mesh(arguments.source_output, found.source, source_colors)
    if arguments.map and arguments.map.suffix.lower() == ".csv":
        save_match_table(arguments.map, found)
    elif arguments.map:
        found.save(arguments.map)
    if arguments.picture:
        names = arguments.source.name, arguments.target.name
        save_match_picture(arguments.picture, found, (source_colors, target_colors), names)
    print_result(found, list(filter(None, outputs)), arguments.json)

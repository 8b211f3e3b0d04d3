"""Describe the shapes in folders of mesh, .blend and FBX files, so that they can be searched.

Run it again to update the index, or to add a folder: only new and changed files are described. An
interrupted run goes on where it stopped. Files that cannot be read are reported and left out.
"""

import argparse
import sys
from pathlib import Path

from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="+", help="searched with its sub-folders")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="INDEX",
        help="the index file to make or update",
    )
    parser.add_argument("--only", action="store_true", help="drop the index's other folders")
    add_blender(parser)
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="a Dask scheduler, such as tcp://host:8786, whose workers see the folder at this path",
    )


def add_blender(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--blender",
        type=Path,
        metavar="PROGRAM",
        help="the Blender that reads .blend and FBX files (default: SHAPECORE_BLENDER, the bpy "
        "package, or the one on the PATH)",
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore.retrieval.folder import index_folder

    with progress_bar() as progress:
        index, described = index_folder(
            arguments.folder,
            arguments.output,
            arguments.scheduler,
            progress,
            only=arguments.only,
            blender=arguments.blender,
        )
    for name, fault in index.skipped.items():
        print(f"Skipped {name}: {fault}", file=sys.stderr)
    print(
        f"{arguments.output} holds {len(index):,} shapes: {described:,} newly described, "
        f"{len(index.skipped):,} skipped."
    )
    if len(index.folders) > 1:
        print("Its folders:", *index.folders, sep="\n  ")

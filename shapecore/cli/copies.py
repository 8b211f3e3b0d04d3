"""List the mesh files that are copies of each other.

A copy may be renumbered, moved, turned, mirrored or stretched, but has the same faces, UVs and
colours. Files that cannot be read are reported and left out.
"""

import argparse
import json
import sys
from pathlib import Path

from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("meshes", type=Path, nargs="+", help="mesh files, or folders of them")
    parser.add_argument("--json", action="store_true", help="print JSON, with each copy's matrix")


def run(arguments: argparse.Namespace) -> None:
    from shapecore.errors import ShapeCoreError
    from shapecore.files.meshes import MESH_SUFFIXES, load_mesh_file
    from shapecore.retrieval.copies import find_copies
    from shapecore.retrieval.listing import shape_files

    files = [path for path in arguments.meshes if not path.is_dir()]
    for folder in filter(Path.is_dir, arguments.meshes):
        files += [folder / n for n in shape_files(folder)[0] if n.lower().endswith(MESH_SUFFIXES)]
    meshes = {}
    for file in files:
        try:
            meshes[file.as_posix()] = load_mesh_file(file)
        except ShapeCoreError as problem:
            print(f"Skipped: {problem}", file=sys.stderr)
    if len(meshes) < 2:
        raise ShapeCoreError("There are no two meshes to compare. Name more files or folders.")
    with progress_bar() as progress:
        copies = sorted(find_copies(meshes, progress).items())
    if arguments.json:
        found = {name: {"original": c.original, "matrix": c.matrix.tolist()} for name, c in copies}
        print(json.dumps(found, indent=2))
    else:
        lines = [f"{name} is a copy of {copy.original}" for name, copy in copies]
        print(*lines or [f"None of the {len(meshes):,} meshes is a copy."], sep="\n")

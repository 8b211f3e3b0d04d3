"""Learn a character from a few of its poses, for `match --model`.

A mesh may lack some landmarks, or all. Without a table they are suggested and carried by matches.
"""

import argparse
from pathlib import Path

from shapecore.cli.marks import landmarks_of, mesh_files, short_names
from shapecore.cli.outputs import require_separate
from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("meshes", type=Path, nargs="+", help="the poses, or a folder of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL")
    parser.add_argument(
        "--landmarks", type=Path, metavar="CSV", help="a table with the columns mesh,name,vertex"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    import json
    from dataclasses import asdict

    import shapecore

    files = mesh_files(arguments.meshes)
    require_separate([arguments.output], [*files, arguments.landmarks])
    landmarks, names = landmarks_of(files, arguments.landmarks), short_names(files)
    meshes = [shapecore.load_mesh(file) for file in files]
    with progress_bar() as progress:
        model = shapecore.train_descriptors(meshes, landmarks, names=names, progress=progress)
    model.save(arguments.output)

    unmarked = [name for name, marks in zip(names, landmarks, strict=True) if not marks]
    if arguments.json:
        details = {"unmarked": unmarked, "written": [str(arguments.output)]}
        print(json.dumps(asdict(model.report) | details, indent=2))
        return
    if unmarked:
        print(f"Landmarks were placed automatically on {', '.join(unmarked)}.")
    print(model.report, f"Wrote {arguments.output}", sep="\n")

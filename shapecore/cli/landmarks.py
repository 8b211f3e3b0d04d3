"""Write a landmark table for a character's poses, to be corrected and trained on.

The landmarks of the best-marked mesh are carried to the others. If none has any, they are
suggested on the first.
"""

import argparse
from pathlib import Path

from shapecore.cli.marks import landmarks_of, mesh_files, short_names
from shapecore.cli.outputs import require_separate
from shapecore.cli.progress_bar import progress_bar
from shapecore.progress import stage

DEFAULT_COUNT = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("meshes", type=Path, nargs="+", help="the poses, or a folder of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="CSV")
    parser.add_argument(
        "--landmarks", type=Path, metavar="CSV", help="landmarks placed already, which stay"
    )
    parser.add_argument(
        "--count",
        type=int,
        help=f"how many to suggest ({DEFAULT_COUNT}, or none beside --landmarks)",
    )
    parser.add_argument("--model", type=Path, help="descriptors from `shapecore train`")


def run(arguments: argparse.Namespace) -> None:
    import shapecore
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.files.tables import write_landmarks
    from shapecore.landmarks import carry_landmarks, suggest_landmarks
    from shapecore.landmarks.poses import require_on_mesh
    from shapecore.spectral.prepared import as_prepared

    files = mesh_files(arguments.meshes)
    require_separate([arguments.output], [*files, arguments.landmarks, arguments.model])
    placed = dict(zip(short_names(files), landmarks_of(files, arguments.landmarks), strict=True))
    meshes = {
        name: as_prepared(shapecore.load_mesh(file))
        for name, file in zip(placed, files, strict=True)
    }
    for name, marks in placed.items():
        require_on_mesh(marks, meshes[name].mesh, name)
    model = arguments.model and shapecore.DescriptorModel.load(arguments.model)
    named = [(name, ready.mesh) for name, ready in meshes.items()]
    fullest = max(placed, key=lambda name: len(placed[name]))
    source, marks = meshes.pop(fullest), placed.pop(fullest)
    with naming_the_faulty(named), progress_bar() as progress:
        if arguments.count is not None or not marks:
            count = DEFAULT_COUNT if arguments.count is None else arguments.count
            used = {name for others in placed.values() for name in others}
            marks = marks | suggest_landmarks(source, count, marks, used, stage(progress, 0, 0.2))
        results = carry_landmarks(
            source, marks, [*meshes.values()], [*placed.values()], model, stage(progress, 0.2, 1)
        )

    table = {fullest: marks}
    for name, carried in zip(placed, results, strict=True):
        table[name] = carried.landmarks
        if not carried.trusted:
            print(f"Check the landmarks on {name}. {carried.reason}")
    write_landmarks(arguments.output, table)
    print(f"Wrote {arguments.output}, with the {len(marks)} landmarks of {fullest} on each mesh.")

"""Turn a folder with a mesh for each frame into one animated mesh.

The frames may each have their own topology, as 4D scans do, and follow the numbers in their names.
The result has the source's topology, UVs and materials. Frames whose match is not trusted are
written too, and named.
"""

import argparse
from pathlib import Path

from shapecore.cli.outputs import require_separate
from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, help="the mesh whose topology is wanted, in any pose")
    parser.add_argument("folder", type=Path, help="holds a mesh file for each frame")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a GLB or glTF file with morph targets, or a PC2 cache for the source's vertices",
    )
    parser.add_argument("--fps", type=float, default=24, help="frames a second in glTF (24)")
    parser.add_argument(
        "--landmarks", type=Path, metavar="CSV", help="between the source and the first frame"
    )
    parser.add_argument("--model", type=Path, help="descriptors from `shapecore train`")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> None:
    import json

    import shapecore
    from shapecore.files import sequences
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.files.meshes import load_mesh_file
    from shapecore.files.skinned import GLTF_SUFFIXES
    from shapecore.files.tables import read_landmark_pairs

    source, output, table = arguments.source, arguments.output, arguments.landmarks
    if output.suffix.lower() not in (*GLTF_SUFFIXES, sequences.POINT_CACHE):
        raise shapecore.FileError(f"{output} cannot hold motion. Use a .glb, .gltf or .pc2 file.")
    if not 0.001 <= arguments.fps <= 10_000:
        raise shapecore.ShapeCoreError("--fps must be from 0.001 to 10000.")
    files = sequences.frame_files(arguments.folder)
    require_separate([output], [source, table, arguments.model, *files])
    contents = load_mesh_file(source)
    # A template that is kept among the scans is no frame, unless it is numbered as they are.
    if not any(map(str.isdigit, source.stem)):
        files = [one for one in files if one.resolve() != source.resolve()]
    if not files:
        raise shapecore.FileError(f"{arguments.folder} holds no mesh files to track.")
    landmarks = table and read_landmark_pairs(table, source, files[0])
    model = arguments.model and shapecore.DescriptorModel.load(arguments.model)
    with naming_the_faulty([(source, contents.mesh)]), progress_bar() as progress:
        tracked = shapecore.track(contents.mesh, files, landmarks, model, progress)

    if output.suffix.lower() == sequences.POINT_CACHE:
        sequences.save_point_cache(output, tracked.vertices)
    else:
        sequences.save_morphing(output, contents, tracked.vertices, arguments.fps, source)
    doubts = {files[number].name: reason for number, reason in tracked.doubts.items()}
    if arguments.json:
        result = {"trusted": not doubts, "doubts": doubts, "frames": [one.name for one in files]}
        print(json.dumps(result | {"written": [str(output)]}, indent=2))
        return
    print(f"Tracked {files[0].name} to {files[-1].name}, {len(files)} in all.")
    if doubts:
        print(f"NOT TRUSTED: {', '.join(doubts)}. {next(iter(doubts.values()))}")
    print(f"Wrote {output}")

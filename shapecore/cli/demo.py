"""Match two poses of a bundled creature, and say where the results are."""

import argparse
from pathlib import Path

from shapecore.cli.pairs import print_result
from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", default="dinosaur_rest", help="default: %(default)s")
    parser.add_argument("target", nargs="?", default="dinosaur_wave", help="default: %(default)s")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("shapecore-demo"),
        metavar="FOLDER",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--samples",
        type=Path,
        metavar="FOLDER",
        help="instead, write all the samples and their landmarks there, to try other commands on",
    )
    parser.add_argument(
        "--extras",
        type=Path,
        metavar="FOLDER",
        help="instead, write the rigged person and cat, the clothes and the heads there",
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore.samples.export import export_extras, export_samples

    if arguments.samples:
        export_samples(arguments.samples)
        print(f"The samples and landmarks.csv are in {arguments.samples.absolute()}")
    if arguments.extras:
        export_extras(arguments.extras)
        print(f"The rigged samples, clothes and heads are in {arguments.extras.absolute()}")
    if not (arguments.samples or arguments.extras):
        _match_samples((arguments.source, arguments.target), arguments.output.absolute())


def _match_samples(names: tuple[str, str], folder: Path) -> None:
    from shapecore import match, save_mesh
    from shapecore.samples import load_sample_with_truth, match_errors
    from shapecore.transfer.colors import correspondence_colors
    from shapecore.transfer.exports import save_match_picture

    source, target = map(load_sample_with_truth, names)
    counts = len(source.mesh.vertices), len(target.mesh.vertices)
    print(f"Matching {names[0]} ({counts[0]} vertices) to {names[1]} ({counts[1]} vertices).")
    with progress_bar() as progress:
        found = match(source.mesh, target.mesh, progress=progress)
    if names[0].partition("_")[0] == names[1].partition("_")[0]:
        error = match_errors(source, target, found.transfer(source.rest_positions)).mean()
        print(f"On average a vertex lands {error:.2f}% of the creature's size from its true place.")

    colors = correspondence_colors(found)
    written = [folder / "source.ply", folder / "target.ply", folder / "match.png"]
    save_mesh(written[0], source.mesh, colors[0])
    save_mesh(written[1], target.mesh, colors[1])
    save_match_picture(written[2], found, colors, names)
    print_result(found, written, as_json=False)
    print("Open match.png: points of the same colour correspond.")

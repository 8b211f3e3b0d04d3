"""Learn from labelled shapes what should count as similar.

Two classes of two shapes are enough. The model can search any index.
"""

import argparse
from pathlib import Path

from shapecore.cli.labels import add_labelled_index, labelled_index
from shapecore.cli.outputs import require_separate
from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_labelled_index(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the model file to write"
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore import train_retrieval

    require_separate([arguments.output], [arguments.index, arguments.labels])
    index, labels = labelled_index(arguments)
    with progress_bar() as progress:
        model = train_retrieval(index, labels, progress)
    model.save(arguments.output)
    print(f"{model.report}\nSearch with: --model {arguments.output}")

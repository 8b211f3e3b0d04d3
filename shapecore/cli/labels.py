"""The labelled index that `train-retrieval` and `evaluate` start from."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapecore import Index


def add_labelled_index(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path, help="made by `shapecore index`")
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="TABLE",
        help="a CSV file with the columns file and label, or a Princeton .cla file "
        "(default: each sub-folder is a class)",
    )


def labelled_index(arguments: argparse.Namespace) -> tuple[Index, dict[str, str]]:
    from shapecore import Index
    from shapecore.retrieval.labels import labels_from_folders, labels_from_table

    index = Index.load(arguments.index)
    if arguments.labels is None:
        return index, labels_from_folders(index)
    labels, absent = labels_from_table(index, arguments.labels)
    if absent:
        print(f'Left out {len(absent)} not in the index, such as "{absent[0]}".', file=sys.stderr)
    return index, labels

"""Score how well a labelled index is searched, by each view and each method.

It trains on a random half of each class and searches for the other half. Scores are in per cent:
nearest neighbour, first and second tier, E-measure, discounted cumulative gain, and mean average
precision.
"""

import argparse
import json
from pathlib import Path

from shapecore.cli.labels import add_labelled_index, labelled_index
from shapecore.cli.outputs import require_png, require_separate
from shapecore.cli.progress_bar import progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_labelled_index(parser)
    parser.add_argument("--model", type=Path, help="score this model too")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw precision against recall")


def run(arguments: argparse.Namespace) -> None:
    from shapecore import RetrievalModel
    from shapecore.retrieval.evaluation import evaluate
    from shapecore.retrieval.measures import MEASURES
    from shapecore.retrieval.plots import save_precision_recall

    require_separate([arguments.plot], [arguments.index, arguments.labels, arguments.model])
    require_png(arguments.plot)
    index, labels = labelled_index(arguments)
    model = arguments.model and RetrievalModel.load(arguments.model)
    with progress_bar() as progress:
        evaluation = evaluate(index, labels, model, progress)
    table = {
        method: {name: round(100 * score, 1) for name, score in scores.measures.items()}
        for method, scores in evaluation.methods.items()
    }
    if arguments.json:
        print(json.dumps(table, indent=2))
    else:
        print(f"{evaluation.shapes:,} shapes in {evaluation.classes:,} classes")
        print(" " * 20, *(f"{name:>6}" for name in MEASURES))
        for method, row in table.items():
            print(f"{method:20}", *(f"{score:6.1f}" for score in row.values()))
        if not evaluation.is_trained:
            print("To score training too, give a class at least three shapes.")
    if arguments.plot:
        save_precision_recall(arguments.plot, evaluation)

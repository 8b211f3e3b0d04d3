"""List the shapes in an index that are most like a mesh, in any pose."""

import argparse
import json
import sys
from pathlib import Path

from shapecore.cli.index import add_blender
from shapecore.cli.outputs import require_png, require_separate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path, help="made by `shapecore index`")
    parser.add_argument(
        "mesh", type=Path, help="the shape to look for: a file, or kit.blend/Object/NAME"
    )
    add_blender(parser)
    parser.add_argument("-n", "--count", type=int, default=10, help="hits to list (default: 10)")
    parser.add_argument("--model", type=Path, help="made by `shapecore train-retrieval`")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument(
        "--picture", type=Path, metavar="PNG", help="draw the query beside its hits"
    )


def run(arguments: argparse.Namespace) -> None:
    from shapecore import Index, RetrievalModel
    from shapecore.files.blender import load_shape
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.retrieval.plots import save_search_picture

    require_separate([arguments.picture], [arguments.index, arguments.mesh, arguments.model])
    require_png(arguments.picture)
    index, query = Index.load(arguments.index), load_shape(arguments.mesh, arguments.blender)
    model = arguments.model and RetrievalModel.load(arguments.model)
    with naming_the_faulty([(arguments.mesh, query)]):
        hits = index.search(query, arguments.count, model)
    if not index.is_current:
        print("This index is from an earlier release. Index again to find props.", file=sys.stderr)
    if arguments.json:
        print(json.dumps([hit.report() for hit in hits], indent=2))
    else:
        print("rank  similarity  distance  name")
        for rank, hit in enumerate(hits, 1):
            print(f"{rank:4}  {hit.similarity:10.0%}  {hit.distance:8.3f}  {hit.name}")
    if arguments.picture:
        save_search_picture(arguments.picture, query, hits)

"""What the commands that match two meshes share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapecore.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from shapecore import Correspondence, Mesh, Rig
    from shapecore.spectral.prepared import AnyMesh


def add_pair_arguments(
    parser: argparse.ArgumentParser,
    source: str = "an OBJ, PLY, OFF, STL, GLB or glTF file",
    target: str = "the same character in any pose and topology",
) -> None:
    """The two meshes, and the options that guide their match."""
    parser.add_argument("source", type=Path, help=source)
    parser.add_argument("target", type=Path, help=target)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    guiding = parser.add_argument_group("guiding the match")
    guiding.add_argument(
        "--landmarks",
        type=Path,
        metavar="CSV",
        help="a table with the columns mesh,name,vertex or source,target",
    )
    guiding.add_argument("--model", type=Path, help="descriptors from `shapecore train`")
    guiding.add_argument("--mirrored", action="store_true", help="swap left and right")
    guiding.add_argument(
        "--placement",
        choices=("auto", "as-placed", "any-pose"),
        default="auto",
        help="as-placed: the source wears the target where it stands; any-pose: it does not",
    )
    guiding.add_argument(
        "--method",
        choices=("fit", "functional-map"),
        default="fit",
        help="functional-map: map the descriptors of --model, or raw ones, and refine by ZoomOut",
    )
    guiding.add_argument(
        "--candidate", type=int, default=0, metavar="N", help="take runner-up N instead of the best"
    )


def pair_inputs(arguments: argparse.Namespace) -> list[Path | None]:
    """The files that those arguments read."""
    return [arguments.source, arguments.target, arguments.landmarks, arguments.model]


def match_pair(
    arguments: argparse.Namespace, source: AnyMesh, target: Mesh, rig: Rig | None = None
) -> Correspondence:
    """The match that those arguments ask for."""
    import shapecore
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.files.tables import read_landmark_pairs
    from shapecore.spectral.prepared import as_prepared

    landmarks = model = None
    if arguments.landmarks:
        landmarks = read_landmark_pairs(arguments.landmarks, arguments.source, arguments.target)
    if arguments.model:
        model = shapecore.DescriptorModel.load(arguments.model)
    named = (arguments.source, as_prepared(source).mesh), (arguments.target, target)
    with naming_the_faulty(named), progress_bar() as progress:
        best = shapecore.match(
            source,
            target,
            landmarks,
            model,
            rig=rig,
            mirrored=arguments.mirrored,
            placement=arguments.placement.replace("-", "_"),
            method=arguments.method.replace("-", "_"),
            progress=progress,
        )
    if not arguments.candidate:
        return best
    if not 0 < arguments.candidate <= len(best.alternatives):
        raise shapecore.ShapeCoreError(
            f"There is no runner-up {arguments.candidate}: this match has "
            f"{len(best.alternatives)}. Try --mirrored or --landmarks."
        )
    return best.alternatives[arguments.candidate - 1]


def require_trusted(found: Correspondence, insist: bool, name: str = "The match") -> None:
    """Raises ShapeCoreError for a doubted match, unless the user insists."""
    from shapecore.errors import ShapeCoreError

    if not (found.trusted or insist):
        raise ShapeCoreError(
            f"{name} is NOT TRUSTED, so nothing was written. {found.reason} "
            "Look at it with `shapecore match`, give --landmarks, or apply it anyway with --insist."
        )


def print_result(
    found: Correspondence, written: list[Path], as_json: bool, **details: list[str]
) -> None:
    """Say how sure the match is and what was written, with lists of `details` in between."""
    import json

    confidence = round(float(found.confidence.mean()), 3)
    if as_json:
        result: dict[str, Any] = {
            "trusted": bool(found.trusted),
            "reason": found.reason,
            "doubtful_vertex": found.doubtful_vertex and int(found.doubtful_vertex),
            "confidence": confidence,
            "worn": found.gaps is not None,
        }
        print(json.dumps(result | details | {"written": [str(path) for path in written]}, indent=2))
        return
    verdict = "trusted" if found.trusted else "NOT TRUSTED"
    print(f"The match is {verdict}, with a mean confidence of {confidence:.0%}.")
    if found.gaps is not None:
        print("The target is taken as worn where it stands.")
    if not found.trusted:
        print(found.reason)
    for name, items in details.items():
        if items:
            print(f"{name.replace('_', ' ').capitalize()}: {', '.join(items)}")
    for path in written:
        print(f"Wrote {path}")

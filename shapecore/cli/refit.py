"""Move the clothes that one body wears onto others, of any build, pose and topology.

They keep their faces, UVs, colours and textures. Written as glTF for a rigged glTF body, they are
skinned to a copy of its skeleton. If a match is not trusted, nothing is written.
"""

from __future__ import annotations

import argparse
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from shapecore.cli.outputs import require_separate
from shapecore.cli.pairs import (
    add_pair_arguments,
    match_pair,
    pair_inputs,
    print_result,
    require_trusted,
)
from shapecore.cli.progress_bar import progress_bar
from shapecore.errors import RigError

if TYPE_CHECKING:
    import numpy as np

    from shapecore.files.contents import MeshFile
    from shapecore.files.textured import FileMaterials
    from shapecore.rigging.characters import Character
    from shapecore.transfer.weights import Weights

GLTF_BONES = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pair_arguments(parser, "the body that wears them, without them", "the body to dress")
    parser.add_argument("others", nargs="*", type=Path, metavar="target", help="further bodies")
    parser.add_argument(
        "--garments", nargs="+", type=Path, required=True, metavar="MESH", help="the whole outfit"
    )
    parser.add_argument(
        "--hard", nargs="+", type=Path, default=[], metavar="MESH", help="more, which do not bend"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a mesh file for one garment on one body, or a folder for GARMENT_on_BODY files",
    )
    parser.add_argument("--insist", action="store_true", help="apply a match that is not trusted")


def run(arguments: argparse.Namespace) -> None:
    from shapecore import load_mesh, prepare
    from shapecore.files.error_context import naming_the_faulty
    from shapecore.files.meshes import load_mesh_file
    from shapecore.files.textured import load_materials
    from shapecore.maps.correspondence import moved
    from shapecore.surface import motions
    from shapecore.transfer.refitting import Wearer, dress_each

    targets = [arguments.target, *arguments.others]
    paths = list(dict.fromkeys(arguments.garments + arguments.hard))
    outputs = _outputs(arguments.output, paths, targets)
    garments = [load_mesh_file(path) for path in paths]
    materials = [load_materials(path) for path in paths]
    inputs = [*pair_inputs(arguments), *targets, *paths]
    inputs += [path for own in materials for path in own.files]
    written = [path for own in outputs for path in own]
    require_separate(written, inputs)

    body = load_mesh(arguments.source)
    with naming_the_faulty([(arguments.source, body)]):
        source = prepare(body)
    wearers, characters = [], [_character(target) for target in targets]
    for target, character in zip(targets, characters, strict=True):
        pair = argparse.Namespace(**vars(arguments) | {"target": target})
        found = match_pair(pair, source, load_mesh(target))
        require_trusted(found, arguments.insist, f"The match of {target}")
        wearers.append(Wearer(found, character.rig.weights if character else None))
    meshes, hard = [one.mesh for one in garments], [path in arguments.hard for path in paths]
    with naming_the_faulty(zip(paths, meshes, strict=True)), progress_bar() as progress:
        outfits = dress_each(wearers, meshes, hard, [*map(str, paths)], GLTF_BONES, progress)

    left_out = []
    for outfit, names, character in zip(outfits, outputs, characters, strict=True):
        for fit, path, garment, own in zip(outfit, names, garments, materials, strict=True):
            mesh = moved(garment.mesh, motions.moved(garment.mesh.vertices, fit.motions))
            further, lost = _write(path, replace(garment, mesh=mesh), own, [*inputs, *written])
            written += further
            left_out += [f"{name} of {path.name}" for name in lost]
            if character and fit.weights is not None:
                _skin(path, mesh.vertices, fit.weights, character)
    weakest = min(
        (one.found for one in wearers), key=lambda one: (one.trusted, one.confidence.mean())
    )
    print_result(weakest, written, arguments.json, left_out=left_out)


def _outputs(output: Path, garments: list[Path], targets: list[Path]) -> list[list[Path]]:
    """For each target, each garment's file."""
    from shapecore.errors import FileError
    from shapecore.files.meshes import MESH_SUFFIXES

    if output.suffix.lower() not in MESH_SUFFIXES:
        return [
            [output / f"{one.stem}_on_{target.stem}{one.suffix}" for one in garments]
            for target in targets
        ]
    if len(garments) * len(targets) > 1:
        raise FileError(f"{output} can hold one garment on one body. Name a folder instead.")
    return [[output]]


def _character(path: Path) -> Character | None:
    from shapecore.files.skinned import GLTF_SUFFIXES
    from shapecore.rigging.characters import load_character

    with suppress(RigError):
        return load_character(path) if path.suffix.lower() in GLTF_SUFFIXES else None
    return None


def _write(
    path: Path, garment: MeshFile, own: FileMaterials, taken: list[Path | None]
) -> tuple[list[Path], list[str]]:
    """The files written beside it, and what it lacks."""
    from shapecore.files.meshes import layers_held, save_mesh
    from shapecore.files.textured import TEXTURED_SUFFIXES, save_textured

    held, layers = layers_held(path), ("colors", "uvs", "face_colors")
    lost = [name for name in layers if name not in held and getattr(garment, name) is not None]
    emptied: dict[str, Any] = dict.fromkeys(lost)
    garment = replace(garment, **emptied)
    if own.materials and garment.uvs is not None and path.suffix.lower() in TEXTURED_SUFFIXES:
        approve = partial(require_separate, inputs=taken)
        further, unheld = save_textured(path, garment, own.materials, approve)
        return further, lost + own.left_out + unheld
    save_mesh(path, garment.mesh, garment.colors, garment.uvs, garment.face_colors)
    return [], lost + ["materials"] * bool(own.materials)


def _skin(path: Path, vertices: np.ndarray, weights: Weights, character: Character) -> None:
    """Gives a glTF file that was just written the character's skeleton and animations."""
    from scipy.spatial import KDTree

    from shapecore import Rig
    from shapecore.files.meshes import load_mesh_file
    from shapecore.files.skinned import GLTF_SUFFIXES
    from shapecore.rigging.characters import save_character

    if path.suffix.lower() not in GLTF_SUFFIXES:
        return
    stored, rig = load_mesh_file(path), character.rig
    # The file splits vertices along its seams.
    weights = weights[KDTree(vertices).query(stored.mesh.vertices)[1]]
    rig = Rig(rig.names, rig.parents, rig.heads, rig.tails, weights, rig.frames)
    with TemporaryDirectory() as folder:
        save_character(path, stored, rig, character.clips, Path(shutil.copy(path, folder)))

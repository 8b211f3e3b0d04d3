"""Rig a mesh from a rigged glTF character, and give it that one's animations.

The mesh stays as it is. It gets a skeleton fitted to it, and weights. A match that is not trusted
is explained and not applied.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from shapecore.cli.outputs import require_separate
from shapecore.cli.pairs import (
    add_pair_arguments,
    match_pair,
    pair_inputs,
    print_result,
    require_trusted,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pair_arguments(parser, "the rigged template, a GLB or glTF file", "the mesh to rig")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a GLB or glTF file")
    parser.add_argument("--no-animations", action="store_true", help="write only the skin")
    parser.add_argument("--insist", action="store_true", help="apply a match that is not trusted")


def run(arguments: argparse.Namespace) -> None:
    from shapecore.files.meshes import load_mesh_file
    from shapecore.files.skinned import require_gltf
    from shapecore.rigging.batch import rig_each
    from shapecore.rigging.characters import UP, load_character, save_character

    require_gltf(arguments.output)
    require_separate([arguments.output], pair_inputs(arguments))
    template, target = load_character(arguments.source), load_mesh_file(arguments.target)
    found = match_pair(arguments, template.mesh, target.mesh, template.rig)
    require_trusted(found, arguments.insist)
    (retarget,) = rig_each([found], template.rig, UP, limit=4)
    clips = [] if arguments.no_animations else template.clips
    clips = [replace(clip, poses=retarget(clip.poses)) for clip in clips]
    save_character(arguments.output, target, retarget.fitted, clips, arguments.target)
    print_result(found, [arguments.output], arguments.json, animations=[one.name for one in clips])

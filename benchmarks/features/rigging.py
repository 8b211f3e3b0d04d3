"""Rigging the second pose from the first, which has the sample cat's rig."""

from functools import partial
from pathlib import Path

import numpy as np

import shapecore
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload


def rig_of(source: shapecore.Mesh) -> shapecore.Rig:
    from shapecore.samples import load_sample
    from shapecore.samples.rigs import load_sample_rig

    return shapecore.fit_rig(
        shapecore.match(load_sample("cat_rest"), source), load_sample_rig("cat")
    )


def template_file(work: Workload) -> Path:
    from shapecore.files.contents import MeshFile
    from shapecore.rigging.characters import Clip, save_character
    from shapecore.samples.rigs import sample_walk

    if not (path := work.output("template.glb")).exists():
        source, walk = work.pair()[0], sample_walk("cat")
        save_character(
            path, MeshFile(source), rig_of(source), [Clip("Walk", np.arange(len(walk)) / 24, walk)]
        )
    return path


@case("match and rig")
def match_and_rig(work: Workload) -> Timed:
    rig, (source, target) = rig_of(work.pair()[0]), work.pair()
    return lambda: shapecore.fit_rig(shapecore.match(source, target, rig=rig), rig)


@case("match and rig", "command line")
def rig_command(work: Workload) -> Timed:
    return command(
        "rig", template_file(work), work.poses[1], "-o", work.output("rigged.glb"), "--insist"
    )


@case("match and rig", "Blender")
def rig_operator(work: Workload) -> Timed:
    from benchmarks.blender import pair_scene

    bpy = pair_scene(work)
    bpy.ops.import_scene.gltf(filepath=str(template_file(work)))
    return partial(bpy.ops.shapecore.rig, source="Armature", target="Target", insist=True)

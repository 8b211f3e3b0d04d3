"""Mirroring the weights of the second pose, with the search for its symmetry."""

from functools import partial

import numpy as np

import shapecore
from benchmarks.features.transfer import finish_groups, weights_of
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload


@case("mirror")
def mirror(work: Workload) -> Timed:
    mesh = work.pair()[1]
    weights = weights_of(mesh)
    names = [f"group {column}" for column in range(weights.shape[1])]
    return lambda: shapecore.MirrorTransfer(shapecore.symmetry(mesh)).weights(weights, names)


@case("mirror", "command line")
def mirror_command(work: Workload) -> Timed:
    np.save(values := work.output("values.npy"), work.pair()[1].vertices)
    words = "--values", values, work.output("mirrored.npy"), "--insist"
    return command("mirror", work.poses[1], *words)


@case("mirror", "Blender")
def mirror_operator(work: Workload) -> Timed:
    from benchmarks.blender import add_object, empty_scene

    operator, mesh = empty_scene(work).ops.shapecore.mirror_weights, work.pair()[1]
    finish_groups(add_object("Target", mesh), mesh)
    return partial(operator, object="Target", insist=True)

"""Training descriptors on four poses, and what goes with it."""

from functools import partial

import shapecore
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload
from shapecore.cli.marks import landmarks_of
from shapecore.landmarks import suggest_landmarks


@case("train descriptors")
def train(work: Workload) -> Timed:
    meshes = list(map(shapecore.load_mesh, work.poses))
    return partial(shapecore.train_descriptors, meshes, landmarks_of(work.poses, work.landmarks))


@case("train descriptors", "command line")
def train_command(work: Workload) -> Timed:
    return command(
        "train", *work.poses, "--landmarks", work.landmarks, "-o", work.output("model.npz")
    )


@case("train descriptors", "Blender")
def train_operator(work: Workload) -> Timed:
    from benchmarks.blender import add_object, empty_scene

    operators = empty_scene(work).ops.shapecore
    for pose in work.poses:
        add_object(pose.stem, shapecore.load_mesh(pose)).select_set(True)
    operators.import_landmarks(filepath=str(work.landmarks))
    return operators.train_descriptors


@case("suggest landmarks")
def suggest(work: Workload) -> Timed:
    return partial(suggest_landmarks, work.pair()[0])


@case("paint a descriptor", "Blender")
def paint_operator(work: Workload) -> Timed:
    from benchmarks.blender import pair_scene

    return partial(pair_scene(work).ops.shapecore.paint_descriptor, object="Source", kind="WAVE")

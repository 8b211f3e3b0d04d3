"""What Blender's Match adds to the library's, and what it saves the second time."""

from functools import partial
from typing import Any

from benchmarks.harness import Timed, case
from benchmarks.workload import Workload

PAIR = {"source": "Source", "target": "Target"}


def _matched_scene(work: Workload) -> Any:
    from benchmarks.blender import pair_scene

    bpy = pair_scene(work)
    bpy.ops.shapecore.match(**PAIR)
    return bpy


@case("paint a stored match", "Blender")
def paint_stored(work: Workload) -> Timed:
    return partial(_matched_scene(work).ops.shapecore.paint_match, **PAIR, paint="PATTERN")


@case("match again with a landmark", "Blender")
def match_again(work: Workload) -> Timed:
    import numpy as np

    bpy = _matched_scene(work)
    layers = [bpy.data.objects[name].data.color_attributes[0].data for name in PAIR.values()]
    colors = np.empty((len(layers[0]), 4), np.float32)
    layers[0].foreach_get("color", colors.ravel())
    partner = int(np.abs(colors - layers[1][0].color).sum(axis=1).argmin())
    for name, vertex in (("Source", partner), ("Target", 0)):
        bpy.ops.shapecore.add_landmark(object=name, name="mark", vertex=vertex)
    return partial(bpy.ops.shapecore.match, **PAIR)

"""Loading mesh files, and drawing a picture."""

from functools import partial

import shapecore
from benchmarks.harness import Timed, case
from benchmarks.workload import Workload


def saved_as(suffix: str, work: Workload) -> str:
    path = work.output(f"source{suffix}")
    if not path.exists():
        shapecore.save_mesh(path, shapecore.load_mesh(work.poses[0]))
    return str(path)


def load(suffix: str, work: Workload) -> Timed:
    return partial(shapecore.load_mesh, saved_as(suffix, work))


def load_with_trimesh(suffix: str, work: Workload) -> Timed:
    import trimesh

    return partial(trimesh.load_mesh, saved_as(suffix, work), process=False)


for ending in (".ply", ".obj", ".glb"):
    case(f"load {ending}")(partial(load, ending))
    case(f"load {ending}", "trimesh")(partial(load_with_trimesh, ending))


@case("picture")
def picture(work: Workload) -> Timed:
    from shapecore.files.pictures import Panel, save_picture

    return partial(save_picture, work.output("pair.png"), [Panel(mesh) for mesh in work.pair()])

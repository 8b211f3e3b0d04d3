"""Indexing the poses, searching them, and searching and training on large made-up libraries."""

from functools import partial
from typing import Any

import numpy as np

import shapecore
from benchmarks.features.matching import PEERS_UP_TO
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload
from shapecore.retrieval.copies import find_copies

LIBRARY, LABELLED, CLASSES = 100_000, 5_000, 100
# These cases cost the same whatever the meshes' size, so larger sizes skip them.
ONCE_UP_TO = 1_000


def _poses(work: Workload) -> dict[str, shapecore.Mesh]:
    return {path.stem: shapecore.load_mesh(path) for path in work.poses}


def _library(work: Workload, count: int) -> tuple[shapecore.Index, dict[str, str]]:
    """Classes of descriptions scattered round the first pose's."""
    rng, classes = np.random.default_rng(0), np.arange(count) % CLASSES
    centre = shapecore.build_index({"first": work.pair()[0]}).descriptions
    rows = rng.standard_normal((count, centre.size), np.float32) * np.float32(0.03)
    rows += (centre + rng.normal(0, 0.05, (CLASSES, centre.size))).astype(np.float32)[classes]
    names = [f"{kind}/{row}.ply" for row, kind in enumerate(classes)]
    return shapecore.Index(names, rows, names), dict(zip(names, map(str, classes), strict=True))


def _scene(work: Workload) -> Any:
    """The poses in one collection, and stretched copies of them in another."""
    from benchmarks.blender import add_object, empty_scene

    bpy = empty_scene(work)
    for kind, stretch in (("plain", 1), ("stretched", 2)):
        collection = bpy.data.collections.new(kind)
        bpy.context.scene.collection.children.link(collection)
        for name, mesh in list(_poses(work).items())[:2]:
            added = add_object(f"{kind} {name}", mesh)
            added.scale.x = stretch
            collection.objects.link(added)
    return bpy


@case("index")
def index(work: Workload) -> Timed:
    return partial(shapecore.build_index, _poses(work))


@case("index", "command line")
def index_command(work: Workload) -> Timed:
    folder, path = work.output("poses"), work.output("poses.index")
    folder.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    for pose in work.poses:
        (folder / pose.name).write_bytes(pose.read_bytes())
    return command("index", folder, "-o", path)


@case("index", "Blender")
def first_search_operator(work: Workload) -> Timed:
    return partial(_scene(work).ops.shapecore.find_similar, query="plain pose0")


@case("index", "LaPy", needs="lapy", most_vertices=PEERS_UP_TO)
def shape_dna_with_lapy(work: Workload) -> Timed:
    from lapy import TriaMesh, shapedna

    meshes = [TriaMesh(mesh.vertices, mesh.triangles) for mesh in _poses(work).values()]
    return lambda: [shapedna.compute_shapedna(mesh, k=100) for mesh in meshes]


@case("search")
def search(work: Workload) -> Timed:
    return partial(shapecore.build_index(_poses(work)).search, work.pair()[0])


@case("search", "command line")
def search_command(work: Workload) -> Timed:
    shapecore.build_index(_poses(work)).save(path := work.output("search.index"))
    return command("search", path, work.poses[0])


@case("search", "Blender")
def second_search_operator(work: Workload) -> Timed:
    find = first_search_operator(work)
    find()
    return find


@case("find copies")
def copies(work: Workload) -> Timed:
    mesh = work.pair()[0]
    order = np.random.default_rng(0).permutation(len(mesh.vertices))
    copy = shapecore.Mesh(2 * mesh.vertices[order][:, [1, 2, 0]], order.argsort()[mesh.triangles])
    return partial(
        find_copies, {"mesh": shapecore.Mesh(mesh.vertices, mesh.triangles), "copy": copy}
    )


@case("search 100,000 shapes", most_vertices=ONCE_UP_TO)
def search_library(work: Workload) -> Timed:
    find = partial(_library(work, LIBRARY)[0].search, work.pair()[0])
    find()  # The first search also lays the index out for the rest.
    return find


@case("search 100,000 shapes", "command line", most_vertices=ONCE_UP_TO)
def search_library_command(work: Workload) -> Timed:
    _library(work, LIBRARY)[0].save(path := work.output("library.index"))
    return command("search", path, work.poses[0])


@case("train retrieval on 5,000 shapes", most_vertices=ONCE_UP_TO)
def train(work: Workload) -> Timed:
    return partial(shapecore.train_retrieval, *_library(work, LABELLED))


@case("train retrieval on 5,000 shapes", "command line", most_vertices=ONCE_UP_TO)
def train_command(work: Workload) -> Timed:
    _library(work, LABELLED)[0].save(path := work.output("labelled.index"))
    return command("train-retrieval", path, "-o", work.output("retrieval.model"))


@case("train retrieval on 4 objects", "Blender")
def train_operator(work: Workload) -> Timed:
    return _scene(work).ops.shapecore.train_retrieval

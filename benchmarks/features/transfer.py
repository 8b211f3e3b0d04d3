"""Each kind of transfer through a match made before, with 60 groups and 50 shape keys."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import shapecore
from benchmarks.harness import Timed, case, command
from benchmarks.workload import Workload
from shapecore import Correspondence, Mesh

GROUPS, KEYS, INFLUENCES = 60, 50, 4


def slabs(points: np.ndarray, count: int) -> np.ndarray:
    """Each point's place along the longest side, from 0 to under `count`."""
    along = points[:, np.ptp(points, axis=0).argmax()]
    return 0.999 * count * (along - along.min()) / np.ptp(along)


def weights_of(mesh: Mesh) -> Any:
    import scipy.sparse

    groups = slabs(mesh.vertices, GROUPS - INFLUENCES + 1).astype(int)[:, None] + np.arange(
        INFLUENCES
    )
    shares = np.full(groups.size, 1 / INFLUENCES)
    return scipy.sparse.csr_matrix(
        (shares, groups.ravel(), np.arange(0, groups.size + 1, INFLUENCES))
    )


def uvs_of(mesh: Mesh) -> np.ndarray:
    """Ten islands."""
    corners = mesh.vertices[mesh.corner_vertices]
    islands = slabs(corners[mesh.face_starts], 10).astype(int)[mesh.corner_faces, None]
    return (corners[:, 1:] / np.ptp(corners) + islands).astype(np.float32)


def offsets_of(mesh: Mesh) -> Iterator[tuple[str, np.ndarray]]:
    """Each key swells a sixth of the shape."""
    places = slabs(mesh.vertices, KEYS)[:, None]
    outward = 0.1 * (mesh.vertices - mesh.vertices.mean(axis=0))
    for key in range(KEYS):
        yield f"key {key}", (outward * np.maximum(1 - np.abs(places - key) / 4, 0)).astype("f4")


def matched(work: Workload) -> Correspondence:
    """Matched once for all the cases, and loaded with nothing cached."""
    path = work.output("transfer.match")
    if not path.exists():
        shapecore.match(*work.pair()).save(path)
    return Correspondence.load(path, *work.pair())


@case("transfer weights")
def weights(work: Workload) -> Timed:
    from shapecore.transfer.weights import transfer_weights

    found = matched(work)
    return partial(transfer_weights, found, weights_of(found.source))


@case("transfer UVs")
def uvs(work: Workload) -> Timed:
    found = matched(work)
    return partial(found.transfer, uvs_of(found.source), "corner")


@case("transfer colours")
def colors(work: Workload) -> Timed:
    found = matched(work)
    return partial(found.transfer, found.source.vertices)


@case("transfer UVs", "command line")
def uvs_command(work: Workload) -> Timed:
    source, textured = matched(work).source, work.output("textured.ply")
    shapecore.save_mesh(textured, source, uvs=uvs_of(source))
    return transfer_command(work, textured)


@case("transfer shape: wrap", "command line")
def wrap_command(work: Workload) -> Timed:
    matched(work)
    return transfer_command(work, work.poses[0], "--shape", "wrap")


def transfer_command(work: Workload, source: Path, *words: str) -> Timed:
    files = "--map", work.output("transfer.match"), "-o", work.output("transferred.ply")
    return command("transfer", source, work.poses[1], "--insist", *files, *words)


@case("transfer materials")
def materials(work: Workload) -> Timed:
    found = matched(work)
    return partial(found.transfer, np.arange(len(found.source.face_sizes)), "face")


@case("transfer shape keys")
def shape_keys(work: Workload) -> Timed:
    from shapecore.transfer.offsets import OffsetTransfer

    found = matched(work)
    offsets = dict(offsets_of(found.source))
    return lambda: [len(key) for key in map(OffsetTransfer(found), offsets.values())]


@case("transfer shape: wrap")
def wrap(work: Workload) -> Timed:
    from shapecore.transfer.shape import wrapped_source

    return partial(wrapped_source, matched(work))


@case("transfer shape: pose")
def pose(work: Workload) -> Timed:
    from shapecore.transfer.shape import reposed_target

    return partial(reposed_target, matched(work))


@case("transfer weights, UVs and shape keys")
def layers(work: Workload) -> Timed:
    from shapecore.transfer.layers import Attribute, Layers, Order, carry_layers
    from shapecore.transfer.packing import PackedOffsets

    found = matched(work)
    source, edges = found.source, np.empty((0, 2), int)
    attributes = {"UVMap": Attribute("corner", uvs_of(source))}
    keys = PackedOffsets(len(source.vertices))
    for name, offsets in offsets_of(source):
        keys.add(name, offsets)
    finished = Layers(source.vertices, edges, weights_of(source), attributes, keys)
    bare = Layers(found.target.vertices, edges, None)
    return partial(carry_layers, [Order(found, finished, bare, np.zeros(GROUPS, bool))])


@case("transfer weights, UVs and shape keys", "Blender")
def layers_operator(work: Workload) -> Timed:
    return operator(work, "transfer", finish)


@case("transfer shape: wrap", "Blender")
def wrap_operator(work: Workload) -> Timed:
    return partial(operator(work, "transfer_shape"), mode="WRAP")


@case("transfer shape: pose", "Blender")
def pose_operator(work: Workload) -> Timed:
    return partial(operator(work, "transfer_shape"), mode="POSE")


def operator(work: Workload, name: str, prepare: Callable[[Any, Mesh], None] | None = None) -> Any:
    """The operator of that name, on a pair whose match is stored."""
    from benchmarks.blender import pair_scene

    bpy = pair_scene(work)
    if prepare:
        prepare(bpy.data.objects["Source"], work.pair()[0])
    bpy.ops.shapecore.match(source="Source", target="Target")
    return partial(getattr(bpy.ops.shapecore, name), source="Source", target="Target", insist=True)


def finish_groups(member: Any, mesh: Mesh) -> None:
    groups = weights_of(mesh).tocsc()
    for column in range(groups.shape[1]):
        group = member.vertex_groups.new(name=f"group {column}")
        group.add(groups[:, column].indices.tolist(), 1 / INFLUENCES, "REPLACE")


def finish(member: Any, mesh: Mesh) -> None:
    from benchmarks.blender import PACKAGE

    finish_groups(member, mesh)
    member.data.uv_layers.new().uv.foreach_set("vector", uvs_of(mesh).ravel())
    keys = import_module(f"{PACKAGE}.scene.layers.keys")
    for name, offsets in offsets_of(mesh):
        keys.write_key(keys.add_key(member, name), mesh.vertices + offsets)

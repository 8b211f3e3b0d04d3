"""Baking a 4K colour map between overlapping meshes, which is all that Cycles can do.

Our cases include the match. Blender's includes packing the image, which Cycles' leaves undone.
"""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import shapecore
from benchmarks.harness import Timed, case, command, in_child
from benchmarks.workload import Workload
from shapecore import Mesh

FEATURE, SIZE, MOST_VERTICES = "bake a 4K texture", 4096, 250_000


def overlapping(work: Workload) -> list[tuple[Mesh, np.ndarray]]:
    """The source and the target on top of it, each with a layout of its own."""
    path = work.output("overlapping.npz")
    if not path.exists():
        in_child(__name__, work.folder).check_returncode()
    (source, target), stored = work.pair(), np.load(path)
    target = Mesh.from_corners(stored["places"], target.corner_vertices, target.face_sizes)
    return [(source, stored["source"]), (target, stored["target"])]


def picture() -> np.ndarray:
    """Smooth waves with a little grain, which compresses about as a painted texture does."""
    wave = (100 + 90 * np.sin(np.arange(SIZE) / 40)).astype(np.uint8)
    image = np.dstack(np.broadcast_arrays(wave, wave[:, None], wave[::-1], np.uint8(255)))
    image[..., :3] += np.random.default_rng(0).integers(8, size=(SIZE, SIZE, 1), dtype=np.uint8)
    return image


@case(FEATURE, needs="bpy", most_vertices=MOST_VERTICES)
def in_python(work: Workload) -> Timed:
    (source, source_uvs), (target, target_uvs) = overlapping(work)
    textures = [shapecore.Texture(picture(), source_uvs)]
    return lambda: shapecore.bake_textures(
        shapecore.match(source, target), target_uvs, textures, SIZE
    )


@case(FEATURE, "command line", needs="bpy", most_vertices=MOST_VERTICES)
def on_the_command_line(work: Workload) -> Timed:
    from shapecore.files.contents import MeshFile
    from shapecore.files.images import encoded
    from shapecore.files.materials import BASE_COLOR, Map, Material
    from shapecore.files.textured import save_textured

    (source, source_uvs), (target, target_uvs) = overlapping(work)
    paths = [work.output(name) for name in ("textured.obj", "unwrapped.obj", "baked.glb")]
    contents = MeshFile(source, uvs=source_uvs, face_materials=np.zeros_like(source.face_sizes))
    save_textured(paths[0], contents, [Material("Skin", {BASE_COLOR: Map(encoded(picture()))})])
    shapecore.save_mesh(paths[1], target, uvs=target_uvs)
    return command("transfer", *paths[:2], "-o", paths[2], "--texture-size", SIZE, "--insist")


@case(FEATURE, "Blender", most_vertices=MOST_VERTICES)
def in_blender(work: Workload) -> Timed:
    bake = _scene(work).ops.shapecore.bake_textures
    return partial(bake, source="Source", target="Target", texture_size=SIZE, insist=True)


@case(FEATURE, "Cycles", needs="bpy", most_vertices=MOST_VERTICES)
def selected_to_active(work: Workload) -> Timed:
    """At its quickest: one sample of emission, on every core."""
    bpy = _scene(work)
    scene, source, target = (
        bpy.context.scene,
        bpy.data.objects["Source"],
        bpy.data.objects["Target"],
    )
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    _show(bpy, target, bpy.data.images.new("Baked", SIZE, SIZE))
    nodes = target.data.materials[0].node_tree
    nodes.links.clear()
    for member in (source, target):
        member.select_set(True)
    bpy.context.view_layer.objects.active = target
    reach = 0.01 * max(source.dimensions)
    return partial(
        bpy.ops.object.bake, type="EMIT", use_selected_to_active=True, cage_extrusion=reach
    )


def _scene(work: Workload) -> Any:
    from benchmarks.blender import add_object, empty_scene

    pair, bpy = overlapping(work), empty_scene(work)
    for name, (mesh, uvs) in zip(("Source", "Target"), pair, strict=True):
        member = add_object(name, mesh)
        member.data.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
    image = bpy.data.images.new("Skin", SIZE, SIZE)
    image.pixels.foreach_set(np.divide(picture(), 255, dtype=np.float32).ravel())
    _show(bpy, bpy.data.objects["Source"], image)
    bpy.context.view_layer.update()
    return bpy


def _show(bpy: Any, member: Any, image: Any) -> None:
    material = bpy.data.materials.new(image.name)
    material.use_nodes = True
    tree = material.node_tree
    node = tree.nodes.active = tree.nodes.new("ShaderNodeTexImage")
    node.image = image
    tree.links.new(node.outputs["Color"], tree.nodes["Material Output"].inputs["Surface"])
    member.data.materials.append(material)


def _unwrap_pair(work: Workload) -> None:
    import bpy

    from benchmarks.blender import add_object

    found = shapecore.match(*work.pair())
    arrays = {"places": found.transfer(found.source.vertices)}
    for name, mesh in (("source", found.source), ("target", found.target)):
        bpy.ops.wm.read_homefile(use_empty=True)
        member = bpy.context.view_layer.objects.active = add_object(name, mesh)
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(island_margin=0.001)
        bpy.ops.object.mode_set(mode="OBJECT")
        arrays[name] = np.empty((len(mesh.corner_vertices), 2), np.float32)
        member.data.uv_layers[0].uv.foreach_get("vector", arrays[name].ravel())
    np.savez(work.output("overlapping.npz"), **arrays)


if __name__ == "__main__":
    _unwrap_pair(Workload(Path(sys.argv[1])))
    os._exit(0)  # bpy can hang at exit

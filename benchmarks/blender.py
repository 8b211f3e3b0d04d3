"""A Blender with the add-on installed, for the cases that time operators."""

import atexit
import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.workload import Workload
from build_addon import build, this_platform
from shapecore import Mesh

PACKAGE = "bl_ext.user_default.shapecore"


def empty_scene(work: Workload) -> Any:
    """`bpy`, with nothing in its scene and nothing that the add-on remembers."""
    bpy = _with_add_on(work.output("blender"))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    import_module(f"{PACKAGE}.jobs.prepared").forget_all()
    return bpy


def add_object(name: str, mesh: Mesh) -> Any:
    """An object in the scene, made in bulk so that set-up does not raise the peak memory."""
    import bpy

    data = bpy.data.meshes.new(name)
    data.vertices.add(len(mesh.vertices))
    data.loops.add(len(mesh.corner_vertices))
    data.polygons.add(len(mesh.face_sizes))
    data.vertices.foreach_set("co", mesh.vertices.astype("f4").ravel())
    data.loops.foreach_set("vertex_index", mesh.corner_vertices.astype("i4"))
    data.polygons.foreach_set("loop_start", mesh.face_starts.astype("i4"))
    data.update(calc_edges=True)
    added = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(added)
    return added


def pair_scene(work: Workload) -> Any:
    """`bpy`, with the objects Source and Target."""
    bpy = empty_scene(work)
    for name, mesh in zip(("Source", "Target"), work.pair(), strict=True):
        add_object(name, mesh)
    return bpy


@cache
def _with_add_on(profile: Path) -> Any:
    profile.mkdir(exist_ok=True)
    os.environ["BLENDER_USER_RESOURCES"] = str(profile)
    # Loaded first, so that the checkout's and the environment's are timed, as in the other cases.
    import scipy.linalg  # noqa: F401

    bpy = import_module("bpy")
    (extension,) = list(profile.glob("*.zip")) or build([this_platform()], profile)
    bpy.ops.extensions.package_install_files(
        filepath=str(extension), repo="user_default", enable_on_install=True
    )
    atexit.register(import_module(PACKAGE).unregister)  # or Blender hangs at exit
    return bpy

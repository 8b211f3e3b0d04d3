"""The scenes of the manual's pictures. make_pictures.py runs this in Blender's window.

Each `yield` lets Blender redraw, and one with a name has the screen saved under it.
"""

import os
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module
from math import radians
from typing import Any

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler

from shapecore import Mesh
from shapecore.samples import load_sample_with_truth

Steps = Iterator[str | None]

FIVE_PLACES = ("nose", "hand.L", "hand.R", "toe.L", "toe.R")
CLICK, PANEL_HEIGHT = ("PRESS", "RELEASE"), 28
TURN = radians(-40)
COLORS = {
    "Shirt": (0.05, 0.35, 0.8, 1),
    "Skirt": (0.85, 0.12, 0.1, 1),
    "Rigged Person": (0.9, 0.6, 0.4, 1),
    "Dinosaur": (0.25, 0.6, 0.2, 1),
    "Stout Person": (0.5, 0.28, 0.15, 1),
    "Tall Person": (0.75, 0.5, 0.3, 1),
}
# The frames of the animation: one cycle from the middle of the samples' walk.
WALK = range(37, 61, 2)

ops: Any = bpy.ops
context: Any = bpy.context
objects: Any = bpy.data.objects


def addon(module: str) -> Any:
    return import_module(f"bl_ext.user_default.shapecore.{module}")


def window() -> Any:
    return context.window_manager.windows[0]


def area() -> Any:
    return next(one for one in window().screen.areas if one.type == "VIEW_3D")


def region(kind: str = "WINDOW") -> Any:
    return next(one for one in area().regions if one.type == kind)


def within() -> Any:
    return context.temp_override(window=window(), area=area(), region=region())


def settle() -> Steps:
    while addon("jobs.running").child is not None:
        yield None
    area().tag_redraw()
    yield from [None] * 5


def press(operator: str, **options: Any) -> Steps:
    with within():
        getattr(ops.shapecore, operator)("INVOKE_DEFAULT", **options)
    yield from settle()


def select(*names: str) -> None:
    with within():
        addon("scene.objects").select_only(context, *(objects[name] for name in names))


def stage(*names: str, middle: tuple[float, float], distance: float) -> None:
    """Shows only these objects, about this x and z."""
    for member in window().scene.objects:
        member.hide_set(member.name not in names)
    view = region().data
    view.view_rotation = Euler((radians(84), 0, 0)).to_quaternion()
    view.view_location, view.view_distance = (middle[0], 0, middle[1]), distance


def add(name: str, sample: str, x: float, heights: Any = None, girth: float = 1) -> Any:
    """A sample, in another build if `heights` gives old and new heights."""
    mesh = load_sample_with_truth(sample).mesh
    points = mesh.vertices * [girth, girth, 1]
    if heights:
        points[:, 2] = np.interp(points[:, 2], *heights)
    member = addon("scene.objects").add_mesh(
        name, Mesh(points, mesh.triangles), window().scene.collection
    )
    member.location.x, member.rotation_euler.z = x, TURN
    return member


def mouse(name: str, sample: str, place: str, *values: str) -> Steps:
    member = objects[name]
    vertex = member.data.vertices[load_sample_with_truth(sample).landmarks[place]]
    inside = member.matrix_world @ (vertex.co - 0.01 * vertex.normal)
    x, y = location_3d_to_region_2d(region(), region().data, inside)
    for value in ("NOTHING", *values):
        kind = "MOUSEMOVE" if value == "NOTHING" else "LEFTMOUSE"
        window().event_simulate(kind, value, x=region().x + round(x), y=region().y + round(y))
        yield from [None] * 2


def cats() -> Steps:
    stage("Finished Cat", "Bare Cat", middle=(0.6, 0.45), distance=3.1)
    yield from press("transfer")
    area().spaces.active.shading.color_type = "VERTEX"
    yield from settle()
    yield "transfer"


def correcting() -> Steps:
    add("Dinosaur", "dinosaur_rest", 0.6).rotation_euler.z = radians(-50)
    stage("Finished Cat", "Dinosaur", middle=(0.7, 0.55), distance=3.3)
    select("Dinosaur", "Finished Cat")
    yield from press("pick_landmarks")
    for place in ("nose", "hand.L", "toe.L"):
        for name, sample in (("Finished Cat", "cat_rest"), ("Dinosaur", "dinosaur_rest")):
            yield from mouse(name, sample, place, *CLICK)
    yield from settle()
    yield from mouse("Finished Cat", "cat_rest", "knee.L")
    yield from settle()
    yield "correct"
    window().event_simulate("ESC", "PRESS")
    yield from press("clear_paint")
    objects.remove(objects["Dinosaur"])


def heads() -> Steps:
    finished, bare = objects["Finished Head"], objects["Bare Head"]
    bare.location.x += 0.05
    stage(finished.name, bare.name, middle=(bare.location.x + 0.36, bare.location.z), distance=2.2)
    select(bare.name, finished.name)
    yield from press("transfer_shape", mode="WRAP")
    wrapped = objects["Finished Head on Bare Head"]
    wrapped.location.x += 0.66
    for member in (finished, bare, wrapped):
        member.select_set(False)
        member.show_wire = member.show_all_edges = True
    area().spaces.active.overlay.wireframe_opacity = 0.35
    yield from settle()
    yield "wrap"


def fold(*rows: int) -> Steps:
    """Clicks these of the sidebar's panels, counted from the top while all above are folded."""
    sidebar = region("UI")
    for row in rows:
        x, y = sidebar.x + 60, sidebar.y + sidebar.height - 16 - PANEL_HEIGHT * row
        for kind, value in (("MOUSEMOVE", "NOTHING"), *(("LEFTMOUSE", one) for one in CLICK)):
            window().event_simulate(kind, value, x=x, y=y)
            yield from settle()


def searching() -> Steps:
    shelf = bpy.data.collections["Creatures"].all_objects
    stage(*shelf.keys(), middle=(0.55, -0.5), distance=3.7)
    select("Frog Walk")
    yield from fold(0, 3)
    yield from press("find_similar", collection="Creatures", color=True)
    yield "find-similar"
    yield from press("clear_paint")
    yield from fold(3, 0)


def people() -> Steps:
    for name in ("Person Rig", "Shirt", "Skirt"):
        objects[name].location, objects[name].rotation_euler.z = (0, 0, 0), TURN
    bare = [
        add("Stout Person", "person_wave", 0.95, ([0, 0.42, 0.72, 2], [0, 0.26, 0.52, 1.8]), 1.3),
        add("Tall Person", "person_rest", 1.95, ([0, 0.5, 2], [0, 0.66, 2.16])),
        add("Dinosaur", "dinosaur_rest", 3.05),
    ]
    names = [member.name for member in bare]
    area().spaces.active.shading.color_type = "OBJECT"
    for name, color in COLORS.items():
        objects[name].color = color
    objects["Person Rig"].show_in_front = True
    stage("Rigged Person", "Person Rig", *names, middle=(2.5, 0.65), distance=4.8)
    for name, sample in (("Rigged Person", "person_rest"), ("Dinosaur", "dinosaur_rest")):
        for place in FIVE_PLACES:
            vertex = load_sample_with_truth(sample).landmarks[place]
            ops.shapecore.add_landmark(object=name, name=place, vertex=vertex)
    window().scene.shapecore_show_landmarks = False
    select(*names, "Rigged Person")
    yield from press("rig")
    for member in bare:
        member.parent.show_in_front = True
    yield from settle()
    yield "rig"

    for member in window().scene.objects:
        member.hide_set(member.name not in COLORS)
    yield from press("refit")
    for member in window().scene.objects:
        member.color = COLORS.get(member.name.split()[0], member.color)
    yield from settle()
    yield "refit"

    select("Shirt", "Skirt", "Rigged Person")
    yield from press("transfer", bind=True, materials=False)
    space = area().spaces.active
    space.overlay.show_overlays = space.show_region_ui = space.show_gizmo = False
    space.shading.background_type, space.shading.background_color = "VIEWPORT", (0.9, 0.9, 0.9)
    region().data.view_location, region().data.view_distance = (1.7, 0, 0.82), 3.3
    for frame in WALK:
        window().scene.frame_set(frame)
        yield from settle()
        yield "walk"


def session() -> Steps:
    with within():
        ops.screen.screen_full_area(use_hide_panels=True)
    yield from settle()
    space = area().spaces.active
    space.show_region_ui, space.show_gizmo = True, False
    for name in ("floor", "axis_x", "axis_y", "ortho_grid", "cursor", "text", "object_origins"):
        setattr(space.overlay, f"show_{name}", False)
    space.overlay.show_relationship_lines = False
    yield from settle()
    region("UI").active_panel_category = "ShapeCore"
    yield from press("add_sample_scene")
    for scene in (cats, correcting, heads, searching, people):
        yield from scene()


def step(steps: Steps) -> float:
    try:
        if name := next(steps):
            print("picture:", name, flush=True)
            sys.stdin.readline()
    except StopIteration:
        os._exit(0)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    return 0.03


if __name__ == "__main__":
    context.preferences.view.show_splash = False
    all_steps = session()
    bpy.app.timers.register(lambda: step(all_steps), first_interval=1, persistent=True)

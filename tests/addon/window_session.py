"""An artist's session in a real window, by mouse and keyboard. test_real_blender.py runs it.

Each `yield` lets Blender handle its events and redraw.
"""

import os
import signal
import sys
import threading
import traceback
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

from shapecore.samples import load_sample_with_truth
from shapecore.samples.export import export_samples


def addon(module):
    return import_module(f"bl_ext.user_default.shapecore.{module}")


running = addon("jobs.running")
SOURCE, TARGET = "Finished Cat", "Bare Cat"
SAMPLES = {SOURCE: "cat_rest", TARGET: "cat_walk"}


def window():
    return bpy.context.window_manager.windows[0]


def view():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind):
    return next(region for region in view().regions if region.type == kind)


def within(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=view(), region=region(kind))


def hover(x, y):
    # One move leaves the last button, and another enters the next.
    for nudge in (1, 0):
        window().event_simulate("MOUSEMOVE", "NOTHING", x=x + nudge, y=y)
        yield


def press(key, place, **modifiers):
    yield from hover(*place)
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=place[0], y=place[1], **modifiers)
        yield
    yield


def press_in_view(key, **modifiers):
    yield from press(key, (region("WINDOW").x + 300, region("WINDOW").y + 50), **modifiers)


def pixel_of(name, place):
    main = region("WINDOW")
    x, y = location_3d_to_region_2d(main, main.data, bpy.data.objects[name].matrix_world @ place)
    return main.x + round(x), main.y + round(y)


def click_object(name, **modifiers):
    member = bpy.data.objects[name]
    middle = member.closest_point_on_mesh((0, 0, member.dimensions.z / 2))[1]
    yield from press("LEFTMOUSE", pixel_of(name, middle), **modifiers)


def pixel_at(name, part):
    vertex = load_sample_with_truth(SAMPLES[name]).landmarks[part]
    point = bpy.data.objects[name].data.vertices[vertex]
    return pixel_of(name, point.co - 0.01 * point.normal)  # clear of the outline


def find_button(operator):
    """Python cannot ask where a button is, so this feels its way down the sidebar."""
    sidebar = region("UI")
    for y in range(sidebar.y + sidebar.height - 90, sidebar.y, -15):
        for x in (sidebar.x + sidebar.width // 4, sidebar.x + sidebar.width * 2 // 3):
            yield from hover(x, y)
            with within("UI"):
                if bpy.ops.ui.copy_python_command_button.poll():
                    bpy.ops.ui.copy_python_command_button()
                    if f"shapecore.{operator}(" in bpy.context.window_manager.clipboard:
                        return x, y
    raise AssertionError(f"The sidebar has no button for {operator}")


@contextmanager
def holding_jobs():
    """A job that starts now stands still until `finish_job`, however slow the window is."""
    start = running.start

    def start_held(*arguments):
        child = start(*arguments)
        child.process.send_signal(signal.SIGSTOP)
        return child

    with patch.object(running, "start", start_held):
        yield


def start_job(place):
    with holding_jobs():
        yield from press("LEFTMOUSE", place)
    assert running.child is not None
    return running.child.process


def finish_job():
    while running.child is not None:
        running.child.process.send_signal(signal.SIGCONT)
        yield
    yield


def layers(name):
    member = bpy.data.objects[name]
    return {*member.vertex_groups.keys(), *member.data.color_attributes.keys()}


def dots(name):
    return addon("scene.landmark_dots").dots_of(bpy.context, bpy.data.objects[name])


def painted():
    return set(addon("scene.paint").overlays(window().scene))


def converse():
    """Five pairs in seven clicks, then a drag, a removal and their undoing."""
    region("WINDOW").data.view_distance *= 0.85
    region("WINDOW").data.view_location = 0.75, 0, 0.2
    yield from press("LEFTMOUSE", (yield from find_button("pick_landmarks")))
    for part in ("nose", "hand.L", "toe.L"):
        for name in (SOURCE, TARGET):
            yield from press("LEFTMOUSE", pixel_at(name, part))
    yield from finish_job()
    five = {"Mark 1", "Mark 2.L", "Mark 2.R", "Mark 3.L", "Mark 3.R"}
    assert dots(SOURCE).keys() == dots(TARGET).keys() == five
    assert painted() == {SOURCE, TARGET}

    yield from hover(*pixel_at(TARGET, "knee.L"))
    [partner] = addon("scene.pointing").partners
    seen = pixel_of(SOURCE, bpy.data.objects[SOURCE].matrix_world.inverted() @ partner)
    assert np.abs(np.subtract(seen, pixel_at(SOURCE, "knee.L"))).max() < 10

    before, goal = dict(dots(TARGET)), pixel_at(TARGET, "knee.L")
    start = pixel_of(TARGET, before["Mark 3.L"].position)
    for place, value in ((start, "PRESS"), (goal, "RELEASE")):
        yield from hover(*place)
        window().event_simulate("LEFTMOUSE", value, x=place[0], y=place[1])
        yield
    yield
    moved = {name for name, dot in dots(TARGET).items() if dot.position != before[name].position}
    assert moved == {"Mark 3.L", "Mark 3.R"}
    assert pixel_of(TARGET, dots(TARGET)["Mark 3.L"].position) == goal
    yield from press("X", goal)
    assert dots(SOURCE).keys() == dots(TARGET).keys() == five - {"Mark 3.L"}
    for _ in range(2):
        yield from press_in_view("Z", ctrl=True)
    assert dots(TARGET)["Mark 3.L"].position == before["Mark 3.L"].position

    yield from press_in_view("ESC")
    yield from finish_job()
    assert not window().modal_operators
    with within():
        bpy.ops.shapecore.paint_match("INVOKE_DEFAULT", True)
    assert bpy.context.window_manager.shapecore_result["matches"][0]["reused"]
    for name in (SOURCE, TARGET):
        bpy.ops.shapecore.clear_landmarks("EXEC_DEFAULT", True, object=name)


def index_through_the_file_browser():
    export_samples(folder := Path(bpy.app.tempdir, "creatures"))
    with within():
        bpy.ops.shapecore.index_folder("INVOKE_DEFAULT")
    while len(windows := bpy.context.window_manager.windows) < 2:
        yield
    area = windows[1].screen.areas[0]
    while not area.spaces.active.params:
        yield
    area.spaces.active.params.directory = bytes(folder)
    yield
    with holding_jobs():
        with bpy.context.temp_override(window=windows[1], area=area):
            bpy.ops.file.execute()
        while len(bpy.context.window_manager.windows) > 1:
            yield
    assert running.child is not None, "the work froze the window"
    yield from press_in_view("ESC")
    assert running.child is None
    assert not list(folder.glob("*.index"))


def colors_in_view():
    """The 3D view's pixels, with all that is drawn over the scene."""
    pixels = []

    def read():
        size = region("WINDOW").width, region("WINDOW").height
        buffer = gpu.state.active_framebuffer_get().read_color(0, 0, *size, 4, 0, "UBYTE")
        buffer.dimensions = size[0] * size[1] * 4
        pixels.append(np.array(buffer).reshape(-1, 4)[:, :3].astype(int))

    handle = bpy.types.SpaceView3D.draw_handler_add(read, (), "WINDOW", "POST_PIXEL")
    region("WINDOW").tag_redraw()
    while not pixels:
        yield
    bpy.types.SpaceView3D.draw_handler_remove(handle, "WINDOW")
    return pixels[0]


def green_pixels():
    colors = yield from colors_in_view()
    return (colors[:, 1] > 100 + colors[:, [0, 2]].max(axis=1)).sum()


def draw_an_overlay():
    before = yield from green_pixels()
    shape = addon("scene.shapes").read_shape(bpy.context, bpy.data.objects[TARGET])
    addon("scene.paint").overlay(
        bpy.context, shape, np.tile([0, 1, 0], (len(shape.mesh.vertices), 1))
    )
    assert (yield from green_pixels()) > before + 1000
    addon("scene.paint").clear_paint(bpy.context)
    assert (yield from green_pixels()) == before


def session():
    view().spaces.active.show_region_ui = True
    for _ in range(10):
        yield from hover(300, 300)
    region("UI").active_panel_category = "ShapeCore"
    region("UI").tag_redraw()
    yield from press("LEFTMOUSE", (yield from find_button("add_sample_scene")))

    yield from press_in_view("A", alt=True)
    assert not window().view_layer.objects.selected[:]
    yield from click_object(TARGET)
    yield from click_object(SOURCE, shift=True)
    assert set(window().view_layer.objects.selected.keys()) == {SOURCE, TARGET}
    print("done: pick")

    yield from draw_an_overlay()
    print("done: overlay")

    match = yield from find_button("match")
    transfer = yield from find_button("transfer")
    process = yield from start_job(match)
    yield from press_in_view("ESC")
    assert process.poll() == -signal.SIGKILL
    assert threading.active_count() == 1
    assert not painted()
    print("done: cancel")

    yield from start_job(match)
    bpy.data.objects[TARGET].data.vertices[0].co.z += 0.001
    yield from finish_job()
    yield from press_in_view("ESC")  # closes the message
    assert not painted()
    print("done: edit meanwhile")

    yield from start_job(match)
    yield from finish_job()
    assert painted() == {SOURCE, TARGET}
    assert not layers(TARGET)
    print("done: match")

    yield from press("LEFTMOUSE", transfer)
    yield from finish_job()
    assert bpy.context.window_manager.shapecore_result["transfers"][0]["reused"]
    assert layers(TARGET) > {"head", "Fur"}
    print("done: transfer")

    with within():
        bpy.ops.shapecore.bake_textures("INVOKE_DEFAULT", True, texture_size=64)
    assert running.child is not None
    yield from finish_job()
    assert bpy.data.images[f"{TARGET} Base Color"].packed_file
    yield from press_in_view("Z", ctrl=True)
    assert f"{TARGET} Base Color" not in bpy.data.images
    print("done: bake")

    yield from press_in_view("Z", ctrl=True)
    assert painted()
    assert not layers(TARGET)
    yield from press_in_view("Z", ctrl=True)
    assert not painted()
    print("done: undo")

    yield from press_in_view("TAB")
    yield from start_job(match)
    yield from finish_job()
    assert bpy.data.objects[TARGET].shapecore_records
    yield from press_in_view("Z", ctrl=True)
    assert bpy.data.objects[TARGET].mode == "EDIT"
    assert not bpy.data.objects[TARGET].shapecore_records
    yield from press_in_view("TAB")
    print("done: undo in Edit Mode")

    yield from converse()
    print("done: landmarks")

    yield from index_through_the_file_browser()
    print("done: file browser")

    with within():
        bpy.ops.shapecore.clear_paint("EXEC_DEFAULT", True)

    process = yield from start_job(match)
    yield from press_in_view("Z", ctrl=True)
    assert process.poll() == -signal.SIGKILL
    yield from press_in_view("Z", ctrl=True, shift=True)
    assert not painted()
    print("done: undo meanwhile")

    yield from start_job(match)
    bpy.data.objects.remove(bpy.data.objects[TARGET])
    yield from finish_job()
    yield from press_in_view("ESC")
    assert not painted()
    print("done: delete meanwhile")

    with within(), holding_jobs():
        bpy.ops.shapecore.match("INVOKE_DEFAULT", source=SOURCE, target="Cat Wave")
    process = running.child.process
    bpy.ops.wm.read_homefile()
    yield
    assert process.poll() == -signal.SIGKILL
    assert not window().modal_operators
    print("done: open meanwhile")


def step(steps):
    try:
        next(steps)
    except StopIteration:
        status = 0
    except Exception:
        traceback.print_exc()
        status = 1
    else:
        return 0.02
    running.stop()
    sys.stdout.flush()
    os._exit(status)


bpy.context.preferences.view.show_splash = False
steps = session()
bpy.app.timers.register(lambda: step(steps), first_interval=0.5, persistent=True)

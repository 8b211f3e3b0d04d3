"""An artist's session in a real window, by mouse and keyboard. test_real_blender.py runs it.

Each `yield` lets Blender handle its events and redraw.
"""

import os
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path

import bpy
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

from shapecore.samples.export import export_samples


def addon(module):
    return import_module(f"bl_ext.user_default.shapecore.{module}")


running = addon("jobs.running")
SOURCE, TARGET = "Finished Cat", "Bare Cat"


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


def click_object(name, **modifiers):
    member, main = bpy.data.objects[name], region("WINDOW")
    middle = member.matrix_world @ member.closest_point_on_mesh((0, 0, member.dimensions.z / 2))[1]
    x, y = location_3d_to_region_2d(main, main.data, middle)
    yield from press("LEFTMOUSE", (main.x + int(x), main.y + int(y)), **modifiers)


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


def start_job(place):
    yield from press("LEFTMOUSE", place)
    assert running.child is not None
    return running.child.process


def finish_job():
    while running.child is not None:
        yield
    yield


def layers(name):
    member = bpy.data.objects[name]
    return {*member.vertex_groups.keys(), *member.data.color_attributes.keys()}


def landmarks():
    return [bpy.data.objects[name].data.shapecore_landmarks.keys() for name in (SOURCE, TARGET)]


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
    assert process.poll() is not None
    assert threading.active_count() == 1
    assert not layers(TARGET)
    print("done: cancel")

    yield from start_job(match)
    bpy.data.objects[TARGET].data.vertices[0].co.z += 0.001
    yield from finish_job()
    yield from press_in_view("ESC")  # closes the message
    assert not layers(TARGET)
    print("done: edit meanwhile")

    yield from start_job(match)
    yield from finish_job()
    assert layers(TARGET) == {"Correspondence"}
    assert view().spaces.active.shading.color_type == "VERTEX"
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
    assert layers(TARGET) == {"Correspondence"}
    yield from press_in_view("Z", ctrl=True)
    assert not layers(TARGET)
    assert view().spaces.active.shading.color_type == "MATERIAL"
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

    with within():
        bpy.ops.shapecore.pick_landmarks("INVOKE_DEFAULT")
    for name in (SOURCE, TARGET):
        yield from click_object(name)
    yield from press_in_view("ESC")
    assert landmarks() == [["Mark 1"], ["Mark 1"]]
    for _ in range(2):
        yield from press_in_view("Z", ctrl=True)
    assert landmarks() == [[], []]
    print("done: landmarks")

    yield from index_through_the_file_browser()
    print("done: file browser")

    process = yield from start_job(match)
    yield from press_in_view("Z", ctrl=True)
    assert process.poll() is not None
    yield from press_in_view("Z", ctrl=True, shift=True)
    assert not layers(TARGET)
    print("done: undo meanwhile")

    yield from start_job(match)
    bpy.data.objects.remove(bpy.data.objects[TARGET])
    yield from finish_job()
    yield from press_in_view("ESC")
    assert "Correspondence" not in layers(SOURCE)
    print("done: delete meanwhile")

    with within():
        bpy.ops.shapecore.match("INVOKE_DEFAULT", source=SOURCE, target="Cat Wave")
    process = running.child.process
    bpy.ops.wm.read_homefile()
    yield
    assert process.poll() is not None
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

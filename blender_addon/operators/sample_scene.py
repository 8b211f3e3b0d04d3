"""Add Sample Scene."""

import math

import bpy
from bpy.types import Context
from mathutils import Euler

from .base import Report, ShapeCoreOperator


class SHAPECORE_OT_add_sample_scene(ShapeCoreOperator):
    bl_idname = "shapecore.add_sample_scene"
    bl_label = "Add Sample Scene"
    bl_description = (
        "Open a new scene with a finished cat, a bare one in another pose, a rigged person and "
        "more to try things on. Your own scene stays as it is"
    )

    def run(self, context: Context) -> Report:
        from ..scene.sample_scene import add_samples

        window = context.window or context.window_manager.windows[0]
        window.scene = bpy.data.scenes.new("Sample Creatures")
        with context.temp_override(window=window):
            source, target = add_samples(context)
        if context.area and context.area.type == "VIEW_3D":
            view = context.area.spaces.active.region_3d
            size = max(source.dimensions[:])
            view.view_perspective = "ORTHO"
            view.view_rotation = Euler((math.radians(85), 0, 0)).to_quaternion()
            # Off centre, since the sidebar covers the right of the view.
            view.view_location = 0.65 * size, 0, 0.55 * size
            view.view_distance = 3.5 * size
        self.say("Opened a new scene. Press Transfer to give the bare cat all that the other has")
        return {"scene": window.scene.name, "source": source.name, "target": target.name}

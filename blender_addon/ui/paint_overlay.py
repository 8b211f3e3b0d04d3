"""Draws colours over objects in the 3D view, where their meshes must not hold them."""

from functools import cache
from typing import Any

import bpy
import gpu
from bpy.types import Context
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..scene.paint import overlays
from ..scene.storage import stored_data

# Of the viewing distance: how far the colours are drawn in front of the surface, to be seen.
LIFT = 2e-3
# In pixels at a UI scale of 1.
HATCH_SPACING = 14
VERTEX_SHADER = """void main() {
  vec4 seen = to_view * vec4(position, 1.0);
  place = seen.xyz;
  tone = color;
  gl_Position = to_screen * seen;
}"""
FRAGMENT_SHADER = """void main() {
  float facing = abs(normalize(cross(dFdx(place), dFdy(place))).z);
  vec3 lit = pow(tone.rgb, vec3(2.2)) * (0.25 + 0.6 * facing);
  // Doubt is hatched in red, the wider the greater, so that the colours show between the lines.
  float across = abs(fract((gl_FragCoord.x + gl_FragCoord.y) / HATCH_SPACING) - 0.5);
  float width = 0.17 * smoothstep(0.25, 0.8, tone.a);
  vec3 line = across < 0.6 * width ? vec3(0.9, 0.01, 0.01) : vec3(0.05, 0.0, 0.0);
  pixel = vec4(width > 0.04 && across < width ? line : lit, 1.0);
}"""

# By the object's session_uid, with the summary of the record that the batch was made from.
_batches: dict[int, tuple[str, Any]] = {}
_handles: list[Any] = []


def _forget_moved(_scene: Any, depsgraph: Any) -> None:
    for update in depsgraph.updates if _batches else ():
        if update.is_updated_geometry:
            _batches.pop(update.id.original.session_uid, None)


def _forget_all(*_handler_arguments: Any) -> None:
    _batches.clear()


HANDLERS = {
    **dict.fromkeys(("depsgraph_update_post", "frame_change_post"), _forget_moved),
    **dict.fromkeys(("load_post", "undo_post", "redo_post"), _forget_all),
}


def register() -> None:
    _handles.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _forget_all()
    _shader.cache_clear()


def _draw() -> None:
    context: Any = bpy.context
    shown, view = overlays(context.scene), context.region_data
    if not shown:
        _forget_all()
        return
    if view.is_perspective:
        lift = Matrix.Scale(1 - LIFT, 4)
    else:
        lift = Matrix.Translation((0, 0, LIFT * view.view_distance))
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    for name, record in shown.items():
        member = context.view_layer.objects.get(name)
        is_seen = (
            member and member.type == "MESH" and member.visible_get(viewport=context.space_data)
        )
        if is_seen and member.mode == "OBJECT" and (batch := _batch(context, member, record)):
            _shader().bind()
            _shader().uniform_float("to_view", lift @ view.view_matrix @ member.matrix_world)
            _shader().uniform_float("to_screen", view.window_matrix)
            batch.draw(_shader())
    gpu.state.depth_mask_set(False)
    gpu.state.depth_test_set("NONE")


def _batch(context: Context, member: Any, record: str) -> Any:
    """The object's triangles as they now stand, or None if it has other vertices than it had."""
    import numpy as np

    from ..scene.arrays import read_array, read_positions

    summary = context.scene.shapecore_records[record].summary
    if _batches.get(member.session_uid, ("",))[0] != summary:
        data = member.evaluated_get(context.evaluated_depsgraph_get()).data
        colors, batch = np.frombuffer(stored_data(context.scene, record), np.uint8), None
        if len(colors) == 4 * len(data.vertices):
            content = {
                "position": read_positions(data),
                "color": colors.reshape(-1, 4) / np.float32(255),
            }
            triangles = read_array(data.loop_triangles, "vertices", np.int32, 3)
            batch = batch_for_shader(_shader(), "TRIS", content, indices=triangles)  # type: ignore[arg-type]
        _batches[member.session_uid] = summary, batch
    return _batches[member.session_uid][1]


@cache
def _shader() -> Any:
    between = gpu.types.GPUStageInterfaceInfo("shapecore_paint")  # type: ignore[call-arg]
    between.smooth("VEC3", "place")
    between.smooth("VEC4", "tone")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "to_view")
    info.push_constant("MAT4", "to_screen")
    info.define("HATCH_SPACING", f"{HATCH_SPACING * bpy.context.preferences.system.ui_scale:f}")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC4", "color")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "pixel")
    info.vertex_source(VERTEX_SHADER)
    info.fragment_source(FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)

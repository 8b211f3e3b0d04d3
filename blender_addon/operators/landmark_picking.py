"""Placing landmarks by clicking the surface."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object, Region
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from ..scene.choice import Holder, shown_pair
from ..scene.landmark_names import names_on, unused_name


class SHAPECORE_OT_pick_landmarks(bpy.types.Operator):
    """Each click runs Add Landmark, and so is an undo step of its own."""

    bl_idname = "shapecore.pick_landmarks"
    bl_label = "Click Landmarks"
    bl_description = (
        "Click a place on one object, then the same place on the other, for as many pairs as "
        "you like. Right-click or press Esc to finish"
    )

    name: StringProperty(
        name="Name",
        description="Put just this landmark where you click next, on any object",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("It needs a 3D view. Scripts use Add Landmark")
        return context.area is not None and context.area.type == "VIEW_3D"

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        if properties.name:
            return "Click where this landmark should be, on this object or on another"
        return cls.bl_description

    def invoke(self, context: Context, event: Event) -> set[str]:
        if context.mode.startswith("EDIT") or context.mode == "SCULPT":
            bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="OBJECT")
        self._current = self.name
        self._hint(context, f"Click where '{self.name}' belongs" if self.name else "Click a place")
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        is_press = event.value == "PRESS"
        if is_press and event.type in ("ESC", "RIGHTMOUSE", "RET", "NUMPAD_ENTER"):
            return self._finish(context)
        is_click = is_press and event.type == "LEFTMOUSE" and not event.alt
        region = _view_under(context, event) if is_click else None
        if context.area is None or context.mode.startswith("EDIT") or (is_click and not region):
            return self._finish(context) | {"PASS_THROUGH"}
        if region is None:
            return {"PASS_THROUGH"}
        hit = _vertex_under(context, region, (event.mouse_x - region.x, event.mouse_y - region.y))
        if hit and self._place(context, *hit) and self.name:
            return self._finish(context)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window.cursor_modal_restore()
        if context.area:
            context.area.header_text_set(None)

    def _finish(self, context: Context) -> set[str]:
        self.cancel(context)
        return {"FINISHED"}

    def _place(self, context: Context, member: Object, vertex: int) -> bool:
        is_first = not self.name and (
            not self._current or self._current in names_on(context, _same_shape(context, member))
        )
        if is_first:
            self._current = unused_name(context)
        try:
            bpy.ops.shapecore.add_landmark(
                "EXEC_DEFAULT",
                True,
                object=member.name,
                name=self._current,
                vertex=vertex,
                after_modifiers=True,
            )
        except RuntimeError as problem:
            self.report({"WARNING"}, str(problem).removeprefix("Error: "))
            return False
        partner = f"Click the same place as '{self._current}' on the other object"
        self._hint(context, partner if is_first else "Click the next place")
        return True

    def _hint(self, context: Context, text: str) -> None:
        context.area.header_text_set(f"{text}.   Esc or right-click: finish")
        context.area.tag_redraw()


def _view_under(context: Context, event: Event) -> Region | None:
    """The 3D view under the pointer, unless a sidebar or a header covers it there."""
    under = [
        region
        for area in context.window.screen.areas
        if area.type == "VIEW_3D"
        for region in area.regions
        if 0 <= event.mouse_x - region.x < region.width
        and 0 <= event.mouse_y - region.y < region.height
    ]
    return under[0] if [region.type for region in under] == ["WINDOW"] else None


def _vertex_under(
    context: Context, region: Region, pixel: tuple[int, int]
) -> tuple[Object, int] | None:
    """The nearest visible mesh at that pixel, and its evaluated vertex nearest to the hit."""
    origin = region_2d_to_origin_3d(region, region.data, pixel)
    direction = region_2d_to_vector_3d(region, region.data, pixel)
    depsgraph, hits = context.evaluated_depsgraph_get(), []
    space: Any = context.space_data
    for member in context.visible_objects:
        if member.type != "MESH" or not member.visible_get(viewport=space):
            continue
        result, inverse = member.evaluated_get(depsgraph), member.matrix_world.inverted_safe()
        if not result.data.polygons:
            continue
        is_hit, place, _, face = result.ray_cast(inverse @ origin, inverse.to_3x3() @ direction)
        if is_hit:
            depth = (member.matrix_world @ place - origin).length
            hits.append((depth, member, _nearest_corner(result.data, face, place)))
    return min(hits, key=lambda hit: hit[0])[1:] if hits else None


def _nearest_corner(data: Any, face: int, place: Vector) -> int:
    return min(data.polygons[face].vertices, key=lambda at: (data.vertices[at].co - place).length)


def _same_shape(context: Context, member: Object) -> list[Object]:
    """The meshes of the source or target that `member` is a part of, or else itself."""
    source, targets = shown_pair(context)
    for holder in filter(None, (source, *targets)):
        if member in (members := _members(holder)):
            return [other for other in members if other.type == "MESH"]
    return [member]


def _members(holder: Holder) -> list[Object]:
    if isinstance(holder, Object):
        return [holder] if holder.type == "MESH" else list(holder.children_recursive)
    return list(holder.all_objects)

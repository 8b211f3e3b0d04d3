"""Click Pairs: placing, dragging and removing landmarks with the mouse."""

import bpy
from bpy.props import BoolProperty, PointerProperty
from bpy.types import Context, Event, Object, Region
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from shapecore import ShapeCoreError

from ..scene import pointing
from ..scene.choice import Holder, remember_pair, shown_pair
from ..scene.glance import meshes_in
from ..scene.landmark_dots import dots_of, is_facing
from ..scene.landmark_names import highlight, names_on
from ..scene.landmarks import remove_landmarks
from . import messages
from .base import redraw
from .landmark_following import FollowingOperator

# In pixels at a UI scale of 1: how near a press takes hold of a dot, and how far a drag goes.
GRAB_RADIUS, LEAST_DRAG = 9, 3
KEYS = "Drag a dot to move it.   X: remove it.   Esc: finish"


class ShapeCoreClicking(bpy.types.PropertyGroup):
    mirror: BoolProperty(
        name="Mirror Twins",
        description="With each click, also place the landmark's twin on the other side",
        default=True,
    )
    snap: BoolProperty(
        name="Snap to Vertices", description="Put a landmark on the vertex nearest to the click"
    )


PROPERTIES = {(bpy.types.Scene, "shapecore_clicking"): PointerProperty(type=ShapeCoreClicking)}


class SHAPECORE_OT_pick_landmarks(FollowingOperator):
    """Each click is an undo step of its own. After Esc it stays until the match has caught up."""

    bl_idname = "shapecore.pick_landmarks"
    bl_label = "Click Pairs"
    bl_description = (
        "Correct the match: click a place on one shape, then the same place on the other. "
        "The colors follow. Right-click or press Esc to finish"
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("It needs a 3D view. Scripts use Add Landmark")
        return context.area is not None and context.area.type == "VIEW_3D"

    def execute(self, context: Context) -> set[str]:
        return self.start(context)

    def start(self, context: Context) -> set[str]:
        if context.mode.startswith("EDIT") or context.mode == "SCULPT":
            bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="OBJECT")
        source, targets = shown_pair(context)
        self._is_clicking, self._has_undone, self._hinted = True, False, ""
        self._held: tuple[Holder, str, Vector | None] | None = None  # and where its dot was pressed
        context.scene.shapecore_show_landmarks = True
        if source and targets:
            remember_pair(context, source, targets[0])
        self.begin_following(context, [source, *targets] if source and targets else [])
        self._hint(context)
        context.window.cursor_modal_set("CROSSHAIR")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if not self._is_clicking:
            return self._wait(context, event)
        if context.area is None or context.mode.startswith("EDIT"):
            return self._finish(context, passing=True)
        try:
            return self._respond(context, event)
        except ShapeCoreError as problem:
            self._let_go()
            self.refuse(problem)
            return self._finish(context)

    def cancel(self, context: Context) -> None:
        self._leave_view(context)
        super().cancel(context)

    def _respond(self, context: Context, event: Event) -> set[str]:
        if self._has_undone:
            self._has_undone = False
            self.follow(context, is_lost=True)
            self._hint(context)
        is_press, region = event.value == "PRESS", _view_under(context, event)
        if event.type == "TIMER":
            if self.is_working:
                super().modal(context, event)
                self._hint(context)
            return {"PASS_THROUGH"}
        if is_press and event.type in ("ESC", "RIGHTMOUSE", "RET", "NUMPAD_ENTER"):
            return self._finish(context)
        if self._held:
            self._drag(context, event, region)
            return {"RUNNING_MODAL"}
        if is_press and event.type == "LEFTMOUSE" and not event.alt:
            if region is None:
                return self._finish(context, passing=True)
            self._take_hold(context, region, pixel := _pixel(region, event))
            # A click beside all meshes may be meant for the navigation buttons.
            is_ours = self._held or pointing.hit_at(context, region, pixel, context.visible_objects)
            return {"RUNNING_MODAL" if is_ours else "PASS_THROUGH"}
        if is_press and event.type in ("X", "DEL") and region:
            if dot := self._dot_at(context, region, _pixel(region, event)):
                holders = self.holders() or [dot[0]]
                remove_landmarks([one for own in holders for one in meshes_in(own)], {dot[1]})
                self._changed(context, "Remove Landmark")
            return {"RUNNING_MODAL"}  # Blender's own X would delete the objects
        self._has_undone = is_press and event.type == "Z" and (event.ctrl or event.oskey)
        return {"PASS_THROUGH"}

    def _take_hold(self, context: Context, region: Region, pixel: Vector) -> None:
        if dot := self._dot_at(context, region, pixel):
            self._held = *dot, pixel
        elif hit := pointing.hit_at(context, region, pixel, owners := self._owners(context)):
            holder = owners[hit.member]
            name = self._clicks.next_name(context, holder)
            self._held = holder, name, None
            pointing.dragged[hit.member.name, name] = hit.place
        region.tag_redraw()

    def _drag(self, context: Context, event: Event, region: Region | None) -> None:
        assert self._held
        holder, name, start = self._held
        if event.type == "MOUSEMOVE" and region:
            pixel, scale = _pixel(region, event), context.preferences.system.ui_scale
            has_moved = pointing.dragged or not start or (pixel - start).length > LEAST_DRAG * scale
            if has_moved and (hit := pointing.hit_at(context, region, pixel, meshes_in(holder))):
                pointing.dragged.clear()
                pointing.dragged[hit.member.name, name] = hit.place
                region.tag_redraw()
        elif event.type == "LEFTMOUSE" and event.value == "RELEASE":
            place = next(iter(pointing.dragged.values()), None)
            self._let_go()
            if place is not None:
                self._clicks.place(context, holder, name, place)
                self._changed(context, "Place Landmark")
            else:  # a click on a dot chooses it, so that the next click gives it a partner
                self._clicks.current = name
                highlight(self._owners(context), name)
                self._hint(context)

    def _let_go(self) -> None:
        self._held = None
        pointing.dragged.clear()

    def _changed(self, context: Context, undo_name: str) -> None:
        self.follow(context)
        bpy.ops.ed.undo_push(message=undo_name)
        self._hint(context)
        redraw(context, ("UI", "WINDOW"))

    def _owners(self, context: Context) -> dict[Object, Holder]:
        """What may be clicked, with the shape that it is part of. Without a pair, any mesh."""
        holders = self.holders() or [one for one in context.visible_objects if one.type == "MESH"]
        return {member: holder for holder in holders for member in meshes_in(holder)}

    def _dot_at(self, context: Context, region: Region, pixel: Vector) -> tuple[Holder, str] | None:
        near = []
        for member, holder in self._owners(context).items():
            for name, dot in dots_of(context, member).items():
                at = location_3d_to_region_2d(
                    region, region.data, member.matrix_world @ dot.position
                )
                if at and member.visible_get() and is_facing(member, dot, region, at):
                    near.append(((at - pixel).length, holder, name))
        gap, holder, name = min(near, key=lambda one: one[0], default=(float("inf"), None, ""))
        return (holder, name) if gap < GRAB_RADIUS * context.preferences.system.ui_scale else None

    def _hint(self, context: Context) -> None:
        name, holders = self._clicks.current, self.holders()
        lacking = [one for one in holders if name not in names_on(context, meshes_in(one))]
        if 0 < len(lacking) < len(holders):
            text = f"Click the same place on '{lacking[0].name}'"
        else:
            text = "Click a place on one shape, then on the other"
        if self._clicks.is_in_dispute:
            text = f"The twin of '{name}' is unclear. Click that pair yourself"
        if lopsided := [one for one, finder in self._clicks.finders.items() if not finder.trusted]:
            text += f" (no twins on '{lopsided[0]}': its sides differ)"
        if text != self._hinted:
            self._hinted = text
            context.area.header_text_set(f"{text}.   {KEYS}")

    def _finish(self, context: Context, passing: bool = False) -> set[str]:
        """With `passing`, Blender goes on to handle the event."""
        self._leave_view(context)
        count = max(map(len, (self._followed or {}).values()), default=0)
        if count and not messages.last:
            self.say(f"The match follows {messages.plural(count, 'pair')} of landmarks")
        redraw(context, ("UI", "WINDOW"))
        self._is_clicking = False
        if self.is_working:
            return {"PASS_THROUGH" if passing else "RUNNING_MODAL"}
        return {"FINISHED", "PASS_THROUGH"} if passing else {"FINISHED"}

    def _wait(self, context: Context, event: Event) -> set[str]:
        if not self.is_working:
            return {"FINISHED", "PASS_THROUGH"}
        status = super().modal(context, event)
        if "FINISHED" in status:
            bpy.ops.ed.undo_push(message="Match")
        return status

    def _leave_view(self, context: Context) -> None:
        self._let_go()
        context.window.cursor_modal_restore()
        if context.area:
            context.area.header_text_set(None)


def _pixel(region: Region, event: Event) -> Vector:
    return Vector((event.mouse_x - region.x, event.mouse_y - region.y))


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

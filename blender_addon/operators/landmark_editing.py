"""Adding, renaming and removing landmarks. Adding a name again moves it."""

from collections.abc import Sized
from typing import TYPE_CHECKING

from bpy.props import BoolProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object

from shapecore import LandmarkError

from ..scene.choice import Holder, holder_named, mesh_objects
from ..scene.evaluation import object_mode
from ..scene.landmark_dots import marked_objects
from ..scene.landmark_names import (
    active_landmark,
    highlight,
    names_on,
    rename_landmark,
    unused_name,
)
from ..scene.landmark_tags import Spot, write_spots
from ..scene.landmarks import place_landmarks, remove_landmarks, require_editable
from .base import Report, ShapeCoreOperator
from .messages import plural

if TYPE_CHECKING:
    from ..scene.shapes import Shape


class ObjectOperator(ShapeCoreOperator):
    """An operator on one shape."""

    object: StringProperty(
        name="Object",
        description="Name of a mesh, an armature or a collection. If empty, the active object",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.view_layer.objects.active else "Select a mesh"

    def holder(self, context: Context) -> Holder:
        holder = holder_named(self.object) if self.object else context.view_layer.objects.active
        if holder is None:
            raise LandmarkError("Select a mesh, or give its name.")
        return holder

    def editable_shape(self, context: Context) -> "Shape":
        from ..scene.shapes import read_shape

        shape = read_shape(context, self.holder(context))
        require_editable(part.object for part in shape.parts)
        return shape


class LandmarkOperator(ObjectOperator):
    """An operator on one landmark that a shape has."""

    name: StringProperty(
        name="Name",
        description="The landmark. If empty, the one highlighted in the list",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        is_chosen = active_landmark(context, context.view_layer.objects.active)
        return None if is_chosen else "Choose a landmark in the list"

    def landmark(self, context: Context) -> str:
        holder = self.holder(context)
        members = mesh_objects(holder)
        name = self.name or active_landmark(context, members[0])
        if name not in names_on(context, members):
            raise LandmarkError(f"'{holder.name}' has no landmark '{name}'. Choose one it has.")
        return name


class SHAPECORE_OT_add_landmark(ObjectOperator):
    bl_idname = "shapecore.add_landmark"
    bl_label = "Add Landmark"
    bl_description = (
        "Put a landmark on the selected vertex of each mesh in Edit Mode. "
        "Landmarks with the same name correspond"
    )
    needs_object_mode = False  # it must first see which objects are being edited

    name: StringProperty(
        name="Name",
        description="One that the mesh has already is moved. If empty, the name that awaits a "
        "partner on another object, or else a new one",
        options={"SKIP_SAVE"},
    )
    vertex: IntProperty(
        name="Vertex",
        description="Its number in Edit Mode. If -1, the selected one",
        default=-1,
        options={"SKIP_SAVE"},
    )
    after_modifiers: BoolProperty(
        name="After Modifiers",
        description="The number counts the vertices that the modifiers give",
        options={"SKIP_SAVE"},
    )
    location: FloatVectorProperty(
        name="Location",
        description="Instead of a vertex: the point of the surface nearest to this, in the world",
        subtype="XYZ",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        meshes = [member.data for member in context.objects_in_mode if member.type == "MESH"]
        is_ready = any(data.is_editmode and data.total_vert_sel == 1 for data in meshes)
        return None if is_ready else "Select one vertex in Edit Mode"

    def run(self, context: Context) -> Report:
        edited = [] if self.object else list(context.objects_in_mode)
        with object_mode(context):
            return self._add(context, self.holder(context), edited)

    def _add(self, context: Context, holder: Holder, edited: list[Object]) -> Report:
        members = mesh_objects(holder)
        if members != [holder]:
            raise LandmarkError(f"'{holder.name}' is not a mesh. Choose one of its meshes.")
        name = self.name.strip() or _next_name(context, members)
        if self.properties.is_property_set("location"):
            import numpy as np

            from shapecore.addon_api import closest_landmark

            shape = self.editable_shape(context)
            place_landmarks(shape, {name: closest_landmark(shape.mesh, np.array(self.location))})
        elif self.after_modifiers:
            shape = self.editable_shape(context)
            place_landmarks(shape, {name: _checked(self.vertex, shape.mesh.vertices, holder)})
        else:
            vertices = self._base_vertices(members[0], edited)
            require_editable(members := list(vertices))
            for member, vertex in vertices.items():
                write_spots(member.data, {name: Spot(vertex)})
        highlight(members, name)
        self.say(f"Placed '{name}'")
        return {"name": name}

    def _base_vertices(self, chosen: Object, edited: list[Object]) -> dict[Object, int]:
        if self.vertex != -1:
            return {chosen: _checked(self.vertex, chosen.data.vertices, chosen)}
        selections = {member: _selected_vertices(member) for member in (chosen, *edited)}
        vertices = {member: found[0] for member, found in selections.items() if len(found) == 1}
        if not vertices or max(map(len, selections.values())) > 1:
            raise LandmarkError("Select just one vertex, in Edit Mode.")
        return vertices


class SHAPECORE_OT_rename_landmark(LandmarkOperator):
    bl_idname = "shapecore.rename_landmark"
    bl_label = "Rename Landmark"
    bl_description = "Give the landmark another name. End it in .L or .R to say its side"
    bl_property = "new_name"
    needs_object_mode = False

    new_name: StringProperty(name="New Name", options={"SKIP_SAVE"})
    everywhere: BoolProperty(
        name="On All Objects",
        description="Rename its partners on other objects too, so that they still correspond",
        default=True,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        self.new_name = active_landmark(context, context.view_layer.objects.active)
        return set(context.window_manager.invoke_props_dialog(self))

    def run(self, context: Context) -> Report:
        name, members = self.landmark(context), mesh_objects(self.holder(context))
        require_editable(members)
        others = marked_objects(context) if self.everywhere else []
        rename_landmark(context, members + others, name, self.new_name)
        self.say(f"Renamed '{name}' to '{self.new_name}'")
        return {"name": self.new_name}


class SHAPECORE_OT_remove_landmark(LandmarkOperator):
    bl_idname = "shapecore.remove_landmark"
    bl_label = "Remove Landmark"
    bl_description = "Remove the landmark from this object"

    def run(self, context: Context) -> Report:
        name = self.landmark(context)
        remove_landmarks(mesh_objects(self.holder(context)), {name})
        self.say(f"Removed '{name}'")
        return {"removed": [name]}


class SHAPECORE_OT_clear_landmarks(ObjectOperator):
    bl_idname = "shapecore.clear_landmarks"
    bl_label = "Remove All Landmarks"
    bl_description = "Remove every landmark from this object"

    def run(self, context: Context) -> Report:
        members = mesh_objects(self.holder(context))
        remove_landmarks(members, names := names_on(context, members))
        self.say(f"Removed {plural(len(names), 'landmark')}")
        return {"removed": sorted(names)}


def _next_name(context: Context, members: list[Object]) -> str:
    """The only name that other objects have and these lack, so that pairs come by turns."""
    awaiting = names_on(context, marked_objects(context)) - names_on(context, members)
    return awaiting.pop() if len(awaiting) == 1 else unused_name(context)


def _checked(vertex: int, vertices: Sized, owner: Holder) -> int:
    if not 0 <= vertex < len(vertices):
        cure = f"Give one from 0 to {len(vertices) - 1}" if len(vertices) else "It is empty"
        raise LandmarkError(f"'{owner.name}' has no vertex {vertex}. {cure}.")
    return vertex


def _selected_vertices(member: Object) -> list[int]:
    from ..scene.arrays import read_array

    return read_array(member.data.vertices, "select", bool).nonzero()[0].tolist()

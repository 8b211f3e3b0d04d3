"""The Landmarks panel."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.props import (
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Object, UILayout

from shapecore import LandmarkError

from ..scene.choice import shown_pair
from ..scene.landmark_dots import dots_of, marked_objects
from ..scene.landmark_names import active_landmark, rename_landmark
from .landmark_overlay import landmark_color
from .sidebar import Order, SidebarPanel, button, paragraph


def _rename_everywhere(entry: Any, new_name: str) -> None:
    # A text field has no way to complain, so a name that cannot be used springs back.
    with suppress(LandmarkError):
        rename_landmark(bpy.context, marked_objects(bpy.context), entry.name, new_name.strip())


class Tagged:
    tag: IntProperty()
    vertex: IntProperty()  # these two are as it was last placed
    place: FloatVectorProperty(subtype="XYZ")
    copy_number: IntProperty(min=0)


class ShapeCoreLandmarkCorner(Tagged, bpy.types.PropertyGroup):
    weight: FloatProperty()


class ShapeCoreLandmark(Tagged, bpy.types.PropertyGroup):
    """One entry of a mesh's list, which scene/landmark_tags.py explains."""

    corners: CollectionProperty(type=ShapeCoreLandmarkCorner)
    label: StringProperty(
        name="Name",
        description="Equal names correspond, so its partners on other objects are renamed too",
        get=lambda entry: entry.name,
        set=_rename_everywhere,
    )


PROPERTIES = {
    (bpy.types.Mesh, "shapecore_landmarks"): CollectionProperty(type=ShapeCoreLandmark),
    (bpy.types.Mesh, "shapecore_landmark_index"): IntProperty(name="Landmark"),
    (bpy.types.Mesh, "shapecore_landmark_version"): IntProperty(),
}


class SHAPECORE_UL_landmarks(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: Any,
        entry: Any,
        _icon: int,
        _owner: Any,
        _field: str,
    ) -> None:
        row = layout.row(align=True)
        row.template_node_socket(color=(*landmark_color(entry.name), 1))
        row.prop(entry, "label", text="", emboss=False)
        partner = _partner(context)
        if partner and entry.name not in dots_of(context, partner):
            row.label(icon="UNLINKED")

    def filter_items(self, context: Context, data: Any, field: str) -> tuple[list[int], list[int]]:
        entries, present = getattr(data, field), dots_of(context, context.view_layer.objects.active)
        wanted = self.filter_name.lower().strip("*")
        shown = [entry.name in present and wanted in entry.name.lower() for entry in entries]
        by_name: Any = (
            bpy.types.UI_UL_list.sort_items_by_name(entries) if self.use_filter_sort_alpha else []
        )
        return [self.bitflag_filter_item * flag for flag in shown], by_name


class SHAPECORE_MT_landmarks(bpy.types.Menu):
    bl_label = "More"

    def draw(self, context: Context) -> None:
        layout, name = self.layout, active_landmark(context, context.view_layer.objects.active)
        layout.operator_context = "INVOKE_DEFAULT"
        if name:
            button(
                layout, "shapecore.mirror_landmarks", text="Mirror This One", icon="MOD_MIRROR"
            ).name = name
        button(layout, "shapecore.rename_landmark", text="Rename...")
        button(layout, "shapecore.clear_landmarks", text="Remove All", icon="X")
        layout.separator()
        button(layout, "shapecore.import_landmarks", text="Import Table...", icon="IMPORT")
        button(layout, "shapecore.export_landmarks", text="Export Table...", icon="EXPORT")


class SHAPECORE_PT_landmarks(SidebarPanel):
    bl_label = "Landmarks"
    bl_order = Order.LANDMARKS
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, member = self.layout, context.view_layer.objects.active
        column = layout.column(align=True)
        for name in ("mirror", "snap"):
            column.prop(context.scene.shapecore_clicking, name)
        if member is not None and member.type == "MESH":
            _draw_list(layout, context, member)
        else:
            paragraph(layout, "Select a mesh to see its landmarks.", "INFO")
        row = layout.row(align=True)
        button(row, "shapecore.suggest_landmarks", text="Suggest")
        button(row, "shapecore.mirror_landmarks", text="Mirror")
        button(layout, "shapecore.carry_landmarks", text="Carry to Target")
        row = layout.row(align=True)
        row.prop(context.scene, "shapecore_show_landmarks")
        row.prop(context.scene, "shapecore_show_landmark_names")


def _draw_list(layout: UILayout, context: Context, member: Object) -> None:
    data, name = member.data, active_landmark(context, member)
    layout.label(text=member.name, icon="OBJECT_DATA", translate=False)
    row = layout.row()
    row.template_list(
        SHAPECORE_UL_landmarks.__name__,
        "",
        data,
        "shapecore_landmarks",
        data,
        "shapecore_landmark_index",
        rows=5,
    )
    side = row.column(align=True)
    button(side, "shapecore.add_landmark", text="", icon="ADD")
    button(side, "shapecore.remove_landmark", text="", icon="REMOVE")
    side.separator()
    side.menu(SHAPECORE_MT_landmarks.__name__, text="", icon="DOWNARROW_HLT")
    if name and data.is_editmode:
        button(layout, "shapecore.add_landmark", text="Move to Vertex").name = name
    elif not all(shown_pair(context)):  # with a pair, the main panel has this button
        button(layout, "shapecore.pick_landmarks", icon="RESTRICT_SELECT_OFF")


def _partner(context: Context) -> Object | None:
    """The mesh that the active one is to be matched with, if there is just one."""
    source, targets = shown_pair(context)
    others = [
        holder for holder in (source, *targets) if holder != context.view_layer.objects.active
    ]
    other = others[0] if len(others) == 1 else None
    return other if isinstance(other, Object) and other.type == "MESH" else None

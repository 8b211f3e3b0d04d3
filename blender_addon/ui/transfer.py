"""The options of the jobs, folded away under the main panel."""

from bpy.types import Context

from ..operators.transfer_shape import MODES
from ..scene.choice import shown_pair
from ..scene.glance import armature_in, has_textures
from .sidebar import Order, SidebarPanel, button


class SHAPECORE_PT_options(SidebarPanel):
    bl_label = "Options"
    bl_order = Order.OPTIONS
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        return all(shown_pair(context))

    def draw(self, context: Context) -> None:
        layout, settings = self.layout.column(), context.scene.shapecore_transfer
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(settings, "placement")
        layout.prop(settings, "method")


class FoldedPanel(SidebarPanel):
    bl_parent_id = "SHAPECORE_PT_options"
    bl_options = {"DEFAULT_CLOSED"}


class SHAPECORE_PT_transfer_options(FoldedPanel):
    bl_label = "Transfer"

    def draw(self, context: Context) -> None:
        settings, layout = context.scene.shapecore_transfer, self.layout
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for kind in ("vertex_groups", "shape_keys", "uvs", "materials", "colors", "attributes"):
            grid.prop(settings, kind, toggle=True)

        groups = layout.column(align=True)
        groups.active = settings.vertex_groups
        groups.row(align=True).prop(settings, "groups", expand=True)
        if settings.groups == "CHOSEN":
            groups.prop(settings, "chosen_groups", text="", placeholder="hand.L, thumb*")
        groups.prop(settings, "limit")

        switches = layout.column(align=True)
        switches.prop(settings, "bind")
        bend = switches.row()
        bend.active = settings.bind
        bend.prop(settings, "bend")
        drivers = switches.column(align=True)
        drivers.active = settings.shape_keys
        drivers.prop(settings, "keyframes", text="Shape Key Keyframes")
        drivers.prop(settings, "drivers", text="Shape Key Drivers")
        for name in ("replace", "fill_doubtful", "only_selected"):
            switches.prop(settings, name)

        layout.prop(settings, "mix")
        target = next(iter(shown_pair(context)[1]), None)
        if getattr(target, "type", None) == "MESH":
            layout.prop_search(settings, "mask", target, "vertex_groups")
        else:
            layout.prop(settings, "mask", icon="GROUP_VERTEX")


class SHAPECORE_PT_rig_options(FoldedPanel):
    bl_label = "Rig"

    @classmethod
    def poll(cls, context: Context) -> bool:
        source, _ = shown_pair(context)
        return source is not None and armature_in(source) is not None

    def draw(self, context: Context) -> None:
        self.layout.prop(context.scene.shapecore_transfer, "actions")


class SHAPECORE_PT_refit_options(FoldedPanel):
    bl_label = "Refit"

    def draw(self, context: Context) -> None:
        self.layout.prop(context.scene.shapecore_transfer, "garments", placeholder="All it wears")


class SHAPECORE_PT_transfer_shape(FoldedPanel):
    bl_label = "Wrap"

    def draw(self, context: Context) -> None:
        self.layout.row().prop(context.scene.shapecore_transfer, "result", expand=True)
        self.layout.prop(context.scene.shapecore_transfer, "hold", icon="GROUP_VERTEX")
        for mode, label, _ in MODES[1:]:
            button(self.layout, "shapecore.transfer_shape", text=label).mode = mode


class SHAPECORE_PT_motion(FoldedPanel):
    bl_label = "Motion"

    def draw(self, context: Context) -> None:
        self.layout.prop(context.scene.shapecore_transfer, "cache")
        button(self.layout, "shapecore.track_sequence")


class SHAPECORE_PT_textures(FoldedPanel):
    bl_label = "Bake Textures"

    @classmethod
    def poll(cls, context: Context) -> bool:
        source, _ = shown_pair(context)
        return source is not None and has_textures(source)

    def draw(self, context: Context) -> None:
        for name in ("texture_size", "replace"):
            self.layout.prop(context.scene.shapecore_transfer, name)

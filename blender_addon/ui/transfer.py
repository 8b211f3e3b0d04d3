"""The options of Transfer, and the other kinds of transfer, folded away under Match."""

from bpy.types import Context

from ..operators.transfer_shape import MODES
from ..scene.choice import shown_pair
from .sidebar import SidebarPanel, button


class FoldedPanel(SidebarPanel):
    bl_parent_id = "SHAPECORE_PT_match"
    bl_options = {"DEFAULT_CLOSED"}


class SHAPECORE_PT_transfer_options(FoldedPanel):
    bl_label = "Transfer Options"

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
        drivers = switches.row()
        drivers.active = settings.shape_keys
        drivers.prop(settings, "drivers", text="Shape Key Drivers")
        for name in ("replace", "fill_doubtful", "only_selected"):
            switches.prop(settings, name)

        layout.prop(settings, "mix")
        target = next(iter(shown_pair(context)[1]), None)
        if getattr(target, "type", None) == "MESH":
            layout.prop_search(settings, "mask", target, "vertex_groups")
        else:
            layout.prop(settings, "mask", icon="GROUP_VERTEX")


class SHAPECORE_PT_transfer_shape(FoldedPanel):
    bl_label = "Transfer Shape"

    def draw(self, context: Context) -> None:
        self.layout.row().prop(context.scene.shapecore_transfer, "result", expand=True)
        self.layout.prop(context.scene.shapecore_transfer, "hold", icon="GROUP_VERTEX")
        for mode, label, _ in MODES:
            button(self.layout, "shapecore.transfer_shape", text=label).mode = mode


class SHAPECORE_PT_textures(FoldedPanel):
    bl_label = "Textures"

    def draw(self, context: Context) -> None:
        for name in ("texture_size", "replace"):
            self.layout.prop(context.scene.shapecore_transfer, name)
        button(self.layout, "shapecore.bake_textures")

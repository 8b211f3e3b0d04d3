"""The Find Similar panel, and the panel under Train that teaches it."""

from pathlib import PurePath
from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..operators.index_folder import assets_index
from ..scene.hits import last_search
from ..scene.paint import is_showing_paint
from ..scene.retrieval_model import RECORD
from ..scene.storage import stored_summary
from ..scene.thumbnails import thumbnail_icon
from .sidebar import Order, SidebarPanel, button, paragraph

THUMBNAIL_ROWS = 2.4


class SHAPECORE_UL_hits(bpy.types.UIList):
    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        search: Any,
        hit: Any,
        _icon: int,
        _owner: Any,
        _field: str,
    ) -> None:
        row = layout.row()
        if icon := thumbnail_icon(hit.name):
            row.template_icon(icon, scale=THUMBNAIL_ROWS)
        # A path would lose its end, which says the most.
        name, file = hit.item.partition("/")[2], PurePath(hit.path).name
        column = row.column(align=True)
        line = column.split(factor=0.72)
        line.label(text=name or file or hit.name, translate=False)
        line.alignment = "RIGHT"
        line.label(text=f"{hit.similarity:.0%}")
        if hit.path:
            (below := column.row()).active = False
            below.label(text=file if name else PurePath(hit.path).parent.name, translate=False)


class SHAPECORE_PT_find_similar(SidebarPanel):
    bl_label = "Find Similar"
    bl_order = Order.FIND_SIMILAR
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.shapecore_search
        layout.grid_flow(row_major=True, columns=2, align=True).prop(settings, "scope", expand=True)
        if settings.scope == "COLLECTION":
            layout.prop(settings, "collection", text="")
        elif settings.scope == "INDEX":
            layout.prop(settings, "index", text="", placeholder="Index file")
            button(layout, "shapecore.index_folder", text="Index a Folder...", icon="NEWFOLDER")
        elif settings.scope == "ASSETS":
            button(layout, "shapecore.index_assets", icon="ASSET_MANAGER")
        if RECORD in context.scene.shapecore_records:
            layout.prop(settings, "use_model")
        row = layout.row()
        row.scale_y = 1.4
        find = button(row, "shapecore.find_similar", icon="VIEWZOOM")
        find.collection = _chosen_collection(settings)
        find.index = {"INDEX": settings.index, "ASSETS": str(assets_index())}.get(
            settings.scope, ""
        )
        if last_search(context).hits:
            _draw_hits(layout, context)


class SHAPECORE_PT_look_alikes(SidebarPanel):
    bl_label = "Sort into Collections"
    bl_parent_id = "SHAPECORE_PT_find_similar"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.shapecore_search
        layout.prop(settings, "similarity")
        layout.prop(settings, "move")
        sort = button(layout, "shapecore.sort_look_alikes", icon="OUTLINER_COLLECTION")
        sort.collection = _chosen_collection(settings)
        sort.similarity, sort.move = settings.similarity, settings.move


class SHAPECORE_PT_copies(SidebarPanel):
    bl_label = "True Copies"
    bl_parent_id = "SHAPECORE_PT_find_similar"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        row = self.layout.row(align=True)
        for text, icon in (("Select", "RESTRICT_SELECT_OFF"), ("Link", "LINKED")):
            copies = button(row, "shapecore.link_copies", text=text, icon=icon)
            copies.collection = _chosen_collection(context.scene.shapecore_search)
            copies.select_only = text == "Select"


class SHAPECORE_PT_train_search(SidebarPanel):
    bl_label = "Search"
    bl_parent_id = "SHAPECORE_PT_train"
    bl_order = 1

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.shapecore_search
        summary = stored_summary(context.scene, RECORD, untrained_score=float, trained_score=float)
        if summary is None:
            paragraph(layout, "Give each kind of shape a collection of its own.", "INFO")
        layout.prop(settings, "kinds", text="", placeholder="Scene Collection")
        train = button(layout, "shapecore.train_retrieval", text="Train on Collections")
        train.collection = settings.kinds.name if settings.kinds else ""
        if summary is not None:
            _draw_score(layout.box(), summary)
        row = layout.row(align=True)
        button(row, "shapecore.import_retrieval", text="Import")
        if summary is not None:
            button(row, "shapecore.export_retrieval", text="Export")
            button(row, "shapecore.remove_retrieval", text="", icon="X")


def _chosen_collection(settings: Any) -> str:
    is_chosen = settings.scope == "COLLECTION" and settings.collection
    return settings.collection.name if is_chosen else ""


def _draw_hits(layout: UILayout, context: Context) -> None:
    search, settings = last_search(context), context.scene.shapecore_search
    layout.label(text=f"Like '{search.query}':", translate=False)
    layout.template_list("SHAPECORE_UL_hits", "", search, "hits", search, "active", rows=4)
    rank = max(search.active, 0) + 1
    if search.hits[0].path:
        text = "Append Best" if rank == 1 else "Append"
        button(layout, "shapecore.import_hit", text=text, icon="APPEND_BLEND").rank = rank
    button(layout, "shapecore.replace_with_hit", icon="FILE_REFRESH").rank = rank
    if not search.hits[0].id:
        return
    row = layout.row(align=True)
    button(row, "shapecore.select_hits", text="Select").count = settings.best
    row.prop(settings, "best")
    row = layout.row(align=True)
    button(row, "shapecore.color_hits", icon="COLOR")
    if is_showing_paint(context):
        button(row, "shapecore.clear_paint", text="", icon="X")


def _draw_score(layout: UILayout, summary: dict[str, Any]) -> None:
    layout.label(text=f"{summary['shapes']} shapes of {summary['classes']} kinds", icon="CHECKMARK")
    before, after = summary["untrained_score"], summary["trained_score"]
    paragraph(
        layout, f"On shapes left out, the search scores {after:.0%}. Untrained: {before:.0%}."
    )
    if round(after, 2) < round(before, 2):
        paragraph(layout, "Training did not help. Add more shapes, or turn it off.", "ERROR")

"""The Find Similar panel, and the panel under Train that teaches it."""

from typing import Any

import bpy
from bpy.types import Context, UILayout

from ..scene.hits import last_search
from ..scene.paint import is_showing_paint
from ..scene.retrieval_model import RECORD
from ..scene.storage import stored_summary
from .progress import draw_progress
from .sidebar import Order, SidebarPanel, button, paragraph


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
        row = layout.split(factor=0.78)
        # A path would lose its end, which says the most.
        name = hit.name.rpartition("/")[2] if search.folder else hit.name
        row.label(text=name, icon="FILE_3D" if search.folder else "OBJECT_DATA", translate=False)
        row.alignment = "RIGHT"
        row.label(text=f"{hit.similarity:.0%}")


class SHAPECORE_PT_find_similar(SidebarPanel):
    bl_label = "Find Similar"
    bl_order = Order.FIND_SIMILAR

    def draw(self, context: Context) -> None:
        layout, settings = self.layout, context.scene.shapecore_search
        layout.row().prop(settings, "scope", expand=True)
        if settings.scope == "COLLECTION":
            layout.prop(settings, "collection", text="")
        elif settings.scope == "INDEX":
            layout.prop(settings, "index", text="", placeholder="Index file")
            button(layout, "shapecore.index_folder", text="Index a Folder...", icon="NEWFOLDER")
        if RECORD in context.scene.shapecore_records:
            layout.prop(settings, "use_model")
        row = layout.row()
        row.scale_y = 1.4
        find = button(row, "shapecore.find_similar", icon="VIEWZOOM")
        find.collection = _chosen_collection(settings)
        find.index = settings.index if settings.scope == "INDEX" else ""
        draw_progress(layout)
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
    layout.template_list("SHAPECORE_UL_hits", "", search, "hits", search, "active", rows=6)
    if search.folder:
        rank = max(search.active, 0) + 1
        text = "Import Best" if rank == 1 else "Import"
        button(layout, "shapecore.import_hit", text=text, icon="IMPORT").rank = rank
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

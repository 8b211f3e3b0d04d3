"""Find Similar, and what can be done with its hits."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from shapecore import MeshError, ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.choice import HOLDER_TYPES, Holder, holder_named, mesh_objects
from ..scene.hits import color_hits, last_search, objects_by_id, select_hits
from ..scene.retrieval_model import model_for_searching
from ..scene.thumbnails import keep_thumbnails
from .base import Report, ShapeCoreOperator
from .describing import collection_named, described, skipped_report
from .index_folder import assets_index
from .messages import plural

if TYPE_CHECKING:
    import numpy as np

    from shapecore import RetrievalModel
    from shapecore.addon_api import Hit

SAVED_HITS = 50
# A smaller index is read sooner than a process starts.
BRIEF_BYTES = 30_000_000


class SHAPECORE_OT_find_similar(ShapeCoreOperator):
    bl_idname = "shapecore.find_similar"
    bl_label = "Find Similar"
    bl_description = "Rank shapes by how much they look like the active one, in any pose"

    query: StringProperty(
        name="Query",
        description="Name of a mesh, an armature or a collection. If empty, the active object",
        options={"SKIP_SAVE"},
    )
    collection: StringProperty(
        name="Collection",
        description="Name of the collection to search. If empty, the whole scene",
        options={"SKIP_SAVE"},
    )
    index: StringProperty(
        name="Index",
        description="A saved index of a folder, to search instead of the scene",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )
    count: IntProperty(
        name="Count",
        description=f"How many hits to list. With 0, every object, or {SAVED_HITS} of an index",
        min=0,
        options={"SKIP_SAVE"},
    )
    select: IntProperty(
        name="Select", description="Select this many of the best", min=0, options={"SKIP_SAVE"}
    )
    color: BoolProperty(
        name="Color", description="Color the objects by similarity", options={"SKIP_SAVE"}
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        settings, active = context.scene.shapecore_search, context.view_layer.objects.active
        if not (active and active.type in HOLDER_TYPES):
            return "Click the shape to look for"
        if settings.scope == "COLLECTION" and not settings.collection:
            return "Choose the collection to search"
        if settings.scope == "ASSETS" and not assets_index().is_file():
            return "Index the asset libraries first"
        return (
            "Choose an index, or make one"
            if settings.scope == "INDEX" and not settings.index
            else None
        )

    def run(self, context: Context) -> Steps[Report]:
        query = holder_named(self.query) if self.query else context.view_layer.objects.active
        if query is None:
            raise ShapeCoreError("Click the shape to look for.")
        if self.index and (self.select or self.color):
            raise ShapeCoreError("An index holds files, which cannot be selected or colored.")
        name, query_id, model = query.name, query.session_uid, model_for_searching(context)
        others = {} if self.index else self._others(context, query)
        ids = {key: member.session_uid for key, member in others.items()}
        # A collection may have an object's name, and no object has an empty one.
        index, count = yield from described(context, {"": query} | others)
        if "" in index.skipped:
            raise MeshError(f"'{name}': {index.skipped['']}")
        description = index.descriptions[0]
        if self.index:
            hits, is_current = yield self._saved_search(description, model)
            if not is_current:
                self.say("Index the folder again, for thumbnails and better hits")
        else:
            present = objects_by_id(context)
            ranked = index.nearest(description, len(index), model)
            hits = [hit for hit in ranked if ids.get(hit.name) in present][: self.count or None]
        report = {"query": name, "hits": [hit.report() for hit in hits], "described": count}
        _list_hits(context, name, query_id, hits, ids)
        if self.select:
            report["selected"] = select_hits(context, self.select)
        if self.color:
            color_hits(context)
        return report | {"skipped": skipped_report(self, index.skipped)}

    def _others(self, context: Context, query: Holder) -> dict[str, Object]:
        from ..scene.searchable import candidates

        own = {query, *mesh_objects(query)}
        members = set(collection_named(context, self.collection).all_objects) - own
        as_characters = getattr(query, "type", None) != "MESH"
        others = {m.name_full: m for m in candidates(members, as_characters) if m not in own}
        if not others:
            raise ShapeCoreError(f"There is no other mesh here to compare '{query.name}' with.")
        return others

    def _saved_search(self, description: np.ndarray, model: RetrievalModel | None) -> Job:
        from shapecore.addon_api import search_saved

        path = Path(bpy.path.abspath(self.index))
        work = partial(search_saved, path, description, self.count or SAVED_HITS, model)
        return Job(work, is_brief=not path.is_file() or path.stat().st_size < BRIEF_BYTES)


def _list_hits(
    context: Context, query: str, query_id: int, hits: list[Hit], ids: dict[str, int]
) -> None:
    search = last_search(context)
    search.hits.clear()
    search.query, search.query_id, search.active = query, query_id, -1
    for hit in hits:
        row = search.hits.add()
        row.name, row.similarity, row.id = hit.name, hit.similarity, ids.get(hit.name, 0)
        if hit.location:
            row.path, row.item = str(hit.location.path), hit.location.item
    keep_thumbnails({hit.name: hit.thumbnail for hit in hits})


class HitsOperator(ShapeCoreOperator):
    def search(self, context: Context) -> Any:
        if not last_search(context).hits:
            raise ShapeCoreError("There are no hits yet. Run Find Similar first.")
        return last_search(context)


class SHAPECORE_OT_select_hits(HitsOperator):
    bl_idname = "shapecore.select_hits"
    bl_label = "Select Best Hits"
    bl_description = "Select the objects most like the one that was searched for"

    count: IntProperty(name="Count", description="How many to select", default=5, min=1)

    def run(self, context: Context) -> Report:
        self.search(context)
        selected = select_hits(context, self.count)
        self.say(f"Selected {plural(len(selected), 'object')}")
        return {"selected": selected}


class SHAPECORE_OT_color_hits(HitsOperator):
    bl_idname = "shapecore.color_hits"
    bl_label = "Color by Similarity"
    bl_description = "Color objects from yellow for alike, through red, to gray for unlike"

    def run(self, context: Context) -> Report:
        self.search(context)
        color_hits(context)
        return {}

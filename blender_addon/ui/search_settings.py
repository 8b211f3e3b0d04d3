"""What the Find Similar panels remember: their fields, and the last search's hits."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Collection, Context

from ..operators.look_alikes import move_property, similarity_property
from ..scene.hits import last_search, show_hit
from ..scene.thumbnails import keep_thumbnails

SCOPES = (
    ("SCENE", "Scene", "Search every mesh in the scene"),
    ("COLLECTION", "Collection", "Search the meshes in one collection"),
    ("INDEX", "Folder", "Search the saved index of a folder of mesh, .blend and FBX files"),
    ("ASSETS", "Assets", "Search the asset libraries in the preferences"),
)


class ShapeCoreSearchSettings(bpy.types.PropertyGroup):
    scope: EnumProperty(name="Search In", items=SCOPES)
    collection: PointerProperty(type=Collection, name="Collection", description="Where to search")
    index: StringProperty(
        name="Index",
        description="A file made by Index Folder, or by the command `shapecore index`",
        subtype="FILE_PATH",
    )
    best: IntProperty(name="Best", description="How many hits to select", default=5, min=1)
    similarity: similarity_property()
    move: move_property()
    kinds: PointerProperty(
        type=Collection,
        name="Kinds In",
        description="The collection whose child collections are the kinds. If empty, the scene's",
    )
    use_model: BoolProperty(
        name="Use Training",
        description="Search as the scene's model has learned to",
        default=True,
    )


class ShapeCoreHit(bpy.types.PropertyGroup):
    id: IntProperty()  # the object's session_uid, or 0 for a file
    similarity: FloatProperty()
    path: StringProperty()  # of its file
    item: StringProperty()  # its place in a .blend or FBX file


def _show_active(search: Any, context: Context) -> None:
    if 0 <= search.active < len(search.hits):
        show_hit(context, search.hits[search.active])


class ShapeCoreHits(bpy.types.PropertyGroup):
    query: StringProperty()
    query_id: IntProperty()
    hits: CollectionProperty(type=ShapeCoreHit)
    active: IntProperty(name="Hit", description="Select and frame it", update=_show_active)


def _clear_hits(*_handler_arguments: Any) -> None:
    last_search(bpy.context).hits.clear()
    keep_thumbnails({})


def unregister() -> None:
    keep_thumbnails({})


PROPERTIES = {
    (bpy.types.Scene, "shapecore_search"): PointerProperty(type=ShapeCoreSearchSettings),
    (bpy.types.WindowManager, "shapecore_hits"): PointerProperty(type=ShapeCoreHits),
}
HANDLERS = {"load_post": _clear_hits}

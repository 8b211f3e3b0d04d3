"""Index Folder."""

from functools import partial
from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event

from shapecore import FileError

from ..jobs.job import Job, Steps
from .base import Report, ShapeCoreOperator
from .describing import skipped_report

INDEX_NAME = "shapecore.index"


class SHAPECORE_OT_index_folder(ShapeCoreOperator):
    bl_idname = "shapecore.index_folder"
    bl_label = "Index Folder"
    bl_description = "Make a folder of mesh files searchable, or bring its index up to date"
    needs_object_mode = False

    directory: StringProperty(name="Folder", subtype="DIR_PATH", options={"SKIP_SAVE"})
    output: StringProperty(
        name="Index File",
        description=f"Where to keep the index. If empty, {INDEX_NAME} in the folder",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.directory:
            return self.start(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import index_folder

        if not self.directory:
            raise FileError("Give the folder's path.")
        folder = Path(bpy.path.abspath(self.directory))
        path = Path(bpy.path.abspath(self.output)) if self.output else folder / INDEX_NAME
        index, count = yield Job(partial(index_folder, folder, path))
        settings = context.scene.shapecore_search
        settings.scope, settings.index = "INDEX", str(path.absolute())
        self.report({"INFO"}, f"Indexed {len(index):,} shapes")
        report = {"index": str(path), "shapes": len(index), "described": count}
        return report | {"skipped": skipped_report(self, index)}

"""Index Folder, and Index Asset Libraries."""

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
    bl_description = "Make a folder of mesh, .blend and FBX files searchable, or update its index"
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
        if not self.directory:
            raise FileError("Give the folder's path.")
        folder = Path(bpy.path.abspath(self.directory))
        path = Path(bpy.path.abspath(self.output)) if self.output else folder / INDEX_NAME
        report = yield from _indexed(self, [folder], path, only=False)
        settings = context.scene.shapecore_search
        settings.scope, settings.index = "INDEX", str(path.absolute())
        return report


class SHAPECORE_OT_index_assets(ShapeCoreOperator):
    bl_idname = "shapecore.index_assets"
    bl_label = "Index Asset Libraries"
    bl_description = "Make the asset libraries in the preferences searchable, or update their index"
    needs_object_mode = False

    def run(self, context: Context) -> Steps[Report]:
        libraries = context.preferences.filepaths.asset_libraries
        used = (library for library in libraries if getattr(library, "enabled", True))
        folders = [Path(bpy.path.abspath(library.path)) for library in used if library.path]
        if not any(folder.is_dir() for folder in folders):
            raise FileError("There is no asset library. Add one in Preferences > File Paths.")
        report = yield from _indexed(self, folders, assets_index(), only=True)
        context.scene.shapecore_search.scope = "ASSETS"
        return report


def assets_index() -> Path:
    """It is kept with the user's own files, since a library may be shared or read-only."""
    return Path(bpy.utils.extension_path_user(__package__.rpartition(".")[0]), "assets.index")


def _indexed(
    operator: ShapeCoreOperator, folders: list[Path], path: Path, only: bool
) -> Steps[Report]:
    from shapecore.addon_api import index_folder

    work = partial(index_folder, folders, path, only=only, blender=bpy.app.binary_path)
    index, count = yield Job(work)
    operator.say(f"Indexed {len(index):,} shapes")
    report = {"index": str(path), "shapes": len(index), "described": count}
    return report | {"skipped": skipped_report(operator, index.skipped)}

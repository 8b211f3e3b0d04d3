"""The base of operators that read or write one file."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from shapecore import FileError

from .base import ShapeCoreOperator


class FileOperator(ShapeCoreOperator):
    """Invoked with no path, it opens the file browser."""

    suggested_name = ""

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> set[str]:
        if self.filepath:
            return self.start(context)
        self.filepath = self.suggested_name
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def path(self) -> Path:
        if not self.filepath:
            raise FileError("Give the file's path.")
        return Path(bpy.path.abspath(self.filepath))


class ExportOperator(FileOperator):
    """A subclass sets `suggested_name`."""

    bl_options = set()

    check_existing: BoolProperty(
        description="Let the file browser warn of a file that exists",
        default=True,
        options={"HIDDEN"},
    )

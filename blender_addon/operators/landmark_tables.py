"""Import and Export Landmarks, in the table that the command line uses."""

from pathlib import Path

from bpy.types import Context, Object

from shapecore import FileError, LandmarkError

from ..scene.landmark_dots import dots_of, marked_objects
from ..scene.landmarks import place_landmarks, require_editable, shape_landmarks
from .base import Report
from .file_choice import ExportOperator, FileOperator
from .messages import plural


class SHAPECORE_OT_export_landmarks(ExportOperator):
    bl_idname = "shapecore.export_landmarks"
    bl_label = "Export Landmarks"
    bl_description = "Write the landmarks of all objects to a CSV table"
    suggested_name = "landmarks.csv"

    def run(self, context: Context) -> Report:
        from shapecore.addon_api import as_prepared, rounded, write_landmarks

        from ..scene.shapes import read_shape

        members = [member for member in marked_objects(context) if dots_of(context, member)]
        if not members:
            raise LandmarkError("No object has landmarks. Add or suggest some.")
        table = {}
        for shape in (read_shape(context, member) for member in members):
            marks = shape_landmarks(shape)
            vertices = rounded(as_prepared(shape.mesh), list(marks.values()))
            table[shape.name] = dict(zip(marks, vertices, strict=True))
        write_landmarks(self.path(), table)
        self.say(f"Saved '{self.path().name}'")
        return {"objects": list(table), "written": str(self.path())}


class SHAPECORE_OT_import_landmarks(FileOperator):
    bl_idname = "shapecore.import_landmarks"
    bl_label = "Import Landmarks"
    bl_description = "Read a CSV table of mesh, name and vertex onto the objects of those names"

    def run(self, context: Context) -> Report:
        from shapecore.addon_api import read_landmarks, require_on_mesh

        from ..scene.shapes import read_shape

        table, placed, skipped = read_landmarks(self.path()), [], []
        for name, landmarks in table.items():
            if member := _object_for(context, name):
                require_editable([member])
                shape = read_shape(context, member)
                require_on_mesh(landmarks, shape.mesh, f"'{member.name}'")
                placed.append((shape, landmarks))
            else:
                skipped.append(name)
        listed = ", ".join(skipped[:8]) or "nothing"
        if not placed:
            raise FileError(f"The table lists {listed}. Give the objects the names that it uses.")
        for shape, landmarks in placed:
            place_landmarks(shape, landmarks)
        if skipped:
            self.warn(f"There is no object for {listed}")
        self.say(f"Put landmarks on {plural(len(placed), 'object')}")
        return {"objects": [shape.name for shape, _ in placed], "skipped": skipped}


def _object_for(context: Context, listed: str) -> Object | None:
    """Blender's importers name an object after its file, without folders or ending."""
    from shapecore.addon_api import MESH_SUFFIXES, folded

    meshes = {member.name: member for member in context.scene.objects if member.type == "MESH"}
    file = Path(listed.replace("\\", "/"))
    bare = file.stem if file.suffix.lower() in MESH_SUFFIXES else file.name
    alike = (member for name, member in meshes.items() if folded(name) == folded(bare))
    return meshes.get(listed) or meshes.get(bare) or next(alike, None)

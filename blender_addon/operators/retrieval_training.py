"""Training the search on collections, and keeping the model."""

from functools import partial

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Collection, Context, Object

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..scene.retrieval_model import RECORD, keep_model, stored_model
from ..scene.storage import forget
from .base import Report, ShapeCoreOperator
from .describing import collection_named, described, skipped_report
from .file_choice import ExportOperator, FileOperator

TOO_FEW = "Put two or more meshes in each of two collections"


class SHAPECORE_OT_train_retrieval(ShapeCoreOperator):
    bl_idname = "shapecore.train_retrieval"
    bl_label = "Train Search"
    bl_description = "Teach Find Similar what belongs together. Each collection is a kind of shape"

    collection: StringProperty(
        name="Collection",
        description="Name of the collection whose children are the kinds. If empty, the scene's",
        options={"SKIP_SAVE"},
    )
    classes: CollectionProperty(
        type=bpy.types.OperatorFileListElement,
        name="Kinds",
        description="The collections to take instead, each given as {'name': ...}",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        parent = context.scene.shapecore_search.kinds or context.scene.collection
        return None if parent.children else TOO_FEW

    def run(self, context: Context) -> Steps[Report]:
        from shapecore import train_retrieval

        kinds = _kind_of_each(self._classes(context))
        if len(set(kinds.values())) < 2:
            raise ShapeCoreError(f"{TOO_FEW}.")
        labels = {member.name_full: kind for member, kind in kinds.items()}
        index, _ = yield from described(context, {member.name_full: member for member in kinds})
        model = yield Job(partial(train_retrieval, index, {n: labels[n] for n in index.names}))
        before, after = model.report.untrained_score, model.report.trained_score
        self.say(f"The search now scores {after:.0%}. Untrained: {before:.0%}")
        return keep_model(context, model) | {"skipped": skipped_report(self, index.skipped)}

    def _classes(self, context: Context) -> list[Collection]:
        if self.classes:
            return [collection_named(context, name) for name in dict.fromkeys(self.classes.keys())]
        classes = [collection_named(context, self.collection)]
        # A collection that is alone in holding meshes is only a wrapper.
        while len(classes) == 1:
            classes = [c for c in classes[0].children if any(map(_is_mesh, c.all_objects))]
        return classes


def _is_mesh(member: Object) -> bool:
    return member.type == "MESH"


def _kind_of_each(classes: list[Collection]) -> dict[Object, str]:
    kinds: dict[Object, str] = {}
    for kind in classes:
        for member in filter(_is_mesh, kind.all_objects):
            if kinds.setdefault(member, kind.name_full) != kind.name_full:
                raise ShapeCoreError(
                    f"'{member.name}' is in both '{kinds[member]}' and '{kind.name}'. Unlink it "
                    "from one, or choose the collection that holds just the kinds."
                )
    return kinds


class SHAPECORE_OT_export_retrieval(ExportOperator):
    bl_idname = "shapecore.export_retrieval"
    bl_label = "Export Search Model"
    bl_description = "Save the trained search, for other files and the command line"
    suggested_name = "search.model"

    def run(self, context: Context) -> Report:
        stored_model(context).save(self.path())
        self.say(f"Saved '{self.path().name}'")
        return {"written": str(self.path())}


class SHAPECORE_OT_import_retrieval(FileOperator):
    bl_idname = "shapecore.import_retrieval"
    bl_label = "Import Search Model"
    bl_description = "Keep a saved trained search in this scene, in place of its own"

    def run(self, context: Context) -> Report:
        from shapecore import RetrievalModel

        report = keep_model(context, RetrievalModel.load(self.path()))
        self.say(f"The scene now uses '{self.path().name}'")
        return report


class SHAPECORE_OT_remove_retrieval(ShapeCoreOperator):
    bl_idname = "shapecore.remove_retrieval"
    bl_label = "Remove Search Model"
    bl_description = "Remove the trained search from this scene"

    def run(self, context: Context) -> Report:
        forget(context.scene, RECORD)
        self.say("Removed the search model")
        return {}

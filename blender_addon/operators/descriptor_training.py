"""Training a model of a character, and keeping it."""

from functools import partial

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty
from bpy.types import Context

from shapecore import ShapeCoreError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.choice import Holder, holder_named
from ..scene.descriptor_model import RECORD, keep_model, stored_model
from ..scene.landmarks import shape_landmarks
from ..scene.selection import selected_holders
from ..scene.storage import forget
from .base import Report, ShapeCoreOperator
from .file_choice import ExportOperator, FileOperator
from .messages import plural

PROPERTIES = {
    (bpy.types.Scene, "shapecore_use_model"): BoolProperty(
        name="Use for Matching",
        description="Let the model guide Match and Transfer. Turn it off for another character",
        default=True,
    )
}


class SHAPECORE_OT_train_descriptors(ShapeCoreOperator):
    bl_idname = "shapecore.train_descriptors"
    bl_label = "Train Character"
    bl_description = (
        "Learn a character, left and right included, from selected poses of it, "
        "or from the animation of one selected object. Landmarks help, but are not needed"
    )

    objects: CollectionProperty(
        type=bpy.types.OperatorFileListElement,
        name="Objects",
        description="The poses, or one animated shape, each given as {'name': ...}. "
        "If empty, the selection",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    frames: IntProperty(
        name="Frames",
        description="How many frames of an animation to learn from",
        default=10,
        min=2,
        max=100,
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.view_layer.objects.selected else "Select poses, or an animated mesh"

    def run(self, context: Context) -> Steps[Report]:
        from shapecore import train_descriptors

        from ..scene.animation import animation_poses
        from ..scene.shapes import read_shape

        shapes = [read_shape(context, holder) for holder in self._holders(context)]
        landmarks = list(map(shape_landmarks, shapes))
        poses = {f"'{shape.holder.name_full}'": prepared(shape.mesh) for shape in shapes}
        if len(shapes) == 1:
            frames = animation_poses(context, shapes[0].holder, self.frames)
            if len(frames) < 2:
                raise ShapeCoreError(
                    f"'{shapes[0].name}' has just one pose. Animate it, or select more poses of it."
                )
            poses |= {
                f"frame {frame}": prepared(mesh)
                for frame, mesh in frames.items()
                if mesh.fingerprint != shapes[0].mesh.fingerprint
            }
            landmarks += [{}] * (len(poses) - 1)
        meshes = list(poses.values())
        work = partial(train_descriptors, meshes, landmarks, names=list(poses))
        model = yield Job(work, shapes=shapes, keep=meshes[: len(shapes)])
        if model.report.warning:
            self.warn(model.report.warning)
        self.say(f"Learned the character from {plural(len(meshes), 'pose')}")
        return keep_model(context, model)

    def _holders(self, context: Context) -> list[Holder]:
        holders = [holder_named(name) for name in dict.fromkeys(self.objects.keys())]
        holders = holders or selected_holders(context)
        if not holders:
            raise ShapeCoreError("Select several poses of a character, or one animated mesh.")
        return holders


class SHAPECORE_OT_export_descriptors(ExportOperator):
    bl_idname = "shapecore.export_descriptors"
    bl_label = "Export Character"
    bl_description = "Save the model of the character, for other files and the command line"
    suggested_name = "character.npz"

    def run(self, context: Context) -> Report:
        stored_model(context).save(self.path())
        self.say(f"Saved '{self.path().name}'")
        return {"written": str(self.path())}


class SHAPECORE_OT_import_descriptors(FileOperator):
    bl_idname = "shapecore.import_descriptors"
    bl_label = "Import Character"
    bl_description = "Keep a saved model of a character in this scene, in place of its own"

    def run(self, context: Context) -> Report:
        from shapecore import DescriptorModel

        report = keep_model(context, DescriptorModel.load(self.path()))
        self.say(f"The scene now uses '{self.path().name}'")
        return report


class SHAPECORE_OT_remove_descriptors(ShapeCoreOperator):
    bl_idname = "shapecore.remove_descriptors"
    bl_label = "Remove Character Model"
    bl_description = "Remove the model of the character from this scene"

    def run(self, context: Context) -> Report:
        forget(context.scene, RECORD)
        self.say("Removed the character model")
        return {}

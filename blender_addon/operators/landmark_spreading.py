"""Suggest, Mirror and Carry Landmarks, which save the clicking."""

from functools import partial

from bpy.props import IntProperty, StringProperty
from bpy.types import Context

from shapecore import LandmarkError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.descriptor_model import model_for_matching
from ..scene.landmark_dots import marked_objects
from ..scene.landmark_names import names_on, rename_landmark
from ..scene.landmarks import place_landmarks, require_editable, rest_mesh, shape_landmarks
from .base import PairOperator, Report
from .landmark_editing import ObjectOperator
from .messages import plural


class SHAPECORE_OT_suggest_landmarks(ObjectOperator):
    bl_idname = "shapecore.suggest_landmarks"
    bl_label = "Suggest Landmarks"
    bl_description = "Add landmarks spread over the mesh, with left and right twins"

    count: IntProperty(name="Count", description="How many to add", default=20, min=1, max=1000)

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import suggest_landmarks

        shape = self.editable_shape(context)
        ready = prepared(rest_mesh(shape))
        # A name that another object has would pair two places that have nothing in common.
        reserved = names_on(context, marked_objects(context))
        work = partial(suggest_landmarks, ready, self.count, shape_landmarks(shape), reserved)
        landmarks = yield Job(work, shapes=[shape], keep=[ready])
        place_landmarks(shape, landmarks)
        self.say(f"'{shape.name}' got {plural(len(landmarks), 'landmark')}")
        return {"landmarks": landmarks}


class SHAPECORE_OT_mirror_landmarks(ObjectOperator):
    bl_idname = "shapecore.mirror_landmarks"
    bl_label = "Mirror Landmarks"
    bl_description = "Add the missing twins on the other side, named .L and .R"

    name: StringProperty(
        name="Name",
        description="Mirror only this landmark, and move its twin if it has one",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import mirror_landmarks

        shape = self.editable_shape(context)
        ready, landmarks = prepared(rest_mesh(shape)), shape_landmarks(shape)
        work = partial(mirror_landmarks, ready, landmarks, [self.name] if self.name else None)
        mirrored = yield Job(work, shapes=[shape], keep=[ready])
        members = marked_objects(context)
        if clashes := names_on(context, members).intersection(mirrored.renamed.values()):
            raise LandmarkError(f"The name '{min(clashes)}' is taken. Rename a landmark first.")
        for name, sided_name in mirrored.renamed.items():
            rename_landmark(context, members, name, sided_name)
        place_landmarks(shape, mirrored.points)
        if not mirrored.trusted:
            self.warn(f"'{shape.name}' is not clearly symmetric. Check the twins.")
        elif not mirrored.twins:
            self.say("Each landmark has its twin, or lies on the midline")
        else:
            self.say(f"'{shape.name}' got {plural(len(mirrored.twins), 'twin')}")
        return {"twins": mirrored.twins, "renamed": mirrored.renamed, "trusted": mirrored.trusted}


class SHAPECORE_OT_carry_landmarks(PairOperator):
    bl_idname = "shapecore.carry_landmarks"
    bl_label = "Carry Landmarks"
    bl_description = (
        "Put the source's landmarks on the targets, for you to correct. "
        "Those that a target has already stay, and guide the rest"
    )

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import carry_landmarks

        from ..scene.shapes import read_shape

        source_holder, target_holders = self.pair(context)
        source = read_shape(context, source_holder)
        targets = [read_shape(context, holder) for holder in target_holders]
        require_editable(part.object for target in targets for part in target.parts)
        landmarks, existing = shape_landmarks(source), list(map(shape_landmarks, targets))
        if not landmarks:
            raise LandmarkError(
                f"The source '{source.name}' has no landmarks. Add or suggest some."
            )
        meshes = [prepared(shape.mesh) for shape in (source, *targets)]
        model = model_for_matching(context)
        work = partial(carry_landmarks, meshes[0], landmarks, meshes[1:], existing, model)
        results = yield Job(work, shapes=[source, *targets], keep=meshes)
        rows = []
        for target, own, carried in zip(targets, existing, results, strict=True):
            new = {name: at for name, at in carried.points.items() if name not in own}
            place_landmarks(target, new)
            verdict = {"trusted": carried.trusted, "reason": carried.reason}
            rows.append({"target": target.name, "landmarks": carried.landmarks, **verdict})
            self.say(f"'{target.name}' got {plural(len(new), 'landmark')}")
            if not carried.trusted:
                self.warn(f"Check the landmarks on '{target.name}'. {carried.reason}")
        return {"targets": rows}

"""Paint Descriptor."""

from functools import partial
from typing import Any

import bpy
from bpy.props import EnumProperty, IntProperty
from bpy.types import Context

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.descriptor_model import stored_model
from ..scene.paint import paint
from ..scene.selection import selected_holders
from .base import Report
from .landmark_editing import ObjectOperator
from .messages import plural

LAYER = "Descriptor"
# One or two meshes with fewer vertices are painted sooner than a process starts.
BRIEF_VERTICES = 30_000
KINDS = (
    ("LEARNED", "Learned", "What the model of the character has learned, 1 to 25"),
    ("HEAT", "Heat (HKS)", "How long heat stays at each place, 1 to 28 from brief to long"),
    ("SCALE_INVARIANT_HEAT", "Heat at Any Size", "Scale-invariant HKS, 1 to 50"),
    ("WAVE", "Wave (WKS)", "How strongly each place rings, 1 to 100 from low notes to high"),
    ("GAUSSIAN_CURVATURE", "Gaussian Curvature", "High on domes and low on saddles"),
    ("MEAN_CURVATURE", "Mean Curvature", "High on ridges and low in creases"),
    ("RELIEF", "Relief", "How each place stands out from a blurred copy, 1 to 20"),
    ("HANDEDNESS", "Left and Right", "Opposite on the two sides, 1 to 156"),
    ("EIGENFUNCTION", "Vibration", "The Laplacian's eigenfunctions, 1 to 99 from broad to fine"),
)


def _kind(**options: Any) -> Any:
    return EnumProperty(name="Descriptor", items=KINDS, default="HEAT", **options)


def _number(**options: Any) -> Any:
    return IntProperty(
        name="Number", description="Which one of its kind", default=1, min=1, **options
    )


PROPERTIES = {
    (bpy.types.Scene, "shapecore_descriptor_kind"): _kind(),
    (bpy.types.Scene, "shapecore_descriptor_number"): _number(),
}


class SHAPECORE_OT_paint_descriptor(ObjectOperator):
    bl_idname = "shapecore.paint_descriptor"
    bl_label = "Paint Descriptor"
    bl_description = "Show a descriptor on the selected meshes, from blue for low to red for high"

    kind: _kind(options={"SKIP_SAVE"})
    number: _number(options={"SKIP_SAVE"})

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import descriptor_colors

        from ..scene.shapes import read_shape

        holders = (not self.object and selected_holders(context)) or [self.holder(context)]
        shapes = [read_shape(context, holder) for holder in holders]
        model = stored_model(context) if self.kind == "LEARNED" else None
        meshes = [prepared(shape.mesh) for shape in shapes]
        work = partial(descriptor_colors, meshes, self.kind.lower(), self.number, model)
        is_brief = sum(len(shape.mesh.vertices) for shape in shapes) < BRIEF_VERTICES
        colors = yield Job(work, shapes=shapes, keep=meshes, is_brief=is_brief and len(shapes) < 3)
        for shape, own in zip(shapes, colors, strict=True):
            paint(context, shape, LAYER, own)
        self.say(f"Painted {plural(len(shapes), 'shape')}")
        return {"objects": [shape.name for shape in shapes]}

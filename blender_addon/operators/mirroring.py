"""Mirroring weights, shape keys, colours and selections on one shape, in any pose."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Context

from shapecore import TransferError

from ..jobs.job import Job, Steps
from ..jobs.prepared import prepared
from ..scene.choice import mesh_objects
from ..scene.matches import fingerprint
from .base import Report
from .landmark_editing import ObjectOperator
from .transfer_options import FRESH, switch

if TYPE_CHECKING:
    from shapecore import MirrorTransfer

    from ..scene.sides import Body

# An artist mirrors again and again while painting one mesh, so its symmetry is kept.
_last: dict[str, MirrorTransfer] = {}


def side_property(**options: Any) -> Any:
    sides = (
        ("LEFT", "Left to Right", "Copy the character's left over its right"),
        ("RIGHT", "Right to Left", "Copy the character's right over its left"),
        ("BOTH", "Swap", "Let the two sides change places"),
    )
    return EnumProperty(name="Side", description="The side to copy", items=sides, **options)


class MirrorOperator(ObjectOperator):
    """A subclass writes `apply`, and `check_body` to refuse before the symmetry is looked for."""

    insist: switch("Mirror Anyway", "Apply the symmetry even if it is not trusted")

    def check_body(self, context: Context, body: Body) -> None:
        raise NotImplementedError

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        raise NotImplementedError

    def run(self, context: Context) -> Steps[Report]:
        from shapecore.addon_api import mirror_transfer

        from ..scene.shapes import read_shape
        from ..scene.sides import Body

        body = Body(read_shape(context, self.holder(context)))
        self.check_body(context, body)
        key = fingerprint(body.mesh.fingerprint, body.landmarks)
        mirror = _last.get(key)
        if mirror is None:
            ready = prepared(body.mesh)
            work = partial(mirror_transfer, ready, body.landmarks)
            mirror = yield Job(work, shapes=[body.shape], keep=[ready])
            _last.clear()
            _last[key] = mirror
            body = Body(body.shape)  # the artist may have painted meanwhile
            self.check_body(context, body)
        if not (mirror.mirror.trusted or self.insist):
            raise TransferError(f"'{body.shape.name}' was not mirrored. {mirror.mirror.reason}")
        report = self.apply(context, body, mirror.with_left(body.leftness()))
        return {"trusted": bool(mirror.mirror.trusted), **report}


class SHAPECORE_OT_mirror_weights(MirrorOperator):
    bl_idname = "shapecore.mirror_weights"
    bl_label = "Mirror Weights"
    bl_description = (
        "Overwrite one side's weights with the other's, in any pose and topology. "
        "The group hand.L fills hand.R, and locked groups stay"
    )

    side: side_property(options=FRESH)
    group: StringProperty(
        name="Group", description="Mirror only this group and its twin", options=FRESH
    )

    def check_body(self, context: Context, body: Body) -> None:
        if not body.group_names or self.group not in ("", *body.group_names):
            which = f" '{self.group}'" if self.group else "s"
            raise TransferError(f"'{body.shape.name}' has no vertex group{which} to mirror.")

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        weights = body.weights()
        twins = mirror.twin_groups(weights, body.group_names)
        names = [name for name in body.group_names if self.group in ("", name, twins.get(name))]
        weights = weights[:, [body.group_names.index(name) for name in names]]
        outcome = body.write_weights(*mirror.weights(weights, names, self.side.lower()))
        written, kept = (sorted(one["vertex_groups"]) for one in (outcome.written, outcome.kept))
        locked = f". Locked, and left alone: {', '.join(kept)}" if kept else ""
        self.say(f"Mirrored {len(written)} groups{locked}", is_warning=bool(kept))
        return {"written": written, "kept": kept}


class KeyOperator(MirrorOperator):
    name: StringProperty(
        name="Name", description="The shape key. If empty, the active one", options=FRESH
    )

    def key_name(self, context: Context) -> str:
        active = (member.active_shape_key for member in mesh_objects(self.holder(context)))
        return self.name or next(
            (key.name for key in active if key and key != key.id_data.reference_key), ""
        )

    def check_body(self, context: Context, body: Body) -> None:
        if not any(body.key_blocks(self.key_name(context))):
            raise TransferError(f"Choose a shape key of '{body.shape.name}', other than the basis.")


class SHAPECORE_OT_mirror_shape_key(KeyOperator):
    bl_idname = "shapecore.mirror_shape_key"
    bl_label = "Mirror Shape Key"
    bl_description = (
        "From a key named like smile.L, make or overwrite smile.R. "
        "In any other key, overwrite one side with the other"
    )

    side: side_property(options=FRESH)

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        from shapecore.addon_api import twin_name

        name = self.key_name(context)
        written = twin_name(name) or name
        if any(key and key.lock_shape for key in body.key_blocks(written)):
            raise TransferError(f"The shape key '{written}' is locked. Unlock it first.")
        side: Any = self.side.lower() if written == name else "both"
        body.write_key(written, mirror.offsets(body.offsets(name), side), like=name)
        self.say(f"Mirrored '{name}'" + f" into '{written}'" * (written != name))
        return {"written": [written]}


class SHAPECORE_OT_split_shape_key(KeyOperator):
    bl_idname = "shapecore.split_shape_key"
    bl_label = "Split Key into Left and Right"
    bl_description = "Add two shape keys, named .L and .R, that add up to the active one"

    blend: FloatProperty(
        name="Blend",
        description="How much of the key's width the two halves share",
        default=0.1,
        min=0,
        max=1,
        subtype="FACTOR",
        options=FRESH,
    )

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        name = self.key_name(context)
        halves = [f"{name}.L", f"{name}.R"]
        if taken := [half for half in halves if any(body.key_blocks(half))]:
            raise TransferError(f"There is a shape key '{taken[0]}'. Rename or remove it first.")
        for half, offsets in zip(halves, mirror.split(body.offsets(name), self.blend), strict=True):
            body.write_key(half, offsets, like=name)
        self.say(f"Added '{halves[0]}' and '{halves[1]}'")
        return {"written": halves}


class SHAPECORE_OT_mirror_colors(MirrorOperator):
    bl_idname = "shapecore.mirror_colors"
    bl_label = "Mirror Colors"
    bl_description = "Overwrite one side of the active color attribute with the other"

    side: side_property(options=FRESH)
    name: StringProperty(
        name="Name", description="The color attribute. If empty, the active one", options=FRESH
    )

    def check_body(self, context: Context, body: Body) -> None:
        body.color_layers(self.name)

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        name = body.change_colors(self.name, partial(mirror.values, side=self.side.lower()))
        self.say(f"Mirrored '{name}'")
        return {"written": [name]}


class SHAPECORE_OT_select_mirror(MirrorOperator):
    bl_idname = "shapecore.select_mirror"
    bl_label = "Select Mirror"
    bl_description = "Select the other side of the selected vertices, in any pose and topology"

    extend: switch("Extend", "Keep the selection too")

    def check_body(self, context: Context, body: Body) -> None:
        if not body.selection().any():
            raise TransferError("Select some vertices first, in Edit Mode.")

    def apply(self, context: Context, body: Body, mirror: MirrorTransfer) -> Report:
        selected = body.selection()
        body.select(mirror.selection(selected) | (selected & self.extend))
        count = int(body.selection().sum())
        self.say(f"Selected vertices: {count:,}")
        return {"selected": count}

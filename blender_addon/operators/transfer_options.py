"""The options of Transfer: properties of the operator, and the sidebar's settings on the scene."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

# A script gets the defaults, whatever the last call asked for.
FRESH: Any = {"SKIP_SAVE"}

GROUPS = (
    ("ALL", "All", "Every vertex group"),
    ("DEFORM", "Deforming", "Only the groups of the armature's deforming bones"),
    ("CHOSEN", "Chosen", "Only the groups named below"),
)
RESULTS = (
    ("OBJECT", "New Object", "Leave both meshes as they are, and add one with the new shape"),
    ("KEY", "Shape Key", "Add the new shape to the mesh as a shape key"),
)
PLACEMENTS = (
    ("AUTO", "Automatic", "Tell from the shapes whether the source wears the target"),
    ("AS_PLACED", "As Placed", "The target is worn where it stands, as clothes and hair are"),
    ("ANY_POSE", "Any Pose", "The target is matched by its shape, even where the two overlap"),
)
METHODS = (
    ("FIT", "Fit the Pose", "Bend one shape onto the other, which is the more accurate"),
    (
        "FUNCTIONAL_MAP",
        "Functional Map",
        "Map the trained descriptors, or raw ones, and refine by ZoomOut. "
        "Left and right need landmarks or training",
    ),
)


def max_bones() -> Any:
    return IntProperty(
        name="Max Bones",
        description="The most bones that may move one vertex. 0 sets no limit",
        min=0,
        soft_max=8,
        options=FRESH,
    )


def switch(name: str, description: str, default: bool = False) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=FRESH)


class MatchOptions:
    placement: EnumProperty(
        name="Placement",
        description="Whether the target is worn where it stands",
        items=PLACEMENTS,
        options=FRESH,
    )
    method: EnumProperty(
        name="Method", description="How the match is found", items=METHODS, options=FRESH
    )


class BakeOptions:
    texture_size: IntProperty(
        name="Texture Size",
        description="The width and height of baked images. 0 keeps the source's detail",
        min=0,
        max=16384,
        soft_max=8192,
        subtype="PIXEL",
        options=FRESH,
    )


class LayerOptions:
    vertex_groups: switch("Vertex Groups", "Carry skin weights and other vertex groups", True)
    uvs: switch("UV Maps", "Carry UV maps, and mark their seams", True)
    colors: switch("Colors", "Carry color attributes", True)
    attributes: switch(
        "Attributes", "Carry the other attributes of points, corners and faces", True
    )
    materials: switch("Materials", "Carry the material slots, and each face's material", True)
    shape_keys: switch("Shape Keys", "Carry shape keys, turned into the target's pose", True)
    keyframes: switch("Keyframes", "Copy the keyframes of the shape keys", True)
    drivers: switch("Drivers", "Copy the drivers of the shape keys")
    bind: switch(
        "Bind to Armature",
        "Make the target animate, as it stands. One that lies on the source or is worn by it "
        "shares the source's armature, and any other gets a fitted copy",
    )
    bend: switch(
        "Bend into Rest Pose",
        "When binding, move the target onto the source and bend its mesh into the source's rest "
        "pose, so that it shares the armature. This changes its shape",
    )
    groups: EnumProperty(
        name="Groups", description="Which vertex groups to carry", items=GROUPS, options=FRESH
    )
    chosen_groups: StringProperty(
        name="Names",
        description="Vertex groups, with commas between them. * stands for any text",
        options=FRESH,
    )
    limit: max_bones()
    replace: switch(
        "Replace Existing", "Overwrite layers that the target already has, unless they are locked"
    )
    mix: FloatProperty(
        name="Mix",
        description="How much of the source to mix into what the target has",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
        options=FRESH,
    )
    mask: StringProperty(
        name="Mask",
        description="A vertex group of the target that limits the transfer",
        options=FRESH,
    )
    only_selected: switch("Only Selected", "Transfer only to the target's selected vertices")
    fill_doubtful: switch(
        "Fill Doubtful Areas",
        "Where the match is doubtful, blend in from the sure areas around",
        True,
    )


class ShapeOptions:
    result: EnumProperty(
        name="Result", description="Where the new shape goes", items=RESULTS, options=FRESH
    )
    hold: StringProperty(
        name="Hold",
        description="A vertex group of the source that Wrap leaves in its own shape",
        options=FRESH,
    )


class MotionOptions:
    cache: switch(
        "Mesh Cache",
        "Play from a PC2 file beside the .blend, instead of a shape key for each frame",
    )


class RigOptions:
    actions: switch("Actions", "Give it a copy of each of the source's actions", True)


class RefitOptions:
    garments: StringProperty(
        name="Garments",
        description="Objects or collections, with commas between. If empty, all the source wears",
        options=FRESH,
    )


class ShapeCoreTransferSettings(
    MatchOptions,
    BakeOptions,
    LayerOptions,
    MotionOptions,
    RefitOptions,
    RigOptions,
    ShapeOptions,
    bpy.types.PropertyGroup,
):
    pass


PROPERTIES = {
    (bpy.types.Scene, "shapecore_transfer"): PointerProperty(type=ShapeCoreTransferSettings)
}

"""Adding, selecting and framing whole objects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Collection, Context, Object

if TYPE_CHECKING:
    from shapecore import Mesh


def add_mesh(name: str, mesh: Mesh, collection: Collection) -> Any:
    data = bpy.data.meshes.new(name)
    faces = [face.tolist() for face in mesh.faces]
    data.from_pydata(mesh.vertices.tolist(), [], faces, shade_flat=False)
    added = bpy.data.objects.new(name, data)
    collection.objects.link(added)
    return added


def select_only(context: Context, *members: Object) -> None:
    """The last becomes the active object."""
    for member in list(context.view_layer.objects.selected):
        member.select_set(False)
    for member in members:
        member.select_set(True)
    context.view_layer.objects.active = members[-1]


def frame_selected(context: Context) -> None:
    """Turns the 3D view that the artist is working in to the selection."""
    area = context.area
    if area and area.type == "VIEW_3D":
        region = next(region for region in area.regions if region.type == "WINDOW")
        with context.temp_override(region=region):
            bpy.ops.view3d.view_selected()

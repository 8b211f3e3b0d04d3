"""Shows results as colours, and gives the artist's own colours and shading back afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Object

from .storage import forget, store, stored_summary

if TYPE_CHECKING:
    import numpy as np

    from .shapes import Shape

PAINT, TINT, SHADING = "paint", "tint", "shading"


def paint(context: Context, shape: Shape, name: str, colors: np.ndarray) -> None:
    """Shows (vertices of `shape.mesh`, 3) sRGB colours, 0 to 1, as the colour attribute `name`.

    Meshes linked from another file cannot be changed, and stay as they are.
    """
    import numpy as np

    for part, first in shape.spans():
        data = part.object.data
        if not data.is_editable or data.override_library or not data.vertices:
            continue
        opaque = np.ones((len(data.vertices), 4), np.float32)
        opaque[:, :3] = colors[first + part.origins.vertex_of_base]
        _own_layer(part.object, name).data.foreach_set("color_srgb", opaque.ravel())
        data.update()
    _shade(context, "VERTEX")


def tint(context: Context, colors: dict[Object, Iterable[float]]) -> None:
    """Shows each object in one linear RGB colour."""
    for member, color in colors.items():
        if member.is_editable:
            if stored_summary(member, TINT) is None:
                store(member, TINT, {"color": list(member.color)})
            member.color = (*color, 1.0)
    _shade(context, "OBJECT")


def own_layers(data: Any) -> set[str]:
    """The names of the mesh's colour attributes that are our paint."""
    return set((_paint_record(data) or {}).get("layers", {}).values())


def is_showing_paint(context: Context) -> bool:
    return stored_summary(context.scene, SHADING) is not None


def clear_paint(context: Context) -> None:
    """Removes all our colours from the file, and restores what they covered."""
    for data in bpy.data.meshes:
        if data.is_editable:
            remove_paint(data)
    for member in bpy.data.objects:
        if member.is_editable and (before := stored_summary(member, TINT, color=list)):
            member.color = before["color"]
            forget(member, TINT)
    _restore_shading()
    for scene in bpy.data.scenes:
        forget(scene, SHADING)


def follow_undo(context: Context) -> None:
    """Undo takes paint away and brings it back, but leaves the views' shading to us."""
    shown = stored_summary(context.scene, SHADING, color_type=str)
    if shown is None:
        _restore_shading()
    elif not any(SHADING in screen.shapecore_records for screen in bpy.data.screens):
        _shade(context, shown["color_type"])


def remove_paint(data: Any) -> None:
    """Removes our colours from one mesh, and makes the artist's active again."""
    before = _paint_record(data)
    if before is None:
        return
    colors, ours = data.color_attributes, own_layers(data)
    active = before["active"] if colors.active_color_name in ours else colors.active_color_name
    for name in ours.intersection(colors.keys()):
        colors.remove(colors[name])
    if active in colors:
        colors.active_color_name = active
    forget(data, PAINT)
    data.update()


def _paint_record(data: Any) -> dict[str, Any] | None:
    """Our layers' names, and the layer that was active before them."""
    return stored_summary(data, PAINT, layers=dict, active=str)


def _own_layer(member: Object, name: str) -> Any:
    """Our layer for `name`, made active. If the artist has taken the name, ours gets a number."""
    data = member.data
    colors = data.color_attributes
    record = _paint_record(data) or {"layers": {}, "active": ""}
    if colors.active_color_name not in own_layers(data):
        record["active"] = colors.active_color_name
    layer = colors.get(record["layers"].get(name, ""))
    if layer is None or layer.domain != "POINT":
        taken = {*data.attributes.keys(), *member.vertex_groups.keys()}
        names = chain([name], (f"{name}.{number:03}" for number in count(1)))
        layer = colors.new(
            next(free for free in names if free not in taken), "FLOAT_COLOR", "POINT"
        )
    colors.active_color_name = record["layers"][name] = layer.name
    store(data, PAINT, record)
    return layer


def _shadings(screen: Any) -> Iterator[Any]:
    return (area.spaces.active.shading for area in screen.areas if area.type == "VIEW_3D")


def _shade(context: Context, color_type: str) -> None:
    """Turns the open 3D views to show colours of that type."""
    store(context.scene, SHADING, {"color_type": color_type})
    for window in context.window_manager.windows:
        views = []
        for shading in _shadings(window.screen):
            # Wireframe has a colour type of its own, so Solid's is read in Solid.
            shading_type, shading.type = shading.type, "SOLID"
            views.append({"type": shading_type, "color_type": shading.color_type})
            shading.color_type = color_type
        if stored_summary(window.screen, SHADING) is None:
            store(window.screen, SHADING, {"views": views})


def _restore_shading() -> None:
    for screen in bpy.data.screens:
        before = stored_summary(screen, SHADING) or {}
        for shading, settings in zip(_shadings(screen), before.get("views", ()), strict=False):
            # A view that the artist has changed since is as they want it.
            if shading.type == "SOLID" and shading.color_type in ("VERTEX", "OBJECT"):
                shading.color_type, shading.type = settings["color_type"], settings["type"]
        forget(screen, SHADING)

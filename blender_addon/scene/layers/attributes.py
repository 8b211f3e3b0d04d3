"""UV maps, colours and other attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from shapecore import Mesh
from shapecore.addon_api import Attribute, mixed, seam_edges, strength_on

from ..arrays import read_array
from ..paint_layers import own_layers
from .receiver import Receiver


class Storage(NamedTuple):
    field: str
    dtype: type
    width: int
    is_opaque: bool = False  # floats that must not be blended travel as integers of the same bits


STORAGE = {
    "BOOLEAN": Storage("value", bool, 1),
    "BYTE_COLOR": Storage("color", np.float32, 4),
    "FLOAT": Storage("value", np.float32, 1),
    "FLOAT2": Storage("vector", np.float32, 2),
    "FLOAT4X4": Storage("value", np.float32, 16, is_opaque=True),
    "FLOAT_COLOR": Storage("color", np.float32, 4),
    "FLOAT_VECTOR": Storage("vector", np.float32, 3),
    "INT": Storage("value", np.int32, 1),
    "INT16_2D": Storage("value", np.int16, 2),
    "INT32_2D": Storage("value", np.int32, 2),
    "INT8": Storage("value", np.int8, 1),
    "QUATERNION": Storage("value", np.float32, 4, is_opaque=True),
}
MATERIAL, NORMALS, SEAM = "material_index", "custom_normal", "uv_seam"
# Seams that are no border of a UV island. Those that are go wherever the islands do.
INNER_SEAM = ".inner_seam"
# These are the mesh's own shape, or travel with the materials and the UVs.
NOT_LAYERS = {"position", "rest_position", MATERIAL, NORMALS, SEAM, INNER_SEAM}
# A mesh without this is shaded smooth, which is a choice of the artist's like any other.
FLAT = "sharp_face"
VERTEX_MARKS = {"crease_vert", "bevel_weight_vert"}
# The artist is told if less than this share of a layer's marks found a place.
MOST_MARKS = 0.9
MOST_UV_MAPS = 8


def category(layer: Attribute) -> str:
    """The option that carries it: "uvs", "colors" or "attributes"."""
    if layer.kind.endswith("COLOR") and layer.domain in ("point", "corner"):
        return "colors"
    return "uvs" if (layer.kind, layer.domain) == ("FLOAT2", "corner") else "attributes"


def read_edges(data: Any) -> np.ndarray:
    return read_array(data.attributes[".edge_verts"].data, "value", np.int32, 2)


def wanted_attributes(data: Any, ours: set[str], options: Any) -> dict[str, Attribute]:
    """The artist's layers, without values, of the kinds that the options ask for."""
    layers = {
        one.name: Attribute(
            one.domain.lower(), np.empty(0), one.data_type, one.name in VERTEX_MARKS
        )
        for one in data.attributes
        if not one.name.startswith(".") and one.name not in ours | NOT_LAYERS
    }
    return {name: layer for name, layer in layers.items() if getattr(options, category(layer))}


def read_attributes(
    data: Any, mesh: Mesh, ours: set[str], options: Any, notes: list[str]
) -> dict[str, Attribute]:
    """The `wanted_attributes` of `data`, whose faces are those of `mesh`, and its seams."""
    layers = {}
    for name, blank in wanted_attributes(data, ours, options).items():
        if blank.kind in STORAGE:
            layers[name] = replace(blank, values=read_values(data.attributes[name]))
        else:
            notes.append(f"'{name}' is of a type that cannot be carried.")
    if options.uvs and (seams := read_array(data.edges, "use_seam", bool)).any():
        uvs = layers.get(data.uv_layers.active.name) if data.uv_layers.active else None
        inner = seams & ~seam_edges(mesh, uvs.values, read_edges(data)) if uvs else seams
        layers[SEAM] = Attribute("edge", seams, "BOOLEAN")
        layers[INNER_SEAM] = Attribute("edge", inner, "BOOLEAN")
    return layers


def active_names(data: Any) -> dict[str, str]:
    """The UV maps and colours that are edited and rendered. Our paint is neither."""
    colors, ours = data.color_attributes, own_layers(data)
    shown = colors.active_color_name, colors.default_color_name
    return {
        "uv": data.uv_layers.active.name if data.uv_layers.active else "",
        "render uv": next((uvs.name for uvs in data.uv_layers if uvs.active_render), ""),
        "color": next((name for name in shown if name not in ours), ""),
        "render color": next((name for name in shown[::-1] if name not in ours), ""),
    }


def own_uvs(data: Any, name: str) -> np.ndarray:
    """(corners, 2) the UV map of that name, or NaN if there is none."""
    if name not in data.uv_layers:
        return np.full((len(data.loops), 2), np.nan)
    return read_values(data.attributes[name])


def joined(
    parts: Sequence[dict[str, Attribute]], meshes: Sequence[Mesh], edge_counts: Sequence[int]
) -> dict[str, Attribute]:
    """The layers of several objects, one after another. An object without one gets blanks."""
    layers = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        versions = [part[name] for part in parts if name in part]
        model = next((one for one in versions if one.domain == "corner"), versions[0])
        pieces = [
            _like(model, part.get(name), mesh, edges)
            for part, mesh, edges in zip(parts, meshes, edge_counts, strict=True)
        ]
        layers[name] = replace(model, values=np.concatenate(pieces))
    return layers


def write_attributes(
    receiver: Receiver, layers: dict[str, Attribute], active: dict[str, str], is_exact: bool
) -> None:
    data, outcome = receiver.object.data, receiver.outcome
    before, may_replace = active_names(data), receiver.options.replace
    is_unwrapped = bool(data.uv_layers)
    for name, layer in layers.items():
        kind, existing = category(layer), data.attributes.get(name)
        if name in NOT_LAYERS:
            continue
        if name == FLAT and not may_replace and (existing or not is_exact):
            if not np.array_equal(layer.values, ~read_array(data.polygons, "use_smooth", bool)):
                outcome.notes.append(
                    f"'{receiver.object.name}' kept its own flat and smooth shading, "
                    "as Replace Existing is off."
                )
            continue
        is_marks = layer.domain == "edge" or layer.is_mark
        if is_marks and not (existing or layer.values.any()):
            _note_shortfall(receiver, f"'{name}'", layer)
            continue
        is_there = existing and not (is_marks and _is_blank(existing))
        if name in receiver.object.vertex_groups or (is_there and not may_replace):
            outcome.kept[kind].add(name)
        elif obstacle := _obstacle(receiver, name, layer):
            outcome.notes.append(f"'{receiver.object.name}' did not get '{name}': {obstacle}.")
        else:
            _note_shortfall(receiver, f"'{name}'", layer)
            _write(data, name, layer, share_on(receiver, layer.domain))
            outcome.written[kind].add(name)
    _activate(data, {role: before[role] or name for role, name in active.items()})
    # Seams belong to the layout that is edited.
    edited = active_names(data)["uv"]
    if not is_unwrapped or (may_replace and edited == active["uv"] and edited in layers):
        _mark_seams(receiver, layers, active["uv"], is_exact, replaced=is_unwrapped)


def read_values(attribute: Any) -> np.ndarray:
    storage = STORAGE[attribute.data_type]
    values = read_array(attribute.data, storage.field, storage.dtype, storage.width)
    # Failed unwraps leave NaN in UV maps.
    return values.view(np.int32) if storage.is_opaque else np.nan_to_num(values, posinf=0, neginf=0)


def _blank(layer: Attribute, count: int) -> np.ndarray:
    """What Blender fills a new layer with."""
    value = category(layer) == "colors"
    return np.full((count, *layer.values.shape[1:]), value, layer.values.dtype)


def _like(model: Attribute, layer: Attribute | None, mesh: Mesh, edge_count: int) -> np.ndarray:
    """One object's values in the form of `model`, or blanks if they cannot be put in it."""
    if layer and layer.values.shape[1:] == model.values.shape[1:]:
        values = layer.values.astype(model.values.dtype, copy=False)
        if layer.domain == model.domain:
            return values
        if model.domain == "corner" and layer.domain != "edge":
            return values[mesh.corner_vertices if layer.domain == "point" else mesh.corner_faces]
    elements = {"point": mesh.vertices, "corner": mesh.corner_vertices, "face": mesh.face_sizes}
    return _blank(model, len(elements.get(model.domain, range(edge_count))))


def share_on(receiver: Receiver, domain: Any) -> np.ndarray:
    if domain == "edge":
        return receiver.strength[read_edges(receiver.object.data)].min(axis=1)
    return strength_on(receiver.mesh, receiver.strength, domain)


def _fits(existing: Any, layer: Attribute) -> bool:
    return (existing.domain.lower(), existing.data_type) == (layer.domain, layer.kind)


def _obstacle(receiver: Receiver, name: str, layer: Attribute) -> str | None:
    data = receiver.object.data
    existing = data.attributes.get(name)
    if existing and not _fits(existing, layer) and receiver.strength.min() < 1:
        return "its own is of another type, so the two cannot be mixed"
    if category(layer) == "uvs" and not existing and len(data.uv_layers) >= MOST_UV_MAPS:
        return f"Blender allows {MOST_UV_MAPS} UV maps"
    return None


def _write(data: Any, name: str, layer: Attribute, share: np.ndarray) -> None:
    existing, values = data.attributes.get(name), layer.values
    if share.min() < 1:
        if not existing and category(layer) == "uvs":
            share = np.ceil(share)  # there is no layout to mix with
        values = mixed(
            read_values(existing) if existing else _blank(layer, len(values)), values, share
        )
    if existing and not _fits(existing, layer):
        data.attributes.remove(existing)
    written = data.attributes.get(name) or data.attributes.new(
        name, layer.kind, layer.domain.upper()
    )
    storage = STORAGE[layer.kind]
    written.data.foreach_set(storage.field, values.ravel().view(storage.dtype))


def _is_blank(attribute: Any) -> bool:
    return attribute.data_type in STORAGE and not read_values(attribute).any()


def _note_shortfall(receiver: Receiver, what: str, layer: Attribute) -> None:
    if layer.arrived < MOST_MARKS:
        receiver.outcome.notes.append(
            f"{1 - layer.arrived:.0%} of {what} was not carried: the target has no "
            f"{'edges' if layer.domain == 'edge' else 'vertices'} in those places."
        )


def _mark_seams(
    receiver: Receiver, layers: dict[str, Attribute], uvs: str, is_exact: bool, replaced: bool
) -> None:
    """Marks a copy's seams as the source has them, and otherwise the islands' borders too."""
    data = receiver.object.data
    own = read_array(data.edges, "use_seam", bool)
    marked = np.zeros_like(own)
    if marks := layers.get(SEAM if is_exact else INNER_SEAM):
        marked |= marks.values
        _note_shortfall(receiver, "the seams inside UV islands", marks)
    if uvs in layers and uvs in data.uv_layers and not (marks and is_exact):
        marked |= seam_edges(receiver.mesh, read_values(data.attributes[uvs]), read_edges(data))
    seams = np.where(share_on(receiver, "edge") > 0, marked if replaced else marked | own, own)
    if (seams != own).any():
        data.edges.foreach_set("use_seam", seams)


def _activate(data: Any, names: dict[str, str]) -> None:
    uv_maps, colors = data.uv_layers, data.color_attributes
    if uv_maps:
        uv_maps.active = uv_maps.get(names["uv"]) or uv_maps[0]
        (uv_maps.get(names["render uv"]) or uv_maps[0]).active_render = True
    if colors:
        colors.active_color_name = (colors.get(names["color"]) or colors[0]).name
        colors.default_color_name = (colors.get(names["render color"]) or colors[0]).name

"""Everything about an object that its copy must share, and linking it to another's mesh."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from shapecore import Mesh, MeshError
from shapecore.addon_api import Freedom, Instance, LayeredMesh

from .arrays import read_array, read_faces, read_positions
from .local_space import Dependence, modifier_freedom

# Attributes that are the geometry itself, or that the shaded normals stand for.
IMPLIED = ("position", "custom_normal")
# The only ones of Blender's own, whose names begin with a dot, that are the artist's work.
KEPT = (".uv_seam", ".sculpt_mask", ".sculpt_face_set")


def read_instances(members: Iterable[Object]) -> tuple[dict[str, Instance], dict[str, str]]:
    """The objects that may have a copy, by name, and why any others were left out."""
    meshes = {member: member.data for member in members if member.data.polygons}
    sizes = {
        data: (len(data.vertices), len(data.edges), len(data.loops)) for data in meshes.values()
    }
    counts = Counter(sizes.values())
    dependence, shapes = Dependence(), {}
    instances, skipped = {}, {}
    for member, data in meshes.items():
        if counts[sizes[data]] < 2:
            continue
        try:
            if reason := dependence.obstacle(member):
                raise MeshError(reason)
            if data not in shapes:
                shapes[data] = _layered(member)
            freedom, matrix = dependence.freedom(member), np.array(member.matrix_basis)
            is_ordered = any(modifier_freedom(m) is Freedom.NONE for m in member.modifiers)
            instances[member.name_full] = Instance(shapes[data], freedom, matrix, is_ordered)
        except MeshError as problem:
            skipped[member.name_full] = str(problem)
    return instances, skipped


def state_of(instance: Instance) -> tuple[Any, ...]:
    """Equal as long as nothing that linking relies on has been edited."""
    shape = instance.shape
    layers = shape.vertex_values, shape.corner_values, shape.edge_values, shape.normals
    digests = [
        None if rows is None else hash(rows.tobytes()) for rows in (*layers, instance.matrix)
    ]
    return shape.mesh.fingerprint, shape.tag, instance.freedom, instance.keeps_numbering, digests


def link_copy(member: Object, data: Any, matrix: np.ndarray, children: list[Object]) -> None:
    """Gives it `data`, whose vertices `matrix` takes to its own. It and its children stay put."""
    member.data = data
    if not np.array_equal(matrix, np.eye(4)):
        member.matrix_basis = Matrix((np.array(member.matrix_basis) @ matrix).tolist())
        back = Matrix(matrix.tolist()).inverted()
        for child in children:
            child.matrix_parent_inverse = back @ child.matrix_parent_inverse


def children_of() -> dict[Object, list[Object]]:
    """`Object.children` for all objects at once: each call of that looks through the whole file."""
    children = defaultdict(list)
    for member in bpy.data.objects:
        children[member.parent].append(member)
    return children


def _layered(member: Object) -> LayeredMesh:
    data: Any = member.data
    mesh = Mesh.from_corners(read_positions(data), *read_faces(data))
    corner_edges = read_array(data.loops, "edge_index", np.int32)
    rows_of = {"FACE": mesh.corner_faces, "EDGE": corner_edges}
    columns: dict[str, list[np.ndarray]] = defaultdict(list)
    names = []
    for layer in sorted(data.attributes, key=lambda layer: layer.name):
        if layer.name not in IMPLIED and (layer.name in KEPT or not layer.name.startswith(".")):
            values = _values(layer)[rows_of.get(layer.domain, slice(None))]
            # Blender drops and adds its own flags freely while all are off.
            if values.any() or not _is_flag(layer):
                columns["CORNER" if layer.domain == "FACE" else layer.domain].append(values)
                names.append((layer.name, layer.domain, layer.data_type))
    groups = sorted(member.vertex_groups, key=lambda group: group.name)
    if groups:
        weights = np.full((len(mesh.vertices), len(groups)), -1, np.float32)
        for vertex in data.vertices:
            for entry in vertex.groups:
                if entry.group < len(groups):
                    weights[vertex.index, entry.group] = entry.weight
        columns["POINT"].append(weights[:, [group.index for group in groups]])
    tag = (
        tuple(names),
        tuple(group.name for group in groups),
        tuple(material and material.session_uid for material in data.materials),
        tuple(layer.name for layer in data.uv_layers if layer.active_render),
        data.attributes.default_color_name,
        len(data.edges),
        None if data.use_auto_texspace else (*data.texspace_location, *data.texspace_size),
        repr(sorted((key, _plain(value)) for key, value in data.items())),
    )
    layers = (np.hstack(columns[d]) if columns[d] else None for d in ("POINT", "CORNER", "EDGE"))
    normals = read_array(data.corner_normals, "vector", np.float32, 3).astype(float)
    return LayeredMesh(mesh, next(layers), next(layers), next(layers), normals, tag)


def _is_flag(layer: Any) -> bool:
    return layer.name.startswith((".", "sharp_", "uv_seam", "material_index"))


def _values(layer: Any) -> np.ndarray:
    """(items, width)."""
    fields = layer.data[0].bl_rna.properties
    field = next(fields[name] for name in ("vector", "color", "value") if name in fields)
    kind = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": bool}.get(field.type)
    if kind is None:
        raise MeshError(f"Its attribute '{layer.name}' holds text, which cannot be compared.")
    values = read_array(layer.data, field.identifier, kind, max(field.array_length, 1))
    return values.reshape(len(layer.data), -1)


def _plain(value: Any) -> Any:
    """A custom property as Python's own types."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return value.to_list() if hasattr(value, "to_list") else value

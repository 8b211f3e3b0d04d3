"""Writes a new shape: as a shape key, as a new object, or as a new order of the vertices."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object
from mathutils import Matrix

from shapecore.addon_api import unskinned

from ..arrays import read_positions, transformed
from ..evaluation import evaluated, stand_in
from ..paint_layers import remove_paint
from ..shapes import Part
from . import keys
from .groups import editable
from .mirrors import pinned
from .receiver import take_over_mesh
from .rigs import own_skin
from .transforms import unsheared

# Each round undoes more of what a Subdivision modifier shrinks; many would sharpen noise.
FITTING_ROUNDS = 4


def add_shape_key(context: Context, part: Part, goal: np.ndarray, name: str) -> Any:
    """Adds a key that brings the evaluated vertices to `goal`, in the world, at its value of 1."""
    member, vertices = part.object, part.origins.vertex_of_base
    to_world = own_skin(context, member) @ part.matrix
    to_world[:, :3, 3] = 0
    to_world /= (size := np.abs(part.matrix[:3, :3]).max())
    basis = shape = keys.read_basis(member)
    seen = part.mesh.vertices
    with stand_in(context, member) as copy:
        trial = keys.add_key(copy, name)
        trial.value = 1
        for _ in range(FITTING_ROUNDS):
            shape = pinned(
                member, basis, shape + unskinned((goal - seen)[vertices] / size, to_world)
            )
            keys.write_key(trial, shape)
            copy.data.update()
            with evaluated(context, copy) as result:
                seen = transformed(read_positions(result.data), part.matrix)
            if seen.shape != goal.shape:
                break
    take_over_mesh(member)
    key = keys.add_key(member, name)
    keys.write_key(key, shape)
    member.data.update()
    return key


def restore_look(context: Context, part: Part) -> None:
    """Moves the rest shape of a newly bound object until, posed, it looks as `part` did.

    Undoing the pose by the carried weights misses Preserve Volume, B-bones and weights it kept.
    """
    member, vertices = part.object, part.origins.vertex_of_base
    to_world = own_skin(context, member) @ part.matrix
    to_world[:, :3, 3] = 0
    to_world /= (size := np.abs(part.matrix[:3, :3]).max())
    for _ in range(2 * FITTING_ROUNDS):
        with evaluated(context, member) as result:
            seen = transformed(read_positions(result.data), part.matrix)
        if seen.shape != part.mesh.vertices.shape or np.allclose(
            seen, part.mesh.vertices, 0, 1e-5 * np.ptp(seen, axis=0).max()
        ):
            return
        basis = keys.read_basis(member)
        misses = unskinned((part.mesh.vertices - seen)[vertices] / size, to_world)
        shift = pinned(member, basis, basis + misses) - basis
        for key in member.data.shape_keys.key_blocks if member.data.shape_keys else ():
            keys.write_key(key, keys.read_key(key) + shift)
        keys.write_positions(member.data, basis + shift)


def add_object(
    context: Context, part: Part, goal: np.ndarray, matrix: np.ndarray, name: str
) -> Object:
    """Adds a copy of the evaluated mesh, with its layers, whose vertices are at `goal`."""
    with evaluated(context, part.object) as result:
        data = bpy.data.meshes.new_from_object(
            result, preserve_all_data_layers=True, depsgraph=context.evaluated_depsgraph_get()
        )
    data.name, matrix = name, unsheared(matrix)
    remove_paint(data, painted=part.object.data)
    keys.write_positions(data, transformed(goal, np.linalg.pinv(matrix)))
    added = bpy.data.objects.new(name, data)
    added.matrix_world = Matrix(matrix.tolist())
    (
        context.collection if context.collection.is_editable else context.scene.collection
    ).objects.link(added)
    return added


def reorder(member: Object, vertex_ranks: np.ndarray, face_ranks: np.ndarray) -> None:
    """Gives each vertex and face a new number. All the layers go with them."""
    take_over_mesh(member)
    with editable(member.data) as mesh:
        _sort(mesh.verts, vertex_ranks.tolist())
        _sort(mesh.faces, face_ranks.tolist())
        mesh.to_mesh(member.data)
    member.data.update()


def _sort(elements: Any, ranks: list[int]) -> None:
    elements.index_update()
    elements.sort(key=lambda element: ranks[element.index])
    elements.index_update()

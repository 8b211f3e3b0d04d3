"""The objects that a search compares, and their meshes without their placement."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.linalg
from bpy.types import Context, Object

from shapecore import Mesh, MeshError

from .arrays import read_faces, read_positions
from .choice import Holder
from .evaluation import evaluated
from .shapes import read_shape

# A matrix's rounding lies below this digit, so turning or moving an object leaves its stretch.
STRETCH_DIGITS = 5
# Kinds of parenting that bend a mesh without a modifier.
DEFORMING = ("ARMATURE", "LATTICE")


def candidates(members: Iterable[Object], as_characters: bool) -> list[Object]:
    """The meshes among `members`. As characters, an armature stands for those under it."""
    meshes = (member for member in members if member.type == "MESH")
    found = {(_rig_of(mesh) or mesh) if as_characters else mesh for mesh in meshes}
    return sorted(found, key=lambda member: member.name_full)


def up_axis(holder: Holder) -> int:
    """The axis that points up most in the mesh that `MeshReader` gives."""
    if not isinstance(holder, Object) or holder.type != "MESH":
        return 2
    return int(np.abs(holder.matrix_world.normalized()[2][:3]).argmax())


class MeshReader:
    """Reads shapes so that linked duplicates, wherever they stand, give one and the same mesh."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._shared: dict[tuple[Any, bytes], Mesh] = {}

    def read(self, holder: Holder) -> Mesh:
        if not isinstance(holder, Object) or holder.type != "MESH":
            return read_shape(self._context, holder).mesh
        if holder.modifiers or holder.data.shape_keys or holder.parent_type in DEFORMING:
            with evaluated(self._context, holder) as result:
                return _stretched(result.data, _stretch(result.matrix_world))
        # Evaluating an object that is disabled in viewports costs an update of the whole scene.
        result = holder.evaluated_get(self._context.evaluated_depsgraph_get())
        stretch = _stretch(result.matrix_world if result.is_evaluated else _own_matrix(holder))
        key = holder.data, stretch.tobytes()
        if key not in self._shared:
            self._shared[key] = _stretched(holder.data, stretch)
        return self._shared[key]


def _rig_of(member: Object) -> Object | None:
    parent = member.parent
    return parent if parent is None or parent.type == "ARMATURE" else _rig_of(parent)


def _own_matrix(member: Object) -> Any:
    """Blender does not keep `matrix_world` up to date on objects that it does not evaluate."""
    if member.parent is None:
        return member.matrix_basis
    return _own_matrix(member.parent) @ member.matrix_parent_inverse @ member.matrix_basis


def _stretch(matrix: Any) -> np.ndarray:
    """(3, 3) what is left of a matrix without its move, turn, mirroring and even scale."""
    linear = np.array(matrix)[:3, :3]
    if not (np.isfinite(linear).all() and linear.any()):
        raise MeshError("Its scale is zero or not a number. Set it in Object Properties.")
    _, scales, axes = scipy.linalg.svd(linear)
    # Adding zero turns -0.0, which hashes differently, into 0.0.
    return np.round(axes.T * (scales / scales[0]) @ axes, STRETCH_DIGITS) + 0.0


def _stretched(data: Any, stretch: np.ndarray) -> Mesh:
    with np.errstate(invalid="ignore"):  # Mesh names the vertex that is not finite
        return Mesh.from_corners(read_positions(data) @ stretch, *read_faces(data))

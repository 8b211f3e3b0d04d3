"""Custom normals."""

from typing import Any

import numpy as np

from shapecore.addon_api import CarriedNormals, mixed, turned_normals

from ..arrays import read_array
from .attributes import NORMALS, share_on
from .receiver import Receiver


def read_normals(data: Any) -> np.ndarray:
    """(corners, 3) the normals that shade the mesh, custom or not, in the object's space."""
    return read_array(data.corner_normals, "vector", np.float32, 3)


def write_normals(receiver: Receiver, carried: CarriedNormals, matrix: np.ndarray) -> None:
    """Writes normals that are in the world, where the object's `matrix` puts the mesh."""
    data, outcome, linear = receiver.object.data, receiver.outcome, matrix[:3, :3]
    if data.has_custom_normals and not receiver.options.replace:
        outcome.kept["attributes"].add(NORMALS)
        return
    if carried.is_plain and not data.has_custom_normals:
        return
    before = read_normals(data)
    if data.has_custom_normals:
        data.normals_split_custom_set(np.zeros_like(before))  # zero stands for the plain normal
    normals = carried.applied_to(turned_normals(read_normals(data), linear))
    normals = turned_normals(normals, np.linalg.pinv(linear))
    data.normals_split_custom_set(mixed(before, normals, share_on(receiver, "corner")).tolist())
    outcome.written["attributes"].add(NORMALS)

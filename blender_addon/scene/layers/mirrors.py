"""Keeping the seam of a Mirror modifier closed."""

from typing import Any

import numpy as np

from ..arrays import transformed


def has_mirror(member: Any) -> bool:
    return any(modifier.type == "MIRROR" for modifier in member.modifiers)


def pinned(member: Any, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The positions `after`, except that vertices on a mirror's plane `before` stay on it."""
    for modifier in member.modifiers:
        if modifier.type != "MIRROR" or not modifier.use_mirror_merge:
            continue
        plane = modifier.mirror_object or member
        matrix = np.array(plane.matrix_world.inverted_safe() @ member.matrix_world, float)
        old, new = transformed(before, matrix), transformed(after, matrix)
        on_plane = (2 * np.abs(old) <= modifier.merge_threshold) & np.array(modifier.use_axis)
        after = after + ((old - new) * on_plane) @ np.linalg.pinv(matrix[:3, :3]).T
    return after

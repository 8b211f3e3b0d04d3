"""One object that layers are written to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shapecore import Mesh

from .outcome import Outcome


@dataclass(frozen=True, eq=False)
class Receiver:
    object: Any
    mesh: Mesh  # its base faces
    strength: np.ndarray  # (base vertices,) how much of the source each takes
    is_whole: bool  # it is the target's only object
    options: Any  # the operator's
    outcome: Outcome


def take_over_mesh(member: Any) -> None:
    """Gives the object a mesh of its own, so that no other object or file changes with it."""
    data = member.data
    if data.library or data.override_library or data.users - data.use_fake_user > 1:
        member.data = data.copy()

"""Where the target must rest for the source's armature to animate it."""

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.surface.motions import inverted, moved
from shapecore.transfer.placement import misfits, plainest
from shapecore.transfer.shape import reposed_target
from shapecore.transfer.skinning import unskinned

# Two meshes are in one pose if nearly all of them is this close, over the root of the area.
# More would spare the target's shape in more cases, and put its joints further from the bones.
SAME_POSE = 0.04
NEARLY_ALL = 0.98


def resting_target(
    resting: Correspondence, posed: Correspondence, skin: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The target's vertices in the rest pose, and the part of that move which is only placement.

    `resting` and `posed` have the source at rest and as it is now. `skin`, (target vertices, 4, 4),
    is what the armature now does to each vertex. A target in either pose keeps its shape exactly.
    """
    (rest_misfit, at_rest), (posed_misfit, in_pose) = _fit(resting), _fit(posed)
    vertices = resting.target.vertices
    if min(rest_misfit, posed_misfit) > SAME_POSE:
        return reposed_target(resting), at_rest
    if rest_misfit <= posed_misfit:
        return moved(vertices, at_rest), at_rest
    return unskinned(moved(vertices, in_pose), skin), in_pose


def _fit(found: Correspondence) -> tuple[float, np.ndarray]:
    """How far the two poses differ, and the placement that lays the target on the source."""
    placement = plainest(found, [np.eye(4, 3)])
    return float(np.quantile(misfits(found, placement), NEARLY_ALL)), inverted(placement)

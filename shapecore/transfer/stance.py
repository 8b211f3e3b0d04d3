"""Where an animation starts: the target in the source's pose, with its own build."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from shapecore.linear import determinants, nearest_rotations
from shapecore.maps.correspondence import Correspondence
from shapecore.registration.from_map import PointPairs
from shapecore.registration.solver import Elasticity
from shapecore.surface import geometry
from shapecore.surface.motions import inverted, motions_between, moved
from shapecore.transfer.placement import copy_placement, plainest
from shapecore.transfer.shape import reposed_target

# The target has the source's pose if no more than this share is turned by this angle from the rest.
POSED_SHARE, POSED_ANGLE = 0.02, 0.25
# In that test, the slope of a belly or a muscle is a shear, and no turn.
SWELLING = Elasticity(0.1, 0.03, 0.002, 0.1, shears=True)
# A turn of the whole this near to a right angle is put down to the build, or to the pose.
UNPOSED_TILT, POSED_TILT = 0.1, 0.7


def in_source_pose(found: Correspondence, up: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The target's vertices in the source's pose and space, and the motion back to its own.

    With `up`, that motion stands it on the floor that it stood on.
    """
    vertices = found.target.vertices
    placement = copy_placement(found) if found.gaps is None else np.eye(4, 3)
    if placement is not None:
        return moved(vertices, inverted(placement)), placement
    placement, is_posed = plainest(found, []), _is_posed(found)
    size = np.cbrt(determinants(placement[:3]))
    turn = _squared_up(placement[:3] / size, POSED_TILT if is_posed else UNPOSED_TILT)
    middle = found.overlay.target_surface.centre
    placement = motions_between(moved(middle, inverted(placement)), middle, size * turn)
    if not is_posed:
        return moved(vertices, inverted(placement)), placement
    rest, used = reposed_target(found), found.overlay.leaders
    if up is not None:
        way = geometry.unit(np.asarray(up, float))
        now, then = (
            geometry.dot(one[used], way).min() for one in (vertices, moved(rest, placement))
        )
        placement[3] += (now - then) * way
    return rest, placement


def _is_posed(found: Correspondence) -> bool:
    deformation = PointPairs(found).fitted(SWELLING)
    weights, rotations = deformation.nodes.weights, deformation.rotations
    whole = nearest_rotations(np.einsum("i,ijk->jk", weights, rotations))
    cosines = (np.einsum("ijk,jk->i", rotations, whole) - 1) / 2
    return bool(np.average(cosines < np.cos(POSED_ANGLE), weights=weights) > POSED_SHARE)


def _squared_up(turn: np.ndarray, slack: float) -> np.ndarray:
    """`turn`, snapped so that all axes, or else one, go to axes. A tilt would slant the floor."""
    # Most characters face the same way, however their stance turns them.
    if (turn.trace() - 1) / 2 > np.cos(1.5 * slack):
        return np.eye(3)
    options = Rotation.create_group("O").as_matrix()
    cosines = (np.einsum("ijk,jk->i", options, turn) - 1) / 2
    if cosines.max() > np.cos(slack):
        return options[cosines.argmax()]
    row, column = divmod(int(np.abs(turn).argmax()), 3)
    if abs(turn[row, column]) < np.cos(slack):
        return turn
    axis = np.sign(turn[row, column]) * np.eye(3)[column]
    return turn @ Rotation.align_vectors([axis], [turn[row]])[0].as_matrix().T

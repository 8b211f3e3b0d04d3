"""How each bone is turned from the template to the character: its roll, and its pose.

A small turn of the skin is a difference of build, such as a stoop, and is ignored. Only a limb
counts as posed whenever it points another way. Turns act on rows: `turned = vector @ turn`.
"""

import numpy as np
from scipy.linalg import svd
from scipy.spatial.transform import Rotation

from shapecore.linear import nearest_rotations
from shapecore.registration import Deformation
from shapecore.rigging.mirror import Mirror, Plane
from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin
from shapecore.rigging.template import Template
from shapecore.surface import geometry

# In radians. A turn of the skin up to the first is build, and one beyond the second is all pose.
BUILD, POSE = 0.4, 0.7
# A fitted bone shorter than this many radii has no direction to speak of, as in a mitten.
STUBBY = 1.0
# Bones whose lengths differ by this share, beyond the whole's size, are of another build.
UNLIKE = 0.1
# Pairs with less than this share of the skin, such as ears and horns, stay as they were modelled.
ORNAMENT = 0.025
# Over the root of the area. Shoulders and hips this near the midline turn too far with a stride.
NARROW = 0.08
PROBES = 1500


def bone_turns(
    template: Template,
    fitted: Rig,
    skin: Skin,
    deformation: Deformation,
    plane: Plane,
    twins: np.ndarray,
    mirror: Mirror | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each bone's turn, and the whole character's. `plane` and `twins` are from `twin_joints`."""
    rig, (order, holders) = template.rig, template.anatomy
    seen = _skin_turns(template, deformation)
    if mirror is not None:
        flips = (np.eye(3) - 2 * np.outer(one.normal, one.normal) for one in (plane, mirror.plane))
        images = next(flips) @ seen[mirror.bones] @ next(flips)
        seen = nearest_rotations(seen + images * (mirror.bones >= 0)[:, None, None])
    across = mirror.plane.normal if mirror else _across(template, fitted, plane, twins)
    whole = _whole_turn(template, seen, plane.normal, across)

    before, after = (geometry.unit(one.tails - one.heads) for one in (rig, fitted))
    is_limb = template.is_limb & (fitted.lengths > STUBBY * skin.radii(fitted.heads, fitted.tails))
    is_limb &= geometry.dot(np.einsum("bi,bij->bj", before, seen), after) > np.cos(POSE)
    # In a character of the template's own proportions, or a lopsided one, more of a turn is pose.
    growth = np.log((fitted.lengths + template.slack) / (rig.lengths + template.slack))[
        template.skinned
    ]
    unlikeness = np.clip(np.median(np.abs(growth - np.median(growth))) / UNLIKE, 0.2, 1)
    leeway = unlikeness * (1 if mirror else 0.6)
    is_midline = np.abs((rig.heads - plane.origin) @ plane.normal) < 10 * template.slack
    is_small = template.skin.masses @ template.hangs_on < ORNAMENT
    is_paired = (twins[template.ends[:, 0]] >= 0) & ~is_midline
    is_ornament = template.hangs_on[:, is_small & is_paired & is_midline[holders]].any(axis=1)
    is_posed = (template.skin.masses > 0) & ~is_ornament
    is_limb &= is_posed
    turns = np.tile(whole, (len(order), 1, 1))
    for bone in order:
        turn = turns[holders[bone]] if holders[bone] >= 0 else whole
        if is_limb[bone]:
            turn = turn @ swing(before[bone] @ turn, after[bone])
            seen[bone] = seen[bone] @ swing(before[bone] @ seen[bone], after[bone])
        turns[bone] = turn
        if is_posed[bone]:
            # A round limb hardly shows its twist, so that gets the full leeway.
            turns[bone] = _beyond_build(turn, seen[bone], 1 if is_limb[bone] else leeway)
    # Controls and helpers that retrace a skinned bone turn as it does.
    same = (template.ends[:, None, 0] == template.ends[template.skinned, 0]) & (
        before @ before[template.skinned].T > 0.999
    )
    rows = np.flatnonzero(same.any(axis=1) & (template.skin.masses == 0) & (holders >= 0))
    turns[rows] = turns[template.skinned[same[rows].argmax(axis=1)]]
    return turns, whole


def _whole_turn(
    template: Template, turns: np.ndarray, theirs: np.ndarray, ours: np.ndarray | None
) -> np.ndarray:
    """The trunk's turn, made exactly upright if it nearly is.

    It takes the template's sideways direction `theirs` to `ours`, if that is known.
    """
    trunk = template.skin.masses / (1 + template.hangs_on.sum(axis=1)) ** 2
    mean = _rotation(np.einsum("b,bij->ij", trunk, turns))
    wishes, fits = mean.copy(), np.abs(mean)
    if ours is not None:
        wishes += 1e8 * np.outer(theirs, ours * np.sign(theirs @ mean @ ours))
        fits = np.abs(_rotation(wishes)) * (np.abs(theirs) < 0.5)[:, None] * (np.abs(ours) < 0.1)
    wishes += 1e4 * np.sign(mean) * (fits > np.cos(BUILD))
    return _rotation(wishes)


def swing(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The least turn from one unit vector to another."""
    axis = geometry.cross(after, before)
    angle = np.arctan2(geometry.length(axis), before @ after)
    return Rotation.from_rotvec(geometry.unit(axis) * angle).as_matrix()


def angles_between(turns: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.arccos(np.clip(((turns * others).sum(axis=(-2, -1)) - 1) / 2, -1, 1))


def _rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = svd(matrix)
    turn = left @ right
    return left * [1, 1, np.sign(turn[0] @ geometry.cross(turn[1], turn[2]))] @ right


def _beyond_build(usual: np.ndarray, seen: np.ndarray, leeway: float) -> np.ndarray:
    share = np.clip((angles_between(usual, seen) / leeway - BUILD) / (POSE - BUILD), 0, 1)
    return usual if share == 0 else _rotation(usual + share * (seen - usual))


def _skin_turns(template: Template, deformation: Deformation) -> np.ndarray:
    """(bones, 3, 3) the mean turn of each bone's skin, or of its middle if it has little."""
    skin, rig = template.skin, template.rig
    rows = np.searchsorted(np.cumsum(skin.surface.areas), (np.arange(PROBES) + 0.5) / PROBES)
    frames = deformation.frames(np.r_[skin.points[rows], (rig.heads + rig.tails) / 2])
    frames = geometry.unit(frames.reshape(-1, 9))
    sums = skin.weights[rows].power(2).T @ frames[:PROBES] + frames[PROBES:]
    return nearest_rotations(sums.reshape(-1, 3, 3))


def _across(template: Template, fitted: Rig, plane: Plane, twins: np.ndarray) -> np.ndarray | None:
    """The character's sideways direction, from where its limbs leave the trunk."""
    heads = template.ends[:, 0]
    limbs_above = template.hangs_on.astype(int) @ template.is_limb
    bones = np.flatnonzero(template.is_limb & (limbs_above == 1) & np.isin(twins[heads], heads))
    bones = bones[np.isin(twins[heads[bones]], heads[bones])]
    sides = (template.rig.heads[bones] - plane.origin) @ plane.normal
    if not (np.abs(sides) > NARROW * template.skin.surface.scale).any():
        return None
    across = geometry.unit((sides - sides.mean()) @ fitted.heads[bones])
    # A pose tilts the hips and shoulders a little, while the character still stands upright.
    return geometry.unit(across * (np.abs(across) > BUILD / 2))

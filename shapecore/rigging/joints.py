"""Where a skeleton's joints lie in another character."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from shapecore.registration import Deformation
from shapecore.rigging.skin import Skin, segment_distances
from shapecore.rigging.template import Template
from shapecore.surface import geometry
from shapecore.surface.motions import turned

# Skin further from a joint than this many radii of its limb is something else, such as a skirt.
REACH = 3.0
# In radians. A limb keeps this much of the template's bend, so that IK knows which way it folds.
LEAST_BEND = 0.04
# How far an elbow or a knee is drawn to where the template's proportions put it.
PROPORTION = 0.5


def placed_joints(
    template: Template, skin: Skin, origins: np.ndarray, deformation: Deformation
) -> np.ndarray:
    """(joints, 3) in the target, whose `skin` has the carried weights.

    `origins` are its points' places on the template.
    """
    rig, joints, ends = template.rig, template.joints, template.ends[template.skinned]
    moved, frames = deformation.move(joints), deformation.frames(joints)
    placed, is_set = moved.copy(), np.zeros(len(joints), bool)
    # Along the bones that meet there, the heavier counting for more.
    spans = geometry.unit(rig.tails - rig.heads)[template.skinned]
    spans *= template.skin.masses[template.skinned, None] ** 0.5
    rings = {}
    for joint in np.unique(ends):
        rows = np.flatnonzero((ends == joint).any(axis=1))
        bones, axis = template.skinned[rows], geometry.unit(spans[rows].sum(axis=0))
        theirs = template.skin.patch(bones).section(joints[joint], axis)
        patch = skin.patch(bones)
        ours = patch.section(joints[joint], axis, origins)
        if theirs is None or ours is None:
            continue
        theirs, ours = (one.within(one.centre, REACH * one.radius) for one in (theirs, ours))
        if not (theirs.radius > 0 and ours.radius > 0):
            continue
        # The joint is as far off the middle, in radii, as the template's is.
        offset = joints[joint] - theirs.centre
        offset = geometry.unit(offset @ frames[joint]) * geometry.length(offset)
        offset *= ours.radius / theirs.radius
        placed[joint], is_set[joint] = ours.centre + offset, True
        rings[joint] = patch, offset, ours.radius, rows
    placed = _with_followers(template, placed, moved, is_set)
    placed = _in_proportion(template, placed)

    # The match may have carried the ring askew, so a limb is cut again, straight across.
    for joint, (patch, offset, radius, rows) in rings.items():
        if template.is_limb[template.skinned[rows]].all():
            directions = geometry.unit(geometry.edge_vectors(placed, ends[rows]))
            axis = geometry.unit(directions.sum(axis=0))
            if (cut := patch.section(placed[joint], axis)) is not None:
                cut = cut.within(placed[joint], REACH * radius)
                cut = cut.within(cut.centre, REACH * min(radius, cut.radius))
                if cut.radius > radius / 2:
                    placed[joint] = cut.centre + offset - (offset @ axis) * axis
    return _bent_alike(template, _with_followers(template, placed, moved, is_set), frames)


def with_controls(
    template: Template, placed: np.ndarray, turns: np.ndarray, size: float
) -> np.ndarray:
    """Ends of unskinned bones that the skin says nothing of, put rigidly by what they hang on.

    Those are far-off heads, such as a pole's, and tails that only give a control its direction.
    """
    rig, holders, placed = template.rig, template.anatomy[1], placed.copy()
    heads, tails = template.ends.T
    is_free = ~np.isin(template.ends, template.ends[template.skinned])
    apart = segment_distances(rig.heads, rig.heads[holders], rig.tails[holders])
    bones = np.flatnonzero(
        is_free[:, 0] & (holders >= 0) & (apart > REACH * template.radii[holders])
    )
    ends = template.ends[holders[bones]]
    nearer = geometry.length(template.joints[ends] - rig.heads[bones, None]).argmin(axis=1)
    anchors = ends[np.arange(len(bones)), nearer]
    offsets = turned(rig.heads[bones] - template.joints[anchors], turns[holders[bones]])
    placed[heads[bones]] = placed[anchors] + size * offsets
    bones = np.flatnonzero(is_free[:, 1] & ~np.isin(tails, heads))
    placed[tails[bones]] = placed[heads[bones]] + size * turned(
        (rig.tails - rig.heads)[bones], turns[bones]
    )
    return placed


def straightened(template: Template, placed: np.ndarray) -> np.ndarray:
    """Joints that only divide a straight run or lie on another bone, put back on its line."""
    joints, placed = template.joints, placed.copy()
    # A spine or a limb at rest may be straight too, but no longer bone spans its joints.
    for bone in np.argsort(-template.rig.lengths):
        head, tail = template.ends[bone]
        span = joints[tail] - joints[head]
        is_on = segment_distances(joints, joints[head], joints[tail]) < template.slack
        is_on[template.ends[bone]] = False
        if bone not in template.skinned:
            # A control spans whatever it likes, so it holds only what it is the parent of.
            is_on &= np.isin(np.arange(len(joints)), _held(template, bone))
        along = (joints[is_on] - joints[head]) @ span / (span @ span + 1e-300)
        placed[is_on] = placed[head] + along[:, None] * (placed[tail] - placed[head])
    return placed


def _held(template: Template, bone: int) -> np.ndarray:
    """The joints that an unskinned bone may move: all but those where a limb really bends."""
    heads, tails = template.ends[template.skinned].T
    free = np.setdiff1d(np.arange(len(template.joints)), np.r_[heads, tails])
    is_retraced = template.ends[bone, 0] in heads and template.ends[bone, 1] in tails
    return np.arange(len(template.joints)) if is_retraced else free


def _with_followers(
    template: Template, placed: np.ndarray, moved: np.ndarray, is_set: np.ndarray
) -> np.ndarray:
    """Joints with no ring of skin take the correction of those nearest to them."""
    if not is_set.any():
        return placed
    weights = (cdist(template.joints, template.joints[is_set]) + template.slack) ** -4
    corrections = np.einsum("ij,jk->ik", weights, (placed - moved)[is_set])
    return np.where(is_set[:, None], placed, moved + corrections / weights.sum(axis=1)[:, None])


def _in_proportion(template: Template, placed: np.ndarray) -> np.ndarray:
    """A straight limb does not show where it bends, so its middle joint heeds the template."""
    placed = placed.copy()
    for hinge in template.hinges:
        theirs, ours = np.diff(template.joints[hinge], axis=0), np.diff(placed[hinge], axis=0)
        lengths, wanted = geometry.length(ours), geometry.length(theirs)
        slide = lengths.sum() * wanted[0] / wanted.sum() - lengths[0]
        before, after = geometry.unit(ours)
        straightness = np.clip((before @ after - 0.8) / 0.15, 0, 1)
        placed[hinge[1]] += PROPORTION * straightness * slide * (after if slide > 0 else before)
    return placed


def _bent_alike(template: Template, placed: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Nearly straight limbs bend at least slightly, the way that the template's do."""
    placed = placed.copy()
    for hinge in template.hinges:
        theirs, ours = (_bend(points[hinge]) for points in (template.joints, placed))
        chord = placed[hinge[2]] - placed[hinge[0]]
        way = theirs @ frames[hinge[1]]
        way = geometry.unit(way - (way @ chord) * chord / (chord @ chord + 1e-300))
        lack = min(geometry.length(theirs), LEAST_BEND) - ours @ way
        if 0 < lack < 6 * LEAST_BEND and geometry.length(theirs) > 1e-3:
            placed[hinge[1]] += way * lack * geometry.length(chord) / 4
    return placed


def _bend(joints: np.ndarray) -> np.ndarray:
    """Points the way that the middle of three joints sticks out, about as long as the angle."""
    before, after = geometry.unit(np.diff(joints, axis=0))
    return before - after

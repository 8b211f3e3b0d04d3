"""Loose parts that do not bend: hats, swords, buckles and eyeballs."""

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin, segment_distances
from shapecore.surface import geometry
from shapecore.surface.orientation import SOLID_VOLUME
from shapecore.transfer.weights import Weights

# A part surrounds a bone if it fills this share of the view from the bone's middle.
SURROUNDING = 0.45
# What is worn on a bone lies within this many times the template's flesh.
NEAR = 3.0
# A sheet is rigid if one bone has this share of it already. Otherwise it is cloth or hair.
DOMINANT = 0.9
# At unit area: a part with a smaller radius is a button, and goes with the skin under it.
BUTTON = 0.012
# At unit area: what is this near to a part's closest neighbour also holds it.
CONTACT = 0.01
# A part follows the outermost bone that, with those beyond it, has this share of what holds it.
HOLDING = 0.7


def with_rigid_parts(skin: Skin, rig: Rig, radii: np.ndarray, is_own: np.ndarray) -> Weights:
    """The skin's weights, with one set for all points of each rigid part.

    `radii` say how thick each bone's flesh is, at unit area.
    `is_own` marks the points that were matched to a small loose part of the template, as an
    eyeball is. Such a part keeps its bone, and any other takes the bone of what holds it.
    """
    surface, parts = skin.surface, skin.surface.parts
    count, areas = parts.max() + 1, surface.areas + 1e-30
    if count == 1:
        return skin.weights
    totals = np.bincount(parts, areas)
    means = _by_part(parts, areas) @ skin.weights
    centres = _by_part(parts, areas) @ surface.points
    offsets = surface.points - centres[parts]
    sizes = _by_part(parts, areas) @ geometry.length(offsets)
    is_button = sizes < BUTTON
    first = surface.triangles[:, 0]
    volumes = np.bincount(parts[first], geometry.dot(offsets[first], surface.area_vectors), count)
    openings = geometry.length(geometry.sum_by(parts[first], surface.area_vectors, count))
    is_solid = (np.abs(volumes) / 3 > SOLID_VOLUME * totals**1.5) & (openings < 0.25 * totals)
    is_dominated = means.max(axis=1).toarray().ravel() > DOMINANT
    inner = _surrounded_bones(skin, rig, radii, means, np.flatnonzero(~is_button & (totals > 1e-3)))
    is_rigid = is_button | is_solid | is_dominated
    for part, own in inner.items():
        # A boot goes round the foot alone, but bends with the shin too.
        is_rigid[part] &= not len(own) or (len(own) == 1 and means[part, own[0]] > HOLDING)
    is_rigid[totals.argmax()] &= len(inner.get(int(totals.argmax()), ())) == 1
    if not is_rigid.any():
        return skin.weights

    held = means.toarray()
    is_held = is_rigid & (_by_part(parts, areas) @ is_own < 0.5)
    # A small part that has its own bone inside it is a piece of the body, such as a fingertip.
    heads, tails = (ends[held.argmax(axis=1)] for ends in (rig.heads, rig.tails))
    apart = (
        segment_distances(centres * surface.scale + surface.centre, heads, tails) / surface.scale
    )
    is_held &= ~is_button | (apart > sizes)
    is_held[[part for part, bones in inner.items() if len(bones)]] = False
    holders, asking = np.flatnonzero(~is_held[parts]), np.flatnonzero(is_held[parts])
    if len(holders) and len(asking):
        tree = KDTree(surface.points[holders], balanced_tree=False)
        gaps, near = tree.query(surface.points[asking])
        least = np.full(count, np.inf)
        np.minimum.at(least, parts[asking], gaps)
        closeness = np.exp(-(gaps - least[parts[asking]]) / CONTACT) * areas[asking] + 1e-300
        touched = _by_part(parts[asking], closeness, count) @ skin.weights[holders[near]]
        held[is_held] = touched[is_held].toarray()
    # A sword is held by several fingers, and so by the hand that they all belong to.
    holds_most = (Weights(held) @ rig.lineage.astype(float) > HOLDING) & rig.is_skinned
    bones = np.where(holds_most, rig.lineage.sum(axis=1), 0).argmax(axis=1)
    bones = np.where(holds_most.any(axis=1), bones, held.argmax(axis=1))
    for part, own in inner.items():
        bones[part] = own[0] if len(own) else bones[part]
    held[~is_button] = np.eye(len(rig.names))[bones[~is_button]]
    rows = np.where(is_rigid[parts], len(parts) + parts, np.arange(len(parts)))
    return scipy.sparse.vstack([skin.weights, Weights(held)], format="csr")[rows]


def _by_part(parts: np.ndarray, shares: np.ndarray, count: int | None = None) -> Weights:
    """(parts, points) what takes the mean over each part."""
    shape = count or parts.max() + 1, len(parts)
    return Weights(
        (shares / np.bincount(parts, shares)[parts], (parts, np.arange(shape[1]))), shape
    )


def _surrounded_bones(
    skin: Skin, rig: Rig, radii: np.ndarray, means: Weights, parts: np.ndarray
) -> dict[int, np.ndarray]:
    """For each of `parts`, the bones with weight on it that it goes round."""
    surface, found = skin.surface, {}
    middles = ((rig.heads + rig.tails) / 2 - surface.centre) / surface.scale
    owners = surface.parts[surface.triangles[:, 0]]
    for part in parts:
        bones = means[part].indices[means[part].data > 0.01]
        corners = surface.points[surface.triangles[owners == part]]
        a, b, c = geometry.unit(corners.transpose(1, 0, 2)[:, None] - middles[bones, None])
        # Van Oosterom and Strackee's solid angle. Thick cloth shows as much front as back.
        cosines = 1 + geometry.dot(a, b) + geometry.dot(b, c) + geometry.dot(c, a)
        angles = np.arctan2(geometry.dot(a, geometry.cross(b, c)), cosines) / (2 * np.pi)
        filled = np.maximum(angles.clip(0).sum(axis=1), -angles.clip(max=0).sum(axis=1))
        bones, rows = bones[filled > SURROUNDING], surface.parts == part
        # A handle may pass through the fingers, but most of a sword is far from them.
        apart = segment_distances(skin.points[rows, None], rig.heads[bones], rig.tails[bones])
        is_near = (apart < NEAR * surface.scale * radii[bones]).any(axis=1)
        is_worn = np.average(is_near, weights=surface.areas[rows] + 1e-30) > 1 / 3
        found[int(part)] = bones if is_worn else bones[:0]
    return found

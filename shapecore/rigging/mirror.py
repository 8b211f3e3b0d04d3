"""The left and right of a rig, and whether the character that gets it is symmetric too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from shapecore.matching.involution import mutual
from shapecore.matching.planes import MOST, Plane, mirror_planes, principal_axes
from shapecore.rigging.skin import Skin
from shapecore.rigging.template import Template
from shapecore.surface import geometry

# As a share of the root of the area: how near a joint's mirror image is to its twin.
TWIN_JOINT = 0.004


@dataclass(frozen=True, eq=False)
class Mirror:
    """The target's plane of symmetry, and each joint's and bone's twin, or -1."""

    plane: Plane
    joints: np.ndarray
    bones: np.ndarray
    template_plane: Plane

    def evened(self, joints: np.ndarray) -> np.ndarray:
        """The joints, with twins made mirror images."""
        images = self.plane.reflected(joints[self.joints])
        return np.where(self.joints[:, None] >= 0, (joints + images) / 2, joints)


def shared_mirror(
    template: Template, theirs: Plane, twins: np.ndarray, placed: np.ndarray, skin: Skin
) -> Mirror | None:
    """None unless both the template's skeleton and the target's `skin` are symmetric.

    `theirs` and `twins` are the template's `twin_joints`, and `placed` the target's joints.
    """
    skinned = np.unique(template.ends[template.skinned])
    sided = skinned[(twins[skinned] >= 0) & (twins[skinned] != skinned)]
    if np.mean(twins[skinned] >= 0) < MOST or not len(sided):
        return None
    signs = np.sign((template.joints[sided] - theirs.origin) @ theirs.normal)
    guess = Plane(placed[sided].mean(axis=0), geometry.unit(signs @ placed[sided]))
    plane, _ = next(mirror_planes(skin.surface, [guess]), (None, 0))
    if plane is None:
        return None
    # Several bones may share both ends, and of those the skinned ones belong together.
    ends = np.c_[template.ends, template.skin.masses > 0]
    apart = cdist(np.c_[twins[template.ends], ends[:, 2]], ends)
    bones = np.where(apart.min(axis=1) == 0, apart.argmin(axis=1), -1)
    return Mirror(plane, twins, mutual(bones), theirs)


def twin_joints(template: Template) -> tuple[Plane, np.ndarray]:
    """The plane that pairs most joints, among the world's and the skin's own; and the pairs."""
    joints, surface, best = template.joints, template.skin.surface, []
    tree, reach = KDTree(joints), TWIN_JOINT * surface.scale
    skinned = joints[np.unique(template.ends[template.skinned])]
    skin_axes = principal_axes(surface.points, surface.areas)
    joint_axes = principal_axes(skinned - skinned.mean(axis=0), np.ones(len(skinned)))
    for normal in (*np.eye(3), *skin_axes, *joint_axes):
        for origin in (skinned.mean(axis=0), np.median(skinned, axis=0), surface.centre):
            apart, twins = tree.query(Plane(origin, normal).reflected(joints))
            twins = mutual(np.where(apart < reach, twins, -1))
            # A flat skeleton lies in a plane that pairs every joint with itself.
            merit = np.count_nonzero((twins >= 0) & (twins != np.arange(len(twins))))
            best.append((merit - apart.mean() / surface.scale, Plane(origin, normal), twins))
    return max(best, key=lambda one: one[0])[1:]

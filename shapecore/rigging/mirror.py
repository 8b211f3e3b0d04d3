"""The left and right of a rig, and whether the character that gets it is symmetric too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from shapecore.rigging.skin import Skin
from shapecore.rigging.template import Template
from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator

# As shares of the root of the area: how near a joint's mirror image is to its twin, and how near
# the skin's is to the skin.
TWIN_JOINT, TWIN_SKIN = 0.004, 0.006
# This share of the joints and of the skin must have twins. The rest may be a sword or a fringe.
MOST = 0.85
PROBES = 400


@dataclass(frozen=True, eq=False)
class Plane:
    origin: np.ndarray
    normal: np.ndarray

    def reflected(self, points: np.ndarray) -> np.ndarray:
        return points - 2 * ((points - self.origin) @ self.normal)[..., None] * self.normal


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
    plane = _settled(guess, skin)
    if plane is None:
        return None
    # Several bones may share both ends, and of those the skinned ones belong together.
    ends = np.c_[template.ends, template.skin.masses > 0]
    apart = cdist(np.c_[twins[template.ends], ends[:, 2]], ends)
    bones = np.where(apart.min(axis=1) == 0, apart.argmin(axis=1), -1)
    return Mirror(plane, twins, _mutual(bones), theirs)


def twin_joints(template: Template) -> tuple[Plane, np.ndarray]:
    """The plane that pairs most joints, among the world's and the skin's own; and the pairs."""
    joints, surface, best = template.joints, template.skin.surface, []
    tree, reach = KDTree(joints), TWIN_JOINT * surface.scale
    skinned = joints[np.unique(template.ends[template.skinned])]
    spreads = (
        np.einsum("i,ij,ik->jk", surface.areas, surface.points, surface.points),
        np.einsum("ij,ik->jk", *[skinned - skinned.mean(axis=0)] * 2),
    )
    for normal in np.concatenate([np.eye(3), *(eigh(spread)[1].T for spread in spreads)]):
        for origin in (skinned.mean(axis=0), np.median(skinned, axis=0), surface.centre):
            apart, twins = tree.query(Plane(origin, normal).reflected(joints))
            twins = _mutual(np.where(apart < reach, twins, -1))
            # A flat skeleton lies in a plane that pairs every joint with itself.
            merit = np.count_nonzero((twins >= 0) & (twins != np.arange(len(twins))))
            best.append((merit - apart.mean() / surface.scale, Plane(origin, normal), twins))
    return max(best, key=lambda one: one[0])[1:]


def _mutual(twins: np.ndarray) -> np.ndarray:
    return np.where((twins >= 0) & (twins[twins] == np.arange(len(twins))), twins, -1)


def _settled(plane: Plane, skin: Skin) -> Plane | None:
    """The skin's own plane of symmetry near this one, if it has one."""
    surface = skin.surface
    rows = np.searchsorted(np.cumsum(surface.areas), (np.arange(PROBES) + 0.5) / PROBES)
    probes, tree = skin.points[rows], KDTree(skin.points, balanced_tree=False)
    normals = surface.normals
    for step in range(12):
        images = plane.reflected(probes)
        apart, near = tree.query(images)
        # A coarse mesh has no vertex at the image, so the image goes to its tangent plane.
        heights = geometry.dot(skin.points[near] - images, normals[near])
        twins = (
            skin.points[near]
            if step > 8 and np.median(apart) < TWIN_SKIN * surface.scale / 2
            else images + heights[:, None] * normals[near] * 1.5
        )
        weights = 1 / (np.abs(heights) + np.median(np.abs(heights)) + 1e-9 * surface.scale) ** 2
        centre = np.average(probes + twins, axis=0, weights=weights) / 2
        spread = np.einsum("i,ij,ik->jk", weights, probes - centre, twins - centre)
        plane = Plane(centre, eigh(spread + spread.T)[1][:, 0])
    apart = tree.query(plane.reflected(probes))[0] / surface.scale
    if np.quantile(apart, MOST) < TWIN_SKIN:
        return plane
    if np.quantile(apart, MOST) > 10 * TWIN_SKIN:
        return None
    gaps = SurfaceLocator(skin.points, surface.triangles).closest(plane.reflected(probes))[2]
    return plane if np.quantile(gaps, MOST) < TWIN_SKIN * surface.scale else None

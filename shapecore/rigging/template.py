"""What a rigged character's bones and skin say of its build.

A *joint* is a place where bones begin or end. Bones that meet in the template meet in every fit, so
that an IK target stays on its ankle.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from shapecore.rigging.rig import Rig, lineage_of
from shapecore.rigging.skin import Skin, segment_distances
from shapecore.surface import geometry

# As a share of the root of the area: ends of bones that are this close are one joint.
SAME_JOINT = 2e-4
# A bone this many times as long as its skin is far from it belongs to a limb.
SLENDER = 2.2
# A bone's distance from its ancestor, or from one that shares its skin, counts only this much.
KINSHIP = 0.25
# A share of the skin that a root bone may have, and still count as having none.
STRAY_MASS = 0.005


@dataclass(frozen=True, eq=False)
class Template:
    """The rigged character, measured."""

    rig: Rig
    skin: Skin

    @cached_property
    def ends(self) -> np.ndarray:
        """(bones, 2) the joints at each bone's head and tail."""
        places = np.stack([self.rig.heads, self.rig.tails], axis=1).reshape(-1, 3)
        close = KDTree(places).query_pairs(self.slack, output_type="ndarray")
        return geometry.components(close, len(places))[1].reshape(-1, 2)

    @cached_property
    def joints(self) -> np.ndarray:
        """(joints, 3)"""
        joints = np.empty((self.ends.max() + 1, 3))
        joints[self.ends[:, 1]], joints[self.ends[:, 0]] = self.rig.tails, self.rig.heads
        return joints

    @property
    def slack(self) -> float:
        return SAME_JOINT * self.skin.surface.scale

    @cached_property
    def radii(self) -> np.ndarray:
        """(bones,) how far each bone's skin is from it, or 0 if it has none."""
        return self.skin.radii(self.rig.heads, self.rig.tails)

    @cached_property
    def skinned(self) -> np.ndarray:
        """The numbers of the bones that move some area."""
        return np.flatnonzero(self.skin.masses > 0)

    @cached_property
    def is_limb(self) -> np.ndarray:
        """(bones,) whether it is long and thin, so that its direction says how it is posed."""
        rig, bones, (heads, tails) = self.rig, self.skinned, self.ends[self.skinned].T
        # Rigs cut a limb into twist bones, which count as one.
        ways = geometry.unit(rig.tails - rig.heads)[bones]
        goes_on = (tails[:, None] == heads) & (np.einsum("ik,jk->ij", ways, ways) > 1 - 1e-5)
        goes_on &= self.anatomy[1][bones] >= 0
        goes_on[self.anatomy[1][bones] < 0] = False
        lengths = rig.lengths.copy()
        lengths[bones] += (goes_on | goes_on.T) @ rig.lengths[bones]
        return (lengths > SLENDER * self.radii) & (self.radii > 0)

    @cached_property
    def hinges(self) -> np.ndarray:
        """(h, 3) joints such as the shoulder, elbow and wrist: each two limb bones in a row."""
        limbs = np.flatnonzero(self.is_limb)
        heads, tails = self.ends[limbs].T
        before, after = np.nonzero(tails[:, None] == heads)
        is_only = np.bincount(before, minlength=len(limbs))[before] == 1
        return np.c_[heads[before], tails[before], tails[after]][is_only]

    @cached_property
    def anatomy(self) -> tuple[np.ndarray, np.ndarray]:
        """The bones from the trunk outwards, and the skinned bone that each hangs on, or -1.

        That is usually its parent. A foot that is parented to an IK control hangs on the shin.
        """
        rig, masses = self.rig, self.skin.masses
        # A root on the floor often has a little weight by mistake, and is no part of the body.
        masses = np.where(
            (masses < STRAY_MASS) & (masses @ rig.lineage > masses.sum() / 2), 0, masses
        )
        bones = np.flatnonzero(masses)
        costs = segment_distances(rig.heads[:, None], rig.heads[bones], rig.tails[bones])
        # Of bones that meet at a joint, the one that ends there comes first.
        costs += self.slack * np.where(self.ends[:, :1] == self.ends[bones, 1], 1, 10)
        above = np.where(rig.lineage[:, bones], rig.lineage[bones].sum(axis=1), 0)
        above[bones, np.arange(len(bones))] = 0
        costs[(above == above.max(axis=1, keepdims=True)) & (above > 0)] *= KINSHIP
        weights = self.skin.weights
        costs[(weights.T @ weights[:, bones]).toarray() > 0.05] *= KINSHIP
        costs[rig.lineage[bones].T] += 10 * self.skin.surface.scale
        first = bones[np.argmax((masses @ rig.lineage[:, bones]) - 1e-9 * above[bones].max(axis=1))]
        holders, order = np.full(len(masses), -1), [first]
        best = np.where(masses > 0, np.finfo(float).max, np.inf)
        for _ in bones[1:]:
            offer = costs[:, np.searchsorted(bones, order[-1])]
            best[order[-1]] = np.inf
            is_better = (offer < 0.9 * best) & (best < np.inf)
            holders[is_better], best[is_better] = order[-1], offer[is_better]
            order.append(best.argmin())
        bare = np.flatnonzero(masses == 0)
        holders[bare] = np.where(rig.lineage[first, bare], -1, bones[costs[bare].argmin(axis=1)])
        return np.r_[order, bare], holders

    @cached_property
    def hangs_on(self) -> np.ndarray:
        """(bones, bones) whether the row is the column, or hangs on it through any others."""
        return lineage_of(*self.anatomy)

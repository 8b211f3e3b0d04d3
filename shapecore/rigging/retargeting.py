"""Playing the template's poses on a fitted rig.

The character is first put into the template's rest pose, its *stance*. From there each bone does
what the template's does, so limbs point the same way whatever pose either was modelled in.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from shapecore.errors import RigError
from shapecore.linear import inverses
from shapecore.rigging.orientation import BUILD, POSE, angles_between
from shapecore.rigging.poses import applied, inverse_matrices, placements, poses_of
from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin
from shapecore.rigging.template import Template
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import outer
from shapecore.surface.welding import weld

# As shares of the trunk's height: skin this low stands on the floor, and bones this low are feet.
SOLE, ANKLE = 0.04, 0.25
# As shares of the legs: a foot this low is kept at its height, and one this high bears no weight.
PLANTED, LIFTED = 0.1, 0.5
LEG_STEPS = 10


@dataclass(frozen=True, eq=False)
class _Foot:
    bone: int
    leg: np.ndarray  # the bones above it that carry no other foot, from the ankle up


class Retargeting:
    """From poses of `rig` on `source` to poses of its `fitted` copy on `target`.

    `up` is the template's. Raises RigError if the rigs have different bones.
    """

    fitted: Rig
    size: float  # the character's over the template's
    turn: np.ndarray  # (3, 3) how the character faces, relative to the template; it acts on rows
    stride: float  # its legs over the template's, which scales all travel
    stance: np.ndarray  # (bones, 4, 4) the bones' placements in the template's rest pose

    def __init__(
        self, source: Mesh, rig: Rig, target: Mesh, fitted: Rig, up: ArrayLike = (0, 0, 1)
    ) -> None:
        if not np.array_equal(rig.parents, fitted.parents):
            raise RigError("The two rigs have different bones. Make the second with fit_rig.")
        rig.require_for(source)
        fitted.require_for(target)
        self._template = template = Template(rig, Skin.of(weld(source), rig.weights))
        self.fitted, skin = fitted, Skin.of(weld(target), fitted.weights)
        turns = rig.frames.swapaxes(1, 2) @ fitted.frames
        trunk = template.anatomy[0][0]
        self.turn = rig.facing.T @ fitted.facing
        self._their_up = geometry.unit(np.array(up, float))
        self._up = self._their_up @ self.turn
        self._their_floor = (template.skin.points @ self._their_up).min()
        self._floor = (skin.points @ self._up).min()
        self._feet: list[_Foot] = []
        self._soles: tuple[list, list] = [], []
        for foot in self._found_feet():
            soles = [_sole(one, template.hangs_on[:, foot.bone]) for one in (template.skin, skin)]
            if all(len(points) for points, _ in soles):
                self._feet.append(foot)
                self._soles[0].append(soles[0])
                self._soles[1].append(soles[1])
        # A root bone stays on the floor when the body rises, unless the two are joined.
        heights = rig.heads @ self._their_up - self._their_floor
        joined = template.ends[rig.parents, 1] == template.ends[:, 0]
        joined |= heights[rig.parents] > heights[trunk] / 2
        while rig.parents[trunk] >= 0 and joined[trunk]:
            trunk = rig.parents[trunk]
        self._is_body = ~rig.lineage[trunk] | (np.arange(len(joined)) == trunk)
        self.stance = self._stance(turns)

        hips = [foot.leg[-1] for foot in self._feet if len(foot.leg)] or [template.anatomy[0][0]]
        self._legs = float(np.mean(rig.heads[hips] @ self._their_up) - self._their_floor) + 1e-30
        ours = np.mean(self.stance[hips, :3, 3] @ self._up) - self._floor
        self.size = size = skin.surface.scale / template.skin.surface.scale
        is_standing = min(self._legs * size, ours) > 0.02 * skin.surface.scale
        self.stride = float(ours / self._legs if is_standing else size)

    def __call__(self, poses: np.ndarray, is_constrained: ArrayLike = False) -> np.ndarray:
        """The template's `poses`, (frames, bones, 4, 4), on the character, with feet grounded.

        `is_constrained` marks the bones that the rig's own constraints will move. Legs with any
        are left to those, and only a foot that is itself the control is put on the floor.
        """
        plain = poses_of(self.fitted, self.stance) @ self._scaled(poses)
        theirs, ours = placements(self._template.rig, poses), placements(self.fitted, plain)
        is_led = (self.fitted.lineage & np.asarray(is_constrained, bool)).any(axis=1)
        legs = [bone for foot in self._feet for bone in (foot.bone, *foot.leg)]
        if not is_led[[*legs, self._template.anatomy[0][0]]].any():
            self._keep_together(theirs, ours)
            self._ground(theirs, ours)
        else:
            self._ground_controls(theirs, ours, is_led)
        result = poses_of(self.fitted, ours)
        # Under a bone that is scaled to nothing, a placement no longer says what the pose was.
        is_flat = np.abs(ours[:, self.fitted.parents, :3, :3]).max(axis=-2).min(axis=-1) < 1e-6
        is_flat &= self.fitted.parents >= 0
        result[is_flat] = plain[is_flat]
        return result

    def _scaled(self, poses: np.ndarray) -> np.ndarray:
        """`poses` with their travel scaled, to be added to the stance."""
        template, scaled = self._template, poses.copy()
        arms = template.hangs_on * template.is_limb
        for foot in self._feet:
            arms[template.hangs_on[:, np.r_[foot.bone, foot.leg][-1]]] = False
        np.fill_diagonal(arms, False)
        theirs, ours = arms @ template.rig.lengths, arms @ self.fitted.lengths
        ratios = np.divide(ours, theirs, out=np.full(len(ours), self.stride), where=theirs > 0)
        # Within its reach a hand moves by the arm's length. Beyond it, it travels with the body.
        shifts = poses[..., :3, 3]
        within = np.minimum(2 * theirs / (geometry.length(shifts) + 1e-300), 1)
        scaled[..., :3, 3] *= (self.stride + within * (ratios - self.stride))[..., None]
        return scaled

    def placed(self, matrix: np.ndarray) -> np.ndarray:
        """An object's (4, 4) `matrix` that stands under the template, put under the character."""
        template, placed = self._template, matrix.copy()
        first = template.anatomy[0][0]
        origin = self.fitted.heads[first]
        origin = origin + self.stride * (matrix[:3, 3] - template.rig.heads[first]) @ self.turn
        height = self.stride * (matrix[:3, 3] @ self._their_up - self._their_floor)
        placed[:3, :3] = self.turn.T @ matrix[:3, :3]
        placed[:3, 3] = origin + (self._floor + height - origin @ self._up) * self._up
        return placed

    def _found_feet(self) -> list[_Foot]:
        template, (order, holders) = self._template, self._template.anatomy
        heights = template.rig.heads @ self._their_up - self._their_floor
        trunk = template.skin.surface.centre @ self._their_up - self._their_floor
        is_low = template.skin.points @ self._their_up - self._their_floor < SOLE * trunk
        weights, feet = template.skin.weights[is_low], set()
        for bone in np.unique(weights[weights.getnnz(axis=1) > 0].argmax(axis=1).A1):
            while holders[bone] not in (-1, order[0]) and heights[holders[bone]] < ANKLE * trunk:
                bone = holders[bone]
            feet.add(int(bone))
        # A shin may reach down to the sole, but the foot is the bone beyond it.
        below = template.hangs_on[list(feet)].sum(axis=0)
        feet = {
            one
            for one in feet
            if holders[one] >= 0 and (heights[one] < ANKLE * trunk or below[one] == 1)
        }
        carried = template.hangs_on[list(feet)].sum(axis=0)
        found = []
        for foot in sorted(feet):
            if template.hangs_on[foot, list(feet)].sum() == 1:
                above = order[template.hangs_on[foot, order] & (carried[order] == 1)][::-1]
                found.append(_Foot(foot, above[(above != foot) & (above != order[0])][:3]))
        return found

    def _stance(self, turns: np.ndarray) -> np.ndarray:
        template, fitted, (order, holders) = self._template, self.fitted, self._template.anatomy
        undone = turns.swapaxes(1, 2) @ self.turn
        # A foot that stands flat is left so, however its bones slope.
        for foot, (sole, _) in zip(self._feet, self._soles[1], strict=True):
            height = (sole @ self._up).min() - self._floor
            is_down = height < SOLE * (fitted.heads[order[0]] @ self._up - self._floor)
            own = np.flatnonzero(template.hangs_on[:, foot.bone])
            is_flat = is_down and angles_between(turns[foot.bone], self.turn) < POSE
            if is_flat and not self._is_in_stride(foot, turns):
                undone[own] = np.eye(3)
            else:
                undone[own] = undone[foot.bone]
        heads = fitted.heads.copy()
        for bone in order[holders[order] >= 0]:
            holder = holders[bone]
            heads[bone] = (
                heads[holder] + (fitted.heads[bone] - fitted.heads[holder]) @ undone[holder]
            )
        stance = fitted.matrices.copy()
        stance[:, :3, :3], stance[:, :3, 3] = (fitted.frames @ undone).swapaxes(1, 2), heads
        if self._feet:
            lowest = _heights(fitted, self._soles[1], stance[None], self._up).min()
            stance[self._is_body, :3, 3] += (self._floor - lowest) * self._up
        return stance

    def _is_in_stride(self, foot: _Foot, turns: np.ndarray) -> bool:
        """Whether it slopes unlike the foot beside it, and so stands on its heel or its toes."""
        heads = self._template.rig.heads
        steps = {one.bone: heads[one.bone] - heads[foot.bone] for one in self._feet if one != foot}
        if not steps:
            return False
        beside = min(steps, key=lambda bone: float(geometry.length(steps[bone])))
        ahead = geometry.unit(geometry.cross(steps[beside], self._their_up)) @ self.turn
        return bool(abs(self._their_up @ (turns[foot.bone] - turns[beside]) @ ahead) > BUILD / 2)

    def _keep_together(self, theirs: np.ndarray, ours: np.ndarray) -> None:
        """A skinned bone that is not the child of what it hangs on stays with that all the same."""
        template, fitted, (order, holders) = self._template, self.fitted, self._template.anatomy
        rig = template.rig
        for bone in order[(holders[order] >= 0) & (template.skin.masses[order] > 0)]:
            holder = holders[bone]
            if rig.lineage[bone, holder]:
                continue
            due, our_due = (
                applied(placed[:, holder] @ inverse_matrices(one.matrices[holder]), one.heads[bone])
                for placed, one in ((theirs, rig), (ours, fitted))
            )
            goal = our_due + self.stride * (theirs[:, bone, :3, 3] - due) @ self.turn
            ours[..., :3, 3][:, rig.lineage[:, bone]] += (goal - ours[:, bone, :3, 3])[:, None]

    def _ground(self, theirs: np.ndarray, ours: np.ndarray) -> None:
        """Lowers the body until every planted foot can reach, and bends the other legs."""
        if not self._feet:
            return
        due, now = self._sole_heights(theirs, ours)
        holds = np.clip((LIFTED - due / self._legs) / (LIFTED - PLANTED), 0, 1)
        shares = holds / (holds.max(axis=1, keepdims=True) + 1e-9)
        rise = (self.stride * (due + (1 - shares) * self._legs) - now).min(axis=1) * holds.max(
            axis=1
        )
        ours[..., :3, 3][:, self._is_body] += rise[:, None, None] * self._up
        for foot, lift in zip(self._feet, self._lifts(due, now + rise[:, None]).T, strict=True):
            if len(foot.leg) > 1:
                self._reach(ours, foot, ours[:, foot.bone, :3, 3] + lift[:, None] * self._up)

    def _ground_controls(self, theirs: np.ndarray, ours: np.ndarray, is_led: np.ndarray) -> None:
        if not self._feet:
            return
        template, lifts = self._template, self._lifts(*self._sole_heights(theirs, ours))
        for foot, lift in zip(self._feet, lifts.T, strict=True):
            if not is_led[foot.bone]:
                is_ankle = (template.ends[:, 0] == template.ends[foot.bone, 0]) & ~is_led
                moved = self.fitted.lineage[:, is_ankle].any(axis=1)
                ours[..., :3, 3][:, moved] += lift[:, None, None] * self._up

    def _sole_heights(self, theirs: np.ndarray, ours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(frames, feet) above the floor, on the template and on the character."""
        due = (
            _heights(self._template.rig, self._soles[0], theirs, self._their_up) - self._their_floor
        )
        return due, _heights(self.fitted, self._soles[1], ours, self._up) - self._floor

    def _lifts(self, due: np.ndarray, now: np.ndarray) -> np.ndarray:
        """A foot in the air keeps the template's pose, unless it would scrape through the floor."""
        lifts = (1 - due / self._legs / PLANTED).clip(0, 1) * (self.stride * due - now)
        return np.maximum(lifts, self.stride * due.clip(max=0) - now)

    def _reach(self, ours: np.ndarray, foot: _Foot, goals: np.ndarray) -> None:
        """Bends a leg until its ankle is at `goals`, by damped least squares."""
        hangs_on = self._template.hangs_on
        joints = ours[..., :3, 3][:, np.r_[foot.leg[::-1], foot.bone]]
        start, turns = joints.copy(), np.tile(np.eye(3), (*joints[:, 1:].shape[:2], 1, 1))
        damping = (0.03 * self.stride * self._legs) ** 2 + 1e-30
        for _ in range(LEG_STEPS):
            levers = joints[:, -1:] - joints[:, :-1]
            system = (geometry.dot(levers, levers).sum(axis=1) + damping)[:, None, None] * np.eye(3)
            system -= outer(levers, levers).sum(axis=1)
            force = np.einsum("fij,fj->fi", inverses(system), goals - joints[:, -1])
            spins = np.cumsum(geometry.cross(levers, force[:, None]), axis=1).clip(-0.15, 0.15)
            turns = (
                Rotation.from_rotvec(spins.reshape(-1, 3)).as_matrix().reshape(turns.shape) @ turns
            )
            spans = np.einsum("fbij,fbj->fbi", turns, np.diff(start, axis=1))
            joints[:, 1:] = start[:, :1] + np.cumsum(spans, axis=1)
        chain = np.r_[foot.leg[::-1], foot.bone]
        for link, bone in enumerate(chain):
            motion = np.tile(np.eye(4), (len(ours), 1, 1))
            is_own = hangs_on[:, bone].copy()
            if bone != foot.bone:
                motion[:, :3, :3] = turns[:, link]
                is_own &= ~hangs_on[:, chain[link + 1]]
            motion[:, :3, 3] = joints[:, link] - applied(motion, start[:, link])
            ours[:, is_own] = motion[:, None] @ ours[:, is_own]


def _sole(skin: Skin, is_foot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outermost points of a foot, and their weights."""
    rows = np.flatnonzero(skin.weights @ is_foot.astype(float) > 0.5)
    if len(rows):
        ways = np.r_[np.eye(3), -np.eye(3), np.random.default_rng(0).normal(size=(120, 3))]
        rows = rows[np.unique(np.einsum("pi,wi->wp", skin.points[rows], ways).argmax(axis=1))]
    return skin.points[rows], skin.weights[rows].toarray()


def _heights(rig: Rig, soles: list, placed: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(frames, feet) the lowest point of each foot."""
    rows = np.einsum("i,fbij->fbj", up, (placed @ inverse_matrices(rig.matrices))[..., :3, :])
    lowest = []
    for points, weights in soles:
        bones, lifted = weights.any(axis=0), np.c_[points, np.ones(len(points))]
        heights = np.einsum("fbj,pb,pj->fp", rows[:, bones], weights[:, bones], lifted)
        lowest.append(heights.min(axis=1))
    return np.stack(lowest, axis=1)

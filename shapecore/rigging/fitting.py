"""A rig for the target of a match, made from the source's."""

from __future__ import annotations

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.progress import Progress, stage
from shapecore.registration import deformation_from
from shapecore.rigging.accessories import with_rigid_parts
from shapecore.rigging.digits import counted_digits
from shapecore.rigging.joints import placed_joints, straightened, with_controls
from shapecore.rigging.mirror import shared_mirror, twin_joints
from shapecore.rigging.orientation import bone_turns
from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin
from shapecore.rigging.template import Template
from shapecore.rigging.weighting import bone_distances, fitted_weights, strongest
from shapecore.threads import one_blas_thread
from shapecore.transfer.weights import transfer_weights

# A loose part of the template with less than this share of its area is an accessory.
SMALL_PART = 0.02


def fit_rig(
    found: Correspondence, rig: Rig, *, limit: int = 4, progress: Progress | None = None
) -> Rig:
    """The source's `rig`, fitted to the target of `found` as that stands.

    Every bone comes along, with or without skin. The weights sum to 1, with at most `limit` bones
    on a vertex unless that is 0. Raises RigError if `rig` is not the source's.
    """
    rig.require_for(found.source)
    report, overlay = stage(progress), found.overlay
    with one_blas_thread():
        report(0, "Placing the joints")
        theirs = overlay.source_surface
        template = Template(rig, Skin.of(theirs, rig.weights))
        # The bones show better than a low confidence does which weights are wrong.
        weights = transfer_weights(found, rig.weights, fill_doubtful=False)
        skin = Skin.of(overlay.target_surface, weights)

        def carried(values: np.ndarray) -> np.ndarray:
            """From the source's welded points to the target's."""
            points = overlay.vertices[overlay.leaders]
            return points.read(theirs.point_of_vertex[found.source.triangles], values)

        deformation, (plane, twins) = deformation_from(found), twin_joints(template)
        joints = placed_joints(template, skin, carried(template.skin.points), deformation)
        digits = counted_digits(template, skin)
        skin = digits.skin
        for joint, place in digits.joints.items():
            joints[joint] = place
        mirror = shared_mirror(template, plane, twins, joints, skin)
        joints = straightened(template, mirror.evened(joints) if mirror else joints)
        heads, tails = joints[template.ends.T]
        fitted = Rig(rig.names, rig.parents, heads, tails, skin.weights)

        report(0.5, "Weighting the skin")
        if not (found.exact and skin.weights.getnnz(axis=1).all()):
            own, nearest, _ = bone_distances(template.skin, rig, template.skinned)
            usual = carried(np.maximum(own / nearest, 1))
            trust = found.confidence[overlay.leaders].clip(0.05, 0.5) * 2
            trust[digits.points], usual[digits.points] = 1, 2
            skin = skin.with_weights(fitted_weights(template, skin, fitted, trust, usual, mirror))
            is_small = np.bincount(theirs.parts, theirs.areas)[theirs.parts] < SMALL_PART
            is_own = carried(is_small)
            is_own[digits.points] = True
            skin = skin.with_weights(
                with_rigid_parts(skin, fitted, template.radii / theirs.scale, is_own)
            )
        turns, whole = bone_turns(template, fitted, skin, deformation, plane, twins, mirror)
        joints = with_controls(template, joints, turns, skin.surface.scale / theirs.scale)
        heads, tails = straightened(template, mirror.evened(joints) if mirror else joints)[
            template.ends.T
        ]
    report(1, "Rigged")
    weights = strongest(skin.weights, limit)[skin.surface.point_of_vertex]
    return Rig(
        rig.names, rig.parents, heads, tails, weights, rig.frames @ turns, rig.facing @ whole
    )

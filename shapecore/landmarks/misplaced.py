"""Finding the landmarks that sit elsewhere on one pose than on the others."""

from dataclasses import replace

import numpy as np

from shapecore.landmarks.poses import MarkedPoses
from shapecore.landmarks.raw import UNHANDED_COUNT, raw_descriptors
from shapecore.matching.side_names import twin_pairs

# Distances to this many neighbours place a landmark. Far ones change when limbs touch.
NEIGHBOURS = 10
# Posing changes a distance at unit area by less than SLACK plus STRETCH of it.
SLACK, STRETCH = 0.08, 0.2
# Handedness correlates between poses, and the other way if sides are swapped. Nearer 0 is chance.
SWAPPED = -0.2


def without_misplaced(poses: MarkedPoses) -> MarkedPoses:
    """The table with the clearly misplaced landmarks taken out, and listed.

    Of just two poses that disagree either may be wrong, so the landmark goes from both.
    """
    outliers = _outliers(poses)
    wrong = outliers | _swapped(poses, poses.present & ~outliers)
    listed = tuple((poses.pose_names[pose], poses.names[at]) for pose, at in np.argwhere(wrong))
    kept = [
        {poses.names[at]: marks[poses.names[at]] for at in np.flatnonzero(is_kept)}
        for marks, is_kept in zip(poses.landmarks, poses.present & ~wrong, strict=True)
    ]
    return replace(poses, landmarks=kept, misplaced=listed)


def _outliers(poses: MarkedPoses) -> np.ndarray:
    """Those at other distances from their neighbours than in most poses."""
    outliers = np.zeros_like(poses.present)
    if len(poses.names) < 2:
        return outliers
    neighbours, distances = _neighbour_distances(poses)
    while True:
        unknown = outliers | ~poses.present
        known: np.ma.MaskedArray = np.ma.masked_array(
            distances, unknown[:, :, None] | unknown[:, neighbours]
        )
        medians = np.ma.median(known, axis=0)
        # The median of two lies halfway, and hides half of their difference.
        changes = np.abs(known - medians) * np.where(known.count(axis=0) == 2, 2, 1)
        ranked = -np.sort(-(changes / (SLACK + STRETCH * medians)).filled(0), axis=2)
        # The worst fifth is forgiven, since those neighbours may be the ones at fault.
        forgiven = (changes.count(axis=2, keepdims=True) + 2) // 5
        faults = np.take_along_axis(ranked, forgiven, axis=2)[..., 0]
        if faults.max() <= 1:
            return outliers
        # Only the worst is certain, since it makes its neighbours look wrong as well.
        outliers |= np.isclose(faults, faults.max(), rtol=1e-4)


def _neighbour_distances(poses: MarkedPoses) -> tuple[np.ndarray, np.ndarray]:
    """Each landmark's nearest others, (names, k), and how far they are, (poses, names, k)."""
    every = range(len(poses.meshes))
    between = np.stack([poses.distances(at)[:, poses.cells[at]].astype(np.float32) for at in every])
    unknown = ~(poses.present[:, :, None] & poses.present[:, None])
    medians = np.ma.median(np.ma.masked_array(between, unknown), axis=0).filled(np.inf)
    np.fill_diagonal(medians, -1)
    neighbours = medians.argsort(axis=1, kind="stable")[:, 1 : NEIGHBOURS + 1]
    return neighbours, np.take_along_axis(between, neighbours[None], axis=2)


def _swapped(poses: MarkedPoses, usable: np.ndarray) -> np.ndarray:
    """The twins of poses marked with left and right exchanged, which no distance shows."""
    swapped = np.zeros_like(usable)
    twins = np.array(twin_pairs(poses.names), np.intp).ravel()
    if len(twins) < 4:
        return swapped
    handed = np.stack(
        [
            raw_descriptors(ready, "default")[poses.cells[pose][twins], UNHANDED_COUNT:]
            for pose, ready in enumerate(poses.meshes)
        ]
    )
    handed *= usable[:, twins, None]
    handed = (handed[:, ::2] - handed[:, 1::2]).reshape(len(handed), -1)
    handed /= np.linalg.norm(handed, axis=1, keepdims=True) + 1e-12
    agreement = handed @ handed[poses.reference]
    against, along = agreement < SWAPPED, agreement > -SWAPPED
    wrong = against if against.sum() <= along.sum() else along
    swapped[np.ix_(wrong, twins)] = True
    return swapped & usable

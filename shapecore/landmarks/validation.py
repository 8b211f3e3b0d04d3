"""How well descriptors find the landmarks of a pose that training has not seen."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from shapecore.landmarks.atlas import Atlas
from shapecore.landmarks.model import DescriptorModel
from shapecore.landmarks.poses import MarkedPoses
from shapecore.landmarks.raw import raw_descriptors
from shapecore.landmarks.report import TrainingReport
from shapecore.linear import nearest_rows
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import PreparedMesh
from shapecore.threads import one_blas_thread

Fit = Callable[[list[int]], tuple[np.ndarray, Atlas | None]]
"""Learns a projection, and perhaps an atlas, from the poses with these numbers."""

# Each pose left out costs one more fit. Of more poses than this, an even spread is left out.
MOST_FOLDS = 10


def cross_validated_model(
    poses: MarkedPoses, raw_set: str, fit: Fit, progress: Progress | None = None
) -> DescriptorModel:
    """The model that all poses give, with its leave-one-pose-out errors in its report."""
    count = len(poses.meshes)
    report = TrainingReport(count, len(poses.names), None, None, poses.misplaced)
    folds = np.unique(np.linspace(0, count - 1, MOST_FOLDS).round().astype(int))
    before, after = [], []
    with one_blas_thread():
        for done, unseen in enumerate(folds if count > 1 else ()):
            stage(progress)(done / (len(folds) + 1), "Testing on poses left out")
            seen = [(unseen + step) % count for step in range(1, count)]
            partner = seen[(poses.present[seen] & poses.present[unseen]).sum(axis=1).argmax()]
            if (poses.present[partner] & poses.present[unseen]).any():
                model = DescriptorModel(raw_set, *fit(seen), report)
                errors = partial(_errors, poses, unseen, partner)
                before += errors(partial(raw_descriptors, raw_set=raw_set))
                after += errors(model.describe_surface)
        stage(progress)(len(folds) / (len(folds) + 1), "Learning")
        if after:
            report = replace(report, error_before=fmean(before), error_after=fmean(after))
        model = DescriptorModel(raw_set, *fit(list(range(count))), report)
    stage(progress)(1.0, "Learning")
    return model


def _errors(
    poses: MarkedPoses, unseen: int, partner: int, describe: Callable[[PreparedMesh], np.ndarray]
) -> list[float]:
    """How far each landmark of `unseen` lands from its namesake on `partner`."""
    shared = np.flatnonzero(poses.present[partner] & poses.present[unseen])
    wanted = describe(poses.meshes[unseen])[poses.cells[unseen][shared]]
    found = nearest_rows(wanted, describe(poses.meshes[partner]))
    return list(100 * poses.distances(partner)[shared, found])

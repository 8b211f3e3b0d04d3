"""Teaching ShapeCore a character from a few of its poses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.atlas import FUNCTIONS, Atlas
from shapecore.landmarks.carrying import carry_landmarks
from shapecore.landmarks.chunklets import Chunklets, dense_chunklets
from shapecore.landmarks.misplaced import without_misplaced
from shapecore.landmarks.model import DescriptorModel
from shapecore.landmarks.poses import MarkedPoses, marked_poses
from shapecore.landmarks.raw import DETAIL_TIME, Untrained, diffused, in_mirror, raw_descriptors
from shapecore.landmarks.suggestion import suggest_landmarks
from shapecore.landmarks.validation import cross_validated_model
from shapecore.learning.dca import discriminative_components
from shapecore.linear import product
from shapecore.matching.hints import Landmarks
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh
from shapecore.threads import one_blas_thread

# DCA gains nothing from more samples than this, so many poses share the places out more thinly.
MOST_SAMPLES = 8000


@one_blas_thread()
def train_descriptors(
    meshes: Sequence[AnyMesh],
    landmarks: Sequence[Landmarks] | None = None,
    *,
    names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> DescriptorModel:
    """A model of the character that `meshes` are poses of. Its `report` says how good it is.

    `landmarks` has one {name: vertex or FacePoint} a mesh, where "hand.L" and "hand.R" are twins.
    A mesh may lack some. One that has none gets those of the best-marked mesh, and if no mesh has
    any they are suggested. `names` are what messages call the meshes.

    Raises MeshError or LandmarkError, which name the pose at fault.
    """
    poses = marked_poses(meshes, landmarks, names, stage(progress, 0, 0.2))
    poses = _with_bare_poses_marked(without_misplaced(poses), stage(progress, 0.2, 0.3))
    chunklets = dense_chunklets(poses, stage(progress, 0.3, 0.7))
    return cross_validated_model(
        poses, "default", partial(_fit, poses, chunklets), stage(progress, 0.7, 1)
    )


def _with_bare_poses_marked(poses: MarkedPoses, progress: Progress) -> MarkedPoses:
    reference, landmarks = poses.meshes[poses.reference], list(poses.landmarks)
    if not poses.present.any():
        landmarks[poses.reference] = suggest_landmarks(reference, progress=stage(progress, 0, 0))
    marks, bare = landmarks[poses.reference], [at for at, own in enumerate(landmarks) if not own]
    results = carry_landmarks(
        reference, marks, [poses.meshes[at] for at in bare], None, Untrained(), progress
    )
    for pose, carried in zip(bare, results, strict=True):
        if not carried.trusted:
            raise LandmarkError(
                f"{poses.pose_names[pose]} has no landmarks to go by, and its match with "
                f"{poses.pose_names[poses.reference]} is doubtful. Mark a few, or leave it out."
            )
        landmarks[pose] = carried.points
    return replace(poses, landmarks=landmarks)


def _fit(poses: MarkedPoses, chunklets: Chunklets, seen: list[int]) -> tuple[np.ndarray, Atlas]:
    """The projection and the atlas that the poses `seen` give."""
    raw = {pose: raw_descriptors(poses.meshes[pose], "default") for pose in seen}
    some = slice(None, None, 1 + chunklets.cells[seen].size // MOST_SAMPLES)
    samples = [raw[pose][chunklets.cells[pose, some]] for pose in seen]
    if chunklets.twin_cells is not None:
        # The mirror image of a pose is one more pose, so no side is learned from a habit of posing.
        samples += [in_mirror(raw[pose][chunklets.twin_cells[pose, some]]) for pose in seen]
    labels = np.tile(np.arange(len(samples[0])), len(samples))
    projection = discriminative_components(np.concatenate(samples, dtype=float), labels)

    projection = projection.astype(np.float32)
    learned = [
        diffused(poses.meshes[pose], product(raw[pose], projection), DETAIL_TIME)[
            chunklets.cells[pose]
        ]
        for pose in seen
    ]
    means = np.mean(learned, axis=0, dtype=np.float32)
    typical = seen[np.square(learned - means).sum(axis=(1, 2)).argmin()]
    basis = poses.meshes[typical].basis()
    functions = basis.vectors[chunklets.cells[typical], :FUNCTIONS].astype(np.float32)
    return projection, Atlas(means, functions, basis.values[:FUNCTIONS])

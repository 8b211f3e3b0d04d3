"""The method of Nguyen and Camp as they state it, for comparison with the default.

"Using Discriminative Component Analysis to Learn Descriptors for Improved Shape Mapping".
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from shapecore.errors import LandmarkError
from shapecore.landmarks.chunklets import places_on_mesh
from shapecore.landmarks.misplaced import without_misplaced
from shapecore.landmarks.model import DescriptorModel
from shapecore.landmarks.poses import MarkedPoses, marked_poses
from shapecore.landmarks.raw import raw_descriptors
from shapecore.landmarks.validation import cross_validated_model
from shapecore.learning.dca import discriminative_components
from shapecore.maps.correspondence import Correspondence
from shapecore.matching.functional import functional_map, point_map
from shapecore.matching.hints import Landmarks
from shapecore.matching.side_names import twin_pairs
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.threads import one_blas_thread


def train_paper_descriptors(
    meshes: Sequence[AnyMesh],
    landmarks: Sequence[Landmarks],
    *,
    curvature: bool = True,
    names: Sequence[str] | None = None,
    progress: Progress | None = None,
) -> DescriptorModel:
    """DCA on HKS, WKS and curvature, with one chunklet a landmark and twins not discriminated.

    The result cannot tell left from right. The arguments are those of `train_descriptors`.
    """
    poses = without_misplaced(marked_poses(meshes, landmarks, names, stage(progress, 0, 0.7)))
    raw_set = _raw_set(curvature)
    return cross_validated_model(
        poses, raw_set, partial(_fit, poses, raw_set), stage(progress, 0.7, 1)
    )


def paper_match(
    source: AnyMesh,
    target: AnyMesh,
    model: DescriptorModel | None = None,
    *,
    curvature: bool = True,
    commutativity: float = 1.0,
) -> Correspondence:
    """The least-squares functional map that preserves the descriptors, with no refinement.

    They are the model's, or else the raw ones with or without `curvature`. A `commutativity` of 0
    leaves the paper's equation 3 alone, which has too few descriptors to fix the map.
    """
    ends = as_prepared(source), as_prepared(target)
    describe = (
        model.describe_surface if model else partial(raw_descriptors, raw_set=_raw_set(curvature))
    )
    bases, functions = (ends[0].basis(), ends[1].basis()), (describe(ends[0]), describe(ends[1]))
    with one_blas_thread():
        matrix = functional_map(*bases, *functions, commutativity=commutativity)
        cells = point_map(matrix, *bases)[ends[1].surface.cell_of_vertex]
    faces, barycentric = places_on_mesh(ends[0])
    return Correspondence(
        ends[0].mesh,
        ends[1].mesh,
        faces[cells],
        barycentric[cells],
        confidence=np.full(len(cells), 0.5),
        trusted=False,
        reason="The paper's method does not check its result, and may swap left and right.",
    )


def _raw_set(curvature: bool) -> str:
    return "paper" if curvature else "paper without curvature"


def _fit(poses: MarkedPoses, raw_set: str, seen: list[int]) -> tuple[np.ndarray, None]:
    present = poses.present[seen]
    used, chunklets = np.unique(np.nonzero(present)[1], return_inverse=True)
    twins = np.array(twin_pairs([poses.names[at] for at in used]), np.intp).reshape(-1, 2)
    if len(used) - len(twins) < 2:
        raise LandmarkError("Mark at least two places that are not mirror twins on each pose.")
    raw = np.stack([raw_descriptors(poses.meshes[at], raw_set)[poses.cells[at]] for at in seen])
    return discriminative_components(raw[present], chunklets, alike=twins), None

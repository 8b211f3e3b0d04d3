"""A sequence with a new topology in every frame, as one animated mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapecore.errors import MeshError, TransferError
from shapecore.files.disk import PathLike
from shapecore.files.meshes import load_mesh
from shapecore.matching.hints import Describer, LandmarkPairs
from shapecore.matching.match import match
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface.mesh import Mesh
from shapecore.threads import one_blas_thread
from shapecore.transfer.shape import wrapped_source


@dataclass(frozen=True, eq=False)
class Tracked:
    """The source's vertices on each frame of a sequence."""

    vertices: np.ndarray  # (frames, source vertices, 3) float32
    doubts: dict[int, str]  # why the match of a frame, by its place in the list, is not trusted


def track(
    source: AnyMesh,
    frames: Sequence[AnyMesh | PathLike],
    landmarks: LandmarkPairs | None = None,
    model: Describer | None = None,
    progress: Progress | None = None,
) -> Tracked:
    """The source wrapped onto each of `frames`, which are meshes, or files to read one by one.

    `landmarks` pair the source with the first frame, and each later match starts from the last.
    Raises TransferError if there is no frame, and otherwise as `load_mesh` and `match` do.
    """
    if isinstance(frames, str | Path) or not len(frames):
        raise TransferError("Give a list with a mesh or a file for each frame.")
    ready, report = as_prepared(source), stage(progress)
    vertices = np.empty((len(frames), *ready.mesh.vertices.shape), np.float32)
    doubts, found = {}, None
    with one_blas_thread():
        _ = ready.welded  # so that a fault of the source is not laid on a frame
        for number, frame in enumerate(frames):
            report(number / len(frames), f"Frame {number + 1} of {len(frames)}")
            is_mesh = isinstance(frame, Mesh | PreparedMesh)
            target = frame if isinstance(frame, Mesh | PreparedMesh) else load_mesh(frame)
            given = None if number else landmarks
            try:
                found = match(ready, target, given, model, start=found, placement="any_pose")
            except MeshError as problem:
                name = f"Frame {number + 1} of the sequence" if is_mesh else frame
                raise MeshError(f"{name}: {problem}") from problem
            vertices[number] = wrapped_source(found)
            if not found.trusted:
                doubts[number] = found.reason
    report(1, "Tracked")
    return Tracked(vertices, doubts)

"""Shape, both ways: the source wrapped onto the target, and the target in the source's pose."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shapecore.errors import TransferError
from shapecore.maps.correspondence import Correspondence, moved
from shapecore.progress import Progress, stage
from shapecore.surface.mesh import Mesh
from shapecore.threads import one_blas_thread
from shapecore.transfer.placement import plainest
from shapecore.transfer.reposing import reposed
from shapecore.transfer.wrapping import wrapped


@one_blas_thread()
def wrapped_source(found: Correspondence, held: ArrayLike | None = None) -> np.ndarray:
    """(source vertices, 3) on the target's surface.

    What the target lacks, such as the inside of a mouth, keeps its shape and comes along. So does
    a vertex that `held`, from 0 to 1 for each, holds out. Raises TransferError for a wrong count.
    """
    if held is None and _same_connectivity(found):
        return found.target.vertices[vertex_order(found)]
    held = (
        np.zeros(len(found.source.vertices)) if held is None else found.source_values(held, "point")
    )
    return wrapped(found, np.clip(held, 0, 1).astype(float))


@one_blas_thread()
def reposed_target(found: Correspondence) -> np.ndarray:
    """(target vertices, 3) in the source's pose and place, with its own build and detail."""
    if _same_connectivity(found):
        return reposed(found, found.source.vertices[np.argsort(vertex_order(found))])
    return reposed(found)


def vertex_order(found: Correspondence) -> np.ndarray:
    """(source vertices,) the target vertex that is each, for meshes of equal connectivity."""
    if not _same_connectivity(found):
        raise TransferError(
            "The vertex order can only be restored between meshes with the same faces. "
            "Wrap the source onto the target instead."
        )
    used = np.unique(found.target.corner_vertices)
    order = np.full(len(found.source.vertices), -1)
    order[found.overlay.twin_vertices[used]] = used
    # Vertices without faces have nothing to be told apart by.
    order[order < 0] = np.setdiff1d(np.arange(len(order)), used)
    return order


def reordered_target(found: Correspondence) -> Mesh:
    """The target's shape, with its vertices and faces numbered as the source's."""
    return moved(found.source, found.target.vertices[vertex_order(found)])


@one_blas_thread()
def reshape_each(
    matches: Sequence[tuple[Correspondence, Sequence[np.ndarray]]],
    wrap: bool,
    held: np.ndarray | None = None,
    progress: Progress | None = None,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each match, the wrapped source or the re-posed target, and where the target stands.

    That is the first of the placements given which fits, or else the best similarity.
    """
    results = []
    for number, (found, usual) in enumerate(matches):
        stage(progress)(number / len(matches), "Wrapping" if wrap else "Posing")
        points = wrapped_source(found, held) if wrap else reposed_target(found)
        results.append((points, plainest(found, usual)))
    return results


def _same_connectivity(found: Correspondence) -> bool:
    source, target = found.source, found.target
    if source.vertices.shape != target.vertices.shape or not found.exact:
        return False
    used = np.unique(target.corner_vertices)
    one_to_one = len(np.unique(found.overlay.twin_vertices[used])) == len(used)
    return one_to_one and len(source.face_sizes) == len(target.face_sizes)

"""Finding the objects that could share one mesh, with nothing changed to the eye."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import chain, islice

import numpy as np
import scipy.linalg

from shapecore.files.contents import MeshFile
from shapecore.linear import product
from shapecore.progress import Progress, stage
from shapecore.retrieval.congruence import LayeredMesh, affine_maps
from shapecore.surface.mesh import Mesh
from shapecore.threads import one_blas_thread

# How far a matrix may be from one of its kind, in each entry.
MATRIX_TOLERANCE = 5e-5
# How many originals, and symmetries of each, are tried among copies that cannot all take the first.
MOST_TRIED = 24

Group = dict[LayeredMesh, np.ndarray]
"""Meshes that are copies of each other, each with the matrix that takes the first to it."""


class Freedom(IntEnum):
    """How an object's own space may change without a change in what it shows."""

    NONE = 0  # as under a Mirror modifier, or with a texture that lies in that space
    SIMILAR = 1  # it may be moved, turned, mirrored and scaled evenly
    AFFINE = 2


@dataclass(frozen=True, eq=False)
class Instance:
    """An object. Those that share a mesh already should share a LayeredMesh."""

    shape: LayeredMesh
    freedom: Freedom = Freedom.AFFINE
    # (4, 4) its own transform, if that is a location, a rotation and a scale, which hold no shear.
    matrix: np.ndarray | None = None
    keeps_numbering: bool = False  # as under a modifier whose result depends on the vertex order


@dataclass(frozen=True, eq=False)
class Copy:
    """That an object is another's copy."""

    original: str
    matrix: np.ndarray = field(repr=False)  # (4, 4) takes the original's vertices to the copy's


def find_copies(
    objects: Mapping[str, Mesh | MeshFile | Instance], progress: Progress | None = None
) -> dict[str, Copy]:
    """Each object that is another's copy, even if renumbered, moved, mirrored or stretched.

    Its faces must be the same, and so must its UVs, colours or other layers.
    """
    instances = {name: _as_instance(given) for name, given in objects.items()}
    alike: dict[object, dict[LayeredMesh, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, instance in instances.items():
        alike[instance.shape.outline][instance.shape].append(name)
    copies: dict[str, Copy] = {}
    buckets = [users for users in alike.values() if len(users) > 1]
    with one_blas_thread():
        for number, users in enumerate(buckets):
            step = stage(progress, number / len(buckets), (number + 1) / len(buckets))
            shapes = sorted(users, key=lambda shape: (_is_off_centre(shape), -len(users[shape])))
            for group in _congruent_groups(shapes, step):
                copies |= _linked(group, users, instances)
    return copies


def _congruent_groups(shapes: list[LayeredMesh], progress: Progress) -> list[Group]:
    blur = 2 * max(shape.blur for shape in shapes)
    summaries = np.empty((len(shapes), len(shapes[0].summary)))
    groups: list[Group] = []
    for number, shape in enumerate(shapes):
        progress(number / len(shapes), "Comparing meshes")
        is_near = (np.abs(summaries[: len(groups)] - shape.summary) <= blur).all(axis=1)
        for group in (groups[row] for row in np.flatnonzero(is_near)):
            if (matrix := next(affine_maps(next(iter(group)), shape), None)) is not None:
                group[shape] = matrix
                break
        else:
            summaries[len(groups)] = shape.summary
            groups.append({shape: np.eye(4)})
    return groups


def _linked(
    group: Group, users: Mapping[LayeredMesh, list[str]], instances: Mapping[str, Instance]
) -> dict[str, Copy]:
    """The mesh that the most objects can take is the original. Those that cannot, choose again."""

    def between(original: LayeredMesh, shape: LayeredMesh) -> np.ndarray:
        return _tidied(group[shape] @ scipy.linalg.inv(group[original]), shape)

    def takers(original: LayeredMesh) -> int:
        matrices = {shape: between(original, shape) for shape in list(waiting)[:MOST_TRIED]}
        return sum(_can_take(instances[n], m) for s, m in matrices.items() for n in waiting[s])

    copies: dict[str, Copy] = {}
    waiting = {shape: users[shape] for shape in group}
    for _ in range(MOST_TRIED):
        if len(waiting) < 2:
            break
        original = max(list(waiting)[:MOST_TRIED], key=takers)
        name = waiting.pop(original)[0]
        for shape, names in list(waiting.items()):
            # A symmetric mesh has other maps, one of which may suit.
            others = (_tidied(m, shape) for m in islice(affine_maps(original, shape), MOST_TRIED))
            for matrix in chain([between(original, shape)], others):
                for taker in (n for n in names if _can_take(instances[n], matrix)):
                    if not instances[taker].keeps_numbering or _is_in_order(
                        original, shape, matrix
                    ):
                        copies[taker] = Copy(name, matrix)
                waiting[shape] = names = [n for n in names if n not in copies]
                if not names:
                    del waiting[shape]
                    break
    return copies


def _as_instance(given: Mesh | MeshFile | Instance) -> Instance:
    if isinstance(given, Instance):
        return given
    if isinstance(given, Mesh):
        return Instance(LayeredMesh(given))
    faces = None if given.face_colors is None else given.face_colors[given.mesh.corner_faces]
    layers = [rows for rows in (given.uvs, faces) if rows is not None]
    return Instance(LayeredMesh(given.mesh, given.colors, np.hstack(layers) if layers else None))


def _is_off_centre(shape: LayeredMesh) -> bool:
    """Its origin lies outside it, as after a location is applied, and the copies' would too."""
    low, high = shape.mesh.vertices.min(axis=0), shape.mesh.vertices.max(axis=0)
    return bool(np.maximum(low, -high).max() > 0.1 * (high - low).max())


def _tidied(matrix: np.ndarray, shape: LayeredMesh) -> np.ndarray:
    """What is all but the identity becomes exactly that."""
    is_unturned = np.abs(matrix[:3, :3] - np.eye(3)).max() < MATRIX_TOLERANCE
    return np.eye(4) if is_unturned and np.abs(matrix[:3, 3]).max() < shape.tolerance else matrix


def _is_in_order(original: LayeredMesh, shape: LayeredMesh, matrix: np.ndarray) -> bool:
    placed = product(original.mesh.vertices, matrix[:3, :3].T) + matrix[:3, 3]
    is_in_place = np.abs(placed - shape.mesh.vertices).max() < 10 * shape.tolerance
    return is_in_place and original.mesh.topology_fingerprint == shape.mesh.topology_fingerprint


def _can_take(instance: Instance, matrix: np.ndarray) -> bool:
    linear = matrix[:3, :3]
    metric = linear.T @ linear
    if np.array_equal(matrix, np.eye(4)):
        return True
    is_even = np.abs(3 * metric / np.trace(metric) - np.eye(3)).max() < MATRIX_TOLERANCE
    needed = Freedom.SIMILAR if is_even else Freedom.AFFINE
    if instance.matrix is None or instance.freedom < needed:
        return instance.freedom >= needed
    placed = instance.matrix[:3, :3] @ linear
    metric = placed.T @ placed
    lengths = np.sqrt(np.diag(metric))
    shear = np.abs(metric - np.diag(lengths**2))
    return bool(lengths.min() > 0 and (shear <= MATRIX_TOLERANCE * lengths.max() * lengths).all())

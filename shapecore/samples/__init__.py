"""Small creatures to try things on, named as in "cat_walk".

Each pose has a topology of its own. They stand along Z and face -Y, so their left is +X.
Beside them are a "shirt" and a "skirt" on "person_rest", and a "head" and an "other_head".
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapecore.errors import ShapeCoreError
from shapecore.files.archive import Format
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

KINDS = ("person", "cat", "dinosaur", "frog")
POSES = ("rest", "walk", "crouch", "wave")
EXTRAS = ("head", "other_head", "shirt", "skirt")

_FORMAT = Format("sample", 2)
# Coordinates are stored as 16-bit multiples of this, which halves the package.
_STEP = 2.0**-14


class Bone(NamedTuple):
    """A bone of the rest shape's skeleton."""

    name: str
    parent: str | None
    head: Sequence[float]
    tail: Sequence[float]


@dataclass(frozen=True, eq=False)
class Sample:
    """A creature in a pose, with the truth about it."""

    mesh: Mesh
    rest_positions: (
        np.ndarray
    )  # (n, 3) where each vertex lies on its kind's rest shape, or on "head"
    landmarks: dict[str, int]  # the same names on every pose of a kind
    bones: tuple[Bone, ...]  # at rest, parents first
    expressions: dict[str, np.ndarray] = field(default_factory=dict)  # a head's, as (n, 3) offsets


def sample_names() -> list[str]:
    """Every kind in every pose."""
    return [f"{kind}_{pose}" for kind in KINDS for pose in POSES]


def load_sample(name: str) -> Mesh:
    """The sample's mesh."""
    return load_sample_with_truth(name).mesh


def load_sample_with_truth(name: str) -> Sample:
    """The mesh with its rest positions, landmarks and skeleton."""
    if name not in (known := [*sample_names(), *EXTRAS]):
        raise ShapeCoreError(f'There is no sample "{name}". Use {", ".join(known)}.')
    with _FORMAT.open(sample_path(name)) as archive:
        vertices = archive.array("vertices", int, (None, 3)) * _STEP
        return Sample(
            Mesh(vertices, archive.array("triangles", int, (None, 3))),
            archive.array("rest_positions", int, vertices.shape) * _STEP,
            archive.field("landmarks", dict, int),
            tuple(Bone(*bone) for bone in archive.field("bones", list, list)),
            {
                key: archive.array(key, int, vertices.shape) * _STEP
                for key in archive.header.get("expressions", ())
            },
        )


def match_errors(source: Sample, target: Sample, carried: np.ndarray) -> np.ndarray:
    """How far each target vertex landed from its true place, in hundredths of the root area.

    `carried` is `found.transfer(source.rest_positions)`. Distances are straight lines at rest.
    """
    area_vectors = geometry.area_vectors(source.rest_positions, source.mesh.triangles)
    size = np.sqrt(geometry.length(area_vectors).sum())
    return 100 * geometry.length(carried - target.rest_positions) / size


def store_sample(name: str, sample: Sample) -> None:
    """Put a sample in the package, for the script that makes them."""
    arrays = {
        "vertices": np.rint(sample.mesh.vertices / _STEP).astype(np.int16),
        "triangles": sample.mesh.triangles.astype(np.uint16),
        "rest_positions": np.rint(sample.rest_positions / _STEP).astype(np.int16),
    }
    arrays |= {
        key: np.rint(rows / _STEP).astype(np.int16) for key, rows in sample.expressions.items()
    }
    header = {"landmarks": sample.landmarks, "bones": sample.bones}
    _FORMAT.save(sample_path(name), header | {"expressions": list(sample.expressions)}, arrays)


def sample_path(name: str) -> Path:
    """Where the package keeps a sample's file."""
    return Path(__file__).parent / "data" / f"{name}.npz"

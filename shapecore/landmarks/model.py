"""Learned descriptors: applying them, and storing them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shapecore.errors import FileError
from shapecore.files.archive import Archive, Format
from shapecore.files.disk import PathLike
from shapecore.landmarks.atlas import FUNCTIONS, Atlas
from shapecore.landmarks.raw import DETAIL_TIME, RAW_SETS, diffused, raw_descriptors
from shapecore.landmarks.report import TrainingReport
from shapecore.linear import product
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.threads import one_blas_thread

FORMAT = Format("descriptor model", 1)
# Far above what training gives, and low enough that products stay finite in float32.
LARGEST_STORED = 1e12
# New poses of the character have a novelty of 0.2 to 0.45, and other creatures 0.55 or more.
MOST_NOVELTY = 0.5


@dataclass(frozen=True, eq=False)
class DescriptorModel:
    """Descriptors of one character, which are near each other where two poses correspond."""

    raw_set: str  # one of raw.RAW_SETS
    projection: np.ndarray  # (raw descriptors, d)
    atlas: Atlas | None  # the paper's method has none
    report: TrainingReport

    @property
    def dimensions(self) -> int:
        return self.projection.shape[1]

    def describe(self, mesh: AnyMesh) -> np.ndarray:
        """(vertices, d), to be compared between meshes by Euclidean distance."""
        ready = as_prepared(mesh)
        return ready.surface.lift(self.describe_surface(ready))

    def describe_surface(self, ready: PreparedMesh) -> np.ndarray:
        """(working points, d)."""
        with one_blas_thread():
            learned = self._learned(ready)
            return learned if self.atlas is None else self.atlas.regularized(ready, learned)

    def _learned(self, ready: PreparedMesh) -> np.ndarray:
        learned = product(raw_descriptors(ready, self.raw_set), self.projection)
        return learned if self.atlas is None else diffused(ready, learned, DETAIL_TIME)

    def knows(self, ready: PreparedMesh) -> bool:
        """Whether the mesh looks like the character trained on; if not, a match ignores it."""
        return self.atlas is None or self.atlas.novelty(ready, self._learned(ready)) < MOST_NOVELTY

    def save(self, path: PathLike) -> None:
        FORMAT.save(path, *self._contents())

    def to_bytes(self) -> bytes:
        """What `save` would write."""
        return FORMAT.to_bytes(*self._contents())

    @classmethod
    def load(cls, saved: PathLike | bytes) -> DescriptorModel:
        with FORMAT.open(saved) as archive:
            raw_set = archive.field("raw_set", str)
            if raw_set not in RAW_SETS:
                raise FileError(
                    "This ShapeCore lacks the model's raw descriptors. Update ShapeCore."
                )
            projection = _numbers(archive, "projection", RAW_SETS[raw_set][1], None)
            atlas = _read_atlas(archive, projection.shape[1]) if raw_set == "default" else None
            return cls(raw_set, projection, atlas, _read_report(archive))

    def _contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {"raw_set": self.raw_set, "raw_version": 1, **asdict(self.report)}
        return header, {"projection": self.projection, **(vars(self.atlas) if self.atlas else {})}


def _read_atlas(archive: Archive, dimensions: int) -> Atlas:
    descriptors = _numbers(archive, "descriptors", None, dimensions)
    values = _numbers(archive, "eigenvalues", None)
    archive.require(values.min() >= 0 and len(values) <= FUNCTIONS, "its eigenvalues are wrong")
    functions = _numbers(archive, "eigenfunctions", len(descriptors), len(values))
    return Atlas(descriptors, functions, values)


def _read_report(archive: Archive) -> TrainingReport:
    before = archive.field("error_before", float | None)
    after = archive.field("error_after", type(before))
    pairs = archive.field("misplaced", list, list)
    archive.require(all(len(pair) == 2 for pair in pairs), "misplaced holds no pairs")
    misplaced = tuple((str(pose), str(name)) for pose, name in pairs)
    counts = archive.field("poses", int), archive.field("landmarks", int)
    return TrainingReport(*counts, before, after, misplaced)


def _numbers(archive: Archive, name: str, *shape: int | None) -> np.ndarray:
    values = archive.array(name, float, shape)
    archive.require(
        values.size and np.abs(values).max() < LARGEST_STORED, f"{name} is out of range"
    )
    return values

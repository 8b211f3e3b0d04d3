"""An index: the descriptions of named shapes, which can be searched, saved and updated."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shapecore.errors import FileError, MeshError, ShapeCoreError
from shapecore.files.disk import PathLike
from shapecore.progress import Progress, stage
from shapecore.retrieval.cache import DescriptionCache, Entry, Outcome, Task
from shapecore.retrieval.embedding import Embedding
from shapecore.retrieval.index_file import Location, read_index, write_index
from shapecore.retrieval.metric import embed
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.ranking import ranked_distances, ranked_table, similarity
from shapecore.retrieval.views import SIZE, describe
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.threads import one_blas_thread

# A table of every distance between this many shapes takes 3.2 GB.
MOST_TABULATED = 20_000


@dataclass(frozen=True)
class Hit:
    """A shape that a search found."""

    name: str
    distance: float  # 0 for a copy, about 0.1 for another pose, over 0.5 for something else
    location: Location | None = field(default=None, repr=False)  # if it came from a file
    thumbnail: bytes = field(default=b"", repr=False)  # for `files.thumbnails.thumbnail_pixels`

    @property
    def similarity(self) -> float:
        """The distance for people to read: 1 for a copy, and near 0 for something else."""
        return float(similarity(self.distance))

    def report(self) -> dict[str, str | float]:
        """The hit as JSON holds it."""
        return {"name": self.name, "distance": self.distance, "similarity": self.similarity}


@dataclass(frozen=True, eq=False, repr=False)
class Index:
    """What `build_index` and `index_folder` return. It keeps no meshes."""

    names: Sequence[str]
    descriptions: np.ndarray  # (N, SIZE) float32, or fewer columns if an earlier release made it
    fingerprints: Sequence[str]  # of what each shape was described from
    skipped: Mapping[str, str] = field(default_factory=dict)  # why each was left out
    locations: Sequence[Location] = ()  # one a shape, if they came from files
    thumbnails: Sequence[bytes] = ()  # one a shape, if any were made
    _embeddings: dict[RetrievalModel | None, Embedding] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Index({len(self)} shapes)"

    def search(
        self, mesh: AnyMesh, count: int = 10, model: RetrievalModel | None = None
    ) -> list[Hit]:
        """The `count` shapes most like `mesh`, best first. Raises MeshError if it has no area."""
        return self.nearest(describe(as_prepared(mesh).mesh), count, model)

    def nearest(
        self, description: np.ndarray, count: int = 10, model: RetrievalModel | None = None
    ) -> list[Hit]:
        """`search` for a shape that is described already, such as a row of `descriptions`."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise ShapeCoreError(f"The count must be a whole number of at least 1, not {count!r}.")
        with one_blas_thread():
            shapes, origin = self._embedding(model), self.descriptions[0]
            query = embed(description[None, : len(origin)], origin, model.metric if model else None)
            distances = ranked_distances(shapes, query)
        limit = np.partition(distances, last := min(count, len(self)) - 1)[last]
        best = np.flatnonzero(distances <= limit)
        best = best[np.argsort(distances[best], kind="stable")[:count]]
        return [self._hit(row, float(distances[row])) for row in best]

    def distances(
        self, model: RetrievalModel | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        """(N, N). Row i is what a search for shape i finds, so it is not quite symmetric."""
        if len(self) > MOST_TABULATED:
            raise ShapeCoreError(
                f"A table of the distances between more than {MOST_TABULATED:,} shapes needs too "
                "much memory. Search for each shape instead."
            )
        with one_blas_thread():
            return ranked_table(self._embedding(model), np.arange(len(self)), progress)

    @property
    def folders(self) -> list[Path]:
        """The folders that the shapes came from."""
        return list(dict.fromkeys(location.folder for location in self.locations))

    @property
    def is_current(self) -> bool:
        """False if an earlier release described the shapes, without the newer views."""
        return self.descriptions.shape[1] == SIZE

    def path_of(self, name: str) -> Path:
        """The file that a shape was read from. Raises FileError if there is none."""
        if not self.locations or name not in self.names:
            raise FileError(f'The index has no shape "{name}" that came from a file.')
        return self.locations[self.names.index(name)].path

    def entry(self, row: int) -> Entry:
        """What the index keeps of one shape."""
        return Entry(self.descriptions[row], self.thumbnails[row] if self.thumbnails else b"")

    def current_entries(self, with_thumbnails: bool = False) -> dict[str, Entry]:
        """The entries that an update need not make again, by their fingerprints."""
        entries = zip(self.fingerprints, map(self.entry, range(len(self))), strict=True)
        usable = (pair for pair in entries if pair[1].thumbnail or not with_thumbnails)
        return dict(usable) if self.is_current else {}

    def save(self, path: PathLike) -> None:
        """Write the index atomically. Raises FileError."""
        write_index(self, path)

    @classmethod
    def load(cls, path: PathLike) -> Index:
        """Read a saved index. Its folders are found again if it moved, alone or with them.

        Raises FileError if it is missing, damaged or from a later release.
        """
        return cls(**read_index(path))

    @classmethod
    def from_outcomes(
        cls,
        shapes: Mapping[str, tuple[str, Outcome]],
        skipped: Mapping[str, str] | None = None,
        locations: Mapping[str, Location] | None = None,
    ) -> Index:
        """An index from each name's fingerprint and outcome. Raises MeshError if all are faults."""
        faults = {name: found for name, (_, found) in shapes.items() if isinstance(found, str)}
        entries = {name: found for name, (_, found) in shapes.items() if isinstance(found, Entry)}
        faults |= skipped or {}
        if not entries:
            cause = next(iter(faults.values()), "No object has faces.")
            raise MeshError(f"No shape could be described. {cause}")
        width = min(len(entry.description) for entry in entries.values())
        thumbnails = [entry.thumbnail for entry in entries.values()]
        return cls(
            list(entries),
            np.array([entry.description[:width] for entry in entries.values()]),
            [shapes[name][0] for name in entries],
            faults,
            [locations[name] for name in entries] if locations else (),
            thumbnails if any(thumbnails) else (),
        )

    def _hit(self, row: int, distance: float) -> Hit:
        location = self.locations[row] if self.locations else None
        return Hit(self.names[row], distance, location, self.entry(row).thumbnail)

    def _embedding(self, model: RetrievalModel | None) -> Embedding:
        if not isinstance(model, RetrievalModel | None):
            raise ShapeCoreError(
                f"Expected a model from train_retrieval, not {type(model).__name__}."
            )
        shapes = self._embeddings.get(model)
        if shapes is None:
            self._embeddings.clear()  # each is as large as the index
            shapes = embed(self.descriptions, self.descriptions[0], model.metric if model else None)
            self._embeddings[model] = shapes
        return shapes


def build_index(
    meshes: Mapping[str, AnyMesh], previous: Index | None = None, progress: Progress | None = None
) -> Index:
    """Describes the named meshes, on all cores. What `previous` holds already is reused.

    Raises MeshError, with its name, for a mesh that has no surface.
    """
    if not isinstance(meshes, Mapping) or not meshes:
        raise ShapeCoreError('There is nothing to index. Give meshes as {"name": mesh, ...}.')
    if not all(isinstance(name, str) for name in meshes):
        raise ShapeCoreError("The names of the shapes must be text.")
    plain = {name: as_prepared(mesh).mesh for name, mesh in meshes.items()}
    cache = DescriptionCache({} if previous is None else previous.current_entries())
    cache.add({mesh.fingerprint: Task(mesh) for mesh in plain.values()}, progress)
    for name, mesh in plain.items():
        # Leaving one out would shift the rows that the caller counts on.
        if mesh.fingerprint in cache.faults:
            raise MeshError(f'"{name}": {cache.faults[mesh.fingerprint]}')
    return Index.from_outcomes({n: (m.fingerprint, cache[m.fingerprint]) for n, m in plain.items()})


def search_saved(
    path: PathLike,
    description: np.ndarray,
    count: int,
    model: RetrievalModel | None,
    progress: Progress | None = None,
) -> tuple[list[Hit], bool]:
    """The hits in the index at `path`, and its `is_current`. Raises FileError."""
    stage(progress)(0, "Searching the index")
    index = Index.load(path)
    return index.nearest(description, count, model), index.is_current

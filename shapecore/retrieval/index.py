"""An index: the descriptions of named shapes, which can be searched, saved and updated."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shapecore.errors import FileError, MeshError, ShapeCoreError
from shapecore.files.archive import Format
from shapecore.files.disk import PathLike
from shapecore.progress import Progress, stage
from shapecore.retrieval.catalogue import Catalogue, Source
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.ranking import Ranking, similarity
from shapecore.retrieval.views import METHOD, SIZE, describe, require_method, weighted_views
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.threads import one_blas_thread

FORMAT = Format("index", 1)
# A table of every distance between this many shapes takes 3.2 GB.
MOST_TABULATED = 20_000
# No view comes near this, and distances between such numbers stay finite.
LARGEST_ENTRY = 1e3


@dataclass(frozen=True)
class Hit:
    """A shape that a search found."""

    name: str
    distance: float  # 0 for a copy, about 0.1 for another pose, over 0.5 for something else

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
    descriptions: np.ndarray  # (N, SIZE) float32
    fingerprints: Sequence[str]  # of what each shape was described from
    skipped: Mapping[str, str] = field(default_factory=dict)  # why each was left out
    folder: Path | None = None  # where the files are, if the names are paths
    _rankings: dict[RetrievalModel | None, Ranking] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"Index({len(self)} shapes)"

    def search(
        self, mesh: AnyMesh, count: int = 10, model: RetrievalModel | None = None
    ) -> list[Hit]:
        """The `count` shapes most like `mesh`, best first."""
        return self.nearest(describe(as_prepared(mesh).mesh), count, model)

    def nearest(
        self, description: np.ndarray, count: int = 10, model: RetrievalModel | None = None
    ) -> list[Hit]:
        """`search` for a shape that is described already, such as a row of `descriptions`."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise ShapeCoreError(f"The count must be a whole number of at least 1, not {count!r}.")
        with one_blas_thread():
            distances = self._ranking(model).distances(_views(description[None], model))
        limit = np.partition(distances, last := min(count, len(self)) - 1)[last]
        best = np.flatnonzero(distances <= limit)
        best = best[np.argsort(distances[best], kind="stable")[:count]]
        return [Hit(self.names[row], float(distances[row])) for row in best]

    def distances(
        self, model: RetrievalModel | None = None, progress: Progress | None = None
    ) -> np.ndarray:
        """(N, N). Row i is what a search for shape i finds, so it is not quite symmetric."""
        if len(self) > MOST_TABULATED:
            raise ShapeCoreError(
                f"A table of the distances between more than {MOST_TABULATED:,} shapes needs too "
                "much memory. Search for each shape instead."
            )
        table = np.empty((len(self), len(self)))
        with one_blas_thread():
            ranking = self._ranking(model)
            for row in range(len(self)):
                stage(progress)(row / len(self), "Comparing shapes")
                table[row] = ranking.distances_from(row)
        return table

    def path_of(self, name: str) -> Path:
        """The file that a shape was read from."""
        if self.folder is None:
            raise FileError("The index was not made from a folder, so its shapes have no files.")
        return self.folder / name

    def save(self, path: PathLike) -> None:
        """Write the index atomically."""
        folders = [] if self.folder is None else [self.folder.as_posix()]
        if self.folder is not None:
            with suppress(ValueError):  # no relative path leads to another drive
                relative = os.path.relpath(self.folder, Path(path).resolve().parent)
                folders.insert(0, Path(relative).as_posix())
        header = {
            "method": METHOD,
            "names": list(self.names),
            "fingerprints": list(self.fingerprints),
            "skipped": dict(self.skipped),
            "folders": folders,
        }
        FORMAT.save(path, header, {"descriptions": self.descriptions})

    @classmethod
    def load(cls, path: PathLike) -> Index:
        """Read a saved index. Its folder is found again if either moved, or both together."""
        with FORMAT.open(path) as stored:
            require_method(stored.field("method", int), str(path), "Index the shapes again.")
            names, fingerprints = (
                stored.field(key, list, str) for key in ("names", "fingerprints")
            )
            descriptions = stored.array("descriptions", float, (len(names), SIZE))
            stored.require(
                len(fingerprints) == len(set(names)) == len(names) > 0, "its names clash"
            )
            extreme = max(descriptions.max(), -descriptions.min())
            stored.require(extreme < LARGEST_ENTRY, "its numbers are out of range")
            home = Path(path).resolve().parent
            folders = [Path(os.path.normpath(home / f)) for f in stored.field("folders", list, str)]
            holding = [folder for folder in folders if os.path.lexists(folder / names[0])]
            return cls(
                names,
                descriptions.astype(np.float32, copy=False),
                fingerprints,
                stored.field("skipped", dict, str),
                next(iter(holding + folders[::-1]), None),
            )

    @classmethod
    def from_catalogue(
        cls,
        catalogue: Catalogue,
        fingerprints: Mapping[str, str],
        unreadable: Mapping[str, str],
        folder: Path | None = None,
    ) -> Index:
        """The shapes that `catalogue` has described. The rest are skipped, as is `unreadable`."""
        known = {name: key for name, key in fingerprints.items() if key in catalogue.descriptions}
        faulty = {n: catalogue.faults[key] for n, key in fingerprints.items() if n not in known}
        skipped = {**unreadable, **faulty}
        if not known:
            raise MeshError(f"No shape could be described. {next(iter(skipped.values()))}")
        descriptions = np.array([catalogue.descriptions[key] for key in known.values()])
        return cls(list(known), descriptions, list(known.values()), skipped, folder)

    def _ranking(self, model: RetrievalModel | None) -> Ranking:
        if not isinstance(model, RetrievalModel | None):
            raise ShapeCoreError(
                f"Expected a model from train_retrieval, not {type(model).__name__}."
            )
        ranking = self._rankings.get(model)
        if ranking is None:
            self._rankings.clear()  # each is as large as the index
            ranking = self._rankings[model] = Ranking(_views(self.descriptions, model))
        return ranking


def build_index(
    meshes: Mapping[str, AnyMesh], previous: Index | None = None, progress: Progress | None = None
) -> Index:
    """Describes the named meshes, on all cores. What `previous` holds already is reused."""
    if not isinstance(meshes, Mapping) or not meshes:
        raise ShapeCoreError('There is nothing to index. Give meshes as {"name": mesh, ...}.')
    if not all(isinstance(name, str) for name in meshes):
        raise ShapeCoreError("The names of the shapes must be text.")
    plain = {name: as_prepared(mesh).mesh for name, mesh in meshes.items()}
    sources: dict[str, Source] = {mesh.fingerprint: mesh for mesh in plain.values()}
    catalogue = Catalogue()
    if previous is not None:
        catalogue.descriptions.update(
            zip(previous.fingerprints, previous.descriptions, strict=True)
        )
    catalogue.add(sources, progress)
    for name, mesh in plain.items():
        # Leaving one out would shift the rows that the caller counts on.
        if mesh.fingerprint in catalogue.faults:
            raise MeshError(f'"{name}": {catalogue.faults[mesh.fingerprint]}')
    return Index.from_catalogue(catalogue, {name: m.fingerprint for name, m in plain.items()}, {})


def _views(descriptions: np.ndarray, model: RetrievalModel | None) -> list[np.ndarray]:
    return model.metric.views(descriptions) if model else weighted_views(descriptions)

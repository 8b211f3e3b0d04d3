"""Indexing a folder of mesh files into an index file, again and again as the folder changes."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from shapecore.errors import FileError, ShapeCoreError
from shapecore.files.disk import PathLike, explained, reading
from shapecore.files.meshes import MAX_FILE_BYTES, MESH_SUFFIXES, load_mesh
from shapecore.progress import Progress, stage
from shapecore.retrieval.catalogue import Catalogue, Source
from shapecore.retrieval.cluster import on_cluster
from shapecore.retrieval.errors import MethodError
from shapecore.retrieval.index import Hit, Index
from shapecore.retrieval.model import RetrievalModel
from shapecore.retrieval.processes import on_all_cores

# A kill loses at most this many seconds of work, unless saving would take over a share of the time.
CHECKPOINT_SECONDS = 2.0
CHECKPOINT_SHARE = 0.05


def index_folder(
    folder: PathLike,
    path: PathLike,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> tuple[Index, int]:
    """Makes or updates the index at `path`. Returns it, and how many shapes had to be described.

    Shapes are named by their paths in `folder`. Unreadable files are listed in `Index.skipped`.
    An interrupted run leaves the old index whole, and the next run goes on where it stopped.
    `scheduler` is the address of a Dask cluster to do the work.
    """
    folder, checkpoint = Path(os.path.realpath(folder)), Path(f"{path}.partial")
    unreadable: dict[str, str] = {}
    files = {file.relative_to(folder).as_posix(): file for file in _mesh_files(folder, unreadable)}
    if not files:
        raise FileError(f"{folder} holds no mesh files ({', '.join(MESH_SUFFIXES)}).")
    catalogue = Catalogue()
    before = {}
    # Without a checkpoint, or with descriptions by another method, shapes are described again.
    for earlier, harmless in ((checkpoint, FileError), (Path(path), MethodError)):
        with suppress(harmless):
            if earlier.exists():
                index = Index.load(earlier)
                _require_nothing_dropped(index, folder, path)
                before = dict(zip(index.names, index.fingerprints, strict=True))
                catalogue.descriptions |= zip(index.fingerprints, index.descriptions, strict=True)
    known = len(catalogue.descriptions)

    fingerprints = {}
    for number, (name, file) in enumerate(files.items()):
        stage(progress, 0, 0.05)(number / len(files), "Looking for changes")
        try:
            fingerprints[name] = _fingerprint(file)
        except ShapeCoreError as problem:
            unreadable[name] = str(problem)
            if name in before and isinstance(problem.__cause__, PermissionError):
                fingerprints[name] = before[name]  # another program has it open for now
    sources: dict[str, Source] = {key: files[name] for name, key in fingerprints.items()}
    spread = on_all_cores if scheduler is None else partial(on_cluster, scheduler)
    with _Checkpoints(catalogue, checkpoint, stage(progress, 0.05, 1)) as checkpoints:
        catalogue.add(sources, checkpoints, spread)
        index = Index.from_catalogue(catalogue, fingerprints, unreadable, folder)
        index.save(path)
    return index, len(catalogue.descriptions) - known


def search_saved(
    path: PathLike,
    description: np.ndarray,
    count: int,
    model: RetrievalModel | None,
    progress: Progress | None = None,
) -> tuple[list[Hit], Path | None]:
    """The hits in the index at `path`, and the folder that they are in."""
    stage(progress)(0, "Searching the index")
    index = Index.load(path)
    return index.nearest(description, count, model), index.folder


def _require_nothing_dropped(index: Index, folder: Path, path: PathLike) -> None:
    files = map(index.path_of, index.names) if index.folder else ()
    if any(not file.is_relative_to(folder) and file.exists() for file in files):
        raise FileError(
            f"{path} holds the shapes of {index.folder}, which would be dropped. Give the index "
            "another name, or index a folder that holds both."
        )


def _mesh_files(folder: Path, unreadable: dict[str, str]) -> Iterator[Path]:
    """In a fixed order. Hidden files and folders are other programs' business."""

    def refuse(problem: OSError) -> None:
        fault = f"Cannot list the folder {problem.filename}: {explained(problem)}"
        if Path(problem.filename) == folder:
            raise FileError(fault)
        unreadable[Path(problem.filename).relative_to(folder).as_posix()] = fault

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(MESH_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _fingerprint(file: Path) -> str:
    """By contents, so that a file that was only moved, copied or touched is not described again."""
    if not os.path.isfile(file):  # noqa: PTH113  (Path.is_file raises on a locked file)
        raise FileError(f"{file} is a broken link, or no ordinary file.")
    # A .gltf may keep its geometry in other files, and the reader refuses a giant without reading.
    with reading(file) as contents:
        if file.suffix.lower() == ".gltf" or file.stat().st_size > MAX_FILE_BYTES:
            return load_mesh(file).fingerprint
        digest = hashlib.file_digest(contents, "sha256")  # type: ignore[call-overload]
    digest.update(file.suffix.lower().encode())
    return digest.hexdigest()[:32]


class _Checkpoints:
    """A progress callback that saves what is new now and then, and when the run is cut short."""

    def __init__(self, catalogue: Catalogue, path: Path, progress: Progress) -> None:
        self._catalogue, self._path, self._progress = catalogue, path, progress
        self._saved = len(catalogue.descriptions)
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def __call__(self, done: float, doing: str) -> None:
        if (started := time.monotonic()) >= self._due:
            self._save()
            cost = time.monotonic() - started
            self._due = started + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)
        self._progress(done, doing)

    def __enter__(self) -> "_Checkpoints":
        return self

    def __exit__(self, interruption: type | None, *_: object) -> None:
        if interruption is None:
            with suppress(OSError):  # it is open elsewhere, and harmless
                self._path.unlink()
        else:
            self._save()

    def _save(self) -> None:
        descriptions = self._catalogue.descriptions
        if len(descriptions) > self._saved:
            index = Index.from_catalogue(self._catalogue, {key: key for key in descriptions}, {})
            with suppress(FileError):  # a checkpoint is not worth the run
                index.save(self._path)
                self._saved = len(descriptions)

"""Saving the work of a long indexing run, so that the next can go on from there."""

import time
from contextlib import suppress
from pathlib import Path

from shapecore.errors import FileError
from shapecore.progress import Progress
from shapecore.retrieval.cache import DescriptionCache
from shapecore.retrieval.index import Index

# A kill loses at most this many seconds of work, unless saving would take over a share of the time.
CHECKPOINT_SECONDS = 2.0
CHECKPOINT_SHARE = 0.05


class Checkpoints:
    """A progress callback that saves what is new now and then, and when the run is cut short."""

    def __init__(self, cache: DescriptionCache, path: Path, progress: Progress) -> None:
        self._cache, self._path, self._progress = cache, path, progress
        self._saved = len(cache.entries)
        self._due = time.monotonic() + CHECKPOINT_SECONDS

    def __call__(self, done: float, doing: str) -> None:
        if (started := time.monotonic()) >= self._due:
            self._save()
            cost = time.monotonic() - started
            self._due = started + max(CHECKPOINT_SECONDS, cost / CHECKPOINT_SHARE)
        self._progress(done, doing)

    def __enter__(self) -> "Checkpoints":
        return self

    def __exit__(self, interruption: type | None, *_: object) -> None:
        if interruption is None:
            with suppress(OSError):  # there is none, or it is open elsewhere and harmless
                self._path.unlink()
        else:
            self._save()

    def _save(self) -> None:
        entries = self._cache.entries
        if len(entries) > self._saved:
            index = Index.from_outcomes({key: (key, entry) for key, entry in entries.items()})
            with suppress(FileError):  # a checkpoint is not worth the run
                index.save(self._path)
                self._saved = len(entries)

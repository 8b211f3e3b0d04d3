"""Descriptions by the fingerprint of what they describe, so that nothing is described twice."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapecore.errors import ShapeCoreError
from shapecore.files.meshes import load_mesh
from shapecore.files.thumbnails import make_thumbnail
from shapecore.progress import Progress, stage
from shapecore.retrieval.processes import on_all_cores
from shapecore.retrieval.views import describe
from shapecore.surface.mesh import Mesh


class Task(NamedTuple):
    """One shape to describe."""

    source: Mesh | Path
    with_thumbnail: bool = False
    up: int | None = None  # the axis that points up, if that is known


class Entry(NamedTuple):
    """What an index keeps of one shape."""

    description: np.ndarray
    thumbnail: bytes = b""


Outcome = Entry | str  # or why there is none
Spread = Callable[
    [Callable[[Task], Outcome], Sequence[Task]], Generator[tuple[int, Outcome], None, None]
]
"""Runs a function on each task somewhere, and yields its number and outcome as it ends."""


@dataclass
class DescriptionCache:
    entries: dict[str, Entry] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def __contains__(self, fingerprint: str) -> bool:
        return fingerprint in self.entries or fingerprint in self.faults

    def __getitem__(self, fingerprint: str) -> Outcome:
        return self.entries.get(fingerprint) or self.faults[fingerprint]

    def __setitem__(self, fingerprint: str, outcome: Outcome) -> None:
        if isinstance(outcome, str):
            self.faults[fingerprint] = outcome
        else:
            self.entries[fingerprint] = outcome

    def update(self, other: "DescriptionCache") -> None:
        self.entries |= other.entries
        self.faults |= other.faults

    def add(
        self,
        tasks: Mapping[str, Task],
        progress: Progress | None = None,
        spread: Spread = on_all_cores,
    ) -> None:
        """Does the tasks that are new. If it is interrupted, what was finished stays."""
        new = [fingerprint for fingerprint in tasks if fingerprint not in self]
        if not new:
            return
        stage(progress)(0, "Describing shapes")
        with closing(spread(outcome_of, [tasks[key] for key in new])) as outcomes:
            for done, (number, outcome) in enumerate(outcomes, 1):
                self[new[number]] = outcome
                stage(progress)(done / len(new), "Describing shapes")


def describe_all(
    tasks: Mapping[str, Task], progress: Progress | None = None, spread: Spread = on_all_cores
) -> DescriptionCache:
    """A new cache with the outcome of each task, under the fingerprint that it is given by."""
    cache = DescriptionCache()
    cache.add(tasks, progress, spread)
    return cache


def outcome_of(task: Task) -> Outcome:
    """What a worker does for one shape."""
    try:
        mesh = load_mesh(task.source) if isinstance(task.source, Path) else task.source
        return Entry(describe(mesh), make_thumbnail(mesh, task.up) if task.with_thumbnail else b"")
    except ShapeCoreError as problem:
        return str(problem)

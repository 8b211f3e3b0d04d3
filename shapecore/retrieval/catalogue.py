"""Descriptions by the fingerprint of what they describe, so that nothing is described twice."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shapecore.errors import ShapeCoreError
from shapecore.files.meshes import load_mesh
from shapecore.progress import Progress, stage
from shapecore.retrieval.processes import on_all_cores
from shapecore.retrieval.views import describe
from shapecore.surface.mesh import Mesh

Source = Mesh | Path
Outcome = np.ndarray | str  # a description, or why there is none
Spread = Callable[
    [Callable[[Source], Outcome], Sequence[Source]], Generator[tuple[int, Outcome], None, None]
]
"""Runs a function on each source somewhere, and yields its number and outcome as it ends."""


@dataclass
class Catalogue:
    descriptions: dict[str, np.ndarray] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def __contains__(self, fingerprint: str) -> bool:
        return fingerprint in self.descriptions or fingerprint in self.faults

    def update(self, other: "Catalogue") -> None:
        self.descriptions |= other.descriptions
        self.faults |= other.faults

    def add(
        self,
        sources: Mapping[str, Source],
        progress: Progress | None = None,
        spread: Spread = on_all_cores,
    ) -> None:
        """Describes the sources that are new. If it is interrupted, what was finished stays."""
        new = [fingerprint for fingerprint in sources if fingerprint not in self]
        if not new:
            return
        stage(progress)(0, "Describing shapes")
        with closing(spread(outcome_of, [sources[key] for key in new])) as outcomes:
            for done, (number, outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, str):
                    self.faults[new[number]] = outcome
                else:
                    self.descriptions[new[number]] = outcome
                stage(progress)(done / len(new), "Describing shapes")


def catalogue_of(sources: Mapping[str, Source], progress: Progress | None = None) -> Catalogue:
    """A new catalogue of `sources`, which are given by their fingerprints."""
    catalogue = Catalogue()
    catalogue.add(sources, progress)
    return catalogue


def outcome_of(source: Source) -> Outcome:
    """What a worker does for one shape."""
    try:
        return describe(load_mesh(source) if isinstance(source, Path) else source)
    except ShapeCoreError as problem:
        return str(problem)

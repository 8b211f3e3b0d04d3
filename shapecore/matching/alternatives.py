"""The runners-up of a match."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import fits, search
from shapecore.matching.problem import Problem
from shapecore.matching.rivals import RIVALS
from shapecore.matching.score import Fit
from shapecore.progress import stage
from shapecore.surface import geometry
from shapecore.threads import one_blas_thread

MOST_ALTERNATIVES = 3


class Alternatives(Sequence[Correspondence]):
    """The best poses that are not the match `given`, each computed when it is first asked for."""

    def __init__(
        self,
        problem: Problem,
        given: Correspondence,
        finished: Callable[[Correspondence], Correspondence],
    ) -> None:
        self._problem, self._given, self._finished = problem, given, finished
        self._known: dict[Fit, Correspondence] = {}

    @cached_property
    def _finalists(self) -> list[Fit]:
        with one_blas_thread():
            return search.search(self._problem.pair, stage(None), thorough=True)

    @cached_property
    def _fits(self) -> list[Fit]:
        source, target = self._problem.shapes
        fine, level = target.surface.fine, target.medium
        points = source.surface.fine.welded.points[source.surface.fine.welded.point_of_vertex]
        given = self._given.transfer(points)[fine.vertices_near(fine.cells_of(level))]

        def is_other(fit: Fit) -> bool:
            partners, overlap = fit.partners_of(level, target.surface)
            apart = geometry.length(source.surface.detail.points[partners] - given) * overlap
            return bool(np.average(apart, weights=level.weights) > RIVALS)

        return [*filter(is_other, self._finalists)][:MOST_ALTERNATIVES]

    def __len__(self) -> int:
        return len(self._fits)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        fit = self._fits[index]
        if fit not in self._known:
            with one_blas_thread():
                found = self._problem.correspondence(fits.polished(fit), self._finalists)
            self._known[fit] = self._finished(found)
        return self._known[fit]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled match leaves its search behind."""
        return tuple, ()

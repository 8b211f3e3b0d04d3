"""Two meshes under search: which one moves, and the correspondence that each pose gives."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from shapecore.maps.correspondence import Correspondence
from shapecore.matching.candidates import Candidate
from shapecore.matching.contest import Contest, Finalists
from shapecore.matching.hints import NO_LANDMARKS, Describer, Landmarks, require_agreement
from shapecore.matching.levels import Shape, shape_of
from shapecore.matching.partial import Crop, cropped
from shapecore.matching.placing import placed
from shapecore.matching.refining import Fit, Side
from shapecore.matching.search import Search
from shapecore.matching.verdict import verdict
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import PreparedMesh
from shapecore.threads import one_blas_thread

# Fused limbs shorten paths, and cannot be pulled apart. So the target is the one to move if its
# paths are longer by this factor, or if only it is in pieces.
FREER = 1.04
MOST_ALTERNATIVES = 3


@dataclass(frozen=True, eq=False)
class Pair:
    source: PreparedMesh
    target: PreparedMesh
    landmarks: Landmarks
    model: Describer | None

    @cached_property
    def _shapes(self) -> tuple[Shape, Shape]:
        return self.source.remembered(shape_of), self.target.remembered(shape_of)

    @cached_property
    def _crop(self) -> Crop | None:
        return cropped(*self._shapes, self.landmarks)

    @cached_property
    def _target_moves(self) -> bool:
        if self._crop is not None:
            return True
        source, target = self._shapes
        if source.is_in_pieces != target.is_in_pieces:
            return target.is_in_pieces
        here, there = (shape.medium.remoteness @ shape.medium.weights for shape in self._shapes)
        return bool(there > FREER * here)

    @cached_property
    def contest(self) -> Contest:
        """The search for a pose, with nothing tried yet."""
        source, target = (self._crop.region, self._crop.part) if self._crop else self._shapes
        moving, fixed = (target, source) if self._target_moves else (source, target)
        landmarks = self.landmarks.swapped() if self._target_moves else self.landmarks
        require_agreement(landmarks, moving, fixed)
        model = None if self._crop else self.model
        return Contest(Search(moving, fixed, landmarks, model, partial=bool(self._crop)))

    def winner(self, progress: Progress) -> Fit:
        """The best fit.

        Landmarks start from the poses found without them, which the target remembers. So changing
        one costs little, and the answer does not depend on what was matched before.
        """
        contest = self.contest
        if self.model is not None or self._crop is not None:
            return contest.winner(progress)
        finalists = self.target.remembered(_finalists_by_source)
        key = hashlib.sha256(self._shapes[0].working.points.tobytes()).digest()
        if not len(self.landmarks):
            fit = contest.winner(progress)
            finalists[key] = contest.finalists(stage(None))
            return fit
        if key not in finalists:
            unguided = replace(self, landmarks=NO_LANDMARKS).contest
            finalists[key] = unguided.finalists(stage(progress, 0, 0.5))
        contest.unguided = finalists[key]
        return contest.winner(stage(progress, 0.5, 1))

    def sides(self, fit: Fit) -> tuple[Side, Side]:
        """The source's side and the target's."""
        return (fit.fixed, fit.moving) if self._target_moves else (fit.moving, fit.fixed)

    def correspondence(self, fit: Fit) -> Correspondence:
        """The dense match that `fit` gives."""
        source, target = self.sides(fit)
        judged = verdict(self.contest, fit, target)
        found = Correspondence(
            source.shape.ready.mesh,
            self.target.mesh,
            *placed(source, target, self.landmarks),
            judged.confidence,
            not judged.reason,
            judged.reason,
            judged.doubtful_vertex,
        )
        return self.uncropped(found)

    def uncropped(self, found: Correspondence) -> Correspondence:
        """A match to the searched region of the source, as one to the whole of it."""
        if self._crop is None:
            return found
        return replace(found, source=self.source.mesh, faces=self._crop.triangles[found.faces])


def _finalists_by_source(target: PreparedMesh) -> dict[bytes, Finalists]:
    return {}


class Alternatives(Sequence[Correspondence]):
    """The runners-up of a match, each computed when it is first asked for."""

    def __init__(self, pair: Pair, finished: Callable[[Correspondence], Correspondence]) -> None:
        self._pair, self._finished = pair, finished
        self._known: dict[Candidate, Correspondence] = {}

    @cached_property
    def _candidates(self) -> list[Candidate]:
        contest = self._pair.contest
        with one_blas_thread():
            given = self._pair.winner(stage(None)).candidate
            contest.search.exhaust(stage(None))
        return contest.search.rivals(given)[:MOST_ALTERNATIVES]

    def __len__(self) -> int:
        return len(self._candidates)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        candidate = self._candidates[index]
        if candidate not in self._known:
            with one_blas_thread():
                found = self._pair.correspondence(self._pair.contest.polished(candidate))
            self._known[candidate] = self._finished(found)
        return self._known[candidate]

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A pickled match leaves its search behind."""
        return tuple, ()

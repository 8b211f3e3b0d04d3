"""MFAMML, from "Non-rigid 3D shape retrieval based on multi-view metric learning".

Each view gets a Marginal Fisher projection, and an HSIC term draws the projected views together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapecore.learning.mfa import (
    best_projection,
    intrinsic_pairs,
    penalty_pairs,
    scatter,
    whitening,
)
from shapecore.linear import product

# Added to every variance at full shrinkage, as a share of their mean. It stops a view that hardly
# varies among the samples from being blown up, which would wreck searches for other kinds.
NOISE = 0.05
# The squared sine of the angle that a subspace may still turn by in a round, for each dimension.
SETTLED = 1e-3
MOST_ROUNDS = 10


@dataclass(frozen=True)
class Settings:
    """What training chooses."""

    dimensions: int  # kept of each view
    neighbours: int  # of its own class, that each sample is drawn towards
    shrinkage: float  # of the within-class scatter, 0 to 1
    coupling: float  # the HSIC term's weight, against 1 for the margin's; with 0 this is plain MFA


class MultiViewProblem:
    """Labelled samples in several views, (n, d) each, ready to be solved with any settings."""

    def __init__(self, views: Sequence[np.ndarray], classes: np.ndarray) -> None:
        self._views = views = [view - view.mean(axis=0, dtype=float) for view in views]
        self._classes = classes
        self._between = [scatter(view, penalty_pairs(view, classes)) for view in views]
        self._within: dict[int, list[np.ndarray]] = {}  # by the number of neighbours
        self._covariances = [[product(a.T, b) / (len(classes) - 1) for b in views] for a in views]
        self._variance = np.hstack(views).var(axis=0).mean()

    def solve(self, settings: Settings) -> list[np.ndarray]:
        """One projection, (d, dimensions), a view: MFA's, then each in turn until all settle."""
        whiteners = self._whiteners(settings)
        projections = [
            best_projection(between, whitener, settings.dimensions)
            for between, whitener in zip(self._between, whiteners, strict=True)
        ]
        margins = list(map(_unit_trace, self._between, whiteners))
        normalised = [self.normalised(view, one) for view, one in enumerate(projections)]
        for _ in range(MOST_ROUNDS if settings.coupling else 0):
            turned = 0.0
            for view, whitener in enumerate(whiteners):
                agreement = _unit_trace(self.dependence(view, normalised), whitener)
                spread = margins[view] + settings.coupling * agreement
                projections[view] = best_projection(spread, whitener, settings.dimensions)
                before, normalised[view] = (
                    normalised[view],
                    self.normalised(view, projections[view]),
                )
                turned = max(turned, self._turn(view, before, normalised[view]))
            if turned < SETTLED:
                break
        return projections

    def normalised(self, view: int, projection: np.ndarray) -> np.ndarray:
        """A projection of the same span, under which the view's covariance is the identity.

        HSIC is taken with these. Otherwise the directions in which classes already lie far apart
        outweigh the rest, and pull each view away from the margins that it has to widen.
        """
        spread = product(product(projection.T, self._covariances[view][view]), projection)
        return product(projection, whitening(spread, 0, 1e-9))

    def dependence(self, view: int, projections: Sequence[np.ndarray]) -> np.ndarray:
        """(d, d) such that `trace(W.T @ dependence @ W)` sums the view's HSIC with every other.

        With linear kernels HSIC is the squared norm of a cross-covariance, so nothing is n by n.
        """
        pairs = enumerate(zip(self._covariances[view], projections, strict=True))
        shared = np.hstack([product(a, b) * (other != view) for other, (a, b) in pairs])
        return product(shared, shared.T)

    def _turn(self, view: int, before: np.ndarray, after: np.ndarray) -> float:
        """Eigenvectors change sign and order, so it is the normalised spans that are compared."""
        spread = self._covariances[view][view]
        kept, whole = (np.sum(product(product(a.T, spread), after) ** 2) for a in (before, after))
        return (whole - kept) / after.shape[1]

    def _whiteners(self, settings: Settings) -> list[np.ndarray]:
        count = settings.neighbours
        if count not in self._within:
            self._within[count] = [
                scatter(view, intrinsic_pairs(view, self._classes, count)) for view in self._views
            ]
        noise = NOISE * settings.shrinkage**2 * self._variance + 1e-12
        return [whitening(within, settings.shrinkage, noise) for within in self._within[count]]


def _unit_trace(spread: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """The two terms have different units, and the coupling means nothing until both are scaled."""
    return spread / (np.sum(product(spread, whitener) * whitener) + 1e-30)

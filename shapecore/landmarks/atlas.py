"""A character's mean descriptors, which regularise those of a new pose."""

from dataclasses import dataclass

import numpy as np

from shapecore.landmarks.raw import diffused
from shapecore.linear import nearest_rows, product
from shapecore.spectral.prepared import PreparedMesh

# More eigenfunctions tell the sides of a thin limb apart, and agree less between poses.
FUNCTIONS = 80
# How far a pose shifts the root of an eigenvalue.
FREQUENCY_SLACK = 4.0
ROUNDS = 2
# Enough diffusion to blend between the atlas's places.
BLEND_TIME = 3e-4
# The share of its own descriptor that a point keeps, which tells it from its neighbours.
OWN_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Atlas:
    """Places spread over the character."""

    descriptors: np.ndarray  # (places, d) the mean over the training poses
    eigenfunctions: np.ndarray  # (places, k) of one training pose
    eigenvalues: np.ndarray  # (k,)

    def novelty(self, ready: PreparedMesh, descriptors: np.ndarray) -> float:
        """How far the mesh's descriptors are from the nearest mean ones, over their spread."""
        apart = descriptors - self.descriptors[nearest_rows(descriptors, self.descriptors)]
        spread = self.descriptors.var(axis=0, dtype=float).sum() + 1e-30
        return float(np.sqrt(ready.laplacian[1] @ (apart**2).sum(axis=1) / spread))

    def regularized(self, ready: PreparedMesh, descriptors: np.ndarray) -> np.ndarray:
        """(n, d) for each working point, mostly the mean descriptor of the place that it is.

        Each point votes for the place that it looks most like. A functional map keeps only what
        is smooth in the votes and nearly commutes with the Laplacians, so strays are outvoted.
        """
        basis = ready.basis()
        vectors, values = basis.vectors[:, :FUNCTIONS], basis.values[:FUNCTIONS]
        detuning = np.subtract.outer(np.sqrt(values), np.sqrt(self.eigenvalues)) / FREQUENCY_SLACK
        # Scaled so that looks and smoothness have an equal say.
        means = self.descriptors.astype(float)
        scale = np.sqrt(len(self.eigenvalues) / (means.var(axis=0).sum() + 1e-30))
        known = np.c_[scale * means, self.eigenfunctions]
        places = nearest_rows(descriptors, means)
        for _ in range(ROUNDS):
            matrix = product(vectors.T, basis.mass[:, None] * self.eigenfunctions[places])
            smooth = product(vectors, matrix * np.exp(-(detuning**2) / 2))
            places = nearest_rows(np.c_[scale * descriptors, smooth], known)
        return OWN_SHARE * descriptors + (1 - OWN_SHARE) * diffused(
            ready, means[places], BLEND_TIME
        )

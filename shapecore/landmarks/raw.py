"""The descriptors that training starts from, on a mesh's working points."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from shapecore.spectral.curvature import gaussian_curvature, mean_curvature
from shapecore.spectral.descriptors import heat_kernel_signature, wave_kernel_signature
from shapecore.spectral.eigensolver import factorised
from shapecore.spectral.handedness import handedness
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry

# Stored models weigh these very columns, so they never change: new ones make a new raw set.
HEAT_COUNT, WAVE_COUNT = 28, 100
# Diffusion times at unit area: a time t reaches about 2 sqrt(t) along the surface.
DETAIL_TIME = 1e-3
RELIEF_TIMES = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
# A limb is too round to have a side of its own. The long time brings it the trunk's.
HANDEDNESS_TIMES = (3e-3, 1e-1)
# The columns of `unhanded` whose gradients are crossed: heat, low waves and relief.
GUIDES = [0, 9, 18, 27, 40, 55, 70, 85, 134, 138, 142, 144, 148]
HANDED_COUNT = len(HANDEDNESS_TIMES) * len(GUIDES) * (len(GUIDES) - 1) // 2
UNHANDED_COUNT = HEAT_COUNT + WAVE_COUNT + 2 + 2 * 4 * len(RELIEF_TIMES)


def signatures(ready: PreparedMesh) -> np.ndarray:
    """(n, 128) HKS, then WKS."""
    basis = ready.basis()
    return np.c_[heat_kernel_signature(basis, HEAT_COUNT), wave_kernel_signature(basis, WAVE_COUNT)]


def curvatures(ready: PreparedMesh) -> np.ndarray:
    """(n, 2) Gaussian and mean curvature."""
    surface = ready.surface
    arrays = surface.points, surface.triangles, surface.areas
    return np.c_[gaussian_curvature(*arrays), mean_curvature(*arrays)]


def signatures_and_curvatures(ready: PreparedMesh) -> np.ndarray:
    """(n, 130) the paper's descriptors."""
    return np.c_[signatures(ready), curvatures(ready)]


def default_descriptors(ready: PreparedMesh) -> np.ndarray:
    """The paper's descriptors and relief, then the HANDED_COUNT that a mirror negates."""
    surface = ready.surface
    bends = diffused(ready, _standardized(ready, curvatures(ready)), DETAIL_TIME)
    bumps = relief(ready)
    logs = np.log(signatures(ready) + 0.05)
    unhanded = _standardized(ready, np.c_[logs, bends, bumps, diffused(ready, bumps, DETAIL_TIME)])
    guides = diffused(ready, unhanded[:, GUIDES], DETAIL_TIME)
    turns = handedness(surface.points, surface.triangles, guides)
    handed = [_standardized(ready, diffused(ready, turns, time)) for time in HANDEDNESS_TIMES]
    return np.concatenate([unhanded, *handed], axis=1, dtype=np.float32)


def in_mirror(descriptors: np.ndarray) -> np.ndarray:
    """The `default_descriptors` that the mesh's mirror image has at the same points."""
    return np.c_[descriptors[:, :UNHANDED_COUNT], -descriptors[:, UNHANDED_COUNT:]]


RAW_SETS: dict[str, tuple[Callable[[PreparedMesh], np.ndarray], int]] = {
    "default": (default_descriptors, UNHANDED_COUNT + HANDED_COUNT),
    "paper": (signatures_and_curvatures, HEAT_COUNT + WAVE_COUNT + 2),
    "paper without curvature": (signatures, HEAT_COUNT + WAVE_COUNT),
}
"""By the name that a stored model gives: the function, and how many columns it has."""


def raw_descriptors(ready: PreparedMesh, raw_set: str) -> np.ndarray:
    """(n, d) one of the RAW_SETS, computed once for each mesh."""
    return ready.remembered(RAW_SETS[raw_set][0])


class Untrained:
    """The default descriptors, all weighted alike, in the form that `match` takes as a model."""

    def knows(self, ready: PreparedMesh) -> bool:
        return True

    def describe_surface(self, ready: PreparedMesh) -> np.ndarray:
        return raw_descriptors(ready, "default")


def diffused(ready: PreparedMesh, values: np.ndarray, time: float) -> np.ndarray:
    """(n, d) `values` after one implicit step of the heat equation."""
    stiffness, mass = ready.laplacian
    return factorised(scipy.sparse.diags(mass) + time * stiffness).solve(mass[:, None] * values)


def relief(ready: PreparedMesh) -> np.ndarray:
    """How the surface stands out from a blurred copy. It tells a knee from the hollow behind it."""
    points, normals = ready.surface.points, ready.surface.normals
    columns = []
    for time in RELIEF_TIMES:
        blurred = diffused(ready, np.c_[points, normals], time)
        for vectors in (points - blurred[:, :3], blurred[:, 3:]):
            columns += [geometry.dot(vectors, normals), geometry.length(vectors)]
    return np.stack(columns, axis=1)


def _standardized(ready: PreparedMesh, values: np.ndarray) -> np.ndarray:
    """Each column centred, scaled and squashed, which removes what a pose does to all of it."""
    mass = ready.laplacian[1]
    centred = values - mass @ values
    # The floor keeps rounding from being blown up in a column that is constant.
    return centred / np.hypot(centred, mass @ np.abs(centred) + 1e-9)

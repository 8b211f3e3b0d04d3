"""The views of a shape: short vectors that each sum up one side of it.

The first four are MFAMML's. A *description* is all of them end to end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import scipy.linalg

from shapecore.linear import product
from shapecore.retrieval.errors import MethodError
from shapecore.retrieval.persistence import prominences
from shapecore.retrieval.survey import Survey, survey
from shapecore.retrieval.words import WORDS, bag_of_words
from shapecore.spectral.descriptors import shape_dna
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld
from shapecore.threads import one_blas_thread

# Stored with indexes and models. Raise it with any change that moves the numbers described.
METHOD = 1

EIGENVALUES = 35
GAPS = 20
LIMBS = 16
# Bin centres: the log radius; the same less its mean; the log of the root of the remoteness.
THICKNESSES = np.linspace(-5.5, -1, 18)
RELATIVE_THICKNESSES = np.linspace(-1.5, 1.5, 7)
REMOTENESSES = np.linspace(-0.35, 0.6, 8)
# The chance that two points face along one line: 0.02 on a creature, a third on a box. Between
# these two a shape starts to count as rigid, so that its layout in space may be compared.
SOFT, HARD = 0.1, 0.2
SHELLS = np.linspace(0.2, 2, 8)


@dataclass(frozen=True)
class View:
    name: str
    size: int
    weight: float  # of its Euclidean distance in an untrained search
    compute: Callable[[Survey], np.ndarray]


def _shape_dna(shape: Survey) -> np.ndarray:
    return np.log(_padded(shape_dna(shape.spectrum, EIGENVALUES), EIGENVALUES, 1))


def _gaps(shape: Survey) -> np.ndarray:
    """Steps in the spectrum, which count equal limbs. Each spans two, as neighbours can swap."""
    logs = _shape_dna(shape)
    return logs[2 : GAPS + 2] - logs[:GAPS]


def _limbs(shape: Survey) -> np.ndarray:
    """How slender each limb is. Commute time grows with a limb's length over its girth."""
    return _peaks(shape, np.log(2 * shape.remoteness(1) - 1 + 1e-3), bump=0.6)


def _reach(shape: Survey) -> np.ndarray:
    """How far each limb reaches, with less regard for its girth."""
    return _peaks(shape, np.sqrt(shape.remoteness(1.5)), bump=0.2)


def _peaks(shape: Survey, heights: np.ndarray, bump: float) -> np.ndarray:
    """Log prominences, greatest first. Those under `bump` count for little."""
    points, edges = shape.visible
    return np.log(np.hypot(_padded(prominences(heights[points], edges), LIMBS, 0), bump))


def _thickness(shape: Survey) -> np.ndarray:
    return np.sqrt(_soft_bins(shape.thickness, THICKNESSES) @ shape.mass)


def _build(shape: Survey) -> np.ndarray:
    """Where the shape is thick and where thin, from its core to its tips."""
    girth = _soft_bins(shape.thickness - shape.mass @ shape.thickness, RELATIVE_THICKNESSES)
    place = _soft_bins(np.log(shape.remoteness(1)) / 2, REMOTENESSES)
    return np.sqrt(product(girth * shape.mass, place.T)).ravel()


def _layout(shape: Survey) -> np.ndarray:
    """A hard-surface shape's proportions, facings and shells. It is 0 for anything that bends."""
    mass, normals = shape.mass, shape.surface.fine.normals[shape.surface.samples]
    probes = np.searchsorted(np.cumsum(mass), np.linspace(0.005, 0.995, 100))
    parallel = np.exp(32 * (product(normals[probes], normals.T).astype(np.float32) ** 2 - 1))
    hardness = np.clip(((parallel @ mass).mean() - SOFT) / (HARD - SOFT), 0, 1)
    points = shape.surface.points - mass @ shape.surface.points
    points /= np.sqrt(mass @ geometry.dot(points, points))
    extents, facings = (scipy.linalg.eigvalsh(rows.T * mass @ rows) for rows in (points, normals))
    shells = _soft_bins(geometry.length(points), SHELLS) @ mass
    return hardness * np.sqrt(np.abs(np.r_[extents, facings, shells]))


VIEWS = (
    View("ShapeDNA", EIGENVALUES, 0.017, _shape_dna),
    View("HKS", WORDS, 0.04, lambda shape: bag_of_words("hks", shape.spectrum)),
    View("siHKS", WORDS, 0.11, lambda shape: bag_of_words("sihks", shape.spectrum)),
    View("WKS", WORDS, 0.03, lambda shape: bag_of_words("wks", shape.spectrum)),
    View("gaps", GAPS, 0.1, _gaps),
    View("limbs", LIMBS, 0.13, _limbs),
    View("reach", LIMBS, 0.04, _reach),
    View("thickness", len(THICKNESSES), 0.12, _thickness),
    View("build", len(RELATIVE_THICKNESSES) * len(REMOTENESSES), 0.25, _build),
    View("layout", 6 + len(SHELLS), 0.1, _layout),
)
COLUMNS = [slice(*ends) for ends in pairwise(accumulate((v.size for v in VIEWS), initial=0))]
SIZE = COLUMNS[-1].stop


def describe(mesh: Mesh) -> np.ndarray:
    """(SIZE,) float32."""
    with one_blas_thread():
        shape = survey(weld(mesh))
        return np.concatenate([view.compute(shape) for view in VIEWS]).astype(np.float32)


def weighted_views(descriptions: np.ndarray) -> list[np.ndarray]:
    """(N, SIZE) as one (N, size) array for each view, times its weight."""
    return [descriptions[:, at] * view.weight for view, at in zip(VIEWS, COLUMNS, strict=True)]


def require_method(method: int, what: str, cure: str) -> None:
    """Refuse what was made from descriptions that cannot be compared with ours."""
    if method != METHOD:
        raise MethodError(
            f"{what} describes shapes by method {method}, and this ShapeCore by method {METHOD}. "
            + (cure if method < METHOD else "Update ShapeCore.")
        )


def _soft_bins(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(bins, n) shares, summing to 1, of each value among evenly spaced bins."""
    steps = (np.clip(values, centres[0], centres[-1]) - centres[:, None]) / np.diff(centres[:2])
    shares = np.exp(-(steps**2))
    return shares / shares.sum(axis=0)


def _padded(values: np.ndarray, size: int, filler: float) -> np.ndarray:
    return np.concatenate([values, np.full(size, filler)])[:size]

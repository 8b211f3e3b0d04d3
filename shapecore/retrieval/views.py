"""The views of a shape: short vectors that each sum up one side of it.

A *description* is all of them end to end. Stored indexes and models depend on what each view means,
so a view never changes: a new one goes last, and older descriptions are only shorter.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import scipy.linalg

from shapecore.linear import product
from shapecore.retrieval import normal_grid
from shapecore.retrieval.persistence import prominences
from shapecore.retrieval.survey import Survey, survey
from shapecore.retrieval.vocabulary import WORDS, bag_of_words
from shapecore.spectral.descriptors import shape_dna
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld
from shapecore.threads import one_blas_thread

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


@dataclass(frozen=True, eq=False)
class View:
    name: str
    size: int
    pose_free: float  # the weight of its Euclidean distance between shapes that may bend
    spatial: float  # and between shapes as they lie in space
    compute: Callable[[Survey], np.ndarray]

    def __reduce__(self) -> tuple[Callable[[str], "View"], tuple[str]]:
        """Another process gets its own view of this name, since views are compared by identity."""
        return _view_named, (self.name,)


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
    single = normals.astype(np.float32)
    parallel = np.exp(32 * (product(single[probes], single.T) ** 2 - 1)).mean(axis=0)
    hardness = np.clip((parallel @ mass - SOFT) / (HARD - SOFT), 0, 1)
    points = shape.surface.points - mass @ shape.surface.points
    points /= np.sqrt(mass @ geometry.dot(points, points))
    extents, facings = (scipy.linalg.eigvalsh(rows.T * mass @ rows) for rows in (points, normals))
    shells = _soft_bins(geometry.length(points), SHELLS) @ mass
    return hardness * np.sqrt(np.abs(np.r_[extents, facings, shells]))


GRID = View(
    "normal grid", normal_grid.SIZE, 0, 0.85, lambda shape: normal_grid.normal_grid(*shape.aligned)
)
LAYOUT = View("layout", 6 + len(SHELLS), 0.1, 0.013, _layout)
PAPERS_VIEWS = (
    View("ShapeDNA", EIGENVALUES, 0.017, 0.002, _shape_dna),
    View("HKS", WORDS, 0.04, 0.005, lambda shape: bag_of_words("hks", shape.spectrum)),
    View("siHKS", WORDS, 0.11, 0.014, lambda shape: bag_of_words("sihks", shape.spectrum)),
    View("WKS", WORDS, 0.03, 0.004, lambda shape: bag_of_words("wks", shape.spectrum)),
)
VIEWS = (
    *PAPERS_VIEWS,
    View("gaps", GAPS, 0.1, 0.013, _gaps),
    View("limbs", LIMBS, 0.13, 0.017, _limbs),
    View("reach", LIMBS, 0.04, 0.005, _reach),
    View("thickness", len(THICKNESSES), 0.12, 0.1, _thickness),
    View("build", len(RELATIVE_THICKNESSES) * len(REMOTENESSES), 0.25, 0.032, _build),
    LAYOUT,
    View("proportions", 3, 0, 0.094, lambda shape: np.log(shape.aligned[1])),
    GRID,
)
_ENDS = accumulate((view.size for view in VIEWS), initial=0)
COLUMNS = {view: slice(*ends) for view, ends in zip(VIEWS, pairwise(_ENDS), strict=True)}
# The length of a description in each release: 0.1 ends with the layout.
WIDTHS = (COLUMNS[LAYOUT].stop, COLUMNS[GRID].stop)
SIZE = WIDTHS[-1]


def describe(mesh: Mesh) -> np.ndarray:
    """(SIZE,) float32. Raises MeshError if the mesh has no area, or too many loose parts."""
    with one_blas_thread():
        shape = survey(weld(mesh))
        return np.concatenate([view.compute(shape) for view in VIEWS]).astype(np.float32)


def split_views(descriptions: np.ndarray) -> dict[View, np.ndarray]:
    """The (n, size) columns of each view that the descriptions have."""
    width = descriptions.shape[1]
    return {view: descriptions[:, at] for view, at in COLUMNS.items() if at.stop <= width}


def vector_views(descriptions: np.ndarray) -> dict[View, np.ndarray]:
    """As `split_views`, with only that part of the grid which can be compared as it stands."""
    views = split_views(descriptions)
    return views | ({GRID: normal_grid.symmetric_part(views[GRID])} if GRID in views else {})


def hardness(descriptions: np.ndarray) -> np.ndarray:
    """(n,) from 0 for a smooth shape to 1 for a hard-surface one: the length of its facings."""
    return np.minimum(geometry.length(descriptions[:, COLUMNS[LAYOUT]][:, 3:6]), 1)


def _view_named(name: str) -> View:
    return next(view for view in VIEWS if view.name == name)


def _soft_bins(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(bins, n) shares, summing to 1, of each value among evenly spaced bins."""
    steps = (np.clip(values, centres[0], centres[-1]) - centres[:, None]) / np.diff(centres[:2])
    shares = np.exp(-(steps**2))
    return shares / shares.sum(axis=0)


def _padded(values: np.ndarray, size: int, filler: float) -> np.ndarray:
    return np.concatenate([values, np.full(size, filler)])[:size]

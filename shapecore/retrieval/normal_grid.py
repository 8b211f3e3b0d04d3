"""A shape in space: how much of its surface faces each way, in each cell of a coarse grid.

The grid lies along the shape's own axes, whose order and signs are arbitrary. So two grids are
compared under the best of the cube's 48 symmetries.
"""

from functools import cache
from itertools import pairwise, permutations
from itertools import product as combinations

import numpy as np
import scipy.sparse

from shapecore.linear import determinants, product
from shapecore.retrieval.frames import PointCloud
from shapecore.surface import geometry

# Cells along an axis. More tell no more kinds apart, and the cost is their cube.
CELLS = 3
# How far a point reaches, in cells, and how closely a normal keeps to its nearest directions.
BLUR = 0.7
SHARPNESS = 12.0
# The grid's half width in deviations, and how far a shape's proportions are evened out in it.
HALF_WIDTH = 2.1
EVENING = 0.8
# Pairs of grids compared at once, so that their 48 scores stay in the cache.
PAIRS_AT_ONCE = 4096

_CELLS = np.array(list(combinations((-1, 0, 1), repeat=3)))
_DIRECTIONS = _CELLS[np.isin(np.abs(_CELLS).sum(axis=1), (1, 2))]  # to a cube's faces and edges
_FLIPS = np.array(list(combinations((1, -1), repeat=3)))
# Row f, column p: the sign that flip f gives a function of parity p, which is odd where _FLIPS[p]
# is negative.
_SIGNS = np.where(_FLIPS[None] < 0, _FLIPS[:, None], 1).prod(axis=2).astype(np.float32)
SIZE = len(_DIRECTIONS) * len(_CELLS)
SYMMETRIC_SIZE = 90  # the entries that no flip of an axis changes


def normal_grid(cloud: PointCloud, deviations: np.ndarray) -> np.ndarray:
    """(SIZE,) roots of shares of the area, for a cloud that is in its own frame."""
    half_widths = HALF_WIDTH * deviations**EVENING * deviations.max() ** (1 - EVENING)
    places = np.ascontiguousarray(cloud.points.T / half_widths[:, None], np.float32).clip(-1, 1)
    steps = places[:, None] * (CELLS / 2) - np.arange(-1, 2, dtype=np.float32)[:, None]
    shares = np.exp(steps * steps / -(BLUR**2))
    x, y, z = shares / shares.sum(axis=1, keepdims=True)
    cells = ((x[:, None] * y)[:, :, None] * z).reshape(len(_CELLS), -1)
    directions = (SHARPNESS * geometry.unit(_DIRECTIONS.astype(float))).astype(np.float32)
    facings = np.exp(product(directions, cloud.normals.T.astype(np.float32)))
    facings *= cloud.weights.astype(np.float32) / facings.sum(axis=0)
    return np.sqrt(product(facings, cells.T)).ravel()


def symmetric_part(grids: np.ndarray) -> np.ndarray:
    """(n, SYMMETRIC_SIZE) what needs no aligning, so that a metric can be learned on it."""
    return (_parity_bases()[0] @ grids.T).T


def by_parity(grids: np.ndarray) -> list[np.ndarray]:
    """(n, SIZE) as eight parts, on each of which a flip of an axis is only a change of sign."""
    parts = [np.empty((len(grids), basis.shape[0]), np.float32) for basis in _parity_bases()]
    for start in range(0, len(grids), PAIRS_AT_ONCE):
        columns = np.ascontiguousarray(grids[start : start + PAIRS_AT_ONCE].T)
        for part, basis in zip(parts, _parity_bases(), strict=True):
            part[start : start + PAIRS_AT_ONCE] = (basis @ columns).T
    return parts


def best_overlaps(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """(n, m) the greatest dot product under any symmetry, of grids as `by_parity` gives them.

    All eight flips follow from the eight parts' products, which is an eighth of the work.
    """
    count, others = len(first[0]), len(second[0])
    turned = (_axis_orders() @ np.hstack(first).T).reshape(6, SIZE, count).transpose(2, 0, 1)
    parts = [turned[:, :, a:b].reshape(6 * count, -1) for a, b in pairwise(_parity_bounds())]
    best, step = np.empty((count, others), np.float32), max(PAIRS_AT_ONCE // count, 32)
    for start in range(0, others, step):
        rows = slice(start, start + step)
        scores = [product(a, b[rows].T).ravel() for a, b in zip(parts, second, strict=True)]
        flipped = product(_SIGNS, np.stack(scores)).max(axis=0)
        best[:, rows] = flipped.reshape(count, 6, -1).max(axis=1)
    return best


@cache
def rotations() -> tuple[np.ndarray, np.ndarray]:
    """The cube's 24 rotations, (24, 3, 3), and where each takes a grid's entries, (24, SIZE)."""
    moves = list(combinations(permutations(range(3)), _FLIPS))
    turns = np.array([np.eye(3)[list(order)] * flip[:, None] for order, flip in moves])
    is_proper = determinants(turns) > 0
    return turns[is_proper], np.array([_moved_entries(*move) for move in moves])[is_proper]


def _moved_entries(order: tuple[int, ...], flip: np.ndarray) -> np.ndarray:
    """(SIZE,) where each entry goes when the axes are put in this order and flipped."""
    direction, cell = (
        ((rows[:, order] * flip)[:, None] == rows).all(axis=2).argmax(axis=1)
        for rows in (_DIRECTIONS, _CELLS)
    )
    return (direction[:, None] * len(_CELLS) + cell).ravel()


@cache
def _parity_bases() -> list[scipy.sparse.csr_matrix]:
    """For each parity, orthonormal rows that span the grids of that parity."""
    images = np.array([_moved_entries((0, 1, 2), flip) for flip in _FLIPS])
    images = images[:, np.unique(images.min(axis=0))]
    bases = []
    for signs in _SIGNS.T:
        rows = np.zeros((images.shape[1], SIZE), np.float32)
        for sign, image in zip(signs, images, strict=True):
            rows[np.arange(len(rows)), image] += sign
        bases.append(scipy.sparse.csr_matrix(geometry.unit(rows[rows.any(axis=1)])))
    return bases


@cache
def _parity_bounds() -> list[int]:
    return np.cumsum([0, *(basis.shape[0] for basis in _parity_bases())]).tolist()


@cache
def _axis_orders() -> scipy.sparse.csr_matrix:
    """(6 SIZE, SIZE) gives a grid's parts, end to end, under each order of the axes."""
    basis = scipy.sparse.vstack(_parity_bases(), "csr")
    moves = (_moved_entries(order, _FLIPS[0]) for order in permutations(range(3)))
    return scipy.sparse.vstack([basis[:, move] @ basis.T for move in moves], "csr")

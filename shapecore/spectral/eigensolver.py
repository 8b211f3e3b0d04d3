"""The lowest eigenpairs of a Laplacian, by block Lanczos on its shifted inverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import SuperLU, splu

from shapecore.linear import product
from shapecore.threads import one_blas_thread

# A Ritz pair's residual over its value. The eigenvalue's error is about the square of this.
TOLERANCE = 4e-3
# Wider blocks make better use of BLAS, but need more vectors to converge.
BLOCK = 4
# Products are taken in strips up to this wide, which BLAS multiplies without packing them first.
STRIP = 512
# Convergence is first tested with this many vectors for each pair wanted.
FIRST_TEST = 2.4
# The shift, as a share of the largest eigenvalue that Weyl's law expects.
SHIFT = 0.05
# Rounding in float32 moves the eigenvalues by about 1e-7 of the stiffness diagonal's norm.
STIFFEST_FOR_FLOAT32 = 5e3

Operator = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Solutions of `stiffness @ vector = value * mass * vector`, orthonormal under the mass."""

    values: np.ndarray  # (k,) ascending from 0
    vectors: np.ndarray  # (n, k)
    mass: np.ndarray  # (n,)


def factorised(matrix: scipy.sparse.spmatrix) -> SuperLU:
    """The factors of a symmetric positive definite matrix."""
    options = {"SymmetricMode": True}
    # A surface's factors have few wide panels, so looking for them costs more than it saves.
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, relax=1, panel_size=4, options=options)


def lowest_eigenpairs(
    stiffness: scipy.sparse.csr_matrix, mass: np.ndarray, count: int, tolerance: float = TOLERANCE
) -> Spectrum:
    """The `count` lowest eigenpairs, or all n if there are fewer. The mass must be positive."""
    count = min(count, len(mass))
    part_count, parts = connected_components(stiffness, connection="strong")
    with one_blas_thread():
        if part_count == 1:
            values, vectors = _connected_eigenpairs(stiffness, mass, count, tolerance)
        else:
            values, vectors = _merged_eigenpairs(stiffness, mass, count, tolerance, parts)
    return Spectrum(values, vectors, mass)


def _merged_eigenpairs(
    stiffness: scipy.sparse.csr_matrix,
    mass: np.ndarray,
    count: int,
    tolerance: float,
    parts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each loose part is solved alone, so equal parts cannot hide each other's eigenvalues."""
    largest = np.argsort(-np.bincount(parts, mass), kind="stable")[:count]
    # Every part takes one place, with its zero.
    wanted = count - len(largest) + 1
    pairs = []
    for part in largest:
        rows = np.flatnonzero(parts == part)
        own = stiffness[rows][:, rows], mass[rows], min(wanted, len(rows)), tolerance
        values, vectors = _connected_eigenpairs(*own)
        pairs += [(value, rows, vector) for value, vector in zip(values, vectors.T, strict=True)]
    lowest = sorted(pairs, key=lambda pair: pair[0])[:count]
    merged = np.zeros((len(mass), count))
    for column, (_, rows, vector) in enumerate(lowest):
        merged[rows, column] = vector
    return np.array([value for value, _, _ in lowest]), merged


def _connected_eigenpairs(
    stiffness: scipy.sparse.csr_matrix, mass: np.ndarray, count: int, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    shift = SHIFT * 4 * np.pi * count / mass.sum()
    is_mild = bool(np.linalg.norm(stiffness.diagonal()) < STIFFEST_FOR_FLOAT32)
    values, vectors = _shifted_eigenpairs(stiffness, mass, count, tolerance, shift, is_mild)
    # A wire's eigenvalues lie far below Weyl's law, where that shift cannot tell them apart.
    if count > 1 and values[-1] < 2 * shift:
        shift = max(SHIFT * values[-1], 1e-6 * shift)
        return _shifted_eigenpairs(stiffness, mass, count, tolerance, shift, try_float32=False)
    return values, vectors


def _shifted_eigenpairs(
    stiffness: scipy.sparse.csr_matrix,
    mass: np.ndarray,
    count: int,
    tolerance: float,
    shift: float,
    try_float32: bool,
) -> tuple[np.ndarray, np.ndarray]:
    size = len(mass)
    order = reverse_cuthill_mckee(stiffness, symmetric_mode=True)
    shifted = (stiffness + scipy.sparse.diags(shift * mass))[order][:, order]
    root_mass = np.sqrt(mass[order])

    def inverse_in(precision: type) -> Operator:
        factors, scale = factorised(shifted.astype(precision)), root_mass.astype(precision)
        return lambda rows: factors.solve((rows * scale).T).T * scale

    found = None
    if size > 4 * count + 100:
        if try_float32:
            found = _lanczos(inverse_in(np.float32), size, count, BLOCK, tolerance, np.float32)
        block = 4 * BLOCK if try_float32 else BLOCK
        while found is None and 8 * block < size:
            found = _lanczos(inverse_in(np.float64), size, count, block, tolerance, np.float64)
            block *= 4
    if found is None:
        found = _largest_eigenpairs(inverse_in(np.float64)(np.eye(size)), count)
    inverted, rows = found

    values = np.maximum(1 / np.maximum(inverted.astype(float), 1e-16 / shift) - shift, 0)
    rows /= root_mass.astype(rows.dtype)
    vectors = rows.take(np.argsort(order), axis=1).astype(float).T
    values[0], vectors[:, 0] = 0, mass.sum() ** -0.5
    return values, vectors


def _largest_eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Values, descending, and vectors as rows, from the lower half of a symmetric matrix."""
    values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    return values[::-1][:count], vectors.T[::-1][:count].copy()


def _lanczos(
    operator: Operator, size: int, count: int, block: int, tolerance: float, precision: type
) -> tuple[np.ndarray, np.ndarray] | None:
    """The largest eigenpairs of `operator`, or None if this block and precision cannot tell."""
    most = min(size - block, 6 * count + 30 * block) // block * block
    basis = _Basis(most + block, size, precision)
    projected: np.ndarray = np.zeros((most, most), precision)
    start = np.random.default_rng(0).random((block, size), np.float32).astype(precision) - 0.5
    next_test = min(FIRST_TEST * count + 4 * block, most)
    try:
        rows = _orthonormalised(operator(start))[0]
        for end in range(block, most + 1, block):
            newest, recent = slice(end - block, end), slice(max(end - 2 * block, 0), end)
            basis.put(newest, rows)
            basis.put(coming := slice(end, end + block), operator(rows.astype(precision)))
            # The recurrence removes nearly all. What rounding leaves cannot grow if every second
            # block is cleared of it.
            for against in (recent, slice(0, end))[: 1 + end // block % 2]:
                projected[newest, against] += basis.deflate(coming, against)
            rows, coupling = _orthonormalised(basis.get(coming))
            if end >= next_test:
                values, mixes = _largest_eigenpairs(projected[:end, :end], count)
                residuals = np.linalg.norm(mixes[:, newest] @ coupling, axis=1)
                if (residuals < tolerance * values).all():
                    hidden = _may_hide_repeats(values, block, tolerance)
                    return None if hidden else (values, basis.mixed(mixes))
                next_test = min(end + max(count // 6, block), most)
    except scipy.linalg.LinAlgError:
        pass  # The Krylov space has closed on itself.
    return None


class _Basis:
    """Long rows, stored as narrow strips of columns."""

    def __init__(self, count: int, size: int, precision: type) -> None:
        cuts = -(-size // STRIP)
        self._size = size
        self._strips: np.ndarray = np.zeros((cuts, count, 16 * -(-size // (16 * cuts))), precision)
        self._gemm = scipy.linalg.get_blas_funcs("gemm", (self._strips,))

    def put(self, places: slice, rows: np.ndarray) -> None:
        cuts, _, width = self._strips.shape
        padded = np.zeros((len(rows), cuts * width), self._strips.dtype)
        padded[:, : self._size] = rows
        self._strips[:, places] = padded.reshape(len(rows), cuts, width).transpose(1, 0, 2)

    def get(self, places: slice) -> np.ndarray:
        return np.concatenate(self._strips[:, places], axis=1)[:, : self._size]

    def deflate(self, places: slice, against: slice) -> np.ndarray:
        """Removes from some rows what they share with others, and returns how much that was."""
        pairs = [(strip[against].T, strip[places].T) for strip in self._strips]
        overlap = self._gemm(1, *pairs[0], trans_a=True)
        for known, new in pairs[1:]:
            self._gemm(1, known, new, 1, overlap, trans_a=True, overwrite_c=True)
        for known, new in pairs:
            self._gemm(-1, known, overlap, 1, new, overwrite_c=True)
        return overlap.T

    def mixed(self, mixes: np.ndarray) -> np.ndarray:
        """`mixes @ rows`, over as many rows as it has columns."""
        parts = [product(mixes, strip[: mixes.shape[1]]) for strip in self._strips]
        return np.concatenate(parts, axis=1)[:, : self._size]


def _may_hide_repeats(values: np.ndarray, block: int, tolerance: float) -> bool:
    """A block finds no more copies of an eigenvalue than it is wide, so that many is suspect."""
    first, last = values[: max(len(values) - block + 1, 0)], values[block - 1 :]
    return bool((first - last < tolerance * last).any())


def _orthonormalised(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal rows, and the triangular matrix that turns them back into `rows`."""
    exact = rows.astype(float, copy=False)
    coupling = scipy.linalg.cholesky(product(exact, exact.T), lower=True, check_finite=False)
    return product(scipy.linalg.lapack.dtrtri(coupling, lower=True)[0], exact), coupling

"""Dense linear algebra that is quick and safe in threads with any numpy.

Blender's numpy has no BLAS or LAPACK: its matrix products are slow, and `numpy.linalg` crashes
when two threads call it. scipy brings its own. So large products go through `product`,
decompositions through `scipy.linalg`, and stacks of 3 by 3 matrices through formulas.
"""

import numpy as np
from scipy.linalg import get_blas_funcs

# A block of this many rows of distances stays in the cache.
ROWS_AT_ONCE = 96
# Squarings of a 4 by 4 matrix, which raise the ratio of its eigenvalues to the power 2 ** this.
SQUARINGS = 14


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, for two matrices of real or complex floats."""
    if not (left.size and right.size):
        return left @ right
    # BLAS reads by columns, so it is asked for the transpose, which needs no copies.
    first, second = (one if one.flags.f_contiguous else one.T for one in (right, left))
    gemm = get_blas_funcs("gemm", (first, second))
    return gemm(1, first, second, trans_a=first is right, trans_b=second is left).T


def linear_sum_assignment(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cheapest one-to-one pairing."""
    import scipy.optimize  # here, since it is a fifth of a command's start, and not always needed

    return scipy.optimize.linear_sum_assignment(costs)


def nearest_rows(
    queries: np.ndarray, options: np.ndarray, penalties: np.ndarray | float = 0.0
) -> np.ndarray:
    """For each row of `queries`, the nearest row of `options`. Beats a tree in many dimensions.

    Each option's penalty is added to its squared distance.
    """
    options = options.astype(np.float32, copy=False)
    offsets = (np.einsum("ij,ij->i", options, options) + penalties) / -2
    lifted = np.concatenate([options.T, offsets[None]], dtype=np.float32)
    queries = np.concatenate([queries, np.ones((len(queries), 1))], axis=1, dtype=np.float32)
    blocks = (queries[i : i + ROWS_AT_ONCE] for i in range(0, max(len(queries), 1), ROWS_AT_ONCE))
    return np.concatenate([product(block, lifted).argmax(axis=1) for block in blocks])


def nearest_in_slabs(queries: np.ndarray, options: np.ndarray, reach: float) -> np.ndarray:
    """The same rows as `nearest_rows` finds, and much sooner if most are within `reach`."""
    axis = options[:, :3].std(axis=0).argmax()
    asked, known = np.argsort(queries[:, axis]), np.argsort(options[:, axis])
    queries, options = (
        rows.astype(np.float32).take(order, axis=0)
        for rows, order in ((queries, asked), (options, known))
    )
    lifted = np.c_[options, np.einsum("ij,ij->i", options, options) / -2]
    padded = np.c_[queries, np.ones(len(queries), np.float32)]
    firsts = np.arange(0, len(queries), ROWS_AT_ONCE)
    lasts = np.minimum(firsts + ROWS_AT_ONCE, len(queries)) - 1
    starts = np.searchsorted(options[:, axis], queries[firsts, axis] - reach).clip(1) - 1
    stops = np.searchsorted(options[:, axis], queries[lasts, axis] + reach) + 1
    blocks = zip(firsts.tolist(), starts.tolist(), stops.tolist(), strict=True)
    found = np.concatenate(
        [
            a + product(padded[i : i + ROWS_AT_ONCE], lifted[a:b].T).argmax(axis=1)
            for i, a, b in blocks
        ]
    )
    apart = queries - options.take(found, axis=0)
    far = np.einsum("ij,ij->i", apart, apart) > reach**2
    if far.any():
        found[far] = nearest_rows(queries[far], options)
    nearest = np.empty_like(found)
    nearest[asked] = known[found]
    return nearest


def cofactors(matrices: np.ndarray) -> np.ndarray:
    """The cofactor matrix of each of (..., 3, 3), which carries normals as it carries points."""
    a, b = matrices[..., [1, 2, 0], :], matrices[..., [2, 0, 1], :]
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def determinants(matrices: np.ndarray) -> np.ndarray:
    """The determinant of each of (..., 3, 3)."""
    return (cofactors(matrices)[..., 0, :] * matrices[..., 0, :]).sum(axis=-1)


def inverses(matrices: np.ndarray) -> np.ndarray:
    """The inverse of each of (..., 3, 3), which must have one."""
    minors = cofactors(matrices)
    volumes = (minors[..., 0, :] * matrices[..., 0, :]).sum(axis=-1)
    return minors.swapaxes(-1, -2) / volumes[..., None, None]


def nearest_rotations(matrices: np.ndarray) -> np.ndarray:
    """The proper rotation nearest to each of (..., 3, 3), by Horn's quaternion method."""
    entries = matrices.reshape(-1, 9).T
    entries = entries / (np.sqrt(np.einsum("ij,ij->j", entries, entries)) + 1e-300)
    xx, xy, xz, yx, yy, yz, zx, zy, zz = entries
    # The shift makes the largest eigenvalue the largest in size, and its vector is the quaternion.
    power = np.array(
        [
            [1 + 1e-9 + xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, 1 + xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, 1 - xx + yy - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, 1 - xx - yy + zz],
        ]
    )
    for _ in range(SQUARINGS):
        power = np.einsum("ijn,jkn->ikn", power, power)
        power /= np.einsum("iin->n", power)
    quaternions = power[np.einsum("iin->in", power).argmax(axis=0), :, np.arange(len(xx))]
    w, x, y, z = (quaternions / np.sqrt((quaternions**2).sum(axis=1, keepdims=True))).T
    rows = [
        [0.5 - y * y - z * z, x * y + w * z, x * z - w * y],
        [x * y - w * z, 0.5 - x * x - z * z, y * z + w * x],
        [x * z + w * y, y * z - w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.array(rows).transpose(2, 0, 1).reshape(matrices.shape)

"""Functional maps (Ovsjanikov et al. 2012), and their refinement by ZoomOut (Melzi et al. 2019).

A functional map is a (k, k) matrix that turns a function's coefficients in the source's
eigenbasis into its coefficients in the target's. A point map gives each target point a source one.
"""

from collections.abc import Iterable

import numpy as np

from shapecore.spectral.eigensolver import Spectrum

ROWS_AT_ONCE = 96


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
    blocks = range(0, len(queries), ROWS_AT_ONCE)
    return np.concatenate([(queries[i : i + ROWS_AT_ONCE] @ lifted).argmax(axis=1) for i in blocks])


def functional_map(
    source: Spectrum,
    target: Spectrum,
    source_functions: np.ndarray,
    target_functions: np.ndarray,
    size: int = 30,
    commutativity: float = 1.0,
) -> np.ndarray:
    """The map that best carries each column of `source_functions` to that of `target_functions`.

    `commutativity` weighs how strongly it must commute with the Laplacians; 0 is least squares.
    """
    size = min(size, len(source.values), len(target.values))
    given = source.vectors[:, :size].T @ (source.mass[:, None] * source_functions)
    wanted = target.vectors[:, :size].T @ (target.mass[:, None] * target_functions)
    gram = given @ given.T
    frequencies = [np.sqrt(basis.values[:size]) for basis in (target, source)]
    mismatch = np.subtract.outer(*frequencies) ** 2 / np.mean(np.square(frequencies))
    penalties = (commutativity * mismatch + 1e-9) * np.trace(gram) / size + 1e-30
    systems = gram + penalties[:, :, None] * np.eye(size)
    return np.linalg.solve(systems, (wanted @ given.T)[:, :, None])[:, :, 0]


def point_map(matrix: np.ndarray, source: Spectrum, target: Spectrum) -> np.ndarray:
    """For each target point, the source point that the functional map `matrix` sends it to."""
    size = len(matrix)
    return nearest_rows(target.vectors[:, :size] @ matrix, source.vectors[:, :size])


def zoom_out(
    source: Spectrum, target: Spectrum, to_source: np.ndarray, sizes: Iterable[int]
) -> np.ndarray:
    """The point map `to_source`, refined both ways at once in bases of growing `sizes`."""
    to_target = None
    for size in sizes:
        size = min(size, len(source.values), len(target.values))
        on_source, on_target = source.vectors[:, :size], target.vectors[:, :size]
        matrix = on_target.T @ (target.mass[:, None] * on_source[to_source])
        if to_target is not None:
            matrix = (matrix + on_target[to_target].T @ (source.mass[:, None] * on_source)) / 2
        to_source = nearest_rows(on_target @ matrix, on_source)
        to_target = nearest_rows(on_source @ matrix.T, on_target)
    return to_source

"""Functional maps (Ovsjanikov et al. 2012), and their refinement by ZoomOut (Melzi et al. 2019).

A functional map is a (k, k) matrix that turns a function's coefficients in the source's
eigenbasis into its coefficients in the target's. A point map gives each target point a source one.
"""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from shapecore.linear import nearest_rows, product
from shapecore.spectral.eigensolver import Spectrum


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
    given = product(source.vectors[:, :size].T, source.mass[:, None] * source_functions)
    wanted = product(target.vectors[:, :size].T, target.mass[:, None] * target_functions)
    gram = given @ given.T
    frequencies = [np.sqrt(basis.values[:size]) for basis in (target, source)]
    mismatch = np.subtract.outer(*frequencies) ** 2 / np.mean(np.square(frequencies))
    penalties = (commutativity * mismatch + 1e-9) * np.trace(gram) / size + 1e-30
    systems = gram + penalties[:, :, None] * np.eye(size)
    return np.array(
        [lu_solve(lu_factor(one), row) for one, row in zip(systems, wanted @ given.T, strict=True)]
    )


def point_map(matrix: np.ndarray, source: Spectrum, target: Spectrum) -> np.ndarray:
    """For each target point, the source point that the functional map `matrix` sends it to."""
    size = len(matrix)
    return nearest_rows(product(target.vectors[:, :size], matrix), source.vectors[:, :size])


def zoom_out(
    source: Spectrum, target: Spectrum, to_source: np.ndarray, sizes: Iterable[int]
) -> np.ndarray:
    """The point map `to_source`, refined both ways at once in bases of growing `sizes`."""
    to_target = None
    for size in sizes:
        size = min(size, len(source.values), len(target.values))
        on_source, on_target = source.vectors[:, :size], target.vectors[:, :size]
        matrix = product(on_target.T, target.mass[:, None] * on_source[to_source])
        if to_target is not None:
            matrix = (
                matrix + product(on_target[to_target].T, source.mass[:, None] * on_source)
            ) / 2
        to_source = nearest_rows(product(on_target, matrix), on_source)
        to_target = nearest_rows(product(on_source, matrix.T), on_target)
    return to_source

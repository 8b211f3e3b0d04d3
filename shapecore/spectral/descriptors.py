"""Descriptors that do not change with pose, from the spectrum of a surface of unit area.

Times and energies are the same for every shape, so that values can be compared between shapes.
`highest` is the last eigenvalue listened to: about 12 for each eigenpair that the spectrum holds.
"""

import numpy as np

from shapecore.linear import product
from shapecore.spectral.eigensolver import Spectrum

# The eigenvalues that the descriptors listen to: a slim creature's first, to about the 100th.
LOWEST_EIGENVALUE = 4.0
HIGHEST_EIGENVALUE = 1200.0
# A wave's width in log energy, as a share of the whole range.
WAVE_WIDTH = 0.06


def shape_dna(spectrum: Spectrum, count: int = 35) -> np.ndarray:
    """The first `count` non-zero eigenvalues of a connected surface, over the first of them."""
    return spectrum.values[1 : count + 1] / spectrum.values[1]


def heat_kernel(spectrum: Spectrum, times: np.ndarray) -> np.ndarray:
    """(n, times) the heat that remains at each point, of a unit put there at time 0."""
    return product(spectrum.vectors**2, np.exp(-np.outer(spectrum.values, times)))


def heat_kernel_signature(
    spectrum: Spectrum, count: int = 50, highest: float = HIGHEST_EIGENVALUE
) -> np.ndarray:
    """(n, count) HKS (Sun, Ovsjanikov and Guibas 2009), each time scaled to a mean of 1."""
    times = np.geomspace(4 / highest, 1 / LOWEST_EIGENVALUE, count)
    return heat_kernel(spectrum, times) / np.exp(-np.outer(times, spectrum.values)).sum(axis=1)


def scale_invariant_heat_kernel_signature(
    spectrum: Spectrum, count: int = 50, highest: float = HIGHEST_EIGENVALUE
) -> np.ndarray:
    """(n, count) SI-HKS (Bronstein and Kokkinos 2010).

    Scaling a shape shifts the slope of log heat against log time; its Fourier moduli stay.
    """
    times = np.geomspace(0.01 / highest, 20 / LOWEST_EIGENVALUE, 2 * count + 1)
    slopes = np.diff(np.log(heat_kernel(spectrum, times)), axis=1)
    return np.abs(np.fft.rfft(slopes, axis=1)[:, :count])


def wave_kernel_signature(
    spectrum: Spectrum, count: int = 100, highest: float = HIGHEST_EIGENVALUE
) -> np.ndarray:
    """(n, count) WKS (Aubry, Schlickewei and Cremers 2011), each energy with a mean of 1."""
    energies = np.linspace(np.log(LOWEST_EIGENVALUE), np.log(highest), count)
    width = WAVE_WIDTH * np.log(highest / LOWEST_EIGENVALUE)
    detuning = (np.log(np.maximum(spectrum.values[1:, None], 1e-12)) - energies) ** 2
    bands = np.exp((detuning.min(axis=0) - detuning) / (2 * width**2))
    return product(spectrum.vectors[:, 1:] ** 2, bands / bands.sum(axis=0))

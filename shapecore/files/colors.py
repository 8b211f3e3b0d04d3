"""Between sRGB, which most files and pictures hold, and the linear light of glTF and Blender."""

import numpy as np


def to_linear(colors: np.ndarray) -> np.ndarray:
    """(n, 3 or 4) sRGB as linear light. Alpha stays as it is."""
    rgb = colors[:, :3]
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb.clip(0) + 0.055) / 1.055) ** 2.4)
    return np.c_[linear, colors[:, 3:]]


def to_srgb(colors: np.ndarray) -> np.ndarray:
    """The inverse of `to_linear`."""
    rgb = colors[:, :3]
    encoded = np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb.clip(0) ** (1 / 2.4) - 0.055)
    return np.c_[encoded, colors[:, 3:]]

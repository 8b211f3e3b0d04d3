"""The colours, in sRGB, that show a search."""

import numpy as np

QUERY_COLOR = (0.35, 0.6, 0.95)
# From something else to a copy. It gets lighter all the way, so that it reads without its hues.
RAMP = ((0.33, 0.34, 0.38), (0.62, 0.3, 0.42), (0.92, 0.42, 0.25), (1.0, 0.85, 0.25))


def similarity_color(similarity: float) -> tuple[float, float, float]:
    """Grey at 0, through red, to yellow at 1."""
    stops = np.linspace(0, 1, len(RAMP))
    red, green, blue = (float(np.interp(similarity, stops, part)) for part in np.transpose(RAMP))
    return red, green, blue

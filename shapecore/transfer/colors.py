"""Colours that show a correspondence. All are sRGB, from 0 to 1, one row a vertex."""

import numpy as np
from scipy.linalg import eigh

from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh

# The colours at the corners of the shape's box: [long axis][middle axis][short axis].
BOX_COLORS = np.array(
    [
        [[[0.10, 0.20, 0.75], [0.05, 0.75, 0.95]], [[0.70, 0.10, 0.70], [1.00, 0.60, 0.85]]],
        [[[0.00, 0.55, 0.25], [0.55, 0.98, 0.50]], [[0.95, 0.20, 0.10], [1.00, 0.88, 0.20]]],
    ]
)
# The pattern's half wave, as a share of the root of the area, and how much it darkens.
PATTERN_CELL = 0.035
PATTERN_DEPTH = 0.45
# A cell spans at least this many edges, or the vertices could not show it.
EDGES_PER_CELL = 2.0
SPOT_RADIUS, SPOT_COLOR = 0.05, (0.1, 0.35, 1.0)
# Of the vertices, and the doubt below which even those are not worth showing.
WEAKEST_SHARE, LEAST_DOUBT = 0.05, 0.02
CONFIDENCE_COLORS = np.array([[0.88, 0.12, 0.16], [0.98, 0.75, 0.20], [0.80, 0.88, 0.86]])


def correspondence_colors(
    found: Correspondence, pattern: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Colours for the source and for the target, equal where the two correspond.

    A gradient tells all sides of the shape apart. `pattern` adds checks, which show local slips.
    """
    source = found.source
    points = _along_own_axes(source)
    low, high = np.quantile(points[source.corner_vertices], [0.02, 0.98], axis=0)
    cell = max(PATTERN_CELL, EDGES_PER_CELL * max(_spacing(source), _spacing(found.target)))

    def paint(places: np.ndarray) -> np.ndarray:
        shares = np.clip((places - low) / np.maximum(high - low, 1e-6), 0, 1)
        shares = shares * shares * (3 - 2 * shares)
        colors = np.broadcast_to(BOX_COLORS, (len(places), *BOX_COLORS.shape))
        for share in shares.T:
            colors = np.einsum("ij,ij...->i...", np.c_[1 - share, share], colors)
        if pattern:
            # Summed waves, unlike multiplied ones, vanish on no plane.
            waves = np.sin(np.pi * places / cell).sum(axis=1, keepdims=True)
            colors = colors * (1 - PATTERN_DEPTH * np.clip(0.5 + waves, 0, 1))
        return colors

    return paint(points), paint(found.transfer(points))


def confidence_colors(confidence: np.ndarray) -> np.ndarray:
    """Red where the match is doubtful, through amber, to a quiet grey where it is sure."""
    steps = np.linspace(0, 1, len(CONFIDENCE_COLORS))
    return np.stack([np.interp(confidence, steps, part) for part in CONFIDENCE_COLORS.T], axis=1)


def doubt_levels(found: Correspondence) -> np.ndarray:
    """From 0 to 1 on the target. A match that is not trusted always shows its weakest areas."""
    doubt = 1 - found.confidence
    if found.trusted:
        return doubt
    return np.minimum(doubt / max(np.quantile(doubt, 1 - WEAKEST_SHARE), LEAST_DOUBT), 1)


def doubt_colors(found: Correspondence) -> np.ndarray:
    """The target's confidence colours, with a blue spot where a landmark would help most."""
    colors, target = confidence_colors(found.confidence), found.target
    if found.doubtful_vertex is not None:
        area = geometry.length(geometry.area_vectors(target.vertices, target.triangles)).sum()
        apart = geometry.length(target.vertices - target.vertices[found.doubtful_vertex])
        colors[apart <= max(SPOT_RADIUS, 1.5 * _spacing(target)) * np.sqrt(area)] = SPOT_COLOR
    return colors


def _along_own_axes(mesh: Mesh) -> np.ndarray:
    """The vertices at unit area, along the shape's principal axes, the longest first."""
    areas = geometry.length(geometry.area_vectors(mesh.vertices, mesh.triangles))
    masses = geometry.sum_at_vertices(mesh.triangles, areas / (3 * areas.sum()), len(mesh.vertices))
    points = (mesh.vertices - masses @ mesh.vertices) / np.sqrt(areas.sum())
    points = points @ eigh(points.T @ (points * masses[:, None]))[1][:, ::-1]
    return points * np.where(masses @ points**3 < 0, -1, 1)


def _spacing(mesh: Mesh) -> float:
    """The distance between vertices at unit area, were they spread evenly."""
    return float(np.sqrt(2 / len(mesh.triangles)))

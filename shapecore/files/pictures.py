"""Coloured meshes side by side, as a PNG file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapecore.files.disk import PathLike, atomic_write
from shapecore.files.rendering import render
from shapecore.surface.mesh import Mesh

MOST_COLUMNS = 6
# A panel is this many inches wide to matplotlib, so that titles scale with the picture.
PANEL_INCHES = 4
TITLE_INCHES = 0.6


@dataclass(frozen=True, eq=False)
class Panel:
    """One mesh of a picture."""

    mesh: Mesh | np.ndarray  # or a finished image of one
    colors: ArrayLike | None = None  # one colour or one a vertex, sRGB from 0 to 1
    title: str = ""  # one or two lines
    view: np.ndarray | None = None  # as `rendering.natural_view` gives


def save_picture(path: PathLike, panels: Sequence[Panel], columns: int | None = None) -> None:
    """Draw the panels in rows of `columns`. This needs matplotlib, which Blender lacks."""
    from matplotlib.figure import Figure

    columns = columns or min(len(panels), MOST_COLUMNS)
    rows = math.ceil(len(panels) / columns)
    size = 560 if columns <= 3 else 360
    width, height = columns * PANEL_INCHES, rows * (PANEL_INCHES + TITLE_INCHES)
    figure = Figure((width, height), dpi=size / PANEL_INCHES)
    for place, panel in enumerate(panels):
        row, column = divmod(place, columns)
        corner = column / columns, 1 - (row + 1) / rows
        axes = figure.add_axes((*corner, PANEL_INCHES / width, PANEL_INCHES / height))
        if isinstance(panel.mesh, Mesh):
            axes.imshow(render(panel.mesh, panel.colors, panel.view, size), interpolation="none")
        else:
            axes.imshow(panel.mesh, interpolation="bilinear")
        axes.set_title(panel.title, fontsize=14, color="0.2", pad=2, parse_math=False)
        axes.set_axis_off()
    with atomic_write(path) as file:
        figure.savefig(file, format="png")

"""Grouping a level's points into connected cells of a wanted size."""

import numpy as np
from scipy.linalg import eigh

from shapecore.surface import geodesics, geometry
from shapecore.surface.level import Level

# A grid piece with less than this share of a full cell's area does not seed a cell.
SMALLEST_SEED = 0.3
# Above this many points a cell, a fine grid thins them first: it is cheaper than Dijkstra.
MOST_POINTS_PER_CELL = 12
# Cells are made rounder by a second pass, unless that is over more points than this.
MOST_RELAXED = 30_000


def coarsened(level: Level, sides: np.ndarray | float) -> Level:
    """The level of geodesic Voronoi cells, about as wide as `sides` says for each point.

    Every loose part gets at least one cell.
    """
    sides = np.broadcast_to(sides, len(level))
    cells = voronoi_cells(level, sides)
    return level.contracted(cells, level.cell_means(cells, sides[:, None])[:, 0])


def voronoi_cells(level: Level, sides: np.ndarray) -> np.ndarray:
    """Each point's cell."""
    if len(level) <= MOST_POINTS_PER_CELL * (level.areas @ sides**-2):
        return _relaxed_cells(level, sides)
    pieces = grid_pieces(level, level.edges, sides / 2)
    thinned = level.contracted(pieces)
    return _relaxed_cells(thinned, level.cell_means(pieces, sides[:, None])[:, 0])[pieces]


def grid_pieces(level: Level, edges: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """The pieces, connected by `edges`, that grids of about these sides cut the level into."""
    # The grids turn with the shape, so that placement does not change the pieces.
    centred = level.points - level.areas @ level.points / level.areas.sum()
    axes = eigh(np.einsum("ij,ik->jk", centred, centred * level.areas[:, None]))[1]
    octaves = np.rint(np.log2(sides / sides.max()))
    boxes = np.rint(centred @ axes / (sides.max() * 2**octaves)[:, None])
    boxes = boxes @ [1, 2.0**15, 2.0**30] + octaves * 2.0**46
    inside = boxes[edges[:, 0]] == boxes[edges[:, 1]]
    return geometry.components(edges.compress(inside, axis=0), len(level))[1]


def _relaxed_cells(level: Level, sides: np.ndarray) -> np.ndarray:
    """Cells round one seed a grid piece, and once more round the middles of those cells."""
    steps = geometry.length(geometry.edge_vectors(level.points, level.edges))
    steps = 2 * steps / (sides[level.edges[:, 0]] + sides[level.edges[:, 1]])
    graph = geometry.graph(level.edges, steps + 1e-12, len(level))

    def cells_round(seeds: np.ndarray) -> np.ndarray:
        nearest = geodesics.nearest_seeds(graph, seeds, limit=1.5)[1]
        # What no seed reaches (a whisker, a crumb) gets cells of its own.
        if (missed := nearest < 0).any():
            edges = level.edges[missed[level.edges].all(axis=1)]
            nearest[missed] = len(nearest) + grid_pieces(level, edges, 2 * sides)[missed]
        return (np.cumsum(np.bincount(nearest) > 0) - 1)[nearest]

    pieces = grid_pieces(level, level.edges, sides)
    is_seed = np.bincount(pieces, level.areas / sides**2) > SMALLEST_SEED
    cells = cells_round(level.central_points(pieces)[is_seed])
    return cells_round(level.central_points(cells)) if len(cells) < MOST_RELAXED else cells

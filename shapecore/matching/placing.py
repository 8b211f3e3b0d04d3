"""From a fitted pair to a point of the source for every point of the target."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.spatial import KDTree

from shapecore.matching.score import Fit
from shapecore.surface import geodesics, geometry
from shapecore.surface.closest import Walker
from shapecore.surface.hierarchy import Surface
from shapecore.surface.level import Level
from shapecore.surface.motions import moved, turned
from shapecore.surface.points import SurfacePoints
from shapecore.threads import side_by_side

# A landmark's correction fades over this many times its own length, so that it leaves no dent.
CORRECTION_REACH = 4.0
# The part of it that leaves the surface fades as this power of the rest.
NARROWING = 6
# What counts as distance between skin and an inner wall, and between skin and a card of hair.
LAYER_LENGTHS = 0.01, 0.05
# Source points among which a target point looks for one like itself.
MOST_STARTS = 30_000
# Normals at right angles count as 1.4 times this distance. The nearest point in space is taken
# unless its traits differ by more than the second length.
NORMAL_LENGTH, PLAINLY_RIGHT = 0.004, 0.003


@dataclass(frozen=True, eq=False)
class Side:
    """One shape of a fit, in the space where the two coincide."""

    surface: Surface
    level: Level
    points: np.ndarray  # of its fine level
    traits: np.ndarray  # there: normals, and what else tells places apart, as lengths


def _sides(fit: Fit, source: Surface) -> tuple[Side, Side]:
    """The source's side of a fit, and the target's."""
    closest = fit.closest

    def side(number: int) -> Side:
        shape, level = ((fit.pair.moving, closest.moving), (fit.pair.fixed, closest.fixed))[number]
        fine = shape.surface.fine
        points, normals = moved(fine.points, shape.region.frame), fine.normals
        if number == 0:
            motions = fit.deformation.motions_on(fine)
            points, normals = moved(points, motions), geometry.unit(turned(normals, motions))
        layers = np.c_[shape.surface.is_lining, shape.surface.is_card][
            shape.surface.detail.cells_of(fine)
        ]
        normals = np.where(layers[:, :1], -normals, normals)
        traits = (
            NORMAL_LENGTH * normals,
            level.prolong(closest.traits[number], fine),
            layers * LAYER_LENGTHS,
        )
        return Side(shape.surface, level, points, np.concatenate(traits, 1, dtype=np.float32))

    moving, fixed = side_by_side(side, (0, 1))
    return (moving, fixed) if fit.pair.moving.surface is source else (fixed, moving)


def placed(
    fit: Fit, source_surface: Surface, pins: tuple[SurfacePoints, SurfacePoints]
) -> SurfacePoints:
    """For each welded point of the target, its place on the source's fine triangles.

    `pins` are points on the fine triangles of the source and of the target, which are to meet.
    """
    source, target = _sides(fit, source_surface)
    fine, count = target.surface.fine, len(target.surface.fine.welded.points)
    queries = np.c_[target.points, target.traits]
    if len(pins[0].triangles):
        goals = pins[0].read(source.surface.fine.triangles, np.c_[source.points, source.traits])
        queries += _corrections(target, pins[1], goals - pins[1].read(fine.triangles, queries))
    onto = source.surface.fine
    walker = Walker(source.points.astype(np.float32), onto.triangles)
    step = -(-len(onto) // MOST_STARTS)
    near = KDTree(source.points, balanced_tree=False, compact_nodes=False)
    alike = KDTree(np.c_[source.points[::step], source.traits[::step]], balanced_tree=False)

    def place(rows: np.ndarray) -> SurfacePoints:
        asked = queries.take(rows, axis=0)
        starts = near.query(asked[:, :3], eps=0.5)[1]
        unlike = geometry.length(source.traits.take(starts, axis=0) - asked[:, 3:])
        unlike = unlike > PLAINLY_RIGHT
        starts[unlike] = step * alike.query(asked[unlike], eps=0.3)[1]
        return walker.towards(asked[:, :3].astype(np.float32), onto.at(starts).triangles)[0]

    # Neighbours in space are asked for together, which is kinder to the cache.
    halves = np.array_split(
        np.argsort(target.level.cells_of(fine)[:count].astype(np.int32), kind="stable"), 2
    )
    points = SurfacePoints(np.empty(count, np.intp), np.empty((count, 3)))
    for half, found in zip(halves, side_by_side(place, halves), strict=True):
        points[half] = found
    return points


def _corrections(target: Side, pinned: SurfacePoints, misses: np.ndarray) -> np.ndarray:
    """Smooth changes to the target's fine points, which are `misses` at the `pinned` points."""
    level, fine = target.level, target.surface.fine
    cells = level.cells_of(fine)[pinned.nearest(fine.triangles)]
    radii = np.maximum(CORRECTION_REACH * geometry.length(misses), 2 * level.widths[cells])
    apart = geodesics.distances(level.graph, cells, radii.max())
    bumps = (np.maximum(1 - (apart / radii[:, None]) ** 2, 0) ** 3).T
    felt = bumps[cells]
    # The ridge keeps two landmarks in one cell from pulling without bound.
    amounts = solve(felt.T @ felt + 1e-3 * np.eye(len(felt)), felt.T @ misses)
    changes = level.prolong(bumps @ amounts, fine)
    # Only a slide spreads far. The rest would lead the skin round a mouth's corner to its inside.
    normals = target.traits[:, :3] / NORMAL_LENGTH
    slides = changes[:, :3] - geometry.dot(changes[:, :3], normals)[:, None] * normals
    nearness = level.prolong(bumps.max(axis=1), fine)[:, None] ** NARROWING
    changes *= nearness
    changes[:, :3] += (1 - nearness) * slides
    return changes

"""Pairs of regions, for shapes that overlap only in part."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from shapecore.matching.locating import locations
from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape
from shapecore.registration.deformation import Deformation
from shapecore.surface import geodesics, geometry
from shapecore.surface.level import Level
from shapecore.surface.motions import composed, inverted, moved
from shapecore.threads import side_by_side

# Places of a part that are tried, if their agreement is within this factor of the best.
TRIED, NEARLY_BEST = 2, 0.7
# With less agreement than this a part is taken to be posed, and is also tried at these usual sizes.
SURE, USUAL_SIZES = 0.4, (0.67, 0.8)
# How much further the whole is kept than the part reaches.
MARGIN = 1.2
# A cell whose mean normal is longer than this is flat, as floors and plinths are.
FLAT = 0.995
# A loose part is clutter if less than this share of it has a partner. Less clutter than the
# second share does no harm.
COVERED, LEAST_CLUTTER = 0.35, 0.1


def partial_pairs(pair: Pair) -> list[tuple[Pair, list[Deformation]]]:
    """The likeliest ways for one shape to be a part of the other, and their rigid starts, if any.

    In each it is the part that moves.
    """
    ways = pair, pair.swapped()
    found = side_by_side(lambda way: locations(way.moving, way.fixed, TRIED), ways)
    ranked = [(one, way) for way, located in zip(ways, found, strict=True) for one in located]
    # A small enough part lies about as well anywhere.
    ranked.sort(key=lambda row: -row[0].agreement * row[0].size ** 0.25)
    agreement = ranked[0][0].agreement
    ranked = [row for row in ranked[:TRIED] if row[0].agreement >= NEARLY_BEST * agreement]
    results = []
    for one, way in ranked:
        seeds = way.moving.working.cells[[one.seeds[0]]], way.fixed.working.cells[[one.seeds[1]]]
        part = cropped(way, one.size, *seeds)
        into = composed(inverted(part.moving.region.frame), way.moving.region.frame)
        out = composed(inverted(way.fixed.region.frame), part.fixed.region.frame)
        results.append(
            (part, [Deformation.uniform(part.moving.coarse, composed(into, one.motion, out))])
        )
    if len(pair.landmarks) >= 3:
        results += [(part, []) for part in _by_landmarks(pair)]
    elif agreement < SURE:
        # The one with the rim is the part, or the one with the flat clutter the whole.
        here, there = (
            one.medium.weights @ (1.0 * one.medium.rims - _is_flat(one.medium))
            for one in (pair.moving, pair.fixed)
        )
        way, none = ways[int(here < there)], np.empty(0, np.intp)
        known = [one.size for one, other in ranked if other is way]
        sizes = (size for size in USUAL_SIZES if all(abs(size - one) > 0.05 for one in known))
        results += [(cropped(way, size, none, none), []) for size in sizes]
    return results


def without_clutter(fit: Fit) -> Pair | None:
    """The two as wholes, if what a part leaves uncovered is loose or flat; or else None."""
    pair = fit.pair
    whole = Shape(pair.fixed.surface)
    level = whole.working
    places = moved(
        fit.deformation.posed(pair.moving.working).places,
        composed(inverted(pair.fixed.region.frame), whole.region.frame),
    )
    is_near = KDTree(places).query(level.points)[0] < 1.5 * level.spacing
    is_loose = level.cell_means(level.parts, is_near[:, None])[level.parts, 0] < COVERED
    is_flat = level.blurred(1.0 * _is_flat(whole.medium)[whole.medium.cells], 2) > 0.4
    is_kept = np.where(is_flat, is_near, is_near | ~is_loose)
    pieces = geometry.components(level.edges[is_kept[level.edges].all(axis=1)], len(level))[1]
    is_kept &= level.cell_means(pieces, is_near[:, None])[pieces, 0] > COVERED
    is_kept &= ~is_loose | (level.parts == np.bincount(level.parts, is_near).argmax())
    is_explained = level.weights @ (is_loose | is_flat | is_near) > 0.8
    if not (is_explained and level.weights @ ~is_kept > LEAST_CLUTTER and is_kept.any()):
        return None
    left_out = max(float(level.weights @ (~is_kept * (1 - 2 * is_flat))), 0) / 2
    moving, fixed = (
        Shape(pair.moving.surface),
        Shape(whole.surface, _points_of(whole, is_kept[level.cells])),
    )
    return replace(pair, moving=moving, fixed=fixed, has_more=(False, False), left_out=left_out)


def _is_flat(level: Level) -> np.ndarray:
    return geometry.length(level.normals) > FLAT


def _by_landmarks(pair: Pair) -> list[Pair]:
    """The pair of a part and a whole, if the landmarks lie further apart on one shape."""
    few = slice(None, None, -(-len(pair.landmarks) // 16))
    levels = pair.moving.working, pair.fixed.working
    here, there = (one[few] for one in pair.landmarks_on(*levels))
    mine, theirs = (
        geodesics.distances(level.graph, points)[:, points].sum()
        for level, points in zip(levels, (here, there), strict=True)
    )
    if min(mine, theirs) == 0:
        return []
    if mine > theirs:
        return [cropped(pair, theirs / mine, here, there)]
    return [cropped(pair.swapped(), mine / theirs, there, here)]


def cropped(pair: Pair, size: float, here: np.ndarray, there: np.ndarray) -> Pair:
    """The moving shape as a part of this size, and the region of the fixed one that it can reach.

    `here` and `there` are working points that correspond.
    """
    part, whole = pair.moving, pair.fixed
    reaches = size * geodesics.distances(part.working.graph, here).max(axis=1, keepdims=True)
    apart = geodesics.distances(whole.working.graph, there)
    inside = (apart < MARGIN * reaches + whole.working.spacing).all(axis=0)
    is_kept = _points_of(whole, inside[whole.working.cells])
    # The part gets enough points to be fitted, and the region not so many that it is slow.
    zoom = 0.9 / np.sqrt(size * np.sqrt(whole.working.weights[inside].sum()))
    return replace(
        pair,
        moving=Shape(part.surface, _points_of(part), part.scale * size * zoom),
        fixed=Shape(whole.surface, is_kept, whole.scale * zoom),
        has_more=(False, True),
    )


def _points_of(shape: Shape, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """These points of its region, marked among those of the detail level."""
    is_kept = np.zeros(len(shape.surface.detail), bool)
    is_kept[shape.region.kept[rows]] = True
    return is_kept

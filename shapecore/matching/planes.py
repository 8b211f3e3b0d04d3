"""The plane in which a mesh is its own mirror image, if it has one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import KDTree

from shapecore.surface import geometry
from shapecore.surface.closest import SurfaceLocator
from shapecore.surface.motions import moved
from shapecore.surface.welding import WeldedSurface

# This share of the surface must have an image. The rest may be a sword or a fringe.
MOST = 0.85
# At unit area: how near to the surface its image is, and how near to a vertex a twin's is.
ON_SURFACE, SAME_PLACE = 0.006, 2e-5
# An image further than this from every vertex is not followed up, which is slow on a dense mesh.
REACH = 0.06
PROBES, STEPS = 400, 12


@dataclass(frozen=True, eq=False)
class Plane:
    origin: np.ndarray
    normal: np.ndarray

    def reflected(self, points: np.ndarray) -> np.ndarray:
        heights = geometry.dot(points - self.origin, self.normal)
        return points - 2 * heights[..., None] * self.normal


def principal_axes(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(3, 3) rows, for centred points. A plane of symmetry is across one of them."""
    return eigh(np.einsum("i,ij,ik->jk", weights, points, points))[1].T


def likely_planes(welded: WeldedSurface) -> list[Plane]:
    """In the mesh's own space. Artists model about x = 0, so that comes first."""
    axes = principal_axes(welded.points, welded.areas)
    through_centre = (Plane(welded.centre, normal) for normal in (*np.eye(3), *axes))
    return [Plane(np.zeros(3), np.eye(3)[0]), *through_centre]


def mirror_planes(welded: WeldedSurface, guesses: Iterable[Plane]) -> Iterator[tuple[Plane, float]]:
    """The planes of symmetry that `guesses` lead to, with the gap that most images are within."""
    shares = (np.arange(PROBES) + 0.5) / PROBES
    probes = welded.points[np.searchsorted(np.cumsum(welded.areas), shares)]
    inner = (Plane(moved(guess.origin, welded.frame), guess.normal) for guess in guesses)
    for plane, gap in settled_planes(welded, inner, probes):
        # A sheet lies in a plane that leaves every point where it is.
        moves = geometry.length(plane.reflected(probes) - probes)
        if gap < ON_SURFACE and np.quantile(moves, MOST) >= 2 * ON_SURFACE:
            yield Plane(plane.origin * welded.scale + welded.centre, plane.normal), gap


def settled_planes(
    welded: WeldedSurface, guesses: Iterable[Plane], probes: np.ndarray
) -> Iterator[tuple[Plane, float]]:
    """Each guess after ICP, with the gap that most of the probes' images are within.

    All are in the space of `welded.points`.
    """
    tree = KDTree(welded.points, balanced_tree=False, compact_nodes=False)
    locator = cache(lambda: SurfaceLocator(welded.points, welded.triangles))
    for guess in guesses:
        plane = _settled(guess, probes, welded, tree)
        images = plane.reflected(probes)
        gap = np.quantile(_nearest(tree, images)[0], MOST)
        if SAME_PLACE < gap < min(REACH, welded.longest_edge):
            gap = np.quantile(locator().closest(images)[2], MOST)
        yield plane, float(gap)


def plane_between(points: np.ndarray, twins: np.ndarray, weights: np.ndarray) -> Plane:
    """The plane that reflects `points` most nearly onto `twins`, by weighted least squares."""
    centre = np.average(points + twins, axis=0, weights=weights) / 2
    spread = np.einsum("i,ij,ik->jk", weights, points - centre, twins - centre)
    return Plane(centre, eigh(spread + spread.T)[1][:, 0])


def _settled(plane: Plane, probes: np.ndarray, welded: WeldedSurface, tree: KDTree) -> Plane:
    """`plane` after ICP between the probes' images and the surface."""
    for step in range(STEPS):
        images = plane.reflected(probes)
        apart, near = _nearest(tree, images)
        if np.median(apart) < SAME_PLACE or np.median(apart) == REACH:
            break
        points, normals = welded.points[near], welded.normals[near]
        # A coarse mesh has no vertex at the image, so the image goes to its tangent plane.
        heights = geometry.dot(points - images, normals)
        has_twins = step >= STEPS - 3 and np.median(apart) < ON_SURFACE / 2
        twins = points if has_twins else images + 1.5 * heights[:, None] * normals
        weights = (apart < REACH) / (np.abs(heights) + np.median(np.abs(heights)) + 1e-9) ** 2
        plane = plane_between(probes, twins, weights)
    return plane


def _nearest(tree: KDTree, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    apart, near = tree.query(places, distance_upper_bound=REACH)
    return np.minimum(apart, REACH), np.minimum(near, tree.n - 1)

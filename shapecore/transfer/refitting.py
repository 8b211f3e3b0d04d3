"""Moving what the source wears onto the target.

Each point of a garment moves as the skin beneath it does when the source is wrapped onto the
target. These motions are blended over the cloth, so folds, thickness and layers go along whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from shapecore.errors import TransferError
from shapecore.linear import cofactors, determinants, nearest_rotations
from shapecore.maps.cloth import Cloth
from shapecore.maps.correspondence import Correspondence
from shapecore.matching.anchoring import closest_skin, onto_source, skin_beneath, skin_near
from shapecore.matching.in_place import OUT_OF_REACH
from shapecore.matching.match import match
from shapecore.progress import Progress, stage
from shapecore.registration.from_map import deformation_from
from shapecore.spectral.prepared import AnyMesh, PreparedMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import composed, inverted, motions_between, moved, outer, turned
from shapecore.threads import one_blas_thread
from shapecore.transfer.clearance import FACING, Body, Clearance
from shapecore.transfer.layering import Layering
from shapecore.transfer.shape import wrapped_source
from shapecore.transfer.weights import Weights, transfer_weights

# Over the root of the source's area. Even tight cloth smooths over this much of the wrap's noise.
LEAST_SLACK = 0.005
# Beyond this gap, cloth hangs free, and its slack grows this many times as fast. It then spreads
# evenly when legs stand closer together, and does not bunch between them.
HANGING, FREEDOM = 0.025, 4.0
# Over the root of a garment's area: what a Mirror modifier may make of a slightly uneven fit.
SAME_SHAPE = 0.01


@overload
def refit(found: Correspondence, garments: AnyMesh, hard: bool = False) -> np.ndarray: ...
@overload
def refit(
    found: Correspondence, garments: Sequence[AnyMesh], hard: bool | Sequence[bool] = False
) -> list[np.ndarray]: ...
def refit(
    found: Correspondence,
    garments: AnyMesh | Sequence[AnyMesh],
    hard: bool | Sequence[bool] = False,
) -> np.ndarray | list[np.ndarray]:
    """The vertices on the target, (n, 3), of a mesh that the source wears; or those of each.

    Garments given together keep their order of layers. One that is `hard` keeps its shape, as
    buttons and buckles do anyway. Raises TransferError for one that is nowhere near the source.
    """
    if not isinstance(garments, list | tuple):
        return refit(found, [garments], hard)[0]  # type: ignore[list-item]
    if not garments:
        return []
    meshes = [as_prepared(one).mesh for one in garments]
    (dressed,) = dress_each([Wearer(found)], meshes, hard)
    return [moved(mesh.vertices, one.motions) for mesh, one in zip(meshes, dressed, strict=True)]


@dataclass(frozen=True, eq=False)
class Wearer:
    """A body to dress."""

    found: Correspondence
    weights: Weights | None = None  # (its vertices, bones)


@dataclass(frozen=True, eq=False)
class Refitted:
    """One garment on one body."""

    motions: np.ndarray  # (vertices, 4, 3) from the source's space to the target's
    weights: Weights | None  # (vertices, bones)


def dress_each(
    wearers: Sequence[Wearer],
    garments: Sequence[Mesh],
    hard: bool | Sequence[bool] = False,
    names: Sequence[str] = (),
    limit: int = 0,
    progress: Progress | None = None,
) -> list[list[Refitted]]:
    """Each garment on each wearer, all of whom are matched to one source. It raises as `refit`."""
    if np.shape(hard) not in ((), (len(garments),)):
        raise TransferError(f"There are {len(garments)} garments. Say of each whether it is hard.")
    hard = np.broadcast_to(np.asarray(hard, bool), len(garments)).tolist()
    ends = np.cumsum([len(one.vertices) for one in garments])
    spans = [slice(end - len(one.vertices), end) for one, end in zip(garments, ends, strict=True)]
    results = []
    with one_blas_thread():
        stage(progress)(0, "Finding the skin beneath")
        outfit = _Outfit(wearers[0].found.overlay.prepared[0], garments, hard)
        for number, span in enumerate(spans):
            if outfit.gaps[span].min() > OUT_OF_REACH:
                name = f"'{names[number]}'" if names else f"Garment {number + 1}"
                raise TransferError(f"{name} is nowhere near the source. Put it on the source.")
        for done, wearer in enumerate(wearers):
            stage(progress)((done + 0.5) / (len(wearers) + 0.5), "Refitting")
            motions = outfit.motions(wearer.found)
            weights = _weights(wearer, outfit.mesh, motions, limit)
            results.append(
                [
                    Refitted(motions[span], _rows(weights, span, is_hard))
                    for span, is_hard in zip(spans, hard, strict=True)
                ]
            )
    return results


def has_shape_of(garment: Mesh, goal: Mesh) -> bool:
    """Whether the garment lies where `goal` does, however its faces run."""
    ready = PreparedMesh(goal)
    places = garment.vertices[garment.corner_vertices[:: len(garment.corner_vertices) // 2000 + 1]]
    gaps = closest_skin(ready, moved(places, ready.welded.frame)).gaps
    return bool(np.quantile(gaps, 0.98) < SAME_SHAPE)


def _weights(wearer: Wearer, outfit: Mesh, motions: np.ndarray, limit: int) -> Weights | None:
    if wearer.weights is None:
        return None
    fitted = Mesh(moved(outfit.vertices, motions), outfit.triangles)
    worn = match(wearer.found.overlay.prepared[1], fitted, placement="as_placed")
    return transfer_weights(worn, wearer.weights, limit=limit)


def _rows(weights: Weights | None, span: slice, is_hard: bool) -> Weights | None:
    """A garment's own weights. A hard one goes with its strongest bone alone."""
    if weights is None:
        return None
    own = weights[span]
    if not (is_hard and own.nnz):
        return own
    count, bone = own.shape[0], own.sum(axis=0).argmax()
    return Weights((np.ones(count), np.full(count, bone), np.arange(count + 1)), own.shape)


class _Outfit:
    """The garments as one cloth, in the source's welded space."""

    def __init__(
        self, source: PreparedMesh, garments: Sequence[Mesh], hard: Sequence[bool]
    ) -> None:
        self.mesh, self._source = Mesh.join(garments), source
        ready, here = PreparedMesh(self.mesh), source.welded
        self._skin = skin = skin_beneath(source, ready)
        rows = ready.welded.point_of_vertex
        self.gaps = gaps = skin.gaps[rows]
        slack = LEAST_SLACK + gaps + FREEDOM * (gaps - HANGING).clip(0)
        numbers = np.repeat(np.arange(len(garments)), [len(one.vertices) for one in garments])
        labels = (numbers + 1) * np.array(hard)[numbers]
        self._cloth = Cloth(ready.welded, gaps, skin.normals[rows], here.scale, slack, labels)
        self._is_declared_hard = labels[self._cloth.leaders] > 0
        self._points = moved(ready.welded.points, onto_source(source, ready))
        body = Body(here.points, here.triangles)
        self._clearance = Clearance(self._cloth, body, self._points, skin.points.triangles)
        self._layering = Layering(self._cloth, self._points, numbers[self._cloth.leaders])

    def motions(self, found: Correspondence) -> np.ndarray:
        """(vertices, 4, 3) from the source's own space to the target's."""
        cloth, skin, target = self._cloth, self._skin, found.overlay.prepared[1]
        here, there = self._source.welded, target.welded
        wrapped = np.empty(here.points.shape)
        used = found.source.corner_vertices
        wrapped[here.point_of_vertex[used]] = moved(wrapped_source(found), there.frame)[used]
        ends = skin.points.read(here.triangles, wrapped)
        frames = deformation_from(found).frames(moved(skin.places, inverted(here.frame)))
        frames *= here.scale / there.scale
        # However the skin stretches, heights over it change only with the size of the whole body.
        # But a helmet has one size, which must be that of the head.
        areas = turned(skin.normals, cofactors(frames))
        normals = geometry.unit(areas) * np.sign(determinants(frames))[:, None]
        growth = np.where(self._is_declared_hard, np.sqrt(geometry.length(areas)), 1)[:, None]
        frames += outer(skin.normals, growth * normals - turned(skin.normals, frames))
        motions = motions_between(skin.places, ends, frames).reshape(-1, 12)
        motions = self._hardened(cloth.blended(motions).reshape(-1, 4, 3))

        places, body = moved(self._points, motions), Body(there.points, there.triangles)
        starts, every = closest_skin(target, ends).points.triangles, np.ones(len(places), bool)
        cleared = self._clearance.restored(body, places, starts, normals, every)
        # Another limb or another part of the target may reach into the cloth as well.
        nearest = skin_near(target, cleared)
        is_other = geometry.dot(nearest.normals, normals) > FACING
        is_other &= nearest.gaps < 0.9 * np.abs(body.beneath(cleared, starts)[0]) - 1e-4
        if is_other.any():
            starts = np.where(is_other, nearest.points.triangles, starts)
            cleared = self._clearance.restored(body, cleared, starts, normals, every)
        motions[:, 3] += self._layering.restored(cleared, normals) - places
        return composed(here.frame, motions, inverted(there.frame))[cloth.surface.point_of_vertex]

    def _hardened(self, motions: np.ndarray) -> np.ndarray:
        """With each hard piece's motion made a similarity about its middle."""
        cloth = self._cloth
        if not (rows := np.flatnonzero(cloth.is_hard)).size:
            return motions
        pieces, points = cloth.pieces[rows], self._points[rows]
        sums = geometry.sum_by(pieces, np.c_[points, np.ones(len(rows))], pieces.max() + 1)[pieces]
        middles, linear = sums[:, :3] / sums[:, 3:], motions[rows, :3]
        sizes = np.cbrt(determinants(linear))[:, None, None]
        linear = sizes * nearest_rotations(np.sign(sizes) * linear)
        motions[rows] = motions_between(middles, moved(middles, motions[rows]), linear)
        return motions

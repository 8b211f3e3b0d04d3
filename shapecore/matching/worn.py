"""Telling what a body wears from what merely overlaps it.

A worn thing is held by the body, keeps out of it and follows it. Another body at the same place
may do all three, and gives itself away by a face, fingers or toes that are out of line with the
source's. Lengths are shares of the root of the source's area.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapecore.errors import MeshError
from shapecore.linear import nearest_rows
from shapecore.matching.anchoring import closest_skin, onto_source
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geometry
from shapecore.surface.level import Level
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import moved

PROBES = 1000
# Hair lies anyhow, so a mesh that is smaller than this without its cards is judged without them.
HAIRY = 0.9
# Nothing worn is smaller or larger than this.
SIZES = 1e-3, 2.5
# This share of it comes this close to the skin: a waistband, or the root of a lash.
HELD_SHARE, SNUG = 0.04, 0.033
# Or else most of it keeps within this gap.
PADDED = 0.08
# Tight cloth dips into the skin, but no more than this share of it goes this deep.
SUNK_SHARE, SUNK = 0.1, 0.005
# Cloth runs along the skin within this cosine: over most of it, or over this share where snug.
PARALLEL, DRAPED_SHARE, SNUG_SHARE = 0.7, 0.7, 0.3
# The integral of the curvature of a plain part at unit area. A ball has 7, and a head 12.
PLAIN = 10
# A plain thing of less than this size may lie anyhow at the skin, as an eyeball or a button does.
TRINKET = 0.32
# A buckle is this flat beside its own size, and a frilled skirt stands out no further than this.
FLAT, WIDEST = 0.07, 0.3
# Curvature from which a surface has relief.
RELIEF = 32
# Of the relief that both have, in integrated squared curvature, so much may be out of line.
STRAY_RELIEF, STRAY_SHARE = 14, 0.22
# Anything nearer to the skin than this is in it, and not on it.
IN_SKIN = 0.0005
# With more than this share of it turned towards the skin, a thing has two sides as skin has not.
LINING = 0.1


def is_worn(source: PreparedMesh, target: PreparedMesh) -> bool:
    """Whether the source wears the target, as the two are placed."""
    source, target = (
        ready if ready.welded.body_size > HAIRY else ready.remembered(_without_cards)
        for ready in (source, target)
    )
    if not SIZES[0] < target.welded.scale / source.welded.scale < SIZES[1]:
        return False
    if geometry.length(target.welded.centre - source.welded.centre) > 1e3 * source.welded.scale:
        return False
    contact = _Contact(source, target)
    share, size = contact.share, contact.size
    is_parallel = np.abs(contact.facing) > PARALLEL
    if share(contact.gaps < SNUG) < HELD_SHARE:
        # A padded coat or a cuirass touches nowhere, and is held by going round the body.
        is_over = is_parallel & (contact.heights > 0) & (contact.gaps < PADDED)
        return share(is_over) > DRAPED_SHARE and contact.goes_round()
    touches = contact.gaps.min() < 0.05 * size or contact.gaps.max() < SNUG
    if size < TRINKET and touches and _intricacy(target.detailed.detail) < PLAIN:
        return True
    is_under = contact.heights < -min(SUNK, 0.03 * size)
    # The underside of a solid, such as a block of hair, may well be inside the body.
    if share(is_under & (contact.facing > 0.5)) > SUNK_SHARE:
        return False
    snug = share(is_parallel & (contact.gaps < min(SNUG, 0.1 * size)))
    is_draped = share(is_parallel & ~is_under) > DRAPED_SHARE
    if is_draped or (snug > SNUG_SHARE and size < 1):
        return not contact.is_another_skin()
    # What does not follow the skin must keep quite clear of it, and have some other hold.
    if share(is_under) > SUNK_SHARE / 10:
        return False
    is_in_mouth = share(contact.is_hidden) > 0.7 and snug > SNUG_SHARE / 3
    return is_in_mouth or contact.lies_flat() or contact.goes_round()


def _without_cards(ready: PreparedMesh) -> PreparedMesh:
    welded = ready.welded
    solid = welded.triangles[~welded.is_card[welded.parts[welded.triangles[:, 0]]]]
    return PreparedMesh(Mesh(welded.points * welded.scale + welded.centre, solid))


def worn_among(body: PreparedMesh, others: Sequence[PreparedMesh]) -> list[int]:
    """Which of `others` the body wears: on its skin, or over those that it wears so."""
    worn: list[int] = []
    _ = body.welded  # a faulty body is no reason to pass over the others
    for beneath in range(2):
        if beneath and len(worn) < len(others):
            body = PreparedMesh(Mesh.join([body.mesh, *(others[row].mesh for row in worn)]))
        for row in sorted(set(range(len(others))) - set(worn)):
            with suppress(MeshError):  # what has no surface is no garment
                worn += [row] * is_worn(body, others[row])
        if not worn:
            break
    return sorted(worn)


@dataclass(frozen=True, eq=False)
class _Contact:
    """Points all over the target, each with the nearest point of the source's detail level."""

    source: PreparedMesh
    target: PreparedMesh

    @property
    def size(self) -> float:
        return self.target.welded.scale / self.source.welded.scale

    @cached_property
    def rows(self) -> slice:
        return slice(None, None, -(-len(self.target.detailed.detail) // PROBES))

    @cached_property
    def areas(self) -> np.ndarray:
        areas = self.target.detailed.detail.areas[self.rows]
        return areas / areas.sum()

    @cached_property
    def probes(self) -> tuple[np.ndarray, np.ndarray]:
        """Their places and normals."""
        level = self.target.detailed.detail
        samples = level.samples[self.rows]
        places = moved(level.parent.points[samples], onto_source(self.source, self.target))
        return places, geometry.unit(level.parent.normals[samples])

    @cached_property
    def cells(self) -> np.ndarray:
        return nearest_rows(self.probes[0], self.source.detailed.detail.points)

    @cached_property
    def skin_normals(self) -> np.ndarray:
        return geometry.unit(self.source.detailed.detail.normals[self.cells])

    @cached_property
    def facing(self) -> np.ndarray:
        """The cosine between the two normals."""
        return geometry.dot(self.probes[1], self.skin_normals)

    @cached_property
    def heights(self) -> np.ndarray:
        """The gaps, negative under the skin. Nothing is under a rim."""
        skin, cells = self.source.detailed.detail, self.cells
        arms = self.probes[0] - skin.points[cells]
        above = geometry.dot(arms, self.skin_normals)
        beyond = np.sqrt(np.maximum(geometry.dot(arms, arms) - skin.widths[cells] ** 2, 0))
        gaps = np.maximum(np.abs(above), beyond)
        return np.where((above < 0) & ~skin.rims[cells], -gaps, gaps)

    @property
    def gaps(self) -> np.ndarray:
        return np.abs(self.heights)

    @property
    def is_hidden(self) -> np.ndarray:
        return self.source.detailed.detail.exposure[self.cells] < 0.5

    def share(self, is_so: np.ndarray) -> float:
        return float(self.areas[is_so].sum())

    def lies_flat(self) -> bool:
        middle = np.average(self.heights, weights=self.areas)
        spread = np.sqrt(np.average((self.heights - middle) ** 2, weights=self.areas))
        return bool(spread < FLAT * self.size and self.gaps.max() < SNUG)

    def goes_round(self) -> bool:
        lean = geometry.length(np.average(self.skin_normals, axis=0, weights=self.areas))
        return bool(lean < 0.25 and self.gaps.max() < WIDEST) and not self.is_another_skin()

    def is_another_skin(self) -> bool:
        """Whether it has relief where the source has, which does not lie over the source's."""
        level, skin = self.target.detailed.detail, self.source.detailed.detail
        exposure = level.exposure[self.rows]
        if self.share((self.facing < -0.5) & (self.heights > 0)) > LINING:
            return False
        # A suit with no way in is at least as tight all over.
        low, high = np.quantile(self.gaps, [0.1, 0.9])
        if self.size > 0.9 and not self.target.welded.is_open and high > 2 * low + SUNK:
            return True
        curvatures = np.minimum(
            level.curvatures()[self.rows] / self.size,
            skin.blurred(skin.curvatures(), 3)[self.cells],
        )
        relief = self.areas * exposure * (self.size * curvatures) ** 2 * (curvatures > RELIEF)
        if relief.sum() < STRAY_RELIEF:
            return False
        places, normals = self.probes
        beneath = closest_skin(self.source, places)
        stray = 1 - np.abs(geometry.dot(normals, beneath.normals))
        stray[geometry.dot(places - beneath.places, beneath.normals) < IN_SKIN] = 1
        return bool((relief * stray).sum() > max(STRAY_RELIEF, STRAY_SHARE * relief.sum()))


def _intricacy(level: Level) -> float:
    """The integral of the curvature over a usual loose part, at unit area."""
    integrals = np.bincount(level.parts, level.areas * level.curvatures())
    return float((integrals * np.sqrt(np.bincount(level.parts, level.areas))).sum())

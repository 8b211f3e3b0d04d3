"""The two meshes of a match with their hints, and the correspondence that a fit of them gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.maps.face_points import on_fine_surface
from shapecore.matching import finishing, placing, verdict
from shapecore.matching.hints import Describer, Pins, require_agreement
from shapecore.matching.pair import Pair
from shapecore.matching.score import Fit
from shapecore.matching.shape import Shape, Skeleton
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface.points import SurfacePoints

# Fused limbs shorten paths, and cannot be pulled apart. So the target is the one to move if its
# paths are longer by this factor.
FREER = 1.04


@dataclass(frozen=True, eq=False)
class Problem:
    source: PreparedMesh
    target: PreparedMesh
    pins: Pins
    model: Describer | None = None
    rig: Skeleton | None = None
    unmirrored: PreparedMesh | None = None  # the mesh whose mirror image `source` is

    @cached_property
    def shapes(self) -> tuple[Shape, Shape]:
        """The source's and the target's."""
        if self.target is self.source:
            return Shape.of(self.source.hierarchy, self.rig), Shape(replace(self.target.detailed))
        return Shape.of(self.source.hierarchy, self.rig), Shape.of(self.target.hierarchy)

    @cached_property
    def pair(self) -> Pair:
        """What the search starts from. Raises LandmarkError if the landmarks contradict."""
        source, target = self.shapes
        cells, places = [], []
        for shape, points in zip(self.shapes, self._pinned, strict=True):
            fine = shape.surface.fine
            cells.append(shape.surface.detail.cells_of(fine)[points.nearest(fine.triangles)])
            places.append(
                np.einsum(
                    "ij,ijk->ik", points.barycentric, fine.points[fine.triangles[points.triangles]]
                )
            )
        pair = Pair(source, target, np.stack(cells, 1), np.stack(places, 1), self._descriptors())
        here, there = (
            np.average(one.medium.eccentricity, weights=one.medium.weights) for one in self.shapes
        )
        if there > FREER * here and not source.is_in_pieces and self.rig is None:
            pair = pair.swapped()
        require_agreement(self.pins.names, pair)
        return pair

    @cached_property
    def _pinned(self) -> tuple[SurfacePoints, SurfacePoints]:
        """The landmarks on the source's fine surface, and on the target's."""
        return (
            on_fine_surface(self.source.detailed.fine, self.source.mesh, self.pins.source),
            on_fine_surface(self.target.detailed.fine, self.target.mesh, self.pins.target),
        )

    def _descriptors(self) -> tuple[np.ndarray, np.ndarray] | None:
        model, meshes = self.model, (self.source, self.target)
        if model is None or not all(model.knows(ready) for ready in meshes):
            return None
        source, target = (
            model.describe_surface(ready)[ready.surface.cell_of_vertex][
                ready.detailed.fine.vertices_near(
                    ready.detailed.fine.cells_of(ready.detailed.detail)
                )
            ]
            for ready in meshes
        )
        return source, target

    def placed(self, fit: Fit) -> SurfacePoints:
        """Where the fit puts each target vertex on the source."""
        source, target = (shape.surface for shape in self.shapes)
        points = source.fine.on_mesh(self.source.mesh, placing.placed(fit, source, self._pinned))
        return points[target.fine.welded.point_of_vertex]

    def correspondence(
        self,
        fit: Fit,
        finalists: list[Fit],
        unguided: Fit | None = None,
        finished: Fit | None = None,
    ) -> Correspondence:
        """The dense match that one of the `finalists` gives, with its verdict."""
        target, finished = self.shapes[1].surface, finished or finishing.finished(fit)
        points = self.placed(finished)
        evidence = verdict.evidence_of(fit, finished, finalists, target, unguided)
        judged = verdict.judged(evidence, target, self.pins)
        return Correspondence(
            self.source.mesh, self.target.mesh, points.triangles, points.barycentric, *judged
        )

"""The match by Nguyen and Camp's method: a functional map of descriptors, refined by ZoomOut."""

from dataclasses import replace

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import rivals, verdict
from shapecore.matching.functional import functional_map, point_map, zoom_out
from shapecore.matching.problem import Problem
from shapecore.spectral.descriptors import heat_kernel_signature, wave_kernel_signature
from shapecore.spectral.prepared import PreparedMesh
from shapecore.surface import geodesics, geometry
from shapecore.surface.closest import Walker
from shapecore.threads import side_by_side

FIRST_SIZE, SIZES = 20, range(20, 101, 5)
# A landmark is described by bumps of these widths, at unit area. Together they outweigh the rest.
WIDTHS, LANDMARK_WEIGHT = (0.1, 0.2, 0.4), 3.0
# The map is doubted if it is this far from the fitted pose on this share of the surface.
ASTRAY, ASTRAY_SHARE = 0.15, 0.02


def by_functional_map(problem: Problem, fitted: Correspondence) -> Correspondence:
    """The map, judged by how far it is from the `fitted` pose, since it cannot check itself."""
    ends = source, target = problem.source, problem.target
    bases = side_by_side(lambda ready: ready.basis(), ends)
    model = problem.model if problem.model and all(map(problem.model.knows, ends)) else None
    functions = [
        _functions(ready, model.describe_surface(ready) if model else _signatures(ready), vertices)
        for ready, vertices in zip(ends, problem.pins.pairs.T, strict=True)
    ]
    matrix = functional_map(bases[0], bases[1], functions[0], functions[1], FIRST_SIZE)
    cells = zoom_out(bases[0], bases[1], point_map(matrix, bases[0], bases[1]), SIZES)

    # Each vertex takes a blend of its working points' partners, and is put back on the surface.
    mesh, fine = source.mesh, source.surface.fine
    partners = fine.on_mesh(mesh, fine.at(source.surface.samples))[cells]
    goals = target.surface.lift(partners.read(mesh.triangles, mesh.vertices))
    walker = Walker(mesh.vertices, mesh.triangles, source.welded.point_of_vertex[mesh.triangles])
    points = walker.towards(goals, partners.triangles[target.surface.cell_of_vertex])[0]
    found = replace(fitted, faces=points.triangles, barycentric=points.barycentric, gaps=None)
    return _judged(problem, found, fitted)


def _signatures(ready: PreparedMesh) -> np.ndarray:
    return np.c_[
        heat_kernel_signature(ready.basis(), 28), wave_kernel_signature(ready.basis(), 100)
    ]


def _functions(ready: PreparedMesh, descriptors: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(working points, d) what the map must preserve."""
    surface, groups = ready.surface, [(1.0, descriptors)]
    if len(landmarks):
        cells = surface.cell_of_vertex[landmarks[:: len(landmarks) // 200 + 1]]
        apart = geodesics.distances(surface.graph, cells).T
        bumps = np.hstack([np.exp(-((apart / width) ** 2)) / width for width in WIDTHS])
        groups.append((LANDMARK_WEIGHT, bumps))
    return np.hstack(
        [weight * one / np.sqrt(surface.areas @ (one**2).sum(axis=1)) for weight, one in groups]
    )


def _judged(problem: Problem, found: Correspondence, fitted: Correspondence) -> Correspondence:
    source, target = problem.source, problem.target.detailed
    level, medium = target.detail, source.hierarchy.medium
    samples = target.fine.vertices_near(target.fine.cells_of(level))
    cells = medium.cells_of(source.detailed.detail)[source.detailed.detail_of_vertex]
    here, there = (one.transfer(source.mesh.vertices)[samples] for one in (found, fitted))
    along = medium.geodesics[found.transfer(cells)[samples], fitted.transfer(cells)[samples]]
    apart = np.maximum(geometry.length(here - there) / source.welded.scale, along - medium.spacing)
    apart *= ~fitted.unmatched[samples]
    is_other = np.average(apart, weights=level.weights) > rivals.RIVALS
    is_other |= np.average(apart > ASTRAY, weights=level.weights) > ASTRAY_SHARE
    misfits = verdict.HALVING_MISFIT * apart / verdict.HALVING_DISAGREEMENT
    evidence = (
        verdict.Evidence(level, 0 * apart, disagreement=apart)
        if is_other
        else verdict.Evidence(level, misfits)
    )
    judged = verdict.judged(evidence, target, problem.pins)
    found = replace(found, confidence=np.minimum(judged.confidence, fitted.confidence))
    if judged.trusted:
        return found
    return replace(
        found, trusted=False, reason=judged.reason, doubtful_vertex=judged.doubtful_vertex
    )

"""The match of two meshes."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from shapecore.matching import assembly
from shapecore.matching.deformation import DeformationGraph, Elasticity
from shapecore.matching.fitting import Pins, Stage, contact, fitted, pinned
from shapecore.matching.levels import shape_of
from shapecore.matching.patches import patches_of
from shapecore.progress import Progress, stage
from shapecore.spectral.prepared import AnyMesh, as_prepared
from shapecore.surface import geometry
from shapecore.surface.closest import closest_among, closest_on_triangles
from shapecore.surface.mesh import Mesh
from shapecore.surface.motions import best_rotations, motions_between, moved
from shapecore.threads import one_blas_thread
from shapecore.transfer.correspondence import Correspondence


def match(
    source: AnyMesh,
    target: AnyMesh,
    landmarks: Any = None,
    model: Any = None,
    *,
    mirrored: bool = False,
    progress: Progress | None = None,
) -> Correspondence:
    """For each target vertex, its point on the source."""
    source, target = as_prepared(source), as_prepared(target)
    mesh, report = source.mesh, stage(progress)
    if mirrored:
        source = as_prepared(Mesh(mesh.vertices * [-1, 1, 1], mesh.triangles))
    report(0, "Preparing the surfaces")
    with one_blas_thread():
        moving, fixed = source.remembered(shape_of), target.remembered(shape_of)
        mine, theirs, nodes = patches_of(moving), patches_of(fixed), moving.coarse
        graph, root = DeformationGraph(moving.to_coarse), (nodes.geodesics @ nodes.weights).argmin()
        costs, tried = assembly.patch_costs(moving, mine, theirs), []
        for motions, landed in assembly.layouts(moving, mine, theirs, costs, 6, int(root)):
            report(0.2 + 0.1 * len(tried), "Trying poses")
            pins = Pins(moving.to_coarse.samples, theirs.origins[landed], nodes.weights)
            motions = pinned(graph, motions, pins, Stage(3, 0.1, 0.05, Elasticity(0.05, 1)))
            motions = fitted(
                graph, motions, fixed.medium, Stage(8, 0.1, 0.04, Elasticity(0.05, 0.3))
            )
            misfit = np.log1p(contact(graph, motions, fixed.medium).misfits / 0.02**2).mean()
            tried.append((misfit, motions))
        misfit, motions = min(tried, key=lambda pair: pair[0])
        carried, points = graph.carried(motions), moving.medium.points
        motions = motions_between(points, moved(points, carried), best_rotations(carried[:, :3]))
        graph = DeformationGraph(moving.to_medium)
        report(0.8, "Fitting")
        motions = fitted(
            graph, motions, fixed.working, Stage(10, 0.04, 0.015, Elasticity(0.03, 0.1))
        )
        surface, fine, welded = source.surface, target.surface.fine, source.welded
        carried = (surface.blend @ graph.carried(motions).reshape(-1, 12)).reshape(-1, 4, 3)
        posed, triangles = (
            moved(surface.fine.net.points * moving.scale, carried),
            surface.fine.triangles,
        )
        rows = target.welded.point_of_vertex
        queries, normals = (
            fine.net.points[rows] * fixed.scale,
            geometry.area_vectors(posed, triangles),
        )
        tree = KDTree(np.c_[posed[triangles].mean(1), 0.02 * geometry.unit(normals)])
        options = tree.query(np.c_[queries, 0.02 * fine.normals[rows]], 4)[1]
        found, weights, apart = closest_among(posed, triangles, queries, options)
        places = np.einsum("ij,ijk->ik", weights, surface.fine.net.points[triangles[found]])
        faces = welded.mesh_triangles[surface.fine.parents[found]]
        corners = source.mesh.vertices[mesh.triangles[faces]]
        weights = closest_on_triangles(corners, places * welded.scale + welded.centre)[0]
    report(1, "Done")
    trusted = bool(misfit < 0.7)
    reason = "" if trusted else "The shapes do not fit well. Add a few landmarks."
    confidence = 1 / (1 + (apart / 0.02) ** 2)
    return Correspondence(mesh, target.mesh, faces, weights, confidence, trusted, reason)

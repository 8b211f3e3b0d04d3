"""A correspondence as it is stored: by vertex numbers, so that it outlives a pose."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from shapecore.errors import StaleMatchError
from shapecore.files.archive import Format
from shapecore.files.disk import PathLike
from shapecore.surface import geometry
from shapecore.surface.closest import closest_on_triangles
from shapecore.surface.mesh import Mesh
from shapecore.surface.points import ON_EDGE, SurfacePoints, rows_of

if TYPE_CHECKING:
    from shapecore.maps.correspondence import Correspondence

FORMAT = Format("correspondence", 3)
# So many pairs of vertices that lie on each other are kept, to tell one triangle soup from another.
SEAM_SAMPLES = 200


def contents(found: Correspondence) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays to store."""
    header = {
        "source_topology": found.source.topology_fingerprint,
        "target_topology": found.target.topology_fingerprint,
        "trusted": bool(found.trusted),
        "reason": found.reason,
        "doubtful_vertex": -1 if found.doubtful_vertex is None else int(found.doubtful_vertex),
    }
    arrays = {
        "source_faces": found.source.triangle_faces[found.faces].astype(np.int32),
        "source_vertices": found.source.triangles[found.faces].astype(np.int32),
        "weights": found.barycentric.astype(np.float32),
        "confidence": found.confidence.astype(np.float32),
        "source_seams": _seams(found.source),
        "target_seams": _seams(found.target),
        "gaps": np.asarray([] if found.gaps is None else found.gaps, np.float32),
    }
    return header, arrays


def read_fields(stored: PathLike | bytes, source: Mesh, target: Mesh) -> dict[str, Any]:
    """The fields of the Correspondence between these meshes, in the poses that they now have."""
    with FORMAT.open(stored) as archive:
        for role, mesh in (("source", source), ("target", target)):
            is_same = archive.field(f"{role}_topology", str) == mesh.topology_fingerprint
            if is_same and archive.version > 1:
                seams = archive.array(f"{role}_seams", int, (None, 2), below=len(mesh.vertices))
                gaps = geometry.length(geometry.edge_vectors(mesh.vertices, seams))
                is_same = 2 * np.count_nonzero(
                    gaps > 1e-5 * np.ptp(mesh.vertices, axis=0).max()
                ) <= len(seams)
            if not is_same:
                raise StaleMatchError(
                    f"The {role} has other vertices or faces than when it was matched. Match again."
                )
        count = len(target.vertices)
        faces = archive.array("source_faces", int, (count,), below=len(source.face_sizes))
        vertices = archive.array("source_vertices", int, (count, 3), below=len(source.vertices))
        weights = archive.array("weights", float, (count, 3)).astype(float)
        confidence = archive.array("confidence", float, (count,)).astype(float)
        doubtful = archive.field("doubtful_vertex", int)
        gaps = archive.array("gaps", float, (None,)) if archive.version > 2 else np.empty(0)
        archive.require(len(gaps) in (0, count) and (gaps >= 0).all(), "its gaps are no distances")
        totals = weights.sum(axis=1, keepdims=True)
        archive.require(
            weights.min() > -1e-3 and np.abs(totals - 1).max() < 1e-3, "its weights are no shares"
        )
        archive.require(-1 <= doubtful < count, "its doubtful vertex is out of range")
        points = _on_triangles(source, faces.astype(np.intp), vertices, weights / totals)
        return {
            "faces": points.triangles,
            "barycentric": points.barycentric,
            "confidence": confidence.clip(0, 1),
            "trusted": archive.field("trusted", bool),
            "reason": archive.field("reason", str),
            "doubtful_vertex": None if doubtful < 0 else doubtful,
            "gaps": gaps.astype(float) if len(gaps) else None,
        }


def _seams(mesh: Mesh) -> np.ndarray:
    """(pairs, 2) vertices at one place, if most are: its faces then say little of what it is.

    A few may only happen to touch, as lips do, and would part in another pose.
    """
    order = np.argsort(mesh.vertices @ np.sqrt([2.0, 3.0, 5.0]))
    pairs = np.c_[order[:-1], order[1:]]
    pairs = pairs[~geometry.edge_vectors(mesh.vertices, pairs).any(axis=1)]
    if 3 * len(pairs) < len(order):
        pairs = pairs[:0]
    return pairs[:: len(pairs) // SEAM_SAMPLES + 1].astype(np.int32)


def on_triangles_of(mesh: Mesh, found: Correspondence) -> SurfacePoints:
    """The points of `found` on `mesh`, a pose of its source that may cut faces another way."""
    source = found.source
    faces, vertices = source.triangle_faces[found.faces], source.triangles[found.faces]
    return _on_triangles(mesh, faces, vertices, found.barycentric)


def _on_triangles(
    source: Mesh, faces: np.ndarray, vertices: np.ndarray, weights: np.ndarray
) -> SurfacePoints:
    """Blends of the `vertices` of `faces`, as points on the triangles that the faces now have."""
    counts = source.face_sizes - 2
    rows, places = rows_of((np.cumsum(counts) - counts)[faces], counts[faces])
    options = np.argsort(source.triangle_faces, kind="stable")[places]
    same = source.triangles[options][:, :, None] == vertices[rows][:, None, :]
    # A degenerate triangle names a vertex twice, and only the first takes its weight.
    same &= same.cumsum(axis=1, dtype=np.int8) == 1
    barycentric = np.einsum("ijk,ik->ij", same, weights[rows])
    missing = 1 - barycentric.sum(axis=1)
    points = SurfacePoints(options, barycentric)[geometry.least_by(rows, missing, len(faces))]

    # Where this pose cuts a face another way, the closest point of the face stands in.
    recut = points.barycentric.sum(axis=1) < 1 - ON_EDGE
    rows, options = rows[recut[rows]], options[recut[rows]]
    goals = np.einsum("ij,ijk->ik", weights[rows], source.vertices[vertices[rows]])
    barycentric, apart = closest_on_triangles(source.vertices[source.triangles[options]], goals)
    best = geometry.least_by(rows, apart, len(faces))[recut]
    points[recut] = SurfacePoints(options, barycentric)[best]
    return points

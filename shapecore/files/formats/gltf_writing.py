"""One mesh as a glTF document."""

import numpy as np

from shapecore.files.colors import to_linear
from shapecore.files.contents import MeshFile
from shapecore.files.formats.gltf_schema import COMPONENTS, WIDTHS, Json

FLOAT, UNSIGNED = 5126, 5125
VERTEX_BUFFER, INDEX_BUFFER = 34962, 34963
# Beyond this many of its own sizes from the origin, a mesh is placed by its node, since single
# precision would blur it.
FAR = 100


def build_document(contents: MeshFile) -> tuple[Json, bytes]:
    """The JSON and its one buffer."""
    mesh = contents.mesh
    kept, corner_vertices = np.arange(len(mesh.vertices)), mesh.corner_vertices
    layers = {}
    if contents.uvs is not None:
        kept, corner_vertices, uvs = _split_at_seams(kept, corner_vertices, contents.uvs)
        layers["TEXCOORD_0"] = uvs * [1, -1] + [0, 1]
    if contents.colors is not None:
        layers["COLOR_0"] = to_linear(contents.colors.clip(0, 1))[kept]
    origin = mesh.vertices[mesh.corner_vertices[0]]
    origin = origin * (np.abs(origin) > FAR * np.ptp(mesh.vertices, axis=0).max())
    points = (mesh.vertices[kept] - origin).astype("f4")
    attributes = {"POSITION": points, **layers}

    views: list[Json] = []
    accessors: list[Json] = []
    buffer = bytearray()
    indices = corner_vertices[mesh.triangle_corners].reshape(-1, 1)
    for rows in (*attributes.values(), indices):
        component, target = (UNSIGNED, INDEX_BUFFER) if rows is indices else (FLOAT, VERTEX_BUFFER)
        kind = next(name for name, width in WIDTHS.items() if width == rows.shape[1])
        data = rows.astype(COMPONENTS[component]).tobytes()
        accessors.append(
            {"bufferView": len(views), "componentType": component, "count": len(rows), "type": kind}
        )
        views.append(
            {"buffer": 0, "byteOffset": len(buffer), "byteLength": len(data), "target": target}
        )
        buffer += data
    accessors[0] |= {"min": points.min(axis=0).tolist(), "max": points.max(axis=0).tolist()}
    numbered = {name: number for number, name in enumerate(attributes)}
    document = {
        "asset": {"version": "2.0", "generator": "ShapeCore"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "translation": origin.tolist()}],
        "meshes": [{"primitives": [{"attributes": numbered, "indices": len(attributes)}]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(buffer)}],
    }
    return document, bytes(buffer)


def _split_at_seams(
    vertices: np.ndarray, corner_vertices: np.ndarray, uvs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """glTF has one UV a vertex, so a vertex on a seam gets copies, after all the originals.

    Returns each new vertex's original, each corner's new vertex, and each new vertex's UV.
    """
    vertex_uvs = np.zeros((len(vertices), 2))
    vertex_uvs[corner_vertices] = uvs
    moved = (vertex_uvs[corner_vertices] != uvs).any(axis=1)
    copies, copy_of = np.unique(np.c_[corner_vertices, uvs][moved], axis=0, return_inverse=True)
    corner_vertices = corner_vertices.copy()
    corner_vertices[moved] = len(vertices) + copy_of.ravel()
    return (
        np.r_[vertices, copies[:, 0].astype(int)],
        corner_vertices,
        np.r_[vertex_uvs, copies[:, 1:]],
    )

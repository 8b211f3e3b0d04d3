"""Turning a tangent-space normal map from the source's tangents into the target's.

Its slopes turn within the surface and its height stays, so the target keeps its own shading, and
a flat map stays flat in any pose.
"""

import numpy as np

from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.seams import wedges
from shapecore.transfer.textures.layout import signed_uv_areas
from shapecore.transfer.textures.texels import dot


def tangent_frames(mesh: Mesh, uvs: np.ndarray) -> np.ndarray:
    """(triangles, 3, 6) each corner's tangent and bitangent, in its triangle's plane.

    As in MikkTSpace, tangents are averaged by angle over the corners that share a place, a UV and
    a handedness, and the bitangent is at right angles to them.
    """
    points, flat = mesh.vertices[mesh.triangles], np.nan_to_num(uvs)[mesh.triangle_corners]
    sides, rises = points[:, 1:] - points[:, :1], flat[:, 1:, 1] - flat[:, :1, 1]
    hands = np.sign(signed_uv_areas(flat))[:, None]
    tangents = geometry.unit(hands * (sides[:, 0] * rises[:, 1:] - sides[:, 1] * rises[:, :1]))
    normals = geometry.unit(geometry.cross(sides[:, 0], sides[:, 1]))[:, None]

    leaving = geometry.unit(np.roll(points, -1, axis=1) - points)
    angles = np.arccos(np.clip(-geometry.dot(leaving, np.roll(leaving, 1, axis=1)), -1, 1))
    fans = wedges((2 * mesh.triangles + (hands > 0)).ravel(), flat.reshape(-1, 2))
    shares = (tangents[:, None] * angles[..., None]).reshape(-1, 3)
    smooth = geometry.sum_by(fans, shares, fans.max() + 1)[fans].reshape(-1, 3, 3)
    upward = geometry.unit(geometry.cross(normals, smooth))
    return np.concatenate([geometry.cross(upward, normals), hands[:, None] * upward], axis=2)


def frames_on_source(mesh: Mesh, uvs: np.ndarray, chords: np.ndarray) -> np.ndarray:
    """The target's `tangent_frames`, moved with each triangle to its place, (t, 3, 3), there."""
    points = mesh.vertices[mesh.triangles]
    first, second = (points[:, 1:] - points[:, :1]).transpose(1, 0, 2)
    normals = geometry.unit(geometry.cross(first, second))
    duals = np.stack([geometry.cross(second, normals), geometry.cross(normals, first)], axis=2)
    linear = np.einsum("tik,tkj->tij", duals, chords[:, 1:] - chords[:, :1])
    frames = np.einsum("tcvi,tij->tcvj", tangent_frames(mesh, uvs).reshape(-1, 3, 2, 3), linear)
    return geometry.unit(frames.reshape(-1, 3, 6))


def turned_slopes(slopes: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`slopes`, (2, p), from frames `old` into `new`, both (6, p), by a rotation or reflection."""
    tt, tb, bt, bb = (dot(a, b) for a in (new[:3], new[3:]) for b in (old[:3], old[3:]))
    hands = np.where(tt * bb < tb * bt, np.float32(-1), np.float32(1))
    cosines, sines = tt + hands * bb + np.float32(1e-12), tb - hands * bt
    x, y = slopes / np.sqrt(cosines**2 + sines**2)
    return np.stack([cosines * x + sines * y, hands * (cosines * y - sines * x)])

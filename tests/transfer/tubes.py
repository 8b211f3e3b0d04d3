"""A lumpy tube at any resolution, bent by a known map, with the true correspondence."""

import numpy as np

from shapecore import Correspondence, Mesh
from shapecore.surface.closest import SurfaceLocator

HEIGHT = 2.0


def tube(around=16, along=20, phase=0.0):
    """Quads along Z, closed by two n-gons. It is symmetric in X, and in no other way."""
    angles = 2 * np.pi * (np.arange(around) + phase) / around
    angles, heights = np.meshgrid(angles, np.linspace(0, HEIGHT, along + 1))
    radii = 0.22 + 0.04 * heights + 0.05 * np.cos(angles) * np.sin(2 * heights)
    points = np.stack([-radii * np.sin(angles), radii * np.cos(angles), heights], axis=-1)
    grid = np.arange(angles.size).reshape(angles.shape)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[1:]], axis=-1).reshape(-1, 4)
    return Mesh(points.reshape(-1, 3), [*quads, grid[0, ::-1], grid[-1]])


def bent(points, angle=1.5):
    """The points with the Z axis curled through `angle` towards Y."""
    x, y, z = points.T
    radius, turn = HEIGHT / angle, angle * z / HEIGHT
    return np.c_[x, radius - (radius - y) * np.cos(turn), (radius - y) * np.sin(turn)]


def posed(mesh, vertices):
    return Mesh.from_corners(vertices, mesh.corner_vertices, mesh.face_sizes)


def true_match(source, target, places=None):
    """Each target vertex on the source's point closest to its row of `places`, or to itself."""
    places = target.vertices if places is None else places
    faces, barycentric, _ = SurfaceLocator(source.vertices, source.triangles).closest(places)
    return Correspondence(source, target, faces, barycentric, np.ones(len(faces)))


def shuffled(mesh, seed=0):
    """The mesh renumbered, and for each of its vertices, corners and faces the original one."""
    random = np.random.default_rng(seed)
    vertices = random.permutation(len(mesh.vertices))
    faces = random.permutation(len(mesh.face_sizes))
    rings = np.split(np.arange(len(mesh.corner_vertices)), mesh.face_starts[1:])
    corners = np.concatenate([np.roll(rings[face], random.integers(3)) for face in faces])
    renumbered = np.argsort(vertices)[mesh.corner_vertices[corners]]
    copy = Mesh.from_corners(mesh.vertices[vertices], renumbered, mesh.face_sizes[faces])
    return copy, {"point": vertices, "corner": corners, "face": faces}


def tube_uvs(mesh):
    """The wall is one island, slit along +Y, under v = 0.5. Each cap is an island above that."""
    x, y, z = mesh.vertices[mesh.corner_vertices].T
    around = np.arctan2(-x, y) / (2 * np.pi) % 1
    furthest = np.maximum.reduceat(around, mesh.face_starts)[mesh.corner_faces]
    around[furthest - around > 0.5] += 1
    uvs = np.c_[around, z / HEIGHT / 2]
    on_cap = mesh.face_sizes[mesh.corner_faces] > 4
    uvs[on_cap] = np.c_[0.25 + z / HEIGHT / 2 + x / 2, 0.8 + y / 2][on_cap]
    return uvs


def face_spans(mesh, values):
    """(faces,) the widest range of any column of corner `values` within each face."""
    high, low = (ufunc.reduceat(values, mesh.face_starts) for ufunc in (np.maximum, np.minimum))
    return (high - low).max(axis=1)


def bone_weights(points):
    """(n, 3) for three bones up the tube, which sum to 1."""
    return np.stack([np.interp(points[:, 2], [0.3, 1, 1.7], row) for row in np.eye(3)], axis=1)

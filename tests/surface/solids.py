"""Surfaces whose mathematics is known, and the ways that a file may store one."""

import numpy as np
import trimesh
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from shapecore import Mesh
from shapecore.surface import geometry

TURN = Rotation.from_rotvec([1, 2, 0.5]).as_matrix()


def sphere(level=3):
    """Of radius 1, with 10 * 4**level + 2 vertices."""
    made = trimesh.creation.icosphere(level)
    return Mesh(made.vertices, made.faces)


def torus():
    """Round Z, with radii 1 and 0.4."""
    made = trimesh.creation.torus(1, 0.4, major_sections=48, minor_sections=24)
    return Mesh(made.vertices, made.faces)


def potato(level=3):
    """A lumpy sphere without any symmetry, so that no eigenvalue repeats."""
    ball = sphere(level)
    x, y, z = ball.vertices.T
    radii = 1 + 0.2 * np.sin(3 * x + 1) * np.cos(2 * y + 0.4) + 0.15 * np.sin(4 * z + x + y)
    return Mesh(ball.vertices * radii[:, None] * [1.7, 1, 0.7], ball.triangles)


def hull(count):
    """A convex solid on `count` random points of the unit sphere, its faces wound at random."""
    points = geometry.unit(np.random.default_rng(count).normal(size=(count, 3)))
    return Mesh(points, ConvexHull(points).simplices)


def sheet(side=12):
    """The unit square of the XY plane, as `side` by `side` quads facing +Z."""
    x, y = np.meshgrid(*[np.linspace(0, 1, side + 1)] * 2)
    grid = np.arange(x.size).reshape(x.shape)
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    return Mesh(np.c_[x.ravel(), y.ravel(), np.zeros(x.size)], quads.reshape(-1, 4))


def placed(mesh, scale=1.0, shift=(0, 0, 0), turn=None):
    points = mesh.vertices if turn is None else mesh.vertices @ turn
    return Mesh(points * scale + shift, mesh.faces)


def soup(mesh):
    """Every triangle with vertices of its own, as in an STL file."""
    points = mesh.vertices[mesh.triangles].reshape(-1, 3)
    return Mesh(points, np.arange(len(points)).reshape(-1, 3))


def crumbs(count):
    """Equal tetrahedra, scattered."""
    crumb = hull(4)
    places = np.random.default_rng(0).random((count, 1, 3)) * 20 * count ** (1 / 3)
    faces = crumb.triangles + 4 * np.arange(count)[:, None, None]
    return Mesh((crumb.vertices + places).reshape(-1, 3), faces.reshape(-1, 3))


def triangle_areas(points, triangles):
    return trimesh.triangles.area(points[triangles])


def vertex_areas(mesh):
    thirds = triangle_areas(mesh.vertices, mesh.triangles) / 3
    return np.bincount(mesh.triangles.ravel(), thirds.repeat(3), len(mesh.vertices))

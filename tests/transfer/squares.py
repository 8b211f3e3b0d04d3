"""The unit square, cut in two ways."""

import numpy as np

from shapecore import Mesh


def grid(count, seed=None):
    """The unit square, with its inner vertices shaken if there is a seed."""
    points = np.indices((count + 1, count + 1)).reshape(2, -1).T / count
    if seed is not None:
        is_inner = ((points > 0) & (points < 1)).all(axis=1, keepdims=True)
        points += is_inner * np.random.default_rng(seed).uniform(-0.25, 0.25, points.shape) / count
    numbers = np.arange(len(points)).reshape(count + 1, -1)
    quads = np.stack([numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]], -1)
    return Mesh(np.pad(points, ((0, 0), (0, 1))), quads.reshape(-1, 4))


def flat_uvs(mesh):
    return mesh.vertices[mesh.corner_vertices, :2]


SOURCE, TARGET = grid(8, seed=0), grid(5, seed=1)

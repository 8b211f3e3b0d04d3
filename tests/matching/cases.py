"""Sample pairs with a known answer, in any placement and vertex order."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from shapecore import Mesh, match
from shapecore.samples import load_sample_with_truth, match_errors

sample = cache(load_sample_with_truth)


def with_faces(one, vertices, triangles, originals):
    """The sample on another mesh, whose vertices are the `originals` of its own."""
    places = {old: new for new, old in enumerate(originals.tolist())}
    marks = {name: places[old] for name, old in one.landmarks.items() if old in places}
    rest = one.rest_positions[originals]
    return replace(one, mesh=Mesh(vertices, triangles), rest_positions=rest, landmarks=marks)


def scrambled(one, seed=0):
    """Turned, moved, scaled and renumbered."""
    rng, mesh = np.random.default_rng(seed), one.mesh
    order = rng.permutation(len(mesh.vertices))
    points = Rotation.random(random_state=seed).apply(mesh.vertices[order]) + rng.normal(size=3)
    triangles = rng.permutation(order.argsort()[mesh.triangles])
    return with_faces(one, points * 10 ** rng.uniform(-3, 3), triangles, order)


def cut(one, kept):
    """Only the triangles whose vertices are all `kept`."""
    used, triangles = np.unique(
        one.mesh.triangles[kept[one.mesh.triangles].all(axis=1)], return_inverse=True
    )
    return with_faces(one, one.mesh.vertices[used], triangles.reshape(-1, 3), used)


def errors(source, target, found):
    return match_errors(source, target, found.transfer(source.rest_positions))


def matched(source, target, *hints, **options):
    """The match, and its mean error."""
    found = match(source.mesh, target.mesh, *hints, **options)
    return found, errors(source, target, found).mean()


def pairs(source, target, names):
    return {name: (source.landmarks[name], target.landmarks[name]) for name in names}


def near(one, landmark, share):
    """The vertices within this share of the creature's length from a landmark."""
    rest = one.rest_positions
    apart = np.linalg.norm(rest - rest[one.landmarks[landmark]], axis=1)
    return apart < share * np.ptp(rest, axis=0).max()

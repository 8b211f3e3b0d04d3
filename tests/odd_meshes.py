"""Meshes that every command and operator must answer, or refuse with the cause.

They are plain (vertices, faces), since `Mesh` itself refuses some.
"""

import numpy as np
from surface.solids import crumbs, potato, sheet, sphere

_POINTS, _FACES = potato(2).vertices, potato(2).triangles


def _arrays(mesh):
    return mesh.vertices, mesh.faces


ANSWERED = {
    "one triangle": (np.array([[0.0, 0, 0], [3, 0, 0], [1, 2, 0]]), np.array([[0, 1, 2]])),
    "flat sheet": _arrays(sheet(8)),
    "sphere": _arrays(sphere(2)),
    "junk": (  # an unused vertex, duplicate faces, and faces without area
        np.r_[_POINTS, _POINTS[:1], [[40, 40, 40]]],
        np.r_[_FACES, _FACES[:9], [[0, len(_POINTS), 50]]],
    ),
    "tiny": (_POINTS * 1e-6, _FACES),
    "huge and far": ((_POINTS + 1000) * 1e6, _FACES),
    "many parts": _arrays(crumbs(10_000)),
}
# Training on 10,000 parts takes a minute, so its tests get fewer.
LEARNED = ANSWERED | {"many parts": _arrays(crumbs(500))}
# With a word that the message must have.
REFUSED = {
    "no faces": ((_POINTS, _FACES[:0]), "no faces"),
    "no area": ((_POINTS * [1, 0, 0], _FACES), "no area"),
    "not a number": ((np.r_[_POINTS[:-1], [[0, np.nan, 0]]], _FACES), "not a finite place"),
}

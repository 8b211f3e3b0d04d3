"""Things for the sample person and the sample head to wear."""

import numpy as np
import trimesh

from benchmarks.clothes import closest_points
from shapecore import Mesh, prepare
from shapecore.samples import load_sample, load_sample_with_truth
from shapecore.samples.rigs import load_sample_rig
from shapecore.surface import geometry

PERSON, SHIRT, SKIRT = map(load_sample, ("person_rest", "shirt", "skirt"))
RIG, HEAD = load_sample_rig("person"), load_sample_with_truth("head")
X, Y, Z = PERSON.vertices.T


def part(mesh, is_kept):
    kept = mesh.triangles[is_kept[mesh.triangles].all(axis=1)]
    used, triangles = np.unique(kept, return_inverse=True)
    return Mesh(mesh.vertices[used], triangles.reshape(-1, 3))


def loose_parts(mesh):
    welded = prepare(mesh).welded
    return welded.parts[welded.point_of_vertex]


def shifted(mesh, offsets):
    return Mesh(mesh.vertices + offsets, mesh.triangles)


def swollen(mesh, gap):
    return shifted(mesh, gap * geometry.vertex_normals(mesh.vertices, mesh.triangles))


def flipped(mesh):
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1])


def thickened(mesh, thickness=0.003):
    """A closed shell: the mesh's vertices, and then those of its outer side."""
    count, sides = len(mesh.vertices), geometry.half_edges(mesh.triangles)
    start, end = sides[~np.isin(geometry.pair_keys(*sides.T), geometry.pair_keys(*sides.T[::-1]))].T
    rim = np.r_[np.c_[start, end, end + count], np.c_[start, end + count, start + count]]
    points = np.r_[mesh.vertices, swollen(mesh, thickness).vertices]
    return Mesh(points, np.r_[mesh.triangles[:, ::-1], mesh.triangles + count, rim])


def box(place, sides):
    made = trimesh.creation.box(sides).subdivide()
    return Mesh(made.vertices + place, made.faces)


def buckle_on(garment, place):
    """A plate just in front of the garment's point nearest to `place`."""
    spot = garment.vertices[geometry.length(garment.vertices - place).argmin()]
    return box(spot - [0, 0.006, 0], (0.05, 0.006, 0.04))


def lashes():
    """A strip that curls up from the sample head's left upper lid, and the lid's vertices."""
    head, blink = HEAD.mesh.vertices, geometry.length(HEAD.expressions["blink.L"])
    moving = np.flatnonzero(blink > 0.3 * blink.max())
    bins = np.floor((head[moving, 0] - head[moving, 0].min()) / 0.005).astype(int)
    roots = moving[geometry.least_by(bins, -blink[moving], bins.max() + 1)]
    along = np.linspace(0, 1, 5)[:, None, None]
    points = head[roots] + [0, -0.0005, 0] + along * [0, -0.009, 0] + along**2 * [0, 0, 0.008]
    return strip_of(points), roots


def strip_of(points):
    grid = np.arange(points.size // 3).reshape(points.shape[:2])
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    return Mesh(points.reshape(-1, 3), quads.reshape(-1, 4))


def heights(body, places):
    """Signed distances above a surface."""
    skin = closest_points(body, places)
    arms = places - skin.read(body.triangles, body.vertices)
    normals = skin.read(body.triangles, geometry.vertex_normals(body.vertices, body.triangles))
    return np.copysign(geometry.length(arms), geometry.dot(arms, normals))


def stout(mesh=PERSON):
    """Shorter, with a belly and thick limbs."""
    belly = np.exp(-(((mesh.vertices - [0, -0.15, 0.95]) / 0.2) ** 2).sum(axis=1))[:, None]
    return Mesh(swollen(mesh, 0.012 + 0.07 * belly).vertices * [1, 1, 0.9], mesh.triangles)

"""Skin weights for a fitted skeleton: the template's, checked against the bones and smoothed."""

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from shapecore.matching.planes import ON_SURFACE
from shapecore.rigging.mirror import Mirror
from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin, normalised, segment_distances, segment_offsets
from shapecore.rigging.template import Template
from shapecore.spectral.eigensolver import factorised
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld
from shapecore.transfer.weights import Weights

# Weights are blurred over this share of the distance to their bones. More irons out more of the
# match's slips, and softens the template's joints.
BLUR = 0.25
# A point loses its trust when its bones are this many times further off than the nearest bone,
# beyond what the template has.
STRAY = 1.5
# At unit area: layers of clothing that are this close move together.
LAYER_GAP = 0.02
# A smoothed weight below this is dropped, which keeps a bone's reach short.
FAINTEST = 0.005
# Solved together: speed against memory.
BONES_AT_ONCE = 16


def fitted_weights(
    template: Template,
    skin: Skin,
    rig: Rig,
    trust: np.ndarray,
    usual: np.ndarray,
    mirror: Mirror | None,
) -> Weights:
    """By point. `skin` has the carried weights, and `rig` the fitted bones.

    `trust` is the match's at each point, and `usual` how much further the template's
    point is from its own bones than from the nearest.
    """
    own, nearest, bones = bone_distances(skin, rig, template.skinned)
    trust = trust / (1 + (own / nearest / usual / STRAY) ** 8) * (own > 0)
    # Where the template has no weights, the nearest bone stands in.
    skin = skin.with_weights(skin.weights + _one_each(bones, own == 0, rig))
    weights = skin.weights
    if mirror is not None:
        weights, trust = _evened(skin, trust, mirror)
    return _diffused(skin.with_weights(weights), trust / (BLUR * nearest) ** 2)


def heat_weights(mesh: Mesh, rig: Rig, bones: np.ndarray) -> Weights:
    """(vertices, all bones) for a skeleton with no skin yet, from the nearest of `bones`.

    It is the bone heat of Baran and Popović (2007), where facing away stands in for being seen.
    """
    surface = weld(mesh)
    skin = Skin(surface, Weights((len(surface.points), len(rig.names))))
    _, nearest, bones = bone_distances(skin, rig, bones)
    outward = segment_offsets(skin.points, rig.heads[bones], rig.tails[bones])
    is_seen = geometry.dot(outward, surface.normals) > 0
    skin = skin.with_weights(_one_each(bones, np.ones(len(bones)), rig))
    return _diffused(skin, 2 * is_seen / nearest**2)[surface.point_of_vertex]


def strongest(weights: Weights, limit: int) -> Weights:
    """At most `limit` bones on a row, unless that is 0. A bone fades out, with no step."""
    counts = weights.getnnz(axis=1)
    if not 0 < limit < counts.max():
        return weights
    rows = np.repeat(np.arange(len(counts)), counts)
    order = np.lexsort((-weights.data, rows))
    ranks, values = np.arange(len(rows)) - weights.indptr[rows], weights.data[order]
    values = values - (1 - 1e-9) * np.bincount(rows, values * (ranks == limit))[rows]
    kept = values * (ranks < limit), weights.indices[order], weights.indptr
    return normalised(Weights(kept, weights.shape))


def _one_each(bones: np.ndarray, values: np.ndarray, rig: Rig) -> Weights:
    return Weights((1.0 * values, bones, np.arange(len(bones) + 1)), (len(bones), len(rig.names)))


def _diffused(skin: Skin, holds: np.ndarray) -> Weights:
    """The weights, blurred at each point over a distance of about 1 / sqrt(`holds`)."""
    weights = skin.weights
    stiffness = _stiffness(skin)
    pull = (holds * skin.surface.scale**2 + 1e-3) * skin.surface.areas + 1e-9
    solver = factorised(stiffness + scipy.sparse.diags(pull))
    forces, columns = (scipy.sparse.diags(pull) @ weights).tocsc(), []
    for first in range(0, weights.shape[1], BONES_AT_ONCE):
        block = forces[:, first : first + BONES_AT_ONCE]
        smooth = solver.solve(block.toarray(order="F")) if block.nnz else None
        columns.append(block if smooth is None else Weights((smooth - FAINTEST).clip(0)))
    return normalised(scipy.sparse.hstack(columns, format="csr"))


def bone_distances(skin: Skin, rig: Rig, bones: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each point: how far its own bones are, how far the nearest of `bones` is, and which."""
    points, _, values = skin.entries
    floor = 1e-3 * skin.surface.scale
    apart = skin.distances(rig.heads, rig.tails) + floor
    own = np.bincount(points, values / apart**2, len(skin.points))
    along = np.linspace(0, 1, 8)[:, None, None]
    beads = (rig.heads[bones] + along * (rig.tails - rig.heads)[bones]).reshape(-1, 3)
    near = bones[KDTree(beads).query(skin.points)[1] % len(bones)]
    nearest = segment_distances(skin.points, rig.heads[near], rig.tails[near]) + floor
    return np.where(own > 0, (own + 1e-300) ** -0.5, 0), nearest, near


def _evened(skin: Skin, trust: np.ndarray, mirror: Mirror) -> tuple[Weights, np.ndarray]:
    """Each point's weights blended with its twin's, the more trusted counting for more."""
    surface, reach = skin.surface, skin.surface.scale * ON_SURFACE
    # Normals keep apart the two sides of a cloth.
    normals = surface.normals * reach
    images = mirror.plane.reflected(skin.points)
    facing = mirror.plane.reflected(skin.points + normals) - images
    tree = KDTree(np.c_[skin.points, normals], balanced_tree=False)
    apart, twins = tree.query(np.c_[images, facing])
    is_paired = (mirror.bones >= 0).astype(float)
    theirs = trust[twins] * (apart < 2 * reach) * (skin.weights @ is_paired > 0.999)[twins]
    swap = Weights(
        (is_paired, (np.arange(len(is_paired)), mirror.bones.clip(0))), (len(is_paired),) * 2
    )
    blend = scipy.sparse.diags(trust + 1e-9) @ skin.weights
    blend += scipy.sparse.diags(theirs) @ skin.weights[twins] @ swap
    return normalised(blend), np.maximum(trust, theirs)


def _stiffness(skin: Skin) -> scipy.sparse.csr_matrix:
    """The cotangent Laplacian without negative weights, and with layers tied to each other."""
    surface, count = skin.surface, len(skin.points)
    sides = geometry.half_edges(surface.triangles)
    spans = geometry.edge_vectors(surface.points, sides).reshape(-1, 3, 3)
    areas = geometry.length(surface.area_vectors)[:, None]
    cotangents = -geometry.dot(spans[:, [1, 2, 0]], spans[:, [2, 0, 1]]) / (4 * areas + 1e-30)
    links = geometry.graph(sides, cotangents.clip(-50, 50).ravel(), count)
    links.data = links.data.clip(0.01)
    if surface.parts.any():
        links += _layer_links(skin)
    return scipy.sparse.diags(np.asarray(links.sum(axis=1)).ravel()) - links


def _layer_links(skin: Skin) -> scipy.sparse.csr_matrix:
    """Ties points to the nearest of a larger part, if the two have much the same bones."""
    surface, pairs = skin.surface, []
    ranks = np.argsort(np.argsort(-np.bincount(surface.parts, surface.areas)))[surface.parts]
    for first in 2 ** np.arange(int(ranks.max()).bit_length()):
        larger = np.flatnonzero(ranks < first)
        smaller = np.flatnonzero((ranks >= first) & (ranks < 2 * first))
        tree = KDTree(surface.points[larger], balanced_tree=False)
        gaps, near = tree.query(surface.points[smaller], distance_upper_bound=LAYER_GAP)
        pairs.append(np.c_[smaller[gaps < np.inf], larger[near[gaps < np.inf]]])
    edges = np.concatenate(pairs)
    alike = np.asarray(skin.weights[edges[:, 0]].minimum(skin.weights[edges[:, 1]]).sum(axis=1))
    gaps = geometry.length(geometry.edge_vectors(surface.points, edges)) + LAYER_GAP / 4
    strength = surface.areas[edges].min(axis=1) / gaps**2
    return geometry.graph(edges, strength * alike.ravel().clip(0, 0.5) * 2, len(ranks))

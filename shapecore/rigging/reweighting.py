"""Weights that follow a joint which the artist has moved."""

import numpy as np
import scipy.sparse

from shapecore.rigging.rig import Rig
from shapecore.rigging.skin import Skin, normalised
from shapecore.surface import geometry
from shapecore.surface.closest import Walker
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld
from shapecore.transfer.weights import FAINTEST, Weights

# The slide is made in steps no longer than this share of the shortest bone that it changes.
STEP, MOST_STEPS = 0.15, 12


def slid_weights(mesh: Mesh, rig: Rig, heads: np.ndarray, tails: np.ndarray) -> Weights:
    """The weights of `rig`, slid over the surface as its bones' ends move to `heads` and `tails`.

    What was painted on them slides along, and vertices far from any moved bone keep theirs.
    Raises RigError if `rig` is not the mesh's.
    """
    rig.require_for(mesh)
    surface = weld(mesh)
    skin = Skin.of(surface, rig.weights)
    before, after = np.stack([rig.heads, rig.tails]), np.stack([heads, tails])
    changes = geometry.length(after - before).max(axis=0) / (rig.lengths + 1e-300)
    count = int(min(np.ceil(changes[rig.is_skinned].max() / STEP), MOST_STEPS))
    walker = Walker(skin.points, surface.triangles)
    starts = np.empty(len(skin.points), np.intp)
    starts[surface.triangles] = np.arange(len(surface.triangles))[:, None]

    # Each point is traced back to where its weights come from, so they are resampled only once.
    places, weights = skin.points, skin.weights
    for step in range(count, 0, -1):
        ends = before + (after - before) * (step - 0.5) / count
        table = weights.tocoo()
        spans = (ends[1] - ends[0])[table.col]
        along = geometry.dot(places[table.row] - ends[0, table.col], spans)
        # The ends of a bone, where its weights blend, go along whole. Its middle stretches.
        along = (2 * along / (geometry.dot(spans, spans) + 1e-300) - 0.5).clip(0, 1)[:, None]
        moves = (after - before)[:, table.col] / count
        shifts = table.data[:, None] * (moves[0] + along * (moves[1] - moves[0]))
        goals = places - geometry.sum_by(table.row, shifts, len(places))
        reached = walker.towards(goals, starts)[0]
        starts, places = reached.triangles, reached.read(surface.triangles, skin.points)
        weights = reached.interpolation(surface.triangles, len(places)) @ skin.weights
    weights.data[weights.data < FAINTEST] = 0
    is_slid = (geometry.length(places - skin.points) > 1e-6 * surface.scale)[
        surface.point_of_vertex
    ]
    rows = np.where(is_slid, len(is_slid) + surface.point_of_vertex, np.arange(len(is_slid)))
    return scipy.sparse.vstack([rig.weights, normalised(weights)], format="csr")[rows]

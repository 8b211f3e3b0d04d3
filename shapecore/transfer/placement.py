"""Where the target stands, as a whole, relative to the source. A placement is one motion."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lstsq

from shapecore.maps.correspondence import Correspondence
from shapecore.registration.from_map import PointPairs
from shapecore.surface import geometry
from shapecore.surface.motions import composed, motions_between, moved, similarities

# A placement that the artist made is kept if it fits within this factor of the best one.
NEARLY_BEST = 1.5
# As a share of the root of the area: above float32 rounding, below any sculpted change.
SAME_SHAPE = 2e-5


def misfits(found: Correspondence, placement: np.ndarray) -> np.ndarray:
    """How far each point of the target is from its placed match, over the root of the area."""
    overlay = found.overlay
    there = overlay.positions(overlay.vertices[overlay.leaders])
    apart = geometry.length(moved(there, placement) - found.target.vertices[overlay.leaders])
    return apart / overlay.target_surface.scale


def plainest(found: Correspondence, usual: Sequence[np.ndarray]) -> np.ndarray:
    """The first of `usual` that fits about as well as any, so that what is still stays still."""
    best = copy_placement(found)
    if best is None:
        pairs = PointPairs(found)
        turn = similarities(pairs.starts, pairs.ends[None], pairs.weights[None])[0]
        turn[:3] /= geometry.length(turn[0]) or 1
        start, end = (
            np.average(one, axis=0, weights=pairs.weights) for one in (pairs.starts, pairs.ends)
        )
        best = composed(pairs.before, motions_between(start, end, turn[:3]), pairs.after)
    enough = NEARLY_BEST * np.median(misfits(found, best)) + SAME_SHAPE
    return next((one for one in usual if np.median(misfits(found, one)) <= enough), best)


def copy_placement(found: Correspondence) -> np.ndarray | None:
    """The affine motion that makes the target of the source, if it is such a copy and not flat."""
    if not found.exact:
        return None
    leaders = found.overlay.leaders
    there = found.source.vertices[found.overlay.twin_vertices[leaders]]
    here = found.target.vertices[leaders]
    start, end = there.mean(axis=0), here.mean(axis=0)
    linear, _, rank, _ = lstsq(there - start, here - end, cond=1e-3)
    placement = motions_between(start, end, linear)
    return placement if rank == 3 and misfits(found, placement).max() < SAME_SHAPE else None

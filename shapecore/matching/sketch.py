"""A rough match in a moment, to look at while the real one is searched for."""

import numpy as np

from shapecore.maps.correspondence import Correspondence
from shapecore.matching import fits, guesses
from shapecore.matching.hints import LandmarkPairs, checked_landmarks
from shapecore.matching.problem import Problem
from shapecore.spectral.prepared import PreparedMesh
from shapecore.threads import one_blas_thread

SPREADING_ROUNDS, FITTING_STEPS = 3, 3


def sketch_match(
    source: PreparedMesh, target: PreparedMesh, landmarks: LandmarkPairs
) -> Correspondence:
    """One rough fit that meets the landmarks. It has no verdict, and so is never trusted.

    Raises LandmarkError for landmarks that cannot be met.
    """
    with one_blas_thread():
        problem = Problem(source, target, checked_landmarks(landmarks, source, target))
        pair = problem.pair.with_builds(fits.UNLIKE)
        seeds = min(guesses.seeds_of(pair), key=pair.transport.promise)
        maps = pair.transport.spread(seeds, SPREADING_ROUNDS)
        points = problem.placed(guesses.from_maps(pair, maps, FITTING_STEPS))
    rows = points.triangles, points.barycentric, np.ones(len(points.triangles))
    return Correspondence(source.mesh, target.mesh, *rows, False, prepared=(source, target))

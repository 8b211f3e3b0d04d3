"""Points in space that follow the skin beside them."""

import numpy as np
from scipy.spatial import KDTree

from shapecore.maps.correspondence import Correspondence
from shapecore.surface.motions import turned
from shapecore.transfer.deformation import Deformation


class Follower:
    def __init__(self, found: Correspondence) -> None:
        self._frames, self._places = Deformation(found).frames, found.target.vertices
        self._origins = found.transfer(found.source.vertices)
        self._tree = KDTree(self._origins)

    def move(self, points: np.ndarray) -> np.ndarray:
        near = self._near(points)
        offsets = turned(points[:, None] - self._origins[near], self._frames[near])
        return (self._places[near] + offsets).mean(axis=1)

    def frames(self, points: np.ndarray) -> np.ndarray:
        return self._frames[self._near(points)].mean(axis=1)

    def _near(self, points: np.ndarray) -> np.ndarray:
        return self._tree.query(points, np.arange(min(24, self._tree.n)) + 1)[1]

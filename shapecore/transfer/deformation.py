"""How the source turns and scales into the target: as a whole, and from place to place.

Matrices act on row vectors: `turned = vector @ matrix`.
"""

from functools import cached_property

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from shapecore.linear import determinants, nearest_rotations
from shapecore.maps.correspondence import Correspondence
from shapecore.surface import geometry
from shapecore.surface.cells import Net, voronoi_cells
from shapecore.surface.motions import outer, turned
from shapecore.transfer.placement import Placement

# More nodes follow a joint more closely; fewer average away more of the match's slips.
NODES = 1500
# A node's rotation is fitted to this many nodes around it, and a vertex blends this many.
FITTED_NODES = 20
BLENDED_NODES = 8
# A part of the target is at most this many times larger or smaller than the whole suggests.
MOST_GROWTH = 4.0


class Deformation:
    """A smooth field of rotations and scales, fitted at nodes spread over the target.

    Nodes are neighbours when they are near each other in both poses. That joins an eye to its
    head, though no edge does, and keeps a hand apart from the hip that it rests on in one pose.
    """

    def __init__(self, found: Correspondence, nodes: int = NODES) -> None:
        overlay, surface = found.overlay, found.overlay.target_surface
        self._surface = surface
        areas = surface.areas + 1e-9 / len(surface.areas)
        masses = areas * (found.confidence[overlay.leaders] + 0.01)
        there = overlay.positions(overlay.vertices)
        self._source_centre = np.average(there[overlay.leaders], axis=0, weights=masses)
        self._source_size = surface.scale * overlay.scale
        # Both poses side by side, the source's first, each centred and at about unit area.
        self._places = np.c_[
            (there - self._source_centre) / self._source_size,
            (found.target.vertices - surface.centre) / surface.scale,
        ]
        places = self._places[overlay.leaders]
        cells = voronoi_cells(Net(surface.points, areas, overlay.intact_edges), nodes)
        products = outer(places[:, :3], places[:, 3:]).reshape(-1, 9)
        squares = (places**2).reshape(-1, 2, 3).sum(axis=2)
        moments = np.c_[np.ones(len(places)), places, squares, products] * masses[:, None]
        self._moments = geometry.sum_by(cells, moments, cells.max() + 1)
        self._nodes = self._moments[:, 1:7] / self._moments[:, :1]
        self._tree = KDTree(self._nodes)
        self._links = self._weights(self._nodes, FITTED_NODES)

        _, covariances, scales = _fitted(self._links @ self._moments)
        # Curved patches tell a turn from a reflection; a mirrored match reflects all of them.
        sizes = np.maximum(geometry.length(covariances.reshape(-1, 9)), 1e-30)
        self._hand = -1 if determinants(covariances / sizes[:, None, None]).sum() < -1e-6 else 1
        self._rotations = _rotations(covariances, self._hand)
        self._scales = scales.clip(1 / MOST_GROWTH, MOST_GROWTH)

    @cached_property
    def whole(self) -> Placement:
        """The one similarity that best lays the source on the target."""
        means, covariances, _ = _fitted(self._moments.sum(axis=0, keepdims=True))
        linear = _rotations(covariances, self._hand)[0] * self._surface.scale / self._source_size
        start = means[0, :3] * self._source_size + self._source_centre
        end = means[0, 3:] * self._surface.scale + self._surface.centre
        return Placement(linear, end - start @ linear)

    @cached_property
    def frames(self) -> np.ndarray:
        """(target vertices, 3, 3) what turns a vector on the source into one on the target."""
        scales = self._scales * self._surface.scale / self._source_size
        return self._blended(self._rotations) * (self._blend @ scales)[:, None, None]

    @cached_property
    def bending(self) -> np.ndarray:
        """(target vertices,) in radians, how much the rotations around each differ."""
        means = self._links @ self._rotations.reshape(-1, 9)
        return self._blend @ np.sqrt(np.maximum(3 - geometry.dot(means, means), 0) / 2)

    def undone(self, own_size: float) -> np.ndarray:
        """(target vertices, 3) the target bent back into the source's pose and space.

        Its features up to `own_size`, as a share of the root of the area, keep their shape.
        """
        sources, targets = self._nodes[:, :3], self._nodes[:, 3:]
        back = self._rotations.transpose(0, 2, 1)
        # Nodes keep their offsets from each other, turned back, and drift towards the source.
        links = (self._links + self._links.T).tocoo()
        spans = targets[links.row] - targets[links.col]
        wanted = turned(spans, back[links.row] + back[links.col]) / 2
        count = len(sources)
        pull = np.bincount(links.row, links.data * geometry.dot(spans, spans), count)
        pull = pull / (4 * own_size**2) + 1e-6
        system = scipy.sparse.diags(np.bincount(links.row, links.data, count) + pull) - links
        forces = geometry.sum_by(links.row, wanted * links.data[:, None], count)
        nodes = splu(system.tocsc()).solve(forces + pull[:, None] * sources)
        points = turned(self._places[:, 3:], self._blended(back))
        points += self._blend @ (nodes - turned(targets, back))
        return points * self._source_size + self._source_centre

    @cached_property
    def _blend(self) -> scipy.sparse.csr_matrix:
        return self._weights(self._places, BLENDED_NODES)

    def _blended(self, matrices: np.ndarray) -> np.ndarray:
        return (self._blend @ matrices.reshape(-1, 9)).reshape(-1, 3, 3)

    def _weights(self, places: np.ndarray, count: int) -> scipy.sparse.csr_matrix:
        """(places, nodes) rows that sum to 1 and fade to nothing at the first node left out."""
        count = min(count, len(self._nodes))
        apart, near = self._tree.query(places, np.arange(count + 1) + 1)
        weights = (1 - (apart[:, :-1] / (apart[:, -1:] + 1e-30)) ** 2) ** 3 + 1e-12
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(len(places) + 1) * count
        shape = len(places), len(self._nodes)
        return scipy.sparse.csr_matrix((weights.ravel(), near[:, :-1].ravel(), starts), shape)


def _fitted(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means in both poses, their covariances, and the ratios of their sizes."""
    means, squares, products = np.split(moments[:, 1:] / moments[:, :1], [6, 8], axis=1)
    covariances = products.reshape(-1, 3, 3) - outer(means[:, :3], means[:, 3:])
    spreads = np.maximum(squares - (means**2).reshape(-1, 2, 3).sum(axis=2), 1e-14)
    return means, covariances, np.sqrt(spreads[:, 1] / spreads[:, 0])


def _rotations(covariances: np.ndarray, hand: int) -> np.ndarray:
    return hand * nearest_rotations(hand * covariances)

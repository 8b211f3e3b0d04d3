"""Turning and scaling one shape to lie as another does."""

from dataclasses import dataclass
from itertools import product as combinations

import numpy as np
from numpy.typing import ArrayLike

from shapecore.linear import determinants, nearest_rotations, product
from shapecore.retrieval.frames import FLATTEST, PointCloud, principal_frame, sample_surface
from shapecore.retrieval.normal_grid import normal_grid, rotations
from shapecore.surface import geometry
from shapecore.surface.mesh import Mesh
from shapecore.surface.welding import weld
from shapecore.threads import one_blas_thread

# The weight of a misfit in the log proportions, beside the distance between grids.
PROPORTIONS = 0.25
# Shares by which a misfit grows if a turn leaves the axes that the shapes were modelled on, or tips
# the top over. So a turn needs the more evidence, the less alike the shapes are.
OFF_AXIS = 0.15
TIPPED = 0.3
NOISE = 0.05
# Axes that are this near to upright, as a cosine, are also tried exactly upright.
NEARLY_UPRIGHT = 0.97
# Between equal turns, as of a round table, the least is taken.
TURNED = 0.005
# Weights of `principal_frame`: the first follows flat faces, and the second the length.
SPREAD_WEIGHTS = (0.5, 20.0)


@dataclass(frozen=True, eq=False)
class _Pose:
    """A shape seen along three axes."""

    axes: np.ndarray  # (3, 3) right-handed columns
    grid: np.ndarray
    proportions: np.ndarray  # (3,) log deviations, with a mean of 0
    cost: float


class Placeable:
    """A mesh in world space, with Z up, and the matrix of the object that shows it, if any.

    Raises MeshError if it has no area.
    """

    @one_blas_thread()
    def __init__(self, mesh: Mesh, matrix: ArrayLike | None = None) -> None:
        welded = weld(mesh)
        self.points = welded.points * welded.scale + welded.centre
        cloud = sample_surface(welded.points, welded.triangles, welded.area_vectors)
        own = np.eye(3) if matrix is None else np.array(matrix, float)[:3, :3]
        own = nearest_rotations(own * [np.sign(determinants(own)) or 1, 1, 1])
        self.poses = [_pose(cloud, own, 0)]
        for weight in SPREAD_WEIGHTS:
            axes = principal_frame(cloud, weight)[1]
            self.poses.append(_pose(cloud, axes, OFF_AXIS))
            if abs(axes[2, upmost := np.abs(axes[2]).argmax()]) > NEARLY_UPRIGHT:
                axes = axes * [[1], [1], [0]]
                axes[:, upmost] = geometry.cross(axes[:, upmost - 2], axes[:, upmost - 1]) * [
                    0,
                    0,
                    1,
                ]
                self.poses.append(_pose(cloud, nearest_rotations(axes), OFF_AXIS / 3))

    def placement_on(self, other: "Placeable") -> np.ndarray:
        """(4, 4) the turn, even scale and move that lay this shape where `other` lies.

        It gets the other's size, and stands on the other's base.
        """
        turns, entries = rotations()
        # The top is the end of its own axes that points up most.
        own_axes, their_axes = self.poses[0].axes, other.poses[0].axes
        top = own_axes[:, (upmost := np.abs(own_axes[2]).argmax())] * np.sign(own_axes[2, upmost])
        # The other's is its own Z, unless its Y points up, as in many an imported object.
        their_top = their_axes[:, 1 if their_axes[2, 1] > 0.8 else 2]
        options = []
        for own, their in combinations(self.poses, other.poses):
            whole = their.axes @ turns @ own.axes.T
            costs = np.sqrt(((own.grid - their.grid[entries]) ** 2).sum(axis=1))
            misfits = np.abs(turns) @ own.proportions - their.proportions
            costs += PROPORTIONS * geometry.length(misfits) + NOISE
            tipped = (1 - whole @ top @ their_top).clip(0, 1)
            costs *= 1 + TIPPED * tipped + max(own.cost, their.cost)
            costs -= TURNED * np.einsum("nii->n", whole @ own_axes @ their_axes.T)
            options.append((costs.min(), whole[costs.argmin()], their.axes))
        _, turn, axes = min(options, key=lambda option: option[0])

        (low, high), (floor, ceiling) = _box(self.points, turn.T @ axes), _box(other.points, axes)
        scale = np.sqrt(((ceiling - floor) ** 2).sum() / ((high - low) ** 2).sum())
        up = turn @ top @ axes
        anchor = 0.5 - 0.5 * np.sign(up) * (np.arange(3) == np.abs(up).argmax())
        matrix = np.eye(4)
        matrix[:3, :3] = scale * turn
        matrix[:3, 3] = axes @ (
            floor + anchor * (ceiling - floor) - scale * (low + anchor * (high - low))
        )
        return matrix


def _pose(cloud: PointCloud, axes: np.ndarray, cost: float) -> _Pose:
    points = product(cloud.points - cloud.weights @ cloud.points, axes)
    deviations = np.sqrt(cloud.weights @ points**2)
    deviations = np.maximum(deviations, FLATTEST * deviations.max())
    grid = normal_grid(PointCloud(points, product(cloud.normals, axes), cloud.weights), deviations)
    return _Pose(axes, grid, np.log(deviations) - np.log(deviations).mean(), cost)


def _box(points: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along = product(points, axes)
    return along.min(axis=0), along.max(axis=0)

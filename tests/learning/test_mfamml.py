import numpy as np
import pytest
from scipy.linalg import subspace_angles

from shapecore.learning.mfamml import MultiViewProblem, Settings

CLASSES = np.arange(60) % 3


@pytest.fixture
def views():
    """Three noisy looks at the same hidden places of three classes."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(3, 2))[CLASSES] + rng.normal(0, 0.1, (60, 2))
    return [hidden @ rng.normal(size=(2, d)) + rng.normal(0, 0.7, (60, d)) for d in (6, 9, 12)]


def hsic(first, second):
    centring = np.eye(len(first)) - 1 / len(first)
    kernels = first @ first.T @ centring @ second @ second.T @ centring
    return np.trace(kernels) / (len(first) - 1) ** 2


def whitened(points):
    centred = points - points.mean(axis=0)
    return np.linalg.svd(centred, full_matrices=False)[0] * np.sqrt(len(points) - 1)


def agreement(views, projections, view):
    own, *others = np.roll(range(len(views)), -view)
    return sum(
        hsic(views[own] @ projections[own], whitened(views[o] @ projections[o])) for o in others
    )


def test_the_dependence_term_is_hsic_by_its_definition(views):
    projections = [np.random.default_rng(1).normal(size=(v.shape[1], 2)) for v in views]
    problem = MultiViewProblem(views, CLASSES)
    dependence = problem.dependence(1, list(map(problem.normalised, range(3), projections)))
    found = np.trace(projections[1].T @ dependence @ projections[1])
    assert found == pytest.approx(agreement(views, projections, 1))


def test_coupling_makes_the_views_agree_more(views):
    problem = MultiViewProblem(views, CLASSES)
    alone, weak, strong = (
        sum(agreement(views, problem.solve(Settings(1, 5, 0.1, coupling)), v) for v in range(3))
        for coupling in (0, 0.3, 10)
    )
    assert alone < weak < strong


def test_the_solution_does_not_depend_on_the_order_of_the_views(views):
    settings = Settings(2, 5, 0.1, 1)
    forward = MultiViewProblem(views, CLASSES).solve(settings)
    backward = MultiViewProblem(views[::-1], CLASSES).solve(settings)[::-1]
    assert max(subspace_angles(*pair).max() for pair in zip(forward, backward, strict=True)) < 0.05


def test_a_constant_view_changes_nothing_that_matters(views):
    *found, idle = MultiViewProblem([*views, np.ones((60, 4))], CLASSES).solve(
        Settings(2, 5, 0.1, 1)
    )
    expected = MultiViewProblem(views, CLASSES).solve(Settings(2, 5, 0.1, 1))
    assert np.isfinite(idle).all()
    assert max(subspace_angles(*pair).max() for pair in zip(found, expected, strict=True)) < 0.01

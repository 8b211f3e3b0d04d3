from functools import cache

import numpy as np
import pytest

import shapecore
from shapecore.samples import load_sample_with_truth, match_errors


class Creature:
    """A sample, prepared once for all tests."""

    def __init__(self, name):
        self.sample = load_sample_with_truth(name)
        self.ready = shapecore.prepare(self.sample.mesh)
        self.mesh, self.landmarks = self.sample.mesh, self.sample.landmarks
        self.rest = self.sample.rest_positions

    def error(self, source, vertices):
        """The mean error of giving our vertices these of `source`, in hundredths of its size."""
        return match_errors(source.sample, self.sample, source.rest[vertices]).mean()

    def at_rest(self, landmarks):
        return np.array([self.rest[vertex] for vertex in landmarks.values()])


@pytest.fixture(scope="session")
def creature():
    return cache(Creature)


@pytest.fixture(scope="session")
def cats(creature):
    """The poses to train on. "cat_wave" is kept back."""
    return [creature(f"cat_{pose}") for pose in ("rest", "walk", "crouch")]


@pytest.fixture(scope="session")
def cat_model(cats):
    return shapecore.train_descriptors([cat.ready for cat in cats], [cat.landmarks for cat in cats])

import numpy as np

from shapecore.learning.bag_of_words import Vocabulary, learn_vocabulary

CORNERS = np.array([[0.0, 0], [10, 0], [0, 10]])


def test_a_bag_is_the_root_of_each_words_share_of_the_weight():
    bag = Vocabulary(CORNERS, 0.5).bag(CORNERS[[0, 0, 1]], np.array([1.0, 2, 1]))
    np.testing.assert_allclose(bag**2, [0.75, 0.25, 0], atol=1e-12)


def test_a_point_between_two_words_is_shared_by_gaussian_weights():
    bag = Vocabulary(np.array([[0.0], [3]]), 2).bag(np.array([[1.0]]), np.ones(1))
    weights = np.exp(-np.array([1, 4]) / 8)
    np.testing.assert_allclose(bag**2, weights / weights.sum())


def test_a_point_far_from_every_word_goes_to_the_nearest():
    bag = Vocabulary(CORNERS, 0.01).bag(np.array([[1e6, 0]]), np.ones(1))
    np.testing.assert_array_equal(bag, [0, 1, 0])


def test_the_words_are_the_centres_of_the_clusters():
    points = CORNERS.repeat(500, axis=0) + np.random.default_rng(0).normal(0, 0.1, (1500, 2))
    vocabulary = learn_vocabulary(points, 3)
    assert sorted(np.round(vocabulary.words, 1).tolist()) == sorted(CORNERS.tolist())
    np.testing.assert_allclose(vocabulary.width, 0.1 * np.sqrt(2), rtol=0.05)

"""Training, and the measures that score it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from shapecore import ShapeCoreError, train_retrieval
from shapecore.retrieval.evaluation import PAPERS_ROW, evaluate
from shapecore.retrieval.measures import average_precision, peer_ranks, scores
from shapecore.samples import load_sample


@pytest.fixture
def masked(made_up):
    """A function that makes classes whose small differences are drowned by large idle ones."""

    def make(classes, size, seed):
        labels = np.arange(classes * size) % classes
        rng = np.random.default_rng(seed)
        telling = np.random.default_rng(0).normal(size=(classes, 6))[labels]
        telling += rng.normal(0, 0.05, telling.shape)
        index = made_up(np.c_[telling, rng.normal(0, 3, (len(labels), 3))])
        return index, dict(zip(index.names, map(str, labels), strict=True))

    return make


def first_tier(index, labels, model=None):
    classes = np.array(list(labels.values()))
    rows = enumerate(index.distances(model))
    return scores((peer_ranks(row, classes, query) for query, row in rows), len(index)).measures[
        "FT"
    ]


def test_a_model_from_one_index_improves_another(masked):
    model = train_retrieval(*masked(5, 10, seed=1))
    other = masked(5, 10, seed=2)
    assert first_tier(*other) < 0.6 and first_tier(*other, model) > 0.95
    assert model.report.untrained_score < 0.6 and model.report.trained_score > 0.95


def test_meaningless_labels_get_no_flattering_score(made_up):
    index = made_up(np.random.default_rng(0).normal(size=(40, 300)))
    report = train_retrieval(index, {name: str(int(name) % 4) for name in index.names}).report
    assert report.trained_score < 0.4


def test_two_shapes_a_class_suffice_and_other_kinds_are_still_found(zoo, kinds):
    names = ("cat_rest", "cat_walk", "frog_rest", "frog_wave", "person_rest")
    model = train_retrieval(zoo, {name: kinds[name] for name in names})
    assert (model.report.shapes, model.report.classes) == (5, 3)
    assert first_tier(zoo, kinds, model) == 1


def test_threads_that_describe_train_and_search_at_once_agree_with_one(zoo, kinds):
    def work(_):
        model = train_retrieval(zoo, kinds)
        return [hit.distance for hit in zoo.search(load_sample("cat_wave"), 16, model)]

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_allclose(list(pool.map(work, range(3))), [work(0)] * 3, atol=1e-6)


def test_classes_of_copies_give_finite_distances(made_up):
    index = made_up(np.array([[0.0], [0], [5], [5], [1]]))
    model = train_retrieval(index, dict(zip("0123", "aabb", strict=True)))
    assert index.distances(model)[4].argsort(kind="stable").tolist() == [4, 0, 1, 2, 3]


def test_5000_shapes_can_be_learned(masked):
    report = train_retrieval(*masked(100, 50, seed=1)).report
    assert report.shapes == 5000 and report.trained_score > 0.9 > report.untrained_score


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({}, "none has"),
        ({"cat_rest": "a", "cat_walk": "a"}, "only one has"),
        ({"cat_rest": "a", "frog_rest": "b"}, "none has"),
        ({"dog": "a"}, 'no shape "dog"'),
    ],
)
def test_too_few_or_unknown_labels_are_refused(zoo, labels, message):
    with pytest.raises(ShapeCoreError, match=message):
        train_retrieval(zoo, labels)


def test_the_measures_of_a_search_worked_by_hand():
    found = scores([np.array([1, 3, 7])], shapes=100)
    gain = (1 + 1 / np.log2(3) + 1 / np.log2(7)) / (2 + 1 / np.log2(3))
    precision = (1 + 2 / 3 + 3 / 7) / 3
    expected = {"NN": 1, "FT": 2 / 3, "ST": 2 / 3, "E": 6 / 35, "DCG": gain, "mAP": precision}
    assert found.measures == pytest.approx(expected)
    assert scores([np.array([1, 3, 7])], shapes=10).measures["E"] == pytest.approx(6 / 12)
    assert found.precision[[0, -1]] == pytest.approx([1, 3 / 7])


def test_average_precision_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    distances, classes = rng.random(50), rng.integers(3, size=50)
    expected = average_precision_score(classes[1:] == classes[0], -distances[1:])
    assert average_precision(peer_ranks(distances, classes, 0)) == pytest.approx(expected)


def test_a_tie_is_no_success():
    assert peer_ranks(np.zeros(4), np.array([0, 0, 1, 1]), 0).tolist() == [3]


def test_an_evaluation_shows_what_learning_adds(masked):
    methods = evaluate(*masked(4, 12, seed=1)).methods
    precision = {name: found.measures["mAP"] for name, found in methods.items()}
    assert precision["ShapeDNA"] == pytest.approx(precision["concatenated"])
    assert precision["concatenated"] < 0.7
    assert precision[PAPERS_ROW] > 0.9
    assert min(precision["MFA"], precision["MFAMML"], precision["search, trained"]) > 0.9


def test_pairs_are_evaluated_without_training(masked):
    evaluation = evaluate(*masked(3, 2, seed=1))
    assert not evaluation.is_trained and "MFA" not in evaluation.methods

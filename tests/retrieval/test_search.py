"""Searching an index, and grouping it."""

import tracemalloc

import numpy as np
import pytest

from shapecore import Mesh, ShapeCoreError, build_index, prepare
from shapecore.retrieval import cache
from shapecore.retrieval.groups import look_alikes
from shapecore.retrieval.views import SIZE
from shapecore.samples import load_sample

LINE = Mesh([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]])


def test_every_sample_finds_its_other_poses_first(zoo, kinds):
    for name, row in zip(zoo.names, zoo.distances(), strict=True):
        assert {kinds[zoo.names[hit]] for hit in row.argsort()[:4]} == {kinds[name]}


def test_a_row_of_distances_is_a_search_that_finds_itself_first(zoo):
    hits = zoo.search(prepare(load_sample("frog_wave")), count=100)
    row = zoo.distances()[zoo.names.index("frog_wave")]
    assert (hits[0].name, hits[0].distance, hits[0].similarity) == ("frog_wave", 0, 1)
    assert [hit.name for hit in hits] == [zoo.names[i] for i in row.argsort()]
    assert [hit.distance for hit in hits] == pytest.approx(sorted(row), abs=1e-5)


@pytest.mark.parametrize("names", [["cat_rest"], ["frog_rest", "cat_rest", "person_rest"]])
def test_a_pose_that_is_not_in_a_tiny_index_finds_its_kind(names):
    index = build_index({name: load_sample(name) for name in names})
    best, *rest = index.search(load_sample("cat_crouch"))
    assert best.name == "cat_rest" and len(rest) == len(names) - 1
    assert all(hit.similarity < 0.6 < best.similarity for hit in rest)


def test_a_chain_of_poses_comes_before_a_nearer_stranger(made_up):
    chain = np.c_[np.arange(8) * 3.0, np.zeros(8)]
    strangers = chain[:4] * [-1, 0] + [0, 12]
    index = made_up(np.r_[chain, strangers])
    assert index.distances()[0].argsort()[:8].tolist() == list(range(8))


def test_copies_tie_and_leave_the_order_of_the_rest(made_up):
    rows = np.random.default_rng(0).normal(size=(12, 5)) * 5
    single, doubled = made_up(rows).distances(), made_up(np.r_[rows, rows]).distances()
    np.testing.assert_allclose(doubled, np.tile(single, (2, 2)), atol=1e-6)


def test_a_search_of_100_000_shapes_copies_none_of_them(made_up):
    index = made_up(np.random.default_rng(0).random((100_000, SIZE), np.float32))
    index.nearest(index.descriptions[0])
    tracemalloc.start()
    hits = index.nearest(index.descriptions[77_777] + 0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert hits[0].name == "77777"
    assert peak < index.descriptions.nbytes / 20
    with pytest.raises(ShapeCoreError, match="too much memory"):
        index.distances()


def test_an_update_describes_only_new_shapes_and_each_once(zoo, monkeypatch):
    described, describe = [], cache.describe
    monkeypatch.setattr(cache, "describe", lambda m: described.append(m) or describe(m))
    cat = load_sample("cat_rest")
    fat = Mesh(cat.vertices * [2, 1, 1], cat.faces)
    index = build_index({"renamed": cat, "fat": fat, "fat too": fat}, previous=zoo)
    assert described == [fat]
    assert index.names == ["renamed", "fat", "fat too"]
    assert index.search(cat)[0].distance == 0


@pytest.mark.parametrize(
    ("meshes", "message"),
    [
        ({}, "nothing to index"),
        ([LINE], "nothing to index"),
        ({1: LINE}, "must be text"),
        ({"a": "a.ply"}, "Expected a mesh"),
        ({"cat": load_sample("cat_rest"), "line": LINE}, '"line".*no area'),
    ],
)
def test_what_cannot_be_indexed_is_named(meshes, message):
    with pytest.raises(ShapeCoreError, match=message):
        build_index(meshes)


@pytest.mark.parametrize("options", [{"count": 0}, {"count": 1.5}, {"model": "model.zip"}])
def test_wrong_options_are_refused(zoo, options):
    with pytest.raises(ShapeCoreError, match=r"count|model"):
        zoo.nearest(zoo.descriptions[0], **options)


def test_look_alikes_are_the_kinds(zoo, kinds):
    groups = look_alikes(zoo)
    assert sorted(len(group) for group in groups) == [4] * 4
    assert all(len({kinds[name] for name in group}) == 1 for group in groups)
    assert look_alikes(zoo, least_similarity=1) == []

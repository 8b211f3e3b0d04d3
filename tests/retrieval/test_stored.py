"""Index and model files."""

from dataclasses import replace

import numpy as np
import pytest

from shapecore import Index, RetrievalModel, ShapeCoreError, build_index, train_retrieval
from shapecore.retrieval import index_file, views
from shapecore.retrieval.embedding import Embedding
from shapecore.retrieval.normal_grid import best_overlaps, by_parity
from shapecore.samples import load_sample


@pytest.fixture(scope="module")
def model(zoo, kinds):
    return train_retrieval(zoo, kinds)


def test_saving_and_loading_changes_no_distance(zoo, model, tmp_path):
    names = [f'=é "{name}"\n' for name in zoo.names]
    replace(zoo, names=names).save(tmp_path / "index")
    model.save(tmp_path / "model")
    index, loaded = Index.load(tmp_path / "index"), RetrievalModel.load(tmp_path / "model")
    assert index.names == names and loaded.report == model.report
    np.testing.assert_array_equal(index.distances(loaded), zoo.distances(model))


@pytest.mark.parametrize("model_version", [1, 2])
@pytest.mark.parametrize("index_version", [1, 2])
def test_every_releases_files_open_and_fit_our_views(project_root, index_version, model_version):
    """If this fails, a view has changed its meaning. Restore it, and add a new one instead."""
    index = Index.load(project_root / f"tests/stored/index-{index_version}.npz")
    model = RetrievalModel.load(project_root / f"tests/stored/retrieval-model-{model_version}.npz")
    assert index.is_current == (index_version == 2)
    assert index.search(load_sample("cat_walk"))[0].distance < 0.04
    assert index.search(load_sample("frog_crouch"), model=model)[0].name.startswith("frog")


def test_the_views_in_space_keep_their_meaning(project_root):
    index = Index.load(project_root / "tests/stored/index-2.npz")
    stored = index.descriptions[index.names.index("cat_walk.ply")]
    rows = np.array([stored, views.describe(load_sample("cat_walk"))])
    np.testing.assert_allclose(*views.split_views(rows)[views.VIEWS[-2]], atol=0.02)
    grids = by_parity(views.split_views(rows)[views.GRID])
    assert best_overlaps(grids, grids)[0, 1] > 0.998


def test_the_first_releases_training_still_counts_in_a_new_index(project_root, zoo):
    model = RetrievalModel.load(project_root / "tests/stored/retrieval-model-1.npz")
    saved_again = RetrievalModel.load(model.to_bytes())
    stored, old = np.load(project_root / "tests/stored/retrieval-model-1.npz"), views.VIEWS[:10]
    learned = np.hstack([zoo.descriptions[:, views.COLUMNS[v]] @ stored[v.name] for v in old])
    expected = np.linalg.norm(learned - learned[0], axis=1)
    plain = Embedding.of(zoo.descriptions, zoo.descriptions[0])
    expected += model.metric.retained * plain.distances(plain)[0]
    np.testing.assert_allclose(np.sort(zoo.distances(saved_again)[0]), np.sort(expected), atol=1e-3)


def test_an_older_index_is_trained_on_and_then_brought_up_to_date(zoo, kinds):
    old = replace(zoo, descriptions=zoo.descriptions[:, : views.WIDTHS[0]])
    hits = zoo.search(load_sample("cat_rest"), 4, train_retrieval(old, kinds))
    assert {kinds[hit.name] for hit in hits} == {"cat"}
    assert build_index({"cat": load_sample("cat_rest")}, previous=old).is_current


@pytest.mark.parametrize(
    "change",
    [
        {"names": ["same"] * 16},
        {"names": ["short"]},
        {"fingerprints": []},
        {"descriptions": np.full((16, views.SIZE), 1e30, np.float32)},
        {"descriptions": np.full((16, views.SIZE), np.nan)},
        {"names": [], "fingerprints": [], "descriptions": np.zeros((0, views.SIZE))},
    ],
)
def test_an_index_that_contradicts_itself_is_refused(zoo, tmp_path, change):
    replace(zoo, **change).save(tmp_path / "index")
    with pytest.raises(ShapeCoreError, match="damaged"):
        Index.load(tmp_path / "index")


def test_a_newer_format_is_refused_by_name(tmp_path):
    replace(index_file.FORMAT, version=99).save(tmp_path / "index", {}, {})
    with pytest.raises(ShapeCoreError, match="version 99 of the index format"):
        Index.load(tmp_path / "index")


@pytest.mark.parametrize("kind", [Index, RetrievalModel])
def test_random_damage_is_refused_or_harmless(zoo, model, tmp_path, kind):
    path, rng, expected = tmp_path / "file", np.random.default_rng(0), zoo.distances(model)
    (zoo if kind is Index else model).save(path)
    whole = np.fromfile(path, np.uint8)
    for attempt in range(60):
        damaged = whole[: rng.integers(len(whole))] if attempt % 4 == 0 else whole.copy()
        if attempt % 4:
            damaged[rng.integers(-500, 500)] ^= 1 << int(rng.integers(8))
        damaged.tofile(path)
        try:
            loaded = kind.load(path)
        except ShapeCoreError:
            continue
        found = loaded.distances(model) if kind is Index else zoo.distances(loaded)
        np.testing.assert_array_equal(found, expected)

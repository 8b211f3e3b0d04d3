"""Index and model files."""

from dataclasses import replace

import numpy as np
import pytest

from shapecore import Index, RetrievalModel, ShapeCoreError, train_retrieval
from shapecore.retrieval import index as index_module
from shapecore.retrieval import views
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


def test_the_first_releases_files_open_and_still_fit_our_descriptions(project_root):
    """If descriptions have moved, raise views.METHOD."""
    index = Index.load(project_root / "tests/stored/index-1.npz")
    model = RetrievalModel.load(project_root / "tests/stored/retrieval-model-1.npz")
    assert index.search(load_sample("cat_walk"))[0].distance < 0.04
    assert index.search(load_sample("frog_crouch"), model=model)[0].name.startswith("frog")


@pytest.mark.parametrize(("step", "cure"), [(1, "again"), (-1, "Update ShapeCore")])
def test_another_method_is_never_mixed_with_ours(zoo, model, tmp_path, monkeypatch, step, cure):
    zoo.save(tmp_path / "index")
    monkeypatch.setattr(views, "METHOD", views.METHOD + step)
    with pytest.raises(ShapeCoreError, match=cure):
        Index.load(tmp_path / "index")
    with pytest.raises(ShapeCoreError, match=cure):
        RetrievalModel.load(model.to_bytes())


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
    replace(index_module.FORMAT, version=99).save(tmp_path / "index", {}, {})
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
